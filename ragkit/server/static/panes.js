// Gives each pane that covers the conversation a place in the history, so that Back closes it.

const open = []; // the function that hides each, the topmost last

export function paneOpened(hide) {
  if (open.includes(hide)) return;
  open.push(hide);
  history.pushState({ panes: open.length }, "");
}

/** Closes a pane, and any above it. */
export function closePane(hide) {
  const depth = open.indexOf(hide);
  if (depth < 0) return;
  const entries = open.length - depth;
  hideAbove(depth);
  goingBack += 1;
  history.go(-entries);
}

let goingBack = 0;

function hideAbove(depth) {
  while (open.length > depth) open.pop()();
}

addEventListener("popstate", ({ state }) => {
  if (!goingBack) return hideAbove(state?.panes ?? 0);
  goingBack -= 1;
  // A pane that was opened while the browser was going back has lost its entry.
  for (let panes = (state?.panes ?? 0) + 1; panes <= open.length; panes += 1) history.pushState({ panes }, "");
});
if (history.state?.panes) history.replaceState(null, "");
