// Shows the server's messages, whose remedies may be for a terminal that the reader does not have.

import { button, byId, element } from "./elements.js";

const SENTENCE_END = /(?<=[.!?])\s+(?=[A-Z`])/;
const FOR_A_TERMINAL = /`ragkit |\s--[a-z]|^--[a-z]|pip install|\.ragkitignore/;

/** Parts a message into what any reader can use, and what only whoever runs the server can. */
function split(text) {
  const [first, ...rest] = text.split(SENTENCE_END);
  const [forAll, forOperator] = [false, true].map((is) => rest.filter((it) => FOR_A_TERMINAL.test(it) === is));
  return [[first, ...forAll].join(" "), forOperator.join(" ")];
}

/** In a message, `this` is a command. */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", part) : part));
}

/** A message about files. In place of a terminal's remedy, it has a way to the index's details. */
export function message(text) {
  const [forAll, forOperator] = split(text);
  const more = forOperator && button("button.link", () => byId("index").showModal(), "Details");
  return element("p", ...withCode(forAll), more && " ", more);
}

/** The same for the index's details, where such a remedy is folded away. */
export function wholeMessage(text) {
  const [forAll, forOperator] = split(text);
  const remedy = forOperator && element("details", element("summary", "For whoever runs the server"), element("p", ...withCode(forOperator)));
  return element("div", element("p", ...withCode(forAll)), remedy);
}
