// Holds the conversation: sends a question, stops it, opens a stored one, starts afresh.

import { ConversationList } from "./conversations.js";
import { chosen, setChosen } from "./documents.js";
import { announce, button, byId, element } from "./elements.js";
import { request } from "./requests.js";
import { closeSidebar } from "./sidebar.js";
import { closeSource } from "./source.js";
import { followStatus } from "./status.js";
import { Turn } from "./turn.js";

const question = byId("question");
const turns = byId("turns");
const told = new Set();

let conversations = null;
let running = null;
let hasAnswers = false;
let opening = followStatus().then(({ folder }) => {
  conversations = new ConversationList(folder, switchTo);
  return open(conversations.current);
});

function setRunning(controller) {
  running = controller;
  byId("send").textContent = controller ? "Stop" : "Ask";
  byId("send").classList.toggle("primary", !controller);
}

function setStarted(started) {
  byId("welcome").hidden = started;
  byId("afresh").hidden = !started;
  question.placeholder = started ? "Ask a follow-up" : "Ask a question";
}

function addTurn(asked, sources) {
  setStarted(true);
  return new Turn(asked, sources, { told, askAsTyped: () => running || ask(asked, sources, { asTyped: true }) });
}

async function ask(asked, sources, { each = false, asTyped = false } = {}) {
  const controller = new AbortController();
  setRunning(controller);
  await opening;
  const session = conversations.current;
  const where = sources.length ? { source: { $in: sources } } : undefined;
  const body = { question: asked, session, where, ...(each || { follow_up: hasAnswers, as_typed: asTyped }) };
  const turn = addTurn(asked, sources);
  turn.element.ariaBusy = "true";
  try {
    await turn.follow(each ? "api/ask-each" : "api/ask", body, controller.signal);
    hasAnswers = true;
    conversations.touch(session, asked);
  } catch (error) {
    const stopped = controller.signal.aborted;
    turn.showFailure(stopped ? "Stopped." : error.message, !stopped, () => {
      if (running) return;
      turn.element.remove();
      question.focus();
      ask(asked, sources, { each, asTyped });
    });
    if ([400, 413].includes(error.status) && !question.value) setQuestion(asked); // It needs mending.
  }
  turn.element.ariaBusy = "false";
  if (running === controller) setRunning(null);
}

async function open(name) {
  conversations.select(name);
  told.clear();
  turns.replaceChildren();
  hasAnswers = conversations.isStored;
  setStarted(hasAnswers);
  if (!hasAnswers) return;
  try {
    const { exchanges } = await (await request(`api/sessions/${name}`)).json();
    if (conversations.current !== name) return;
    for (const exchange of exchanges) {
      const sources = exchange.where?.source?.$in ?? [];
      const turn = addTurn(exchange.question, sources);
      turn.showQuery(exchange.query);
      turn.showResult(exchange);
      setChosen(sources);
    }
    byId("scroller").scrollTop = turns.lastChild.offsetTop;
  } catch (error) {
    const retry = error.status !== 404 && button("button.quiet.again", () => switchTo(name), "Try again");
    turns.append(element("div.turn.reply", element("p.note", error.message), retry));
  }
}

function switchTo(name) {
  running?.abort();
  closeSidebar();
  closeSource();
  opening = open(name);
  announce(name ? "An earlier conversation." : "A new conversation.");
  question.focus();
}

function setQuestion(text) {
  if (text !== question.value) question.value = text;
  question.style.height = "auto";
  question.style.height = `${question.scrollHeight}px`;
}

function submit() {
  const asked = question.value.trim();
  if (!asked || running) return;
  setQuestion("");
  ask(asked, [...chosen], { each: chosen.size > 1 && byId("each").checked });
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if (running) running.abort();
  else submit();
});
// Ask turns into Stop, which the second half of a double click would press.
byId("send").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

question.addEventListener("input", () => setQuestion(question.value));
question.addEventListener("keydown", (event) => {
  // In an input method, Enter picks a word. Safari tells that only by the code.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  submit();
});

byId("afresh").addEventListener("click", () => switchTo());

addEventListener("keydown", (event) => {
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  const isTyping = event.target === question || event.target === byId("document-filter");
  if (event.key === "Escape" && !byId("source").hidden) closeSource();
  else if (event.key === "Escape" && byId("sidebar").classList.contains("open")) closeSidebar();
  else if (event.key === "Escape") running?.abort();
  else if (event.key === "/" && !isTyping && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    question.focus();
  }
});
