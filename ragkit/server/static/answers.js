// Shows an answer: its text, its citations with their status, and the passages that were found.

import { announce, button, counted, element, named } from "./elements.js";
import { formatted } from "./markdown.js";
import { message } from "./messages.js";
import { LET_IT_TRY, model } from "./model.js";
import { Result } from "./result.js";
import { openSource } from "./source.js";

const NEAREST = 3;
const STATUSES = {
  quoted: ["Quoted", "These words stand in the document."],
  referenced: ["No quotation", "The model cited this passage, and quoted nothing from it."],
  inferred: ["Inferred", "The model cited nothing. Its words were found here."],
  invalid: ["Invalid", "The model quoted words that are not in the passage."],
};
const NOT_SURE = "Not sure. Read the source before you rely on this.";
const SAYS_OTHERWISE = "Says otherwise";
const NUMBER = /(\d+(?:[.,]\d+)*)/;
const ALIGNED_ROWS = /^(Yes\.\n)?[^\n|]*\S {2,}\S[^\n|]*\n.* {2}\S/;
const CORRECTION = /^The search took /;

/**
 * `told` holds the warnings that the conversation has shown already, and `where` is the question's filter.
 * `askModel` is missing if the model has had its chance.
 */
export function answerParts(answer, { told, where, askAsTyped, askModel }) {
  const { text, abstained, confident, calculation, query, table, citations, conflicts, hits, warnings, usage } = answer;
  const isLead = !confident && !abstained;
  const result = query && table && new Result(answer, where);
  const isDrawn = result?.hasSeveralRows;
  const isShort = confident && !usage.calls && text.length < 80 && !ALIGNED_ROWS.test(text);
  const words = isDrawn ? element("div.answer.short", text.startsWith("Yes.\n") && "Yes.") : element(isShort ? "div.answer.short" : "div.answer", ...answerWords(answer));
  const isCitedInFull = !result || (!isDrawn && citations.length <= NEAREST);
  const cited = citations.length && isCitedInFull && cards("Citations", citations.map(citationCard));
  if (isLead) for (const part of [words, cited]) part?.classList?.add("is-lead");
  const found = element("details", element("summary", `${counted(hits.length, "passage")} found`), cards("Passages found", hits.map(hitCard)));
  const mayTry = askModel && !confident && !usage.calls && hits.length;
  return [
    isLead ? element("div.lead-in", element("p", NOT_SURE), words) : words,
    ...(isDrawn ? result.drawing() : []),
    calculation && element("p.calculation", "Calculation: ", ...(query ? [calculation] : operands(calculation, citations))),
    result && result.actions(),
    result && !isDrawn && result.rowsPanel,
    query && element("details", element("summary", "The query"), element("div.answer", element("code", query))),
    conflicts.length ? element("div.sides", cited && element("div", element("h3", "The answer’s source"), cited), conflictCards(conflicts)) : cited,
    abstained && hits.length && element("h3", "The nearest passages"),
    abstained && hits.length && cards("The nearest passages", hits.slice(0, NEAREST).map(hitCard)),
    warnings.length && notes(warnings, !abstained && warnings.every((it) => told.has(it))),
    warnings.some((it) => CORRECTION.test(it)) && button("button.quiet.again", askAsTyped, "Ask as typed"),
    mayTry && model && button("button.quiet.again", askModel, LET_IT_TRY),
    mayTry && !model && element("details", element("summary", "How to have a model try"), element("p.why", "Start the server with ", element("code", "--model auto"), ".")),
    !abstained && element("div.afterword", hits.length && found, button("button.quiet", (it) => copy(answer, it), "Copy")),
  ].filter(Boolean);
}

function conflictCards(conflicts) {
  return element("div.conflicts", element("h3", SAYS_OTHERWISE), cards(SAYS_OTHERWISE, conflicts.map(citationCard)));
}

/** What stands above the source of a review's cell. `show(found)` opens another of its passages there. */
export function cellEvidence({ question, state, answer }, show) {
  const { text, kind, calculation, citations, conflicts, hits, warnings } = answer;
  const verdict = { unsure: NOT_SURE, "not found": hits.length ? "No answer was found. This is the nearest passage." : "No answer was found." }[state];
  const link = (label) => (found, index) => button("button.quiet", () => show(found), `${label} ${index + 1}`);
  const passages = [...citations.filter((it) => it.source).map(link("Passage")), ...conflicts.map(link(`${SAYS_OTHERWISE}:`))];
  const isItsPassage = kind === "passage" || kind === "list" || state === "not found";
  return [
    element("h3", element("bdi", question)),
    !isItsPassage && element("div.answer", text),
    calculation && element("p.calculation", `Calculation: ${calculation}`),
    verdict && element("p.doubt", verdict),
    passages.length > 1 && element("div.actions", ...passages),
    warnings.length && notes(warnings, false),
  ];
}

/** What code has found, shown for as long as a model works on the answer. */
export function evidenceParts(citations) {
  return [element("h3", "The best evidence so far"), cards("The best evidence so far", citations.map(citationCard))];
}

/** A model's text is formatted, with each [n] that has a citation as a way to it. */
function answerWords({ text, citations, hits, usage, query }) {
  if ((query || !usage.calls) && ALIGNED_ROWS.test(text)) return [Object.assign(element("pre", text), { tabIndex: 0 })];
  if (query || !usage.calls) return [text];
  const cite = (brackets, numbers, before) => (isSubscript(before, brackets, hits) ? null : markers(numbers, citations, before));
  return formatted(text, cite);
}

/** Each figure that a citation holds opens that citation. Equal figures take theirs in turn. */
function operands(calculation, citations) {
  const value = (figure) => Number(figure.replaceAll(",", ""));
  const figures = ({ quote }) => quote.split(NUMBER).filter((_, index) => index % 2);
  const cells = citations.filter((it) => it.status !== "invalid").toSorted((a, b) => figures(a).length - figures(b).length);
  const used = new Set();
  return calculation.split(NUMBER).map((part, index) => {
    const holding = index % 2 ? cells.filter((it) => figures(it).some((figure) => value(figure) === value(part))) : [];
    const cell = holding.find((it) => !used.has(it) && figures(it).length === 1) ?? holding[0];
    used.add(cell);
    return cell ? button("button.link", (it) => openSource(cell, it), part) : part;
  });
}

function copy({ text, confident, calculation, citations, conflicts }, opener) {
  const describe = ({ number, source, location, quote, status }) => {
    const place = [number !== null && `[${number}]`, [source, location].filter(Boolean).join(", ")];
    return `${place.filter(Boolean).join(" ")}${quote && `: “${quote}”`}${status === "invalid" ? " (invalid)" : ""}`;
  };
  const listed = (title, found) => (found.length ? [`\n${title}:`, ...found.map(describe)] : []);
  const lines = [text, calculation && `Calculation: ${calculation}`, !confident && NOT_SURE, ...listed("Sources", citations), ...listed(SAYS_OTHERWISE, conflicts)];
  const write = (event) => {
    event.clipboardData.setData("text/plain", lines.filter(Boolean).join("\n"));
    event.preventDefault();
  };
  // navigator.clipboard is missing from a page that came over plain HTTP from another machine.
  document.addEventListener("copy", write);
  announce((opener.textContent = document.execCommand("copy") ? "Copied" : "Not copied"));
  document.removeEventListener("copy", write);
  setTimeout(() => (opener.textContent = "Copy"), 2000);
}

function notes(warnings, folded) {
  const note = element("div.note", ...warnings.map(message));
  const summary = `${counted(warnings.length, "warning")}, as above`;
  return folded ? element("details", element("summary", summary), note) : note;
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
