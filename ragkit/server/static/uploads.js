// Sends the files that are dropped or picked, a few at a time, and shows what becomes of them.

import { loadDocuments } from "./documents.js";
import { announce, button, byId, counted, element, focusField, named, show } from "./elements.js";
import { message } from "./messages.js";
import { documentPath, upload } from "./requests.js";
import { uncover } from "./sidebar.js";
import { forget, keep, unsent } from "./upload-store.js";

const AT_ONCE = 3; // A browser has six connections, and the status and an answer need theirs.
const NEWS_MS = 8000;

const problems = byId("uploads");
const waiting = [];
const sending = new Set(); // of names. Two files of one name go in turn, or the later could arrive first.
const shares = new Map(); // how far each upload of this batch is, from 0 to 1
let server = null; // { megabytes, folder }
let added = 0;
let newsTimer;

/** `megabytes` is null if the server takes no files. */
export async function allowUploads(megabytes, folder) {
  const isFirst = !server?.megabytes;
  server = { megabytes, folder };
  for (const it of document.querySelectorAll(".pick-files")) it.hidden = !megabytes;
  if (megabytes && isFirst) for (const { source, file, overwrite } of await unsent(folder)) add(source, file, overwrite);
}

function add(source, file, overwrite = false) {
  const item = { source, file, overwrite };
  if (file.size <= server.megabytes * 1e6) keep(item, server.folder);
  waiting.push(item);
  shares.set(item, 0);
  uncover();
  sendNext();
}

async function sendNext() {
  showProgress();
  const next = waiting.findIndex((it) => !sending.has(it.source));
  if (sending.size >= AT_ONCE || next < 0) return;
  const [item] = waiting.splice(next, 1);
  sending.add(item.source);
  await send(item);
  shares.set(item, 1);
  sending.delete(item.source);
  if (sending.size || waiting.length) return sendNext();
  const news = added ? `${counted(added, "file")} added.` : "";
  [added, byId("upload-bar").hidden] = [0, true];
  shares.clear();
  show(byId("upload-news"), news);
  newsTimer = setTimeout(() => show(byId("upload-news"), ""), NEWS_MS);
  await loadDocuments();
  dispatchEvent(new Event("documents-changed"));
}

function showProgress() {
  clearTimeout(newsTimer);
  const all = [...shares.values()];
  Object.assign(byId("upload-bar"), { hidden: false, value: all.reduce((sum, it) => sum + it, 0) / all.length });
  show(byId("upload-news"), `Adding ${counted(all.length, "file")}…`);
}

async function send(item) {
  const { source, file, overwrite } = item;
  if (file.size > server.megabytes * 1e6) return report(source, `It is over the limit of ${server.megabytes} MB.`);
  const onProgress = (share) => (shares.set(item, share / 2), showProgress()); // Reading it is the other half.
  try {
    const reply = await upload(`${documentPath(source)}?overwrite=${overwrite}`, file, onProgress);
    const { state, reason } = await reply.json();
    if (!waiting.some((it) => it.source === source)) forget(source);
    if (state === "failed" || state === "skipped") return report(source, `It is saved, but cannot be asked. ${reason}`);
    added += 1;
    if (state === "partial") report(source, reason, { isError: false });
  } catch (error) {
    if (error.status === 409 && !overwrite) {
      const again = ["Replace it", () => add(source, file, true)];
      return report(source, "The folder has a file of this name.", { again, isTaken: true, remark: "The old one answers until you replace it." });
    }
    const mayPass = !error.status || error.status === 408 || error.status >= 429;
    if (!mayPass) forget(source);
    report(source, error.message, { again: mayPass && ["Try again", () => add(source, file, overwrite)] });
  }
}

/** Shows what went wrong until it is dismissed. `again` is a label, and what pressing it does. */
function report(source, news, { again, remark, isTaken = false, isError = true } = {}) {
  const close = (then) => () => {
    const next = row.nextElementSibling ?? row.previousElementSibling;
    const hadFocus = row.contains(document.activeElement);
    row.remove();
    showReplaceAll();
    then();
    if (hadFocus) next ? next.querySelector("button").focus() : focusField();
  };
  const row = element(
    isError ? "li.note.error" : "li.note",
    element("div", element("strong", named(source)), message(news), remark && element("p", remark)),
    again && button(isTaken ? "button.quiet.replace" : "button.quiet", close(again[1]), again[0]),
    button("button.quiet", close(() => forget(source)), "Dismiss"),
  );
  problems.append(row);
  showReplaceAll();
  announce(`${source}: ${row.firstChild.children[1].textContent}`);
}

function showReplaceAll() {
  const count = problems.querySelectorAll(".replace").length;
  show(byId("replace-all"), count > 1 ? `Replace all ${count}` : "");
}

/** A dropped folder brings its files, but not its hidden ones, nor Office's marks of open documents. */
async function addEntry(entry) {
  if (entry.isFile) return entry.file((file) => add(entry.fullPath.slice(1), file));
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise((done) => reader.readEntries(done, () => done([])))).length; ) {
    for (const inner of batch) if (!/^(\.|~\$)/.test(inner.name)) await addEntry(inner);
  }
}

byId("replace-all").addEventListener("click", () => {
  for (const it of problems.querySelectorAll(".replace")) it.click();
  focusField();
});
for (const it of document.querySelectorAll(".pick-files")) it.addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => {
  for (const file of target.files) add(file.name, file);
  target.value = "";
});

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault(); // or the browser would leave the page, to show the file
  event.dataTransfer.dropEffect = server?.megabytes ? "copy" : "none";
  byId("drop").hidden = !server?.megabytes;
});
addEventListener("dragleave", (event) => event.relatedTarget || (byId("drop").hidden = true));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  byId("drop").hidden = true;
  for (const item of server?.megabytes ? event.dataTransfer.items : []) {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) addEntry(entry);
    else if (file) add(file.name, file);
  }
});
