// Builds elements. A string always becomes a text node, so no text can become markup.

const ICONS = { delete: "M4.5 6h11M8 6V4h4v2M6 6l.6 10h6.8L14 6" };

export const byId = (id) => document.getElementById(id);

/** `tag` may carry classes, as in "p.note.error". Children that are empty are left out. */
export function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  if (classes.length) made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export function button(tag, onClick, ...children) {
  const made = element(tag, ...children);
  made.addEventListener("click", () => onClick(made));
  return made;
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** Tells a screen reader. */
export function announce(news) {
  byId("announcer").textContent = news;
}

/** Leaves an equal text alone, so that a screen reader does not say it again. */
export function show(target, text) {
  if (target.textContent !== (text ?? "")) target.textContent = text;
  target.hidden = !text;
}

/** A message of the server's, in which `this` is a command. */
export function message(text) {
  const parts = text.split(/`([^`]+)`/);
  return element("p", ...parts.map((part, index) => (index % 2 ? element("code", part) : part)));
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Without the characters by which a file's name could be made to read as another's. */
export function named(source) {
  return element("bdi", source.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd"));
}
