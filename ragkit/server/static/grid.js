// Draws documents by questions as a table. A cell says whether it is sure, and opens its evidence.

import { cellEvidence } from "./answers.js";
import { button, element, named, region, withArrowKeys } from "./elements.js";
import { openDocument, openSource } from "./source.js";

const ROWS_AT_FIRST = 300;
const MOST_CHARACTERS = 300;
const BADGES = { sure: ["quoted", "Sure"], unsure: ["referenced", "Not sure"], "not found": ["lead", "Not found"], failed: ["invalid", "Failed"] };

/** `heading(question)` may add to a column's header, and `offer(cell)` to a cell's evidence. */
export class Grid {
  constructor({ heading = () => null, offer = () => null } = {}) {
    Object.assign(this, { heading, offer, shape: "", rowsShown: ROWS_AT_FIRST, drawn: new Map() });
    this.element = region("div.grid", "Answers by document");
  }

  /** Takes a review as the server gives it. A cell that has not changed stays as it is. */
  show(review) {
    const rows = review.rows.slice(0, this.rowsShown);
    const shape = JSON.stringify([review.questions, review.rows.length, rows.map((it) => [it.source, it.is_gone])]);
    if (shape !== this.shape) this.layOut(review, rows);
    this.shape = shape;
    for (const { source, cells } of rows) cells.forEach((cell, at) => this.showCell(source, review.questions[at], cell));
  }

  layOut(review, rows) {
    const hadFocus = this.element.contains(document.activeElement);
    const earlier = this.drawn; // Their cells are moved, since one may be open in the source.
    this.drawn = new Map();
    const header = (question) => element("th", element("div", element("bdi", question), this.heading(question)));
    const head = element("tr", element("th", "Document"), ...review.questions.map(header));
    const body = withArrowKeys(element("tbody", ...rows.map((it) => this.row(it, review.questions, earlier))));
    const left = review.rows.length - rows.length;
    const showMore = () => ((this.rowsShown += ROWS_AT_FIRST), this.show(review));
    const more = left ? button("button.quiet.more", showMore, `Show more (${left.toLocaleString("en")} left)`) : "";
    this.element.replaceChildren(element("table", element("thead", head), body), more);
    if (hadFocus) this.element.focus();
  }

  row({ source, is_gone: isGone }, questions, earlier) {
    const name = isGone ? element("span.name", named(source)) : button("button.name", (it) => openDocument(source, it), named(source));
    const label = Object.assign(element("th", name), { scope: "row" });
    if (isGone) return element("tr", label, Object.assign(element("td.gone", "This document was deleted or renamed, or cannot be read."), { colSpan: questions.length }));
    const places = questions.map((question) => {
      const key = JSON.stringify([source, question]);
      this.drawn.set(key, earlier.get(key) ?? { td: element("td") });
      return this.drawn.get(key).td;
    });
    return element("tr", label, ...places);
  }

  /** A `cell` of null is still to be asked. */
  showCell(source, question, cell) {
    const place = this.drawn.get(JSON.stringify([source, question]));
    const look = JSON.stringify(cell && [cell.state, cell.had_model, cell.answer.text, cell.answer.citations]);
    if (!place || place.look === look) return;
    Object.assign(place, { look, cell });
    if (!cell) return place.td.replaceChildren(element("span.unasked", element("span.unseen", "Not asked yet")));
    // The button stays, since it may have the focus or be waiting to get it back.
    const opener = place.td.querySelector("button") ?? Object.assign(button("button.cell", (it) => this.open(place.cell, it)), { tabIndex: -1 });
    opener.replaceChildren(...cellParts(cell).filter(Boolean));
    if (!opener.isConnected) place.td.replaceChildren(opener);
    if (!opener.ariaCurrent) return;
    const focused = document.activeElement;
    this.open(cell, opener);
    if (focused.isConnected && focused !== document.body) focused.focus();
  }

  open(cell, opener) {
    const { citations, hits } = cell.answer;
    const show = (found) => (found ? openSource(found, opener, about) : openDocument(cell.source, opener, about));
    const about = [...cellEvidence(cell, show), this.offer(cell)];
    show(citations.find((it) => it.source) ?? hits[0]);
  }
}

function cellParts({ state, answer }) {
  const [kind, label] = BADGES[state];
  const text = answer.usage.calls ? answer.text.replace(/\s*\[\d+\]/g, "") : answer.text.split("\n\n")[0];
  return [
    !answer.abstained && element("span.excerpt", text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text),
    element("span.heading", element(`span.badge.${kind}`, label), answer.conflicts.length && element("span.badge.invalid", "Conflict"), element("bdi.place", answer.citations[0]?.location)),
  ];
}

/** The table that a conversation has of one question to each document. */
export function tableOfEach(question, { rows }) {
  const stateOf = ({ abstained, confident }) => (abstained ? "not found" : confident ? "sure" : "unsure");
  const grid = new Grid();
  grid.show({ questions: [question], rows: rows.map(({ source, answer }) => ({ source, cells: [{ source, question, state: stateOf(answer), answer }] })) });
  return grid.element;
}
