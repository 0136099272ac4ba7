// Shows the result of a query: as a chart and a table, with the rows that it used, and its downloads.

import { chart } from "./chart.js";
import { announce, button, counted, element, named, region, withArrowKeys } from "./elements.js";
import { downloadButtons, request } from "./requests.js";
import { isFigure } from "./sheet.js";
import { openSource } from "./source.js";

const PAGE = 25;

/** `where` is the filter that the question was asked with. */
export class Result {
  constructor({ query, table }, where) {
    // An answer that an earlier version stored has only the values.
    const texts = table.texts?.length ? table.texts : table.rows.map((row) => row.map((it) => String(it ?? "")));
    this.table = { ...table, texts, grouped_by: table.grouped_by ?? [] };
    this.body = { query, table: { ...table, texts: [] }, where };
    this.rowsPanel = Object.assign(element("section.used"), { hidden: true, tabIndex: -1, ariaLabel: "Rows used" });
    this.opener = this.loading = null;
  }

  get hasSeveralRows() {
    return this.table.rows.length > 1;
  }

  drawing() {
    const { columns, texts, rows, grouped_by: groups, truncated } = this.table;
    const isMeasure = (at) => !groups.includes(at) && rows.every((row) => typeof (row[at] ?? 0) === "number");
    const tags = columns.map((_, at) => (at && isMeasure(at) ? ".figure" : ""));
    const cell = (text, at, row) => {
      const opens = at === groups[0] && button("button.link", (it) => this.showRows(row, 0, it), text || "(empty)");
      return element(`td${tags[at]}`, opens || text);
    };
    const body = texts.map((row, index) => element("tr", ...row.map((text, at) => cell(text, at, index))));
    const head = element("tr", ...columns.map((name, at) => element(`th${tags[at]}`, name)));
    return [
      chart(this.table, (row, opener) => this.showRows(row, 0, opener)),
      this.rowsPanel,
      region("div.result", "The result", element("table", element("thead", head), withArrowKeys(element("tbody", ...body)))),
      truncated && element("p.why", `These are its first ${counted(rows.length, "row")}. A download has them all.`),
    ];
  }

  actions() {
    const files = this.hasSeveralRows ? downloadButtons("result", (format) => ["api/result/download", { ...this.body, format }]) : [];
    return element("div.actions", button("button.quiet", (it) => this.showRows(null, 0, it), "Rows used"), ...files);
  }

  /** Shows a page of the rows of one group, or with a `group` of null, of the whole query. */
  async showRows(group, offset, opener = this.opener) {
    this.loading?.abort();
    const { signal } = (this.loading = new AbortController());
    const title = group === null ? "Rows used" : this.table.grouped_by.map((at) => this.table.texts[group][at] || "(empty)").join(" · ");
    let parts;
    try {
      const reply = await request("api/result/rows", { body: { ...this.body, group, offset, limit: PAGE }, signal });
      const { tables, total } = await reply.json();
      parts = [...tables.map(usedTable), this.pager(group, offset, total)];
      announce(`${title}: ${counted(total, "row")}.`);
    } catch (error) {
      parts = [element("p.note.error", error.message)];
    }
    if (signal.aborted) return;
    this.opener?.removeAttribute("aria-current");
    (this.opener = opener).ariaCurrent = "true";
    const pressed = this.rowsPanel.contains(document.activeElement) && document.activeElement.textContent;
    this.rowsPanel.replaceChildren(element("header", element("h3", element("bdi", title)), button("button.quiet", () => this.hideRows(), "Close")), ...parts);
    this.rowsPanel.hidden = false;
    ([...this.rowsPanel.querySelectorAll(".pager button")].find((it) => it.textContent === pressed) ?? this.rowsPanel).focus({ preventScroll: true });
    this.rowsPanel.scrollIntoView({ block: "nearest" });
  }

  hideRows() {
    this.rowsPanel.hidden = true;
    this.opener.removeAttribute("aria-current");
    this.opener.focus();
  }

  pager(group, offset, total) {
    if (total <= PAGE) return element("div.pager", counted(total, "row"));
    const turn = (label, to) => {
      const isEnd = to < 0 || to >= total;
      return Object.assign(button("button.quiet", () => isEnd || this.showRows(group, to), label), { ariaDisabled: isEnd });
    };
    const [first, last] = [offset + 1, Math.min(offset + PAGE, total)].map((it) => it.toLocaleString("en"));
    return element("div.pager", `${first} to ${last} of ${counted(total, "row")}`, turn("Previous", offset - PAGE), turn("Next", offset + PAGE));
  }
}

function usedTable({ name, headings, rows }) {
  const hasSeveralFiles = new Set(rows.map(({ citation }) => citation.source)).size > 1;
  const tags = headings.map((_, at) => (rows.every(({ cells }) => !cells[at] || isFigure(cells[at])) ? ".figure" : ""));
  const body = rows.map(({ cells, citation }) => {
    const place = [hasSeveralFiles && named(citation.source), hasSeveralFiles && " ", citation.location || "Open"];
    const open = button("button.link", (it) => openSource(citation, it), ...place);
    return element("tr", ...cells.map((text, at) => element(`td${tags[at]}`, text)), element("td", open));
  });
  const head = element("tr", ...headings.map((it, at) => element(`th${tags[at]}`, it || `Column ${at + 1}`)), element("th", named(name)));
  return region("div.result", `Rows of ${name}`, element("table", element("thead", head), withArrowKeys(element("tbody", ...body))));
}
