// Sends the files that are dropped or picked, one after another, and shows how far each is.

import { loadDocuments } from "./documents.js";
import { announce, button, byId, element, message, named } from "./elements.js";
import { documentPath, upload } from "./requests.js";
import { openSidebar } from "./sidebar.js";

let maxMegabytes = null;
let queue = Promise.resolve();

/** `megabytes` is null if the server takes no files. */
export function allowUploads(megabytes) {
  maxMegabytes = megabytes;
  for (const it of document.querySelectorAll(".pick-files")) it.hidden = !megabytes;
}

function add(source, file, overwrite = false) {
  const state = element("div", "Waiting…");
  const row = element("li", element("strong", named(source)), state);
  byId("uploads").append(row);
  openSidebar();
  queue = queue.then(() => send(source, file, overwrite, row, state));
}

async function send(source, file, overwrite, row, state) {
  const bar = Object.assign(element("progress"), { value: 0, ariaLabel: `Uploading ${source}` });
  state.replaceChildren(bar);
  const onProgress = (share) => (share < 1 ? (bar.value = share) : state.replaceChildren("Reading…"));
  try {
    if (file.size > maxMegabytes * 1e6) throw new Error(`It is over the limit of ${maxMegabytes} MB.`);
    await upload(`${documentPath(source)}?overwrite=${overwrite}`, file, onProgress);
    await loadDocuments();
    row.remove();
    announce(`${source} was added.`);
  } catch (error) {
    const exists = error.status === 409 && !overwrite;
    const again = () => {
      row.remove();
      add(source, file, exists || overwrite);
    };
    const news = exists ? "The folder has a file of this name." : error.message;
    state.replaceChildren(
      element("div.note.error", message(news)),
      (exists || !error.status) && file.size <= maxMegabytes * 1e6 ? button("button.quiet", again, exists ? "Replace it" : "Try again") : "",
      button("button.quiet", () => row.remove(), "Dismiss"),
    );
    announce(`${source} was not added. ${news}`);
  }
}

/** A dropped folder brings its files, but not its hidden ones. */
async function addEntry(entry) {
  if (entry.isFile) return entry.file((file) => add(entry.fullPath.slice(1), file));
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise((done) => reader.readEntries(done, () => done([])))).length; ) {
    for (const inner of batch) if (!inner.name.startsWith(".")) await addEntry(inner);
  }
}

for (const it of document.querySelectorAll(".pick-files")) it.addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => {
  for (const file of target.files) add(file.name, file);
  target.value = "";
});

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault(); // or the browser would leave the page, to show the file
  event.dataTransfer.dropEffect = maxMegabytes ? "copy" : "none";
  byId("drop").hidden = !maxMegabytes;
});
addEventListener("dragleave", (event) => event.relatedTarget || (byId("drop").hidden = true));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  byId("drop").hidden = true;
  for (const item of maxMegabytes ? event.dataTransfer.items : []) {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) addEntry(entry);
    else if (file) add(file.name, file);
  }
});
