// Shows what each chosen document answers, as a table that can be downloaded.

import { answerWords } from "./answers.js";
import { button, element, named } from "./elements.js";
import { openSource } from "./source.js";

/** `csv` is missing until the table is whole. */
export function tableParts({ rows, csv }) {
  const header = element("tr", ...["Document", "Answer", "Source"].map((it) => element("th", it)));
  const table = element("table", element("thead", header), element("tbody", ...rows.map(row)));
  const warnings = [...new Set(rows.flatMap(({ answer }) => answer.warnings))];
  return [
    element("div.each", table),
    warnings.length && element("div.note", ...warnings.map((it) => element("p", it))),
    csv && button("button.quiet.again", () => download(csv), "Download as CSV"),
  ].filter(Boolean);
}

function row({ source, answer }) {
  const doubt = !answer.confident && !answer.abstained && element("span.badge.lead", "Not sure");
  const places = answer.citations
    .filter((it) => it.source)
    .map((it) => button("button.link", (opener) => openSource(it, opener), it.location || "Open"));
  const text = element(answer.confident ? "td" : "td.faint", ...answerWords(answer), " ", doubt);
  return element("tr", element("td", named(source)), text, element("td", ...places));
}

function download(csv) {
  // Without the byte order mark, Excel would not read it as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", csv], { type: "text/csv" }));
  Object.assign(element("a"), { href, download: "answers.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
