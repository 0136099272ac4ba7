// Lists the documents a page at a time, with their state and a box by which to choose each.

import { askableSources, choose, chosen, dropMissing } from "./choice.js";
import { button, byId, element, icon, named, show } from "./elements.js";
import { message } from "./messages.js";
import { documentPath, request } from "./requests.js";
import { openDocument } from "./source.js";

const PAGE = 100;
const MOST_AT_ONCE = 1000;
const STATES = { partial: "Partly read", failed: "Failed", skipped: "Left out", waiting: "Being read" };

const list = byId("documents");
const filter = byId("document-filter");
const all = byId("choose-all");
let listed = [];
let total = 0;
let loading = null;

/** Loads the first `count` documents, which by default are as many as are shown. */
export async function loadDocuments(count = listed.length) {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const wanted = Math.max(count, PAGE);
  try {
    const entries = [];
    for (let offset = 0; offset !== null && offset < wanted; ) {
      const query = new URLSearchParams({ q: filter.value, offset, limit: Math.min(wanted - offset, MOST_AT_ONCE) });
      const page = await (await request(`api/documents?${query}`, { signal })).json();
      entries.push(...page.documents);
      [offset, total] = [page.next_offset, page.total];
    }
    display(entries);
    show(byId("more-documents"), total > listed.length ? `Show more (${(total - listed.length).toLocaleString("en")} left)` : "");
    show(byId("documents-note"), !total && filter.value ? "No document has such a name." : "");
    await dropMissing();
  } catch (error) {
    if (!signal.aborted) show(byId("documents-note"), error.message);
  }
}

/** A row that has not changed stays. If the one with the focus goes, the focus stays in its place. */
function display(entries) {
  const focused = [...list.children].findIndex((it) => it.contains(document.activeElement));
  const rows = new Map(listed.map((entry, index) => [JSON.stringify(entry), list.children[index]]));
  const wanted = entries.map((entry) => rows.get(JSON.stringify(entry)) ?? row(entry));
  const kept = new Set(wanted);
  for (const old of rows.values()) if (!kept.has(old)) old.remove();
  wanted.forEach((it, index) => list.children[index] === it || list.insertBefore(it, list.children[index] ?? null));
  listed = entries;
  showChoice();
  if (focused >= 0 && !list.contains(document.activeElement)) focusRow(Math.min(focused, listed.length - 1));
}

function focusRow(index) {
  (list.children[index]?.querySelector("button, summary") ?? filter).focus();
}

const isAskable = ({ state }) => state === "indexed" || state === "partial";

function row(entry) {
  const { source, state, reason, can_delete } = entry;
  const box = Object.assign(element("input"), { type: "checkbox", ariaLabel: `Choose ${source}`, disabled: !isAskable(entry) });
  box.addEventListener("change", () => choose([source], box.checked));
  const name = isAskable(entry) ? button("button.name", (it) => openDocument(source, it), named(source)) : element("span.name", named(source));
  const remove = can_delete && button("button.quiet.icon", () => deleteDocument(source), icon("delete"));
  if (remove) remove.ariaLabel = remove.title = `Delete ${source}`;
  const why = reason && element("details", element(`summary.${state}`, STATES[state]), message(reason));
  return element("li", element("label", box), element("div", name, why), remove);
}

function showChoice() {
  listed.forEach(({ source }, index) => (list.children[index].querySelector("input").checked = chosen.has(source)));
  const ticks = listed.filter(isAskable).map(({ source }) => chosen.has(source));
  all.checked = ticks.length > 0 && ticks.every(Boolean);
  all.indeterminate = !all.checked && ticks.some(Boolean);
  byId("all").hidden = !ticks.length;
  show(byId("choose-all-text"), filter.value.trim() ? "Tick all that are found" : "Tick all");
}

async function deleteDocument(source) {
  if (!confirm(`Delete ${source} from the folder?`)) return;
  try {
    await request(documentPath(source), { method: "DELETE" });
    choose([source], false);
    await loadDocuments();
    dispatchEvent(new Event("documents-changed"));
  } catch (error) {
    show(byId("documents-note"), error.message);
  }
}

addEventListener("choice-changed", showChoice);
filter.addEventListener("input", () => loadDocuments(0));
all.addEventListener("change", async ({ target: { checked } }) => {
  try {
    choose(await askableSources(filter.value), checked); // also those that are not shown yet
  } catch (error) {
    show(byId("documents-note"), error.message);
    showChoice();
  }
});
byId("more-documents").addEventListener("click", async () => {
  const first = listed.length;
  await loadDocuments(first + PAGE);
  if (byId("more-documents").hidden) focusRow(first);
});
