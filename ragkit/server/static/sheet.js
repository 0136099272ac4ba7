// Draws a view of a document as text and tables, with the cited words or cells marked.

import { element } from "./elements.js";

const FIGURE = /^[-−+(\s]*[$€£¥₹]?[-−+(\s]*\d[\d.,\s]*\)?\s?%?\)?$/;

export const isFigure = (text) => FIGURE.test(text);

/** Each run of text, and each row, has its offset in `data-start`. A run also begins at `cut`. */
export function sheet(view, cut) {
  if (!view.text) return element("div.sheet", "This page has no text.");
  const points = [...view.text]; // offsets count code points, and a string's indexes do not
  const slice = (from, to) => points.slice(from - view.start, to - view.start).join("");
  const prose = (from, to) => {
    if (from < cut && cut < to) return [...prose(from, cut), ...prose(cut, to)];
    return from < to ? [startingAt(from, element("div.prose", ...marked(slice, from, to, view.highlight)))] : [];
  };
  const made = element("div.sheet");
  let position = view.start;
  for (const it of view.tables) {
    made.append(...prose(position, it.start), table(it, it.rows, view.highlight));
    position = it.end;
  }
  made.append(...prose(position, view.end));
  return made;
}

/** The cited rows under their header, for a picture on which that may be out of sight. */
export function citedRows({ tables, highlight }) {
  const isCited = ({ cells }) => cells.some((cell) => overlaps(cell, highlight));
  const cited = tables.find(({ rows }) => rows.some(isCited));
  return cited && table(cited, cited.rows.filter(isCited), highlight);
}

export function citedWords({ text, start, highlight }) {
  return element("mark", [...text].slice(highlight.start - start, highlight.end - start).join(""));
}

function overlaps({ start, end }, highlight) {
  return Boolean(highlight) && start < end && start < highlight.end && highlight.start < end;
}

function marked(slice, start, end, highlight) {
  if (!overlaps({ start, end }, highlight)) return [slice(start, end)];
  const [from, to] = [Math.max(start, highlight.start), Math.min(end, highlight.end)];
  return [slice(start, from), element("mark", slice(from, to)), slice(to, end)];
}

function table({ header }, rows, highlight) {
  const row = (tag, { cells, number }) => {
    const label = number !== null && element("td.number", `${number}`);
    const made = cells.map((it) => cell(tag, it, highlight));
    made[0].classList.add("label"); // It stays in view beside a cell that is far to the right.
    return element("tr", label, ...made);
  };
  const body = rows.map((it) => startingAt(it.cells[0].start, row("td", it)));
  return element("table", element("thead", ...header.map((it) => row("th", it))), element("tbody", ...body));
}

function cell(tag, { text, start, end }, highlight) {
  const isCited = overlaps({ start, end }, highlight);
  const made = element(text ? tag : "td", isCited ? element("mark", text) : text);
  made.classList.toggle("cited", isCited);
  made.classList.toggle("figure", isFigure(text));
  return made;
}

function startingAt(offset, made) {
  made.dataset.start = offset;
  return made;
}
