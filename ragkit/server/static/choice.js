// Keeps which documents are chosen. The choice outlasts a reload, but not a document that is gone.

import { byId, counted, named, show } from "./elements.js";
import { request } from "./requests.js";
import { recall, remember } from "./storage.js";

const MOST_NAMED = 3;

export const chosen = new Set();

let key = null;

/** Takes up the choice that this tab had made in a folder, and tells whether it had made one. */
export function restoreChoice(folder) {
  key = `chosen:${folder}`;
  const sources = recall("sessionStorage", key);
  if (sources) setChosen(sources);
  return Boolean(sources);
}

export function setChosen(sources) {
  chosen.clear();
  for (const source of sources) chosen.add(source);
  if (key) remember("sessionStorage", key, [...chosen]);
  byId("scope").hidden = !chosen.size;
  byId("scope-text").replaceChildren("Asking ", describeChoice([...chosen]));
  show(byId("scope-note"), "");
  dispatchEvent(new Event("choice-changed"));
}

export function choose(sources, isChosen) {
  const meant = new Set(sources);
  setChosen(isChosen ? [...chosen, ...sources] : [...chosen].filter((it) => !meant.has(it)));
}

/** Every document that can be asked, of those whose names have these words. */
export async function askableSources(words = "") {
  const reply = await request(`api/documents/sources?${new URLSearchParams({ q: words })}`);
  return (await reply.json()).sources;
}

/** Takes the documents that were deleted or renamed out of the choice, and says so. */
export async function dropMissing() {
  const before = [...chosen];
  if (!before.length) return;
  const present = new Set(await askableSources());
  const gone = before.filter((it) => chosen.has(it) && !present.has(it));
  if (!gone.length) return;
  choose(gone, false);
  const names = gone.length > MOST_NAMED ? counted(gone.length, "chosen document") : gone.map((it) => named(it).textContent).join(", ");
  const rest = chosen.size ? "" : " Questions now go to all documents.";
  show(byId("scope-note"), `No longer chosen, as deleted, renamed or unreadable: ${names}.${rest}`);
}

export function describeChoice(sources) {
  return sources.length === 1 ? named(sources[0]) : counted(sources.length, "chosen document");
}

byId("clear-scope").addEventListener("click", () => {
  setChosen([]);
  byId("question").focus();
});
