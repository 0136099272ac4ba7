// Keeps the state of the index in view: how far the sync is, and which files it lacks and why.

import { loadDocuments } from "./documents.js";
import { byId, counted, element, focusField, byteSize, named, show } from "./elements.js";
import { wholeMessage } from "./messages.js";
import { setModel } from "./model.js";
import { request } from "./requests.js";
import { allowUploads } from "./uploads.js";

const BUSY_MS = 700;
const IDLE_MS = 3000;
const MOST_SILENT_MS = 20_000;
const LISTING_MS = 10_000;
const MOST_LISTED = 500;
const READING_SHARE = 0.2; // of the progress bar. Embedding has the rest.

let listed = "";
let held = "";
let nextListing = 0;
let isConnected = true;

/** Polls for as long as the page is open, and resolves to the first status that comes. */
export function followStatus() {
  return new Promise(async function poll(onStatus) {
    let busy = false;
    try {
      const status = await (await request("api/status", { patience: MOST_SILENT_MS })).json();
      busy = Boolean(status.progress || status.preparation) || status.loading_models;
      setModel(status);
      if (!isConnected) nextListing = 0;
      for (const update of [showSummary, showProgress, showReadiness, showPreparation, showProblems, onStatus]) update(status);
      isConnected = true;
      dispatchEvent(new Event("connected"));
    } catch (error) {
      isConnected = false;
      show(byId("status-text"), "Not connected");
      show(byId("trouble"), error.message);
      byId("progress").hidden = true;
    }
    // A hidden tab gets no frames, and so asks nothing until it is seen again.
    setTimeout(() => requestAnimationFrame(() => poll(onStatus)), busy ? BUSY_MS : IDLE_MS);
  });
}

function showSummary({ documents, chunks, missing_vectors, failed, skipped, warnings, sync_error }) {
  show(byId("status-failed"), failed.length ? `${failed.length.toLocaleString("en")} failed` : "");
  show(byId("trouble"), sync_error && `The folder is not being indexed. ${sync_error}`);
  const lacking = ` Until indexing is finished, only keywords find ${missing_vectors.toLocaleString("en")} of them.`;
  const whole = `${counted(documents, "document")}, in ${counted(chunks, "passage")}.`;
  show(byId("index-summary"), missing_vectors ? whole + lacking : whole);
  const now = [documents, chunks, failed.length, skipped.length, warnings.length].join();
  // A file that is edited or renamed changes no count, so that is also taken to happen now and then.
  if (now === held && Date.now() < nextListing) return;
  if (held) dispatchEvent(new Event("documents-changed"));
  [held, nextListing] = [now, Date.now() + LISTING_MS];
  loadDocuments();
}

/** One bar spans both stages, and does not go back when more files come. */
function showProgress({ progress, documents }) {
  const bar = byId("progress");
  bar.hidden = !progress;
  if (progress?.total) {
    const share = progress.done / progress.total;
    const overall = progress.stage === "reading" ? READING_SHARE * share : READING_SHARE + (1 - READING_SHARE) * share;
    bar.value = Math.max(bar.value, overall);
  } else if (!progress) {
    bar.removeAttribute("value");
  }
  const doing = bar.hasAttribute("value") ? `Indexing, ${Math.floor(100 * bar.value)}%` : "Listing the folder…";
  show(byId("status-text"), progress ? doing : counted(documents, "document"));
}

function showReadiness({ documents, progress, folder, max_upload_mb }) {
  const isEmpty = !documents && !progress;
  allowUploads(max_upload_mb, folder);
  if (!isEmpty && byId("empty").contains(document.activeElement)) focusField();
  [byId("invitation").hidden, byId("empty").hidden] = [isEmpty, !isEmpty];
  const place = folder ? `the folder “${folder}”` : "the library";
  const byHand = `Put files into ${place}. To add them on this page, start the server with --allow-uploads.`;
  show(byId("how-to-add"), max_upload_mb ? "Drop PDFs, Office files, sheets or texts anywhere on this page." : byHand);
}

function showPreparation({ preparation, loading_models, progress, documents }) {
  const { model, stage, done, total } = preparation ?? {};
  const isDownload = stage === "downloading";
  const loading = loading_models && !progress && documents ? "Loading the models…" : "";
  show(byId("preparing-text"), preparation ? `${isDownload ? "Downloading" : "Preparing"} ${model}. This happens once.` : loading);
  show(byId("preparing-count"), isDownload && total ? `${byteSize(done)} of ${byteSize(total)}` : "");
  Object.assign(byId("preparing-bar"), { hidden: !preparation, value: total ? done / total : 0 });
  byId("preparing").hidden = byId("preparing-text").hidden;
}

function showProblems({ failed, skipped, warnings }) {
  const now = JSON.stringify([failed, skipped, warnings]);
  if (now === listed) return; // drawing them again would lose the reader's selection
  listed = now;
  const file = ({ source, reason }) => [element("strong", named(source)), wholeMessage(reason)];
  byId("index-problems").replaceChildren(
    ...list("Could not be read", failed, file),
    ...list("Warnings", warnings, (warning) => [wholeMessage(warning)]),
    ...list("Left out", skipped, file),
  );
}

function list(title, items, parts) {
  if (!items.length) return [];
  const rows = items.slice(0, MOST_LISTED).map((item) => element("li", ...parts(item)));
  const more = items.length - rows.length;
  if (more) rows.push(element("li", wholeMessage(`And ${more} more. \`ragkit status\` lists them all.`)));
  return [element("h3", `${title} (${items.length})`), element("ul", ...rows)];
}

byId("status").addEventListener("click", () => byId("index").showModal());
