// Builds elements. A string always becomes a text node, so no text can become markup.

const ICONS = { delete: "M4.5 6h11M8 6V4h4v2M6 6l.6 10h6.8L14 6", download: "M10 4v9M6.5 9.5 10 13l3.5-3.5M4 16h12" };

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

/** A part that scrolls by itself, and so must take the focus. */
export function region(tag, label, ...children) {
  return Object.assign(element(tag, ...children), { role: "group", ariaLabel: label, tabIndex: 0 });
}

/** Makes the many buttons of a chart or a table's body one stop of Tab, within which the arrow keys move. */
export function withArrowKeys(parent) {
  const buttons = () => [...parent.querySelectorAll("button")];
  buttons().forEach((it, index) => (it.tabIndex = index ? -1 : 0));
  parent.addEventListener("focusin", ({ target }) => {
    for (const it of parent.querySelectorAll('[tabindex="0"]')) it.tabIndex = -1;
    target.tabIndex = 0;
  });
  parent.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    const columnOf = (it) => it.closest("td, th")?.cellIndex;
    const inLine = /Up|Down/.test(event.key) ? buttons().filter((it) => columnOf(it) === columnOf(event.target)) : buttons();
    inLine[inLine.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  });
  return parent;
}

/** Focuses the field to type a question in, of whichever view is shown. */
export function focusField() {
  byId(byId("review").hidden ? "question" : "column").focus();
}

/** Sets the text of a field that grows with it. */
export function setText(field, text) {
  if (text !== field.value) field.value = text;
  field.style.height = "auto";
  if (text) field.style.height = `${field.scrollHeight}px`;
}

export function sendsOnEnter(field, send) {
  field.addEventListener("input", () => setText(field, field.value));
  field.addEventListener("keydown", (event) => {
    // In an input method, Enter picks a word. Safari tells that only by the code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    send();
  });
}

export function byteSize(bytes) {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** Without the characters by which a file's name could be made to read as another's. */
export function named(source) {
  return element("bdi", source.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd"));
}
