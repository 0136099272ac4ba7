// Keeps this browser's list of conversations. The server has their content, and lists none.

import { button, byId, element, icon, show } from "./elements.js";
import { request } from "./requests.js";
import { recall, remember } from "./storage.js";

const MOST_LISTED = 200;
const MOST_TITLE_CHARACTERS = 120;

/** It calls `onOpen(name)` when a conversation is to be shown, with no name for a new one. */
export class ConversationList {
  constructor(folder, onOpen) {
    this.key = `conversations:${folder}`; // One port may serve another folder tomorrow.
    this.onOpen = onOpen;
    this.current = recall("sessionStorage", this.key) ?? this.entries[0]?.name;
    addEventListener("storage", () => this.draw());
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

  select(name) {
    // randomUUID is missing from a page that came over plain HTTP from another machine.
    this.current = name ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    remember("sessionStorage", this.key, this.current);
    this.draw();
  }

  /** Moves a conversation to the top. Its first question is its title. */
  touch(name, question) {
    const known = this.entries.find((it) => it.name === name);
    const entry = known ?? { name, title: question.slice(0, MOST_TITLE_CHARACTERS) };
    this.entries = [entry, ...this.entries.filter((it) => it.name !== name)];
  }

  async remove({ name, title }) {
    if (!confirm(`Delete the conversation “${title}”?`)) return;
    try {
      await request(`api/sessions/${name}`, { method: "DELETE" });
      this.entries = this.entries.filter((it) => it.name !== name);
      if (name === this.current) this.onOpen();
    } catch (error) {
      show(byId("documents-note"), error.message);
    }
  }

  draw() {
    const rows = this.entries.map((entry) => {
      const open = button("button.name", () => this.onOpen(entry.name), element("bdi", entry.title));
      if (entry.name === this.current) open.ariaCurrent = "true";
      const remove = button("button.quiet.icon", () => this.remove(entry), icon("delete"));
      remove.ariaLabel = remove.title = `Delete the conversation ${entry.title}`;
      return element("li", open, remove);
    });
    byId("conversations").replaceChildren(...rows);
    byId("past").hidden = !rows.length;
  }
}
