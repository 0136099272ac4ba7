// Shows one question, and its answer as it comes or as it was stored.

import { answerParts, evidenceParts } from "./answers.js";
import { describeChoice } from "./choice.js";
import { announce, button, byId, counted, element } from "./elements.js";
import { tableOfEach } from "./grid.js";
import { formatted } from "./markdown.js";
import { events, saveFile } from "./requests.js";

const scroller = byId("scroller");

/** `askAsTyped()` asks it again with no rewriting, and `askModel(query)` has the model try. `told` holds the warnings shown already. */
export class Turn {
  constructor(question, sources, { askAsTyped, askModel, told }) {
    Object.assign(this, { question, query: question, askAsTyped, askModel, told });
    this.where = sources.length ? { source: { $in: sources } } : undefined;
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
    if (query === this.query) return;
    this.query = query;
    const asTyped = button("button.link", this.askAsTyped, "Ask as typed");
    this.following(() => this.reply.before(element("p.searched", "Searched for: ", element("bdi", query), " ", asTyped)));
  }

  showResult({ answer, table, use_model: hadModel }) {
    if (table) {
      // Without the byte order mark, Excel would not read it as UTF-8.
      const download = () => saveFile("answers.csv", new Blob(["\ufeff", table.csv], { type: "text/csv" }));
      return this.reply.replaceChildren(tableOfEach(this.question, table), button("button.quiet.again", download, "Download as CSV"));
    }
    const { told, where, askAsTyped } = this;
    const askModel = !hadModel && (() => this.askModel(this.query));
    this.following(() => this.reply.replaceChildren(...answerParts(answer, { told, where, askAsTyped, askModel })));
    for (const warning of answer.warnings) told.add(warning);
  }

  showFailure(news, isError, askAgain) {
    if (this.draft.textContent) news += " The text above is unfinished, and was not checked.";
    const note = element(isError ? "p.note.error" : "p.note", news);
    this.following(() => this.reply.replaceChildren(this.draft, note, button("button.quiet.again", askAgain, "Ask again")));
    if (this.element.isConnected) announce(news);
  }

  /** Shows a request's events until its result, or throws an error with a message for people. */
  async follow(body, signal) {
    const activity = element("p.activity", "Searching…");
    let text = "";
    this.reply.append(this.draft, activity);
    scroller.scrollTop = this.element.offsetTop;
    announce("Searching…");
    for await (const [name, data] of events("api/ask", body, signal)) {
      if (name === "error") throw new Error(data.error.message);
      if (name === "answer") {
        this.showResult({ answer: data, use_model: body.use_model });
        if (body.standalone && !data.usage.calls) this.reply.prepend(element("p.why", "The model was not asked, since nothing was found that it could answer from."));
        return announce(`${data.text} ${counted(data.citations.length, "citation")}.`);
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
