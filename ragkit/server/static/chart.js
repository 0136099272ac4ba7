// Draws a grouped result as a chart. Each bar or point is a button that opens its rows.

import { button, element, withArrowKeys } from "./elements.js";

const MOST_BARS = 30;
const MOST_COLUMNS = 24; // A longer series begins as a line.
const MOST_LABELS = 12;
const MOST_DAY_LABELS = 8;
const TICKS = 4;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const PERIOD = /^(\d{4})(?:-Q([1-4])|-(0[1-9]|1[0-2])(?:-(\d\d))?)?$/;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const percent = (share) => `${100 * share}%`;

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

/** The chart of an answer's table, or null if it has none. `onOpen(row, opener)` gets a row's index. */
export function chart(table, onOpen) {
  const { columns, rows, grouped_by: groups = [] } = table;
  const isMeasure = (_, at) => !groups.includes(at) && rows.some((row) => row[at] !== null) && rows.every((row) => typeof (row[at] ?? 0) === "number");
  const measures = [...columns.keys()].filter(isMeasure);
  if (!groups.length || !measures.length || rows.length < 2) return null;
  const periods = groups.length === 1 && inOrderOfTime(rows.map((row) => row[groups[0]]));
  let measure = measures[0];
  let asLine = rows.length > MOST_COLUMNS;

  const [caption, plot] = [element("figcaption"), element("div")];
  const draw = () => {
    const points = rows.map((row, index) => {
      const label = groups.map((at) => table.texts[index][at] || "(empty)").join(" · ");
      return { index, label, value: row[measure], text: table.texts[index][measure] || "none", period: periods?.[index] };
    });
    const shown = periods ? points.filter((it) => it.period) : points.slice(0, MOST_BARS);
    const isCut = table.truncated || (!periods && shown.length < points.length);
    const part = isCut ? `, only the first ${shown.length}` : shown.length < points.length ? ", without the rows that have no date" : "";
    caption.textContent = `${columns[measure]} by ${groups.map((at) => columns[at]).join(" and ")}${part}`;
    plot.replaceChildren(withArrowKeys(periods ? overTime(shown, asLine, onOpen) : bars(shown, onOpen)));
  };
  const choices = [
    measures.length > 1 && switches(measures.map((at) => [columns[at], () => (measure = at)]), 0, draw),
    periods && switches([["Bars", () => (asLine = false)], ["Line", () => (asLine = true)]], Number(asLine), draw),
  ];
  draw();
  return element("figure.chart", caption, element("div.choices", ...choices), plot);
}

/** Buttons of which one is pressed. Each option is a label, and what choosing it does. */
function switches(options, first, then) {
  const made = options.map(([label, choose]) => button("button.quiet", (it) => (press(it), choose(), then()), label));
  const press = (pressed) => made.forEach((it) => (it.ariaPressed = it === pressed));
  press(made[first]);
  return element("span", ...made);
}

/** Each value's place in time and short name, if all are periods in rising order. An empty one has none. */
function inOrderOfTime(values) {
  const periods = values.map((value) => {
    const [, year, quarter, month, day] = String(value).match(PERIOD) ?? [];
    if (!year || year < 1500 || year > 2200) return null;
    if (day) return { at: Date.UTC(year, month - 1, day), name: `${Number(day)} ${MONTHS[month - 1]}`, year };
    if (month) return { at: 12 * year + Number(month), name: MONTHS[month - 1], year };
    return quarter ? { at: 4 * year + Number(quarter), name: `Q${quarter}`, year } : { at: Number(year), name: year };
  });
  const dated = periods.filter((_, index) => values[index] !== null);
  const rises = dated.length > 1 && dated.every((it, index) => it && (!index || it.at > dated[index - 1].at));
  return rises ? periods : null;
}

/** An axis from zero, with round ticks. `share(value)` is a value's place on it, from 0 to 1. */
function axis(points, { isRounded }) {
  const values = points.map(({ value }) => value ?? 0);
  let [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / TICKS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((it) => it * power >= rough), Number(values.every(Number.isInteger)));
  if (isRounded) [low, high] = [Math.floor(low / step) * step, Math.ceil(high / step) * step];
  const ticks = Array.from({ length: Math.round((high - low) / step) + 1 }, (_, index) => low + index * step);
  const share = (value) => (value - low) / (high - low || 1);
  return { ticks, share, extent: (value) => [Math.min(share(0), share(value ?? 0)), Math.abs(share(value ?? 0) - share(0))].map(percent) };
}

function mark({ index, label, text }, onOpen, ...children) {
  const made = button("button.mark", (it) => onOpen(index, it), ...children);
  made.title = made.ariaLabel = `${label}: ${text}. Open its rows`;
  return made;
}

function bars(points, onOpen) {
  const { extent } = axis(points, { isRounded: false });
  const rows = points.map((point) => {
    const [left, width] = extent(point.value);
    const track = element("span.track", styled(element("span.fill"), { left, width }));
    return mark(point, onOpen, element("bdi", point.label), track, element("span.value", point.text));
  });
  return element("div.bars", ...rows);
}

/** A period that has no row leaves its gap. */
function overTime(points, asLine, onOpen) {
  const { ticks, share, extent } = axis(points, { isRounded: true });
  const times = points.map(({ period }) => period.at);
  const step = Math.min(...times.slice(1).map((at, index) => at - times[index]));
  const span = times.at(-1) - times[0] + step;
  const middle = ({ period }) => (period.at - times[0] + step / 2) / span;
  const marks = points.map((point) => {
    const [bottom, height] = extent(point.value);
    const shape = asLine ? styled(element("span.dot"), { bottom: percent(share(point.value)) }) : styled(element("span.fill"), { bottom, height });
    return styled(mark(point, onOpen, point.value !== null && shape), { left: percent(middle(point)), width: percent(step / span) });
  });
  const grid = ticks.map((tick) => styled(element("span.tick", element("span", compact.format(tick))), { bottom: percent(share(tick)) }));
  const corners = points.filter((it) => it.value !== null).map((it) => `${middle(it)},${1 - share(it.value)}`);
  const backdrop = element("div", ...grid, asLine && line(corners), ...periodLabels(points, middle));
  backdrop.ariaHidden = "true";
  return element("div.series", backdrop, ...marks);
}

function periodLabels(points, middle) {
  const labelled = [];
  const most = points.some(({ period }) => period.name.includes(" ")) ? MOST_DAY_LABELS : MOST_LABELS;
  for (const point of points) if (!labelled.length || middle(point) - middle(labelled.at(-1)) > 0.99 / most) labelled.push(point);
  return labelled.map((point, index) => {
    const { name, year } = point.period;
    const isNewYear = year !== labelled[index - 1]?.period.year;
    const tag = labelled.length > most / 2 && index % 2 ? "span.period.odd" : "span.period";
    return styled(element(tag, element("span", name), isNewYear && year), { left: percent(middle(point)) });
  });
}

function line(corners) {
  const [svg, path] = ["svg", "polyline"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("points", corners.join(" "));
  svg.append(path);
  return svg;
}
