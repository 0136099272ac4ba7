// Keeps the files that wait to be sent in the browser's database, so that a reload loses none.

import { recall, remember } from "./storage.js";

const DAY_MS = 86_400_000;

const tab = recall("sessionStorage", "tab") ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
remember("sessionStorage", "tab", tab);

const settled = (request) => new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

let opening = null;

/** Where the browser forbids storage or has no room, files are still sent. */
async function inStore(action) {
  try {
    opening ??= settled(Object.assign(indexedDB.open(`ragkit:${location.pathname}`), {
      onupgradeneeded: ({ target }) => target.result.createObjectStore("uploads", { keyPath: ["tab", "source"] }),
    }));
    return await settled(action((await opening).transaction("uploads", "readwrite").objectStore("uploads")));
  } catch {
    return null;
  }
}

export const keep = (upload, folder) => inStore((store) => store.put({ ...upload, folder, tab, time: Date.now() }));
export const forget = (source) => inStore((store) => store.delete([tab, source]));

/** What this tab had not sent to a folder. What a closed tab left is deleted after a day. */
export async function unsent(folder) {
  const all = (await inStore((store) => store.getAll())) ?? [];
  for (const it of all) if (it.time < Date.now() - DAY_MS) inStore((store) => store.delete([it.tab, it.source]));
  return all.filter((it) => it.tab === tab && it.folder === folder);
}
