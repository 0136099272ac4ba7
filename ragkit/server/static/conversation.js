// Holds the conversation: sends a question, stops it, and opens a stored one.

import { chosen, setChosen } from "./choice.js";
import { button, byId, element, sendsOnEnter, setText } from "./elements.js";
import { answersByItself, mayUseModel } from "./model.js";
import { isLeaving, request } from "./requests.js";
import { recall, remember } from "./storage.js";
import { Turn } from "./turn.js";

const question = byId("question");
const turns = byId("turns");
const told = new Set();

let saved = null; // the SavedList of conversations
let running = null;
let answered = 0;
let hasFailed = false;
let onFirstOpening;
let opening = new Promise((resolve) => (onFirstOpening = resolve));

/** Shows the list's current conversation. With `keepsChoice`, its last question's documents are not chosen again. */
export function openConversation(list, { keepsChoice = false } = {}) {
  saved = list;
  running?.abort();
  onFirstOpening((opening = load(saved.current, keepsChoice)));
}

export function stopAnswer() {
  running?.abort();
}

async function load(name, keepsChoice) {
  const broken = recall("sessionStorage", "asking");
  told.clear();
  turns.replaceChildren();
  [answered, hasFailed] = [0, false];
  setStarted(saved.isStored);
  const wasBrokenOff = broken?.session === name;
  try {
    const exchanges = saved.isStored || wasBrokenOff ? await storedExchanges(name) : [];
    if (saved.current !== name) return;
    for (const exchange of exchanges) {
      const turn = addTurn(exchange.question, exchange.where?.source?.$in ?? []);
      turn.showQuery(exchange.query);
      turn.showResult(exchange);
    }
    answered = exchanges.length;
    if (answered && !keepsChoice) setChosen(exchanges.at(-1).where?.source?.$in ?? []);
    if (answered && !saved.isStored) saved.touch(name, exchanges[0].question);
    byId("scroller").scrollTop = turns.lastChild?.offsetTop ?? 0;
    // A reload broke off a question, whose answer may still have been stored.
    if (wasBrokenOff && broken.answered === answered) ask(broken.asked, broken.sources, broken.options);
    else if (wasBrokenOff) remember("sessionStorage", "asking", null);
  } catch (error) {
    if (saved.current !== name) return;
    hasFailed = error.status !== 404;
    const retry = hasFailed && button("button.quiet.again", () => (openConversation(saved), question.focus()), "Try again");
    turns.append(element("div.turn.reply", element("p.note", error.message), retry));
  }
}

async function storedExchanges(name) {
  try {
    return (await (await request(saved.pathOf(name))).json()).exchanges;
  } catch (error) {
    if (error.status === 404 && !saved.isStored) return [];
    throw error;
  }
}

function setRunning(controller) {
  running = controller;
  byId("send").textContent = controller ? "Stop" : "Ask";
  byId("send").classList.toggle("primary", !controller);
}

function setStarted(started) {
  byId("welcome").hidden = started;
  question.placeholder = started ? "Ask a follow-up" : "Ask a question";
}

function addTurn(asked, sources) {
  setStarted(true);
  const again = (text, options) => running || (question.focus(), ask(text, sources, options));
  return new Turn(asked, sources, {
    told,
    askAsTyped: () => again(asked, { as_typed: true }),
    askModel: async (query) => (await mayUseModel()) && again(query, { standalone: true, use_model: true }),
  });
}

/** `options` are further fields of the request. */
async function ask(asked, sources, options = {}) {
  const controller = new AbortController();
  setRunning(controller);
  await opening;
  const session = saved.current;
  remember("sessionStorage", "asking", { session, asked, sources, options, answered });
  const turn = addTurn(asked, sources);
  turn.element.ariaBusy = "true";
  try {
    const body = { question: asked, session, where: turn.where, follow_up: answered > 0, use_model: answersByItself(), ...options };
    await turn.follow(body, controller.signal);
    answered += 1;
    saved.touch(session, saved.titleOf(session) ?? asked);
  } catch (error) {
    if (isLeaving) return;
    const stopped = controller.signal.aborted;
    turn.showFailure(stopped ? "Stopped." : error.message, !stopped, () => {
      if (running) return;
      turn.element.remove();
      question.focus();
      ask(asked, sources, options);
    });
    if ([400, 413].includes(error.status) && !question.value) setText(question, asked); // It needs mending.
  }
  turn.element.ariaBusy = "false";
  if (running !== controller) return;
  remember("sessionStorage", "asking", null);
  setRunning(null);
}

function submit() {
  const asked = question.value.trim();
  if (!asked || running) return;
  setText(question, "");
  ask(asked, [...chosen]);
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if (running) running.abort();
  else submit();
});
// Ask turns into Stop, which the second half of a double click would press.
byId("send").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
sendsOnEnter(question, submit);
addEventListener("connected", () => hasFailed && !running && openConversation(saved));
