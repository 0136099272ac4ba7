// Shows a citation or a passage where it stands: in its text, or on the picture of its page.

import { button, byId, element, focusField, named, show } from "./elements.js";
import { closePane, paneOpened } from "./panes.js";
import { request } from "./requests.js";
import { citedRows, citedWords, sheet } from "./sheet.js";

const AROUND = 4000;
const MOST_AROUND = 1_000_000;

const pane = byId("source");
const textView = byId("text-view");
const pictureView = byId("picture-view");
const excerpt = byId("excerpt");

let opened = null; // { found, opener, view }
let loading = null;

/** `found` is a citation or a hit. `opener` gets the focus back. What is `about` it is shown above it. */
export function openSource(found, opener, about = []) {
  opened?.opener.removeAttribute("aria-current");
  opener.setAttribute("aria-current", "true");
  opened = { found, opener, view: null };
  pane.hidden = false;
  paneOpened(hide);
  byId("source-name").replaceChildren(named(found.source));
  byId("source-name").focus();
  byId("source-about").replaceChildren(...about.filter(Boolean));
  byId("source-about").hidden = !about.length;
  clear();
  load({});
}

export function openDocument(source, opener, about) {
  openSource({ source, start: 0, end: 0, content_hash: "", location: "" }, opener, about);
}

export function closeSource() {
  closePane(hide);
}

function hide() {
  loading.abort();
  pane.hidden = true;
  opened.opener.removeAttribute("aria-current");
  if (opened.opener.isConnected) opened.opener.focus();
  else focusField();
  opened = null;
}

function clear() {
  show(byId("source-location"), opened.found.location);
  byId("source-notes").replaceChildren();
  for (const id of ["as-text", "zoom", "previous", "next"]) byId(id).hidden = true;
  for (const view of [textView, pictureView, excerpt]) {
    view.replaceChildren();
    view.hidden = true;
  }
}

async function load(choice) {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const { source, start, end, content_hash } = opened.found;
  const query = new URLSearchParams({ source, start, end, content_hash, ...choice });
  pane.ariaBusy = "true";
  try {
    const view = await (await request(`api/page?${query}`, { signal })).json();
    const picture = view.has_picture ? await pictureOf(view, signal) : null;
    if (!signal.aborted) display(view, picture, choice.around ?? AROUND);
  } catch (error) {
    const retry = button("button.quiet", () => (byId("source-name").focus(), load(choice)), "Try again");
    if (!signal.aborted) byId("source-notes").replaceChildren(element("p.note.error", error.message, retry));
  }
  if (!signal.aborted) pane.ariaBusy = "false";
}

/** It is fetched, since an image's own request could not carry the token. */
async function pictureOf(view, signal) {
  const { source, page, content_hash } = view;
  const picture = Object.assign(new Image(), { alt: `Page ${page} of ${source}` });
  try {
    const query = new URLSearchParams({ source, page, content_hash });
    const reply = await request(`api/page/picture?${query}`, { signal });
    picture.src = URL.createObjectURL(await reply.blob());
    await picture.decode();
    return picture;
  } catch (error) {
    view.note = error.message;
    return null;
  } finally {
    URL.revokeObjectURL(picture.src);
  }
}

function display(view, picture, around) {
  const cut = opened.view?.start;
  opened.view = view;
  const paged = view.page !== null;
  show(byId("source-location"), view.location + (paged ? ` of ${view.page_count}` : ""));
  byId("source-notes").replaceChildren(...notes(view).map((note) => element("p.note", note)));
  byId("previous").hidden = byId("next").hidden = view.page_count < 2;
  byId("previous").ariaDisabled = view.page <= 1; // not `disabled`, which would drop the focus
  byId("next").ariaDisabled = view.page >= view.page_count;
  const more = (label) => button("button.quiet.more", () => widen(around), label);
  const grows = !paged && around < MOST_AROUND;
  textView.replaceChildren(
    grows && view.start > 0 ? more("Show more above") : "",
    sheet(view, cut),
    grows && view.end < view.length ? more("Show more below") : "",
  );
  pictureView.replaceChildren(...(picture ? [paper(picture, view.rectangles)] : []));
  arrange();
}

/** What was being read stays where it is on the screen. */
async function widen(around) {
  const before = opened;
  const first = textView.querySelector("[data-start]");
  const { top } = first.getBoundingClientRect();
  await load({ around: Math.min(4 * around, MOST_AROUND) });
  if (opened !== before) return;
  const parts = [...textView.querySelectorAll("[data-start]")];
  const same = parts.find((it) => Number(it.dataset.start) >= Number(first.dataset.start));
  textView.scrollTop += same.getBoundingClientRect().top - top;
  textView.focus({ preventScroll: true });
}

function notes(view) {
  const { status, start, end } = opened.found;
  return [
    status === "invalid" && "The model’s quotation is not in the passage that it cited.",
    view.note,
    view.highlight && start < view.start && "The quote begins on the page before.",
    view.highlight && end > view.end && "The quote goes on to the next page.",
  ].filter(Boolean);
}

function paper(picture, rectangles) {
  const marks = rectangles.map((rectangle) => {
    const mark = element("div.rectangle");
    for (const side of ["left", "top", "width", "height"]) {
      mark.style[side] = `${100 * rectangle[side]}%`;
    }
    return mark;
  });
  const made = element("div.paper", picture, ...marks);
  made.style.setProperty("--widest", `${100 / widthOf(rectangles)}%`); // Zoom keeps the marks whole.
  return made;
}

/** The share of the page's width that the marks span. */
function widthOf(rectangles) {
  const right = Math.max(...rectangles.map(({ left, width }) => left + width));
  return Math.max(right - Math.min(...rectangles.map(({ left }) => left)), 0.01);
}

/** The picture, the text, or both where the quote is not on the picture. */
function arrange() {
  const { highlight, rectangles } = opened.view;
  const hasPicture = pictureView.hasChildNodes();
  pictureView.hidden = !hasPicture || byId("as-text").ariaPressed === "true";
  textView.hidden = !pictureView.hidden && !(highlight && !rectangles.length);
  byId("as-text").hidden = !hasPicture;
  byId("zoom").hidden = pictureView.hidden;
  const isZoomed = byId("zoom").ariaPressed === "true";
  pictureView.classList.toggle("zoomed", isZoomed);
  // Whole lines cannot be enlarged much without being cut, so their words are shown as text too.
  const words = isZoomed && highlight && widthOf(rectangles) > 0.5 && citedWords(opened.view);
  const cited = textView.hidden && (citedRows(opened.view) || words);
  excerpt.replaceChildren(cited || "");
  excerpt.hidden = !cited;
  for (const view of [excerpt, textView, pictureView]) bringMarksIntoView(view);
}

function bringMarksIntoView(view) {
  view.scrollTo(0, 0);
  const marks = [...view.querySelectorAll("mark, .rectangle")].flatMap((it) => [...it.getClientRects()]);
  if (!marks.length) return;
  const frame = view.getBoundingClientRect();
  const left = Math.min(...marks.map((it) => it.left)) - frame.left;
  const right = Math.max(...marks.map((it) => it.right)) - frame.left;
  const above = marks[0].top - frame.top;
  const covered = view.querySelector("tr:has(mark) > .label:not(.cited)")?.offsetWidth ?? 0;
  const across = right < view.clientWidth ? 0 : Math.min((left + right - view.clientWidth - covered) / 2, left - covered);
  view.scrollTo(across, above < frame.height / 2 ? 0 : above - frame.height / 3);
}

function turn(step) {
  const page = opened.view?.page && opened.view.page + step;
  if (page >= 1 && page <= opened.view.page_count) load({ page });
}

for (const toggle of [byId("as-text"), byId("zoom")]) {
  toggle.addEventListener("click", () => {
    toggle.ariaPressed = toggle.ariaPressed !== "true";
    arrange();
  });
}
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
byId("close-source").addEventListener("click", closeSource);
pane.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const scrolls = event.target.scrollWidth > event.target.clientWidth && event.target.role === "region";
  if (step && !scrolls && !(event.altKey || event.metaKey || event.shiftKey)) turn(step);
});
