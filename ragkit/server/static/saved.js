// Keeps this browser's lists of conversations and of reviews. The server has their content, and lists none.

import { button, byId, element, focusField, icon, show } from "./elements.js";
import { request } from "./requests.js";
import { recall, remember } from "./storage.js";

const MOST_LISTED = 200;
const MOST_TITLE_CHARACTERS = 120;
const PATHS = { conversation: "api/sessions", review: "api/reviews" };

/** `kind` is "conversation" or "review". It calls `onOpen(name)` to have one shown, with no name for a new one. */
export class SavedList {
  constructor(kind, folder, onOpen) {
    Object.assign(this, { kind, onOpen });
    this.key = `${kind}s:${folder}`; // One port may serve another folder tomorrow.
    this.current = recall("sessionStorage", this.key) ?? this.entries[0]?.name;
    this.isShown = false;
    addEventListener("storage", () => this.draw());
    this.draw();
  }

  get entries() {
    return recall("localStorage", `${this.key}:all`) ?? [];
  }

  set entries(entries) {
    remember("localStorage", `${this.key}:all`, entries.slice(0, MOST_LISTED));
    this.draw();
  }

  get isStored() {
    return this.entries.some(({ name }) => name === this.current);
  }

  pathOf(name) {
    return `${PATHS[this.kind]}/${name}`;
  }

  select(name) {
    // randomUUID is missing from a page that came over plain HTTP from another machine.
    this.current = name ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    remember("sessionStorage", this.key, this.current);
    this.draw();
  }

  setShown(isShown) {
    this.isShown = isShown;
    this.draw();
  }

  /** Moves an entry to the top. */
  touch(name, title) {
    this.entries = [{ name, title: title.slice(0, MOST_TITLE_CHARACTERS) }, ...this.entries.filter((it) => it.name !== name)];
  }

  titleOf(name) {
    return this.entries.find((it) => it.name === name)?.title;
  }

  async remove({ name, title }) {
    if (!confirm(`Delete the ${this.kind} “${title}”?`)) return;
    try {
      await request(this.pathOf(name), { method: "DELETE" });
      this.entries = this.entries.filter((it) => it.name !== name);
      if (name === this.current) this.onOpen(undefined, { stays: !this.isShown });
    } catch (error) {
      show(byId("documents-note"), error.message);
    }
  }

  draw() {
    const list = byId(`${this.kind}s`);
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    const rows = this.entries.map((entry) => {
      const open = button("button.name", () => this.onOpen(entry.name), element("bdi", entry.title));
      if (entry.name === this.current && this.isShown) open.ariaCurrent = "true";
      const remove = button("button.quiet.icon", () => this.remove(entry), icon("delete"));
      remove.ariaLabel = remove.title = `Delete the ${this.kind} ${entry.title}`;
      return element("li", open, remove);
    });
    list.replaceChildren(...rows);
    list.parentElement.hidden = !rows.length;
    const buttons = [...list.querySelectorAll("button")];
    if (focused >= 0 && buttons.length) (buttons[focused] ?? buttons.at(-1)).focus();
    else if (focused >= 0) focusField();
  }
}
