// Opens and closes the sidebar where the screen is too narrow to show it beside the conversation.

import { byId } from "./elements.js";
import { closePane, paneOpened } from "./panes.js";
import { closeSource } from "./source.js";

const narrow = matchMedia("(max-width: 56rem)");

function openSidebar() {
  if (!narrow.matches || byId("sidebar").classList.contains("open")) return;
  byId("sidebar").classList.add("open");
  byId("close-sidebar").focus();
  paneOpened(hide);
}

export function closeSidebar() {
  closePane(hide);
}

/** Closes whatever covers the whole of the main pane. */
export function uncover() {
  if (!narrow.matches) return;
  closeSidebar();
  closeSource();
}

function hide() {
  byId("sidebar").classList.remove("open");
  byId("open-sidebar").focus();
}

byId("open-sidebar").addEventListener("click", openSidebar);
byId("close-sidebar").addEventListener("click", closeSidebar);
narrow.addEventListener("change", closeSidebar);
