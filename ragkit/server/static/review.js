// Holds a review: adds and removes its questions, and has its cells filled, stopped and taken up again.

import { chosen } from "./choice.js";
import { announce, button, byId, counted, icon, sendsOnEnter, setText, show } from "./elements.js";
import { Grid } from "./grid.js";
import { LET_IT_TRY, mayUseModel, model } from "./model.js";
import { downloadButtons, events, isLeaving, request } from "./requests.js";
import { recall, remember } from "./storage.js";

const EMPTY = { questions: [], sources: null, rows: [] };
const IDLE_BACKOFF = 10; // Following a large review takes a tenth of the time at most.

const field = byId("column");
const grid = new Grid({ heading: removeButton, offer: modelButton });

let saved = null; // the SavedList of reviews
let review = EMPTY;
let filling = null;
let onFirstOpening;
let queue = new Promise((resolve) => (onFirstOpening = resolve));
let nextLook = 0;
let hasFailed = false;

const path = () => saved.pathOf(saved.current);
const openCells = (rows) => rows.filter((it) => !it.is_gone).flatMap((it) => it.cells);
const couldTry = (cell) => Boolean(model && cell && cell.state !== "sure" && !cell.had_model);

/** Shows the list's current review, and goes on filling it if a reload broke that off. */
export function openReview(list) {
  saved = list;
  const broken = recall("sessionStorage", "filling");
  filling?.abort();
  display(EMPTY);
  onFirstOpening();
  inTurn(refresh).then((isLoaded) => isLoaded && broken?.name === saved.current && fill(broken.options));
}

/** Loads and changes go one after another, so that each change starts from the review as it is. */
function inTurn(work) {
  return (queue = queue.then(work));
}

async function refresh() {
  const [name, started] = [saved.current, Date.now()];
  if (!saved.isStored) return false;
  try {
    const loaded = await (await request(path())).json();
    nextLook = Date.now() + IDLE_BACKOFF * (Date.now() - started);
    if (name !== saved.current) return false;
    display(loaded);
    return true;
  } catch (error) {
    if (name === saved.current) fail(error);
    return false;
  }
}

/** Looks whether documents have changed, whose cells are then open again. */
function follow() {
  if (!filling && !byId("review").hidden && Date.now() >= nextLook) inTurn(() => filling || refresh());
}

function fail(error) {
  hasFailed = !error.status;
  show(byId("review-note"), error.message);
}

function display(shown) {
  review = shown;
  if (hasFailed || shown === EMPTY) show(byId("review-note"), "");
  hasFailed = false;
  const isStarted = review.questions.length > 0;
  [byId("review-welcome").hidden, byId("review-bar").hidden, grid.element.hidden] = [isStarted, !isStarted, !isStarted];
  grid.show(review);
  showState();
}

function showState() {
  const cells = openCells(review.rows);
  const count = (state) => cells.filter((it) => it?.state === state).length;
  const open = cells.filter((it) => !it).length;
  const tally = [[count("sure"), "sure"], [count("unsure"), "not sure"], [count("not found"), "not found"], [count("failed"), "failed"], [open, "to ask"]];
  const counts = tally.filter(([number]) => number).map(([number, what]) => `${number.toLocaleString("en")} ${what}`);
  show(byId("review-state"), [counted(review.rows.length, "document"), ...counts].join(" · "));
  const tries = filling ? 0 : cells.filter(couldTry).length;
  const rows = chosen.size ? counted(chosen.size, "chosen document") : "all documents";
  const isOfChoice = (review.sources ?? []).length === chosen.size && (review.sources ?? []).every((it) => chosen.has(it));
  for (const [id, label] of [
    ["fill", filling ? "Stop" : open + count("failed") ? "Go on" : ""],
    ["try-unsure", tries ? `${LET_IT_TRY} (${tries.toLocaleString("en")})` : ""],
    ["use-choice", isOfChoice || !chosen.size ? "" : `Review the ${rows} instead`],
  ]) {
    if (!label && document.activeElement === byId(id)) grid.element.focus();
    show(byId(id), label);
  }
  show(byId("review-rows"), `Each question is put to ${chosen.size ? `each of the ${rows}` : "each document"}, and becomes a column. To review only some, tick them first.`);
}

/** `change(review)` gives the new questions or sources. It resolves to whether they were taken. */
function outline(change, { fills = true } = {}) {
  const meant = saved?.current;
  return inTurn(async () => {
    const name = saved.current;
    if (name !== (meant ?? name) || (review === EMPTY && saved.isStored && !(await refresh()))) return false;
    const { questions, sources } = { ...review, ...change(review) };
    try {
      const changed = await (await request(path(), { method: "PUT", body: { questions, sources } })).json();
      saved.touch(name, changed.questions.join(" · "));
      if (name !== saved.current) return true;
      display(changed);
      if (fills || filling) fill();
      return true;
    } catch (error) {
      fail(error);
      return false;
    }
  });
}

/** Code goes over all cells first, unless the server answers only by its model. */
async function fill(options = { use_model: model?.answers === "always" ? null : false }) {
  filling?.abort();
  const controller = (filling = new AbortController());
  const name = saved.current;
  remember("sessionStorage", "filling", { name, options });
  show(byId("review-note"), "");
  showState();
  let failure = new Error("The connection broke. The cells so far are kept.");
  try {
    for await (const [kind, data] of events(`${path()}/fill`, options, controller.signal)) {
      if (kind === "cell") take(data);
      else failure = kind === "error" ? Object.assign(new Error(data.error.message), { status: 502 }) : null;
    }
  } catch (error) {
    failure = error;
  }
  if (filling !== controller) return;
  filling = null;
  if (isLeaving) return;
  remember("sessionStorage", "filling", null);
  if (name !== saved.current) return showState();
  await inTurn(refresh); // A cell may have been finished just as an earlier filling was stopped.
  showState();
  if (failure && !controller.signal.aborted) fail(failure);
  announce(byId("review-state").textContent);
}

function take(cell) {
  const row = review.rows.find(({ source }) => source === cell.source);
  const at = review.questions.indexOf(cell.question);
  if (!row || at < 0) return;
  row.cells[at] = cell;
  grid.showCell(cell.source, cell.question, cell);
  showState();
}

function removeButton(question) {
  if (review.questions.length < 2) return null;
  const remove = () => outline(({ questions }) => ({ questions: questions.filter((it) => it !== question) }), { fills: false });
  const made = button("button.quiet.icon", remove, icon("delete"));
  made.ariaLabel = made.title = `Remove the column ${question}`;
  return made;
}

function modelButton({ source, question, ...cell }) {
  const tryIt = async (pressed) => {
    if (pressed.ariaDisabled || !(await mayUseModel())) return;
    Object.assign(pressed, { ariaDisabled: true, textContent: "The model is reading…" });
    await fill({ use_model: true, source, question });
    Object.assign(pressed, { ariaDisabled: null, textContent: LET_IT_TRY });
  };
  return couldTry(cell) && button("button.quiet.again", tryIt, LET_IT_TRY);
}

/** Each line is a question. */
async function addColumns() {
  const typed = field.value;
  const added = typed.split("\n").map((it) => it.trim()).filter(Boolean);
  if (!added.length) return;
  setText(field, "");
  const change = ({ questions, sources }) => ({ questions: [...questions, ...added], sources: questions.length ? sources : chosen.size ? [...chosen] : null });
  if (!(await outline(change)) && !field.value) setText(field, typed);
}

export function stopFilling() {
  filling?.abort();
}

byId("review-bar").after(grid.element);
byId("review-files").append(...downloadButtons("review", (format) => [`${path()}/download?format=${format}`]));
byId("fill").addEventListener("click", () => (filling ? filling.abort() : fill()));
byId("try-unsure").addEventListener("click", async () => (await mayUseModel()) && fill({ use_model: true }));
byId("use-choice").addEventListener("click", () => outline(() => ({ sources: [...chosen] })));
byId("add-column").addEventListener("submit", (event) => (event.preventDefault(), addColumns()));
sendsOnEnter(field, addColumns);
addEventListener("choice-changed", showState);
addEventListener("connected", () => hasFailed && inTurn(refresh));
for (const name of ["documents-changed", "view-changed", "focus"]) addEventListener(name, follow);
