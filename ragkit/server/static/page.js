// Starts the page, and switches between its two views: a conversation and a review.

import { restoreChoice } from "./choice.js";
import { openConversation, stopAnswer } from "./conversation.js";
import { announce, byId, focusField } from "./elements.js";
import { openReview, stopFilling } from "./review.js";
import { SavedList } from "./saved.js";
import { closeSidebar } from "./sidebar.js";
import { closeSource } from "./source.js";
import { followStatus } from "./status.js";
import { recall, remember } from "./storage.js";

const OPENERS = { conversation: openConversation, review: openReview };

let view = recall("sessionStorage", "view") ?? "conversation";
let lists = {};

function setView(kind) {
  remember("sessionStorage", "view", (view = kind));
  for (const it of Object.keys(OPENERS)) {
    byId(it).hidden = it !== view;
    byId(`show-${it}`).ariaPressed = it === view;
    lists[it]?.setShown(it === view);
  }
  byId("afresh").ariaLabel = `New ${view}`;
}

function bringUp(kind) {
  closeSidebar();
  closeSource();
  setView(kind);
  focusField();
}

/** Opens a stored conversation or review, or a new one. If it `stays`, the view is not switched to it. */
function open(kind, name, { stays = false } = {}) {
  if (!stays) bringUp(kind);
  lists[kind]?.select(name);
  if (lists[kind]) OPENERS[kind](lists[kind]);
  announce(`${name ? "An earlier" : "A new"} ${kind}.`);
}

setView(view);
focusField();
followStatus().then(({ folder }) => {
  const keepsChoice = restoreChoice(folder);
  for (const [kind, opener] of Object.entries(OPENERS)) {
    const list = (lists[kind] = new SavedList(kind, folder, (...what) => open(kind, ...what)));
    list.select(list.current);
    opener(list, { keepsChoice });
  }
  setView(view);
});

for (const kind of Object.keys(OPENERS)) {
  byId(`show-${kind}`).addEventListener("click", () => {
    bringUp(kind);
    dispatchEvent(new Event("view-changed"));
  });
}
byId("afresh").addEventListener("click", () => open(view));
byId("review-chosen").addEventListener("click", () => open("review"));

addEventListener("keydown", (event) => {
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  const isTyping = event.target.matches("textarea, input[type=search]");
  if (event.key === "Escape" && !byId("source").hidden) closeSource();
  else if (event.key === "Escape" && byId("sidebar").classList.contains("open")) closeSidebar();
  else if (event.key === "Escape") (view === "review" ? stopFilling : stopAnswer)();
  else if (event.key === "/" && !isTyping && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    focusField();
  }
});
