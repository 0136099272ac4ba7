// Shows one question, and its answer as it comes or as it was stored.

import { answerParts, evidenceParts } from "./answers.js";
import { describeChoice } from "./documents.js";
import { tableParts } from "./each.js";
import { announce, button, byId, counted, element } from "./elements.js";
import { formatted } from "./markdown.js";
import { events } from "./requests.js";

const scroller = byId("scroller");

/** `askAsTyped()` asks it again with no rewriting. `told` holds the warnings shown already. */
export class Turn {
  constructor(question, sources, { askAsTyped, told }) {
    Object.assign(this, { question, askAsTyped, told });
    this.reply = element("div.reply");
    this.draft = element("div.answer");
    this.element = element(
      "article.turn",
      Object.assign(element("h2", question), { dir: "auto" }),
      sources.length && element("p.searched", "In ", describeChoice(sources)),
      this.reply,
    );
    this.element.ariaBusy = "false";
    byId("turns").append(this.element);
  }

  showQuery(query) {
    if (query === this.question) return;
    const asTyped = button("button.link", this.askAsTyped, "Ask as typed");
    this.reply.before(element("p.searched", "Searched for: ", element("bdi", query), " ", asTyped));
  }

  showResult({ answer, table }) {
    this.following(() => this.reply.replaceChildren(...(table ? tableParts(table) : answerParts(answer, this.told, this.askAsTyped))));
    for (const warning of answer?.warnings ?? []) this.told.add(warning);
  }

  showFailure(news, isError, askAgain) {
    if (this.draft.textContent) news += " The text above is unfinished, and was not checked.";
    const note = element(isError ? "p.note.error" : "p.note", news);
    this.following(() => this.reply.replaceChildren(this.draft, note, button("button.quiet.again", askAgain, "Ask again")));
    if (this.element.isConnected) announce(news);
  }

  /** Shows a request's events until its result, or throws an error with a message for people. */
  async follow(path, body, signal) {
    const activity = element("p.activity", "Searching…");
    const rows = [];
    let text = "";
    this.reply.append(this.draft, activity);
    scroller.scrollTop = this.element.offsetTop;
    announce("Searching…");
    for await (const [name, data] of events(path, body, signal)) {
      if (name === "error") throw new Error(data.error.message);
      if (name === "answer" || name === "table") {
        this.showResult({ [name]: data });
        const news = data.rows ? counted(data.rows.length, "answer") : `${data.text} ${counted(data.citations.length, "citation")}`;
        return announce(`${news}.`);
      }
      if (name === "retrieved") {
        activity.textContent = `Reading ${counted(data.hits.length, "passage")}…`;
        this.showQuery(data.query);
      } else if (name === "evidence") {
        activity.textContent = "Not sure, so the model is reading…";
        this.following(() => activity.after(...evidenceParts(data.citations)));
        announce(activity.textContent);
      } else if (name === "retrying") {
        activity.textContent = `${data.reason} Trying again…`;
      } else if (name === "text") {
        text += data.text;
        activity.textContent = "Writing…";
        this.following(() => this.draft.replaceChildren(...formatted(text)));
      } else if (name === "row") {
        rows.push(data);
        activity.textContent = `Asked ${counted(rows.length, "document")}…`;
        this.following(() => this.draft.replaceChildren(...tableParts({ rows })));
      }
    }
    throw new Error("The connection broke before the answer was whole.");
  }

  /** The view follows a growing turn until its top would leave, unless the reader has moved away. */
  following(change) {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    change();
    if (atEnd) scroller.scrollTop = Math.max(scroller.scrollTop, this.element.offsetTop);
  }
}
