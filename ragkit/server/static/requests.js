// Talks to the server, with the token. Addresses are relative, so the app can be mounted anywhere.

import { button, byId, element, icon } from "./elements.js";
import { recall, remember } from "./storage.js";

const SENDABLE = /^[ -~]+$/;
const MOST_SILENT_MS = 45_000; // While it works on a question, the server says so every 15 seconds.
const NO_REPLY = "The server does not answer. Check that it is still running.";

let token = recall("sessionStorage", "token");
let asking = null;

/** A reload breaks each connection, which is no failure: the next page takes up the work. */
export let isLeaving = false;

function keep(given) {
  token = given;
  remember("sessionStorage", "token", given);
}

function takeTokenFromAddress() {
  const given = location.hash.match(/^#token=(.+)/)?.[1];
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.search);
  keep(new URLSearchParams(`token=${given.replace(/[+&]/g, encodeURIComponent)}`).get("token"));
  byId("sign-in").close();
}

/** All requests that were refused wait for one dialog. */
function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("sign-in");
    const input = byId("token");
    const done = () => {
      if (input.value) keep(input.value.trim().replace(/^https?:.*#token=/, ""));
      input.value = "";
      asking = null;
      resolve();
    };
    byId("refused").hidden = !token;
    dialog.addEventListener("close", done, { once: true });
    dialog.showModal();
  });
  return asking;
}

export function documentPath(source) {
  return `api/documents/${source.split("/").map(encodeURIComponent).join("/")}`;
}

/** The reply, if it is a success. Otherwise it throws an error with a message for people. */
export function request(path, { body, signal, method = body ? "POST" : "GET", accept, patience } = {}) {
  return authorized((headers) => {
    if (body) headers["Content-Type"] = "application/json";
    if (accept) headers.Accept = accept;
    const hung = new AbortController();
    const either = signal ? AbortSignal.any([signal, hung.signal]) : hung.signal;
    const reply = fetch(path, { method, body: JSON.stringify(body), headers, signal: either });
    return unlessSilent(reply, () => hung.abort(), patience);
  });
}

/** It uses XMLHttpRequest, since `fetch` does not tell how much it has sent. */
export function upload(path, file, onProgress) {
  const send = (headers, resolve, reject) => {
    const sending = new XMLHttpRequest();
    let timer;
    const wait = () => {
      clearTimeout(timer);
      timer = setTimeout(() => sending.abort(), MOST_SILENT_MS);
    };
    sending.open("PUT", path);
    for (const header of Object.entries(headers)) sending.setRequestHeader(...header);
    sending.upload.onprogress = ({ loaded, total }) => (wait(), onProgress(loaded / total));
    sending.onload = () => resolve(new Response(sending.response, { status: sending.status }));
    sending.onerror = sending.onabort = reject;
    wait();
    sending.send(file);
  };
  return authorized((headers) => new Promise((resolve, reject) => send(headers, resolve, reject)));
}

async function authorized(send) {
  for (;;) {
    const sent = token;
    const headers = sent && SENDABLE.test(sent) ? { Authorization: `Bearer ${sent}` } : {};
    const reply = await send(headers).catch(() => {
      throw new Error(NO_REPLY);
    });
    const { ok, status } = reply;
    if (ok) return reply;
    if (status !== 401) {
      const failure = await reply.json().catch(() => null);
      throw Object.assign(new Error(failure?.error?.message ?? `The server replied with status ${status}.`), { status });
    }
    if (token === sent) await askForToken();
  }
}

function unlessSilent(promise, giveUp, patience = MOST_SILENT_MS) {
  const timer = setTimeout(giveUp, patience);
  return promise.finally(() => clearTimeout(timer));
}

/** Yields `[name, data]` for each server-sent event. It ends if the connection breaks or hangs. */
export async function* events(path, body, signal) {
  const reply = await request(path, { body, signal, accept: "text/event-stream" });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await unlessSilent(reader.read(), () => reader.cancel()).catch(() => ({ done: true }));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const found = block.match(/^event: (\w+)\ndata: (.*)/s);
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}

export function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(element("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A button for each format. `requestFor(format)` gives its path and any body. A link could not carry the token. */
export function downloadButtons(name, requestFor) {
  const failure = Object.assign(element("span.note.error"), { role: "alert", hidden: true });
  const buttons = ["csv", "xlsx"].map((format) => {
    const download = async () => {
      const [path, body] = requestFor(format);
      failure.hidden = true;
      try {
        saveFile(`${name}.${format}`, await (await request(path, { body, patience: 4 * MOST_SILENT_MS })).blob());
      } catch (error) {
        Object.assign(failure, { textContent: error.message, hidden: false });
      }
    };
    return Object.assign(button("button.quiet", download, icon("download"), format.toUpperCase()), { ariaLabel: `Download as ${format.toUpperCase()}` });
  });
  return [...buttons, failure];
}

addEventListener("beforeunload", () => (isLeaving = true));
for (const sign of ["pageshow", "pointerdown", "keydown"]) addEventListener(sign, () => (isLeaving = false)); // The page has stayed.
takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
