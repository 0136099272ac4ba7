// Lists the documents a page at a time, with their state, and keeps which of them are chosen.

import { button, byId, counted, element, icon, message, named, show } from "./elements.js";
import { documentPath, request } from "./requests.js";
import { openSource } from "./source.js";

const PAGE = 100;
const STATES = { partial: "Partly read", failed: "Failed", skipped: "Left out" };

export const chosen = new Set();

const list = byId("documents");
const filter = byId("document-filter");
let listed = [];
let loading = null;

/** Loads the list again as far as it is shown, or with `more` its next page. */
export async function loadDocuments({ more = false, count = listed.length } = {}) {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const limit = more ? PAGE : Math.min(Math.max(count, PAGE), 1000);
  const query = new URLSearchParams({ q: filter.value, offset: more ? listed.length : 0, limit });
  try {
    const page = await (await request(`api/documents?${query}`, { signal })).json();
    display(more ? [...listed, ...page.documents] : page.documents);
    byId("more-documents").hidden = page.next_offset === null;
    const left = (page.total - listed.length).toLocaleString("en");
    show(byId("more-documents-count"), `Show more (${left} left)`);
    show(byId("documents-note"), !page.total && filter.value ? "No document has such a name." : "");
  } catch (error) {
    if (!signal.aborted) show(byId("documents-note"), error.message);
  }
}

/** A row that has not changed stays, and so keeps the focus. */
function display(entries) {
  const rows = new Map(listed.map((entry, index) => [JSON.stringify(entry), list.children[index]]));
  const wanted = entries.map((entry) => rows.get(JSON.stringify(entry)) ?? row(entry));
  const kept = new Set(wanted);
  for (const old of rows.values()) if (!kept.has(old)) old.remove();
  wanted.forEach((it, index) => list.children[index] === it || list.insertBefore(it, list.children[index] ?? null));
  listed = entries;
}

function row({ source, state, reason, can_delete }) {
  const isIndexed = state === "indexed" || state === "partial";
  const box = Object.assign(element("input"), { type: "checkbox", ariaLabel: `Choose ${source}` });
  Object.assign(box, { checked: chosen.has(source), disabled: !isIndexed });
  box.addEventListener("change", () => choose(source, box.checked));
  const open = (it) => openSource({ source, start: 0, end: 0, content_hash: "", location: "" }, it);
  const name = isIndexed ? button("button.name", open, named(source)) : element("span.name", named(source));
  const remove = can_delete && button("button.quiet.icon", () => deleteDocument(source), icon("delete"));
  if (remove) remove.ariaLabel = remove.title = `Delete ${source}`;
  const why = reason && element("details", element(`summary.${state}`, STATES[state]), message(reason));
  return element("li", element("label", box), element("div", name, why), remove);
}

async function deleteDocument(source) {
  if (!confirm(`Delete ${source} from the folder?`)) return;
  try {
    await request(documentPath(source), { method: "DELETE" });
    choose(source, false);
    filter.focus();
    await loadDocuments();
  } catch (error) {
    show(byId("documents-note"), error.message);
  }
}

function choose(source, isChosen) {
  setChosen(isChosen ? [...chosen, source] : [...chosen].filter((it) => it !== source));
}

export function setChosen(sources) {
  chosen.clear();
  for (const source of sources) chosen.add(source);
  listed.forEach(({ source }, index) => (list.children[index].querySelector("input").checked = chosen.has(source)));
  byId("scope").hidden = !chosen.size;
  byId("scope-text").replaceChildren("Asking ", describeChoice(sources));
  byId("each-choice").hidden = chosen.size < 2;
}

export function describeChoice(sources) {
  return sources.length === 1 ? named(sources[0]) : counted(sources.length, "chosen document");
}

filter.addEventListener("input", () => loadDocuments({ count: 0 }));
byId("more-documents").addEventListener("click", () => loadDocuments({ more: true }));
byId("clear-scope").addEventListener("click", () => {
  setChosen([]);
  byId("question").focus();
});
