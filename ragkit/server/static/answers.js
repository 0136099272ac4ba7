// Shows an answer: its text, its citations with their status, and the passages that were found.

import { button, counted, element, message, named } from "./elements.js";
import { openSource } from "./source.js";

const NEAREST = 3;
const STATUSES = {
  quoted: ["Quoted", "These words stand in the document."],
  referenced: ["No quotation", "The model cited this passage, and quoted nothing from it."],
  inferred: ["Inferred", "The model cited nothing. Its words were found here."],
  invalid: ["Invalid", "The model quoted words that are not in the passage."],
};
// Code, bold and [n]. The rest of Markdown stays as it was typed, links and images above all.
const TOKEN = new RegExp(
  [
    /```[^\n`]*\n(?<block>.*?)\n?```\n?/,
    /`(?<code>[^`\n]+)`/,
    /(?<![\w*])\*\*(?<bold>[^\s*][^*\n]*)\*\*/,
    /\[\s*(?:[Pp]assages?\s+)?(?<numbers>\d{1,6}(?:\s*[,;–-]\s*\d{1,6})*)\s*\]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gs",
);

/** `told` holds the warnings that the conversation has shown already. */
export function answerParts(answer, told) {
  const { text, abstained, confident, calculation, citations, hits, warnings, usage } = answer;
  const written = usage.calls > 0;
  const short = confident && !written && text.length < 80;
  const words = written ? formatted(text, citations, hits) : [text];
  return [
    element(short ? "div.answer.short" : "div.answer", ...words),
    calculation && element("p", `Calculation: ${calculation}`),
    citations.length && !confident && element("p", "Not sure. Read the source before you rely on this."),
    citations.length && cards("Citations", citations.map(citationCard)),
    abstained && hits.length && element("h3", "The nearest passages"),
    abstained && hits.length && cards("The nearest passages", hits.slice(0, NEAREST).map(hitCard)),
    warnings.length && notes(warnings, !abstained && warnings.every((it) => told.has(it))),
    !abstained &&
      hits.length &&
      element(
        "details",
        element("summary", `${counted(hits.length, "passage")} found`),
        cards("Passages found", hits.map(hitCard)),
      ),
  ].filter(Boolean);
}

function notes(warnings, folded) {
  const note = element("div.note", ...warnings.map(message));
  const summary = `${counted(warnings.length, "warning")}, as above`;
  return folded ? element("details", element("summary", summary), note) : note;
}

/** A model's text, with each [n] that has a citation as a way to it. */
export function formatted(text, citations = [], hits = []) {
  const parts = [];
  let position = 0;
  for (const found of text.matchAll(TOKEN)) {
    const { block, code, bold, numbers } = found.groups;
    const before = text.slice(0, found.index);
    parts.push(before.slice(position));
    position = found.index + found[0].length;
    if (block !== undefined) parts.push(element("pre", block));
    else if (code) parts.push(element("code", code));
    else if (bold) parts.push(element("strong", ...formatted(bold, citations, hits)));
    else if (isSubscript(before, found[0], hits)) parts.push(found[0]);
    else parts.push(...(markers(numbers, citations, before) ?? [found[0]]));
  }
  return [...parts, text.slice(position)];
}

/** As the server has it: x[1] is no citation if a passage says x[1]. */
function isSubscript(before, brackets, hits) {
  const name = before.slice(-40).match(/[\w\])[]+$/)?.[0];
  return Boolean(name) && hits.some(({ text }) => text.includes(name + brackets));
}

/** Of several quotes from one passage, a marker stands for the last that came before it. */
function markers(numbers, citations, before) {
  const ranges = [...numbers.matchAll(/(\d+)(?:\s*[–-]\s*(\d+))?/g)];
  const isNamed = (n) => ranges.some(([, low, high = low]) => Number(low) <= n && n <= Number(high));
  const letters = (text) => text.normalize("NFKC").replace(/[^\p{L}\p{N}]/gu, "");
  const said = letters(before);
  const ending = ({ quote }) => {
    const at = said.lastIndexOf(letters(quote));
    return at < 0 ? -1 : at + letters(quote).length;
  };
  const chosen = new Map();
  for (const citation of citations.filter(({ number }) => number !== null && isNamed(number))) {
    const rival = chosen.get(citation.number);
    if (!rival || ending(citation) > ending(rival)) chosen.set(citation.number, citation);
  }
  return chosen.size ? [...chosen.values()].map(marker) : null;
}

function marker(citation) {
  const { number, source, location, status } = citation;
  if (!source) return element("span.marker.invalid", `${number}`, element("span.unseen", " invalid"));
  const made = button(`button.marker.${status}`, (it) => openSource(citation, it), `${number}`);
  const place = [source, location].filter(Boolean).join(", ");
  made.title = made.ariaLabel = `Citation ${number}: ${place} (${STATUSES[status][0]})`;
  return made;
}

function citationCard(citation) {
  const { number, source, status, quote } = citation;
  const [label, meaning] = STATUSES[status];
  const badge = Object.assign(element(`span.badge.${status}`, label), { title: meaning });
  const why = source ? meaning : unfounded(number);
  return card(
    citation,
    [
      number !== null && status !== "inferred" && element(`span.marker.${status}`, `${number}`),
      place(citation),
      badge,
    ],
    quote && element(`span.excerpt.${status}`, quote),
    status !== "quoted" && element("span.why", why),
  );
}

function unfounded(number) {
  if (number === null) return "The model quoted words that are in none of the passages.";
  return "The model cited a passage that it was not shown.";
}

/** It leaves out the headings that would run into the passage's first sentence. */
function hitCard(hit) {
  const headings = ["", ...hit.context.split(" > ")];
  const lines = hit.text.split("\n");
  const first = lines.findIndex((line) => !headings.includes(line.replace(/^#+/, "").trim()));
  return card(hit, [place(hit)], element("span.excerpt", lines.slice(Math.max(first, 0)).join(" ")));
}

function place({ source, location }) {
  const name = element("strong", source ? named(source) : "No source");
  return element("span.place", name, " ", location && element("bdi", location));
}

function card(found, heading, ...body) {
  const parts = [element("span.heading", ...heading), ...body];
  if (!found.source) return element("div.card", ...parts);
  return button("button.card", (it) => openSource(found, it), ...parts);
}

function cards(label, items) {
  const list = element("ul.cards", ...items.map((item) => element("li", item)));
  return Object.assign(list, { ariaLabel: label });
}
