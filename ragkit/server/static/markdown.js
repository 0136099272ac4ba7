// Formats a model's text: code, bold, lists, tables and headings. Links and images stay as typed.

import { element } from "./elements.js";

const INLINE = new RegExp(
  [
    /`(?<code>[^`\n]+)`/,
    /(?<![\w*])\*\*(?<bold>[^\s*][^*\n]*)\*\*/,
    /\[\s*(?:[Pp]assages?\s+)?(?<numbers>\d{1,6}(?:\s*[,;–-]\s*\d{1,6})*)\s*\]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);
const BLOCK = new RegExp(
  [
    /```[^\n`]*\n(?<fenced>[^]*?)\n?```\n*/,
    /^(?<table>.*\|.*\n *\|?(?: *:?-+:? *\|)+(?: *:?-+:? *)? *(?:\n.*\|.*)*)$\n*/,
    /^(?<list>(?: *(?:[-*•]|\d{1,3}[.)]) +\S.*\n?)+)\n*/,
    /^#{1,6} +(?<heading>.+)\n*/,
  ]
    .map((part) => part.source)
    .join("|"),
  "gm",
);
const ITEM = /^( *)(?:[-*•]|(\d+)[.)]) +(.*)/;

/** `cite(brackets, numbers, before)` returns what stands for a citation such as [2], or null. */
export function formatted(text, cite = () => null) {
  let read = "";
  const inline = (words) =>
    replaced(words, INLINE, (plain) => [(read += plain) && plain], ({ code, bold, numbers }, whole) => {
      if (bold) return [element("strong", ...inline(bold))];
      const parts = code ? [element("code", code)] : (cite(whole, numbers, read) ?? [whole]);
      read += whole;
      return parts;
    });
  return replaced(text, BLOCK, (plain) => inline(plain.replace(/\n+$/, "")), (groups) => {
    if (groups.table) return [table(groups.table, inline)];
    if (groups.list) return [list(groups.list.trimEnd().split("\n").map((it) => it.match(ITEM)), inline)];
    if (groups.heading) return [element("p", element("strong", ...inline(groups.heading)))];
    read += groups.fenced;
    return [element("pre", groups.fenced)];
  });
}

function replaced(text, pattern, between, match) {
  const parts = [];
  let position = 0;
  for (const found of text.matchAll(pattern)) {
    parts.push(...between(text.slice(position, found.index)), ...match(found.groups, found[0]));
    position = found.index + found[0].length;
  }
  return [...parts, ...between(text.slice(position))];
}

/** It takes its items from the front of `items`, down to one that is indented less. */
function list(items, inline, least = 0) {
  const [, { length: indent }, number] = items[0];
  const made = number ? Object.assign(element("ol"), { start: Number(number) }) : element("ul");
  while (items.length && items[0][1].length >= least) {
    if (items[0][1].length > indent) made.lastChild.append(list(items, inline, indent + 1));
    else made.append(element("li", ...inline(items.shift()[3])));
  }
  return made;
}

function table(text, inline) {
  const [header, , ...body] = text.split("\n").map((line) => line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/));
  const row = (tag, cells) => element("tr", ...cells.map((it) => element(tag, ...inline(it.trim().replaceAll("\\|", "|")))));
  const made = element("table", element("thead", row("th", header)), element("tbody", ...body.map((it) => row("td", it))));
  return Object.assign(element("div.wide", made), { tabIndex: 0 });
}
