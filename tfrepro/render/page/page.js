"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// Strings become text nodes here, and nowhere does the page parse HTML.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function formatSeconds(seconds) {
  const [unit, scale] = [["s", 1], ["ms", 1e-3]].find(([, s]) => seconds >= s) ?? ["µs", 1e-6];
  return `${Number((seconds / scale).toPrecision(3))} ${unit}`;
}

function plot(lines, { across, format, logarithmic }) {
  const points = lines.flatMap((line) => line.points);
  const scaled = logarithmic ? Math.log : (value) => value;
  const extent = (axis) => [Math.min, Math.max].map((end) => end(...points.map((p) => p[axis])));
  const [[first, last], [low, high]] = [extent(0), extent(1)];
  const x = (value) => 70 + (400 * (value - first)) / (last - first || 1);
  const y = (value) => 120 - (105 * (scaled(value) - scaled(low))) / (scaled(high) - scaled(low) || 1);
  const label = (left, top, anchor, text) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  return svg(
    "svg",
    { viewBox: "0 0 560 146", role: "img", "aria-label": `From ${format(low)} to ${format(high)}, by ${across}` },
    svg("polyline", { class: "axis", points: "68,10 68,126 472,126" }),
    label(63, y(low) + 4, "end", format(low)),
    high > low && label(63, y(high) + 4, "end", format(high)),
    label(70, 141, "start", `${across} ${first}`),
    label(470, 141, "end", `${last}`),
    logarithmic && label(270, 141, "middle", "time on a log scale"),
    lines.flatMap(({ name, points }, index) => [
      svg("polyline", { class: index ? "control" : "", points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
      label(478, y(points.at(-1)[1]) + (index ? 10 : 0), "start", name),
    ]),
  );
}

function plotOf(figure) {
  const isFilled = (list) => Array.isArray(list) && list.length > 0;
  if (isFilled(figure.series) && figure.series.every(Array.isArray)) {
    const formats = { time: formatSeconds, rss: (bytes) => `${(bytes / 1e6).toFixed(1)} MB` };
    const format = formats[figure.quantity] ?? String;
    return plot([{ name: String(figure.quantity), points: figure.series }], { across: "step", format });
  }
  if (isFilled(figure.subject) && isFilled(figure.control)) {
    const names = figure.kind === "start" ? ["first run", "later runs"] : ["subject", "control"];
    const lines = [figure.subject, figure.control].map((samples, side) => ({
      name: names[side],
      points: samples.map((seconds, round) => [round + 1, seconds]),
    }));
    return plot(lines, { across: "round", format: formatSeconds, logarithmic: true });
  }
  return null;
}

function describeSetup({ python, pins, machine, gpu }) {
  const facts = [python && `Python ${python}`, machine.cpu, machine.cores && `${machine.cores} cores`, gpu.card];
  const packages = Object.entries(pins).map((pin) => pin.join("=="));
  return html(
    "details",
    { class: "faint" },
    html("summary", {}, facts.filter(Boolean).join(", ") || "Unknown machine"),
    packages.join(" ") || "No environment was needed.",
  );
}

function openCell(row, column) {
  const cell = row.cells[column];
  const rank = (test) => 2 * (test.verdict !== cell.verdict) + Boolean(test.control);
  const tests = [...cell.tests].sort((a, b) => rank(a) - rank(b));
  const sections = tests.map((test) =>
    html(
      "section",
      {},
      html("h3", {}, html("span", { class: test.verdict }, test.verdict), test.test, test.control && " (control)"),
      test.summary && html("p", {}, test.summary),
      test.example && html("p", { class: "faint" }, `With ${test.example}`),
      (test.figures ?? []).slice(-1).map(plotOf),
      test.detail && html("pre", {}, test.detail),
      html("pre", { class: "rerun" }, test.rerun),
    ),
  );
  byId("cell-body").replaceChildren(
    html("h2", { id: "cell-title" }, `${row.id} on ${column}: ${cell.verdict}`),
    html("p", {}, row.title, " ", row.url && html("a", { href: row.url }, "Report")),
    ...(row.causes ?? []).map((cause) => html("p", { class: "cause" }, cause)),
    ...sections,
    ...[...new Set(tests.map((test) => test.setup))].map((id) => describeSetup(data.setups[id])),
  );
  byId("cell").showModal();
}

function drawRow(row, columns) {
  const cells = columns.map((column) => {
    const cell = row.cells[column];
    if (!cell) return html("td", { title: `${row.id} on ${column}: not measured` });
    const name = `${row.id} on ${column}: ${cell.verdict}`;
    const button = html("button", { title: name, "aria-label": name }, data.signs[cell.verdict]);
    button.addEventListener("click", () => openCell(row, column));
    return html("td", { class: cell.verdict }, button);
  });
  return html("tr", {}, html("th", { scope: "row", title: row.title ?? "" }, html("b", {}, row.id), row.title), cells);
}

function draw() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [area, release] = [byId("area").value, byId("release").value];
  const rows = data.rows.filter(
    (row) =>
      words.every((word) => row.text.includes(word)) &&
      (!area || row.area === area) &&
      (!release || row.cells[release]?.verdict === "reproduced"),
  );
  // Most patch releases were measured only for the cases that have a boundary beside them.
  const needed = byId("sparse").checked ? 1 : rows.length / 2;
  const columns = data.columns.filter((column) => {
    const cells = rows.filter((row) => row.cells[column]).length;
    return column === release || cells >= (data.onGpu.includes(column) ? 1 : needed);
  });
  const heads = columns.map((column) => html("th", { scope: "col" }, html("span", {}, column)));
  byId("matrix").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}), heads)),
    html("tbody", {}, rows.map((row) => drawRow(row, columns))),
  );
  byId("count").value = `${rows.length} of ${data.rows.length} cases, ${columns.length} of ${data.columns.length} releases`;
}

for (const row of data.rows) {
  const failures = Object.values(row.cells).flatMap((cell) => cell.tests.filter((test) => test.verdict === "reproduced"));
  row.text = [row.id, row.title, row.area, ...(row.causes ?? []), ...failures.map((test) => test.summary)].join(" ").toLowerCase();
}
const options = (values) => values.map((value) => html("option", { value }, value));
byId("area").append(...options([...new Set(data.rows.map((row) => row.area).filter(Boolean))].sort()));
byId("release").append(...options([...data.columns].reverse()));
byId("legend").append(
  ...Object.entries(data.signs).map(([verdict, sign]) => html("span", {}, html("b", { class: verdict }, sign), verdict)),
  html("span", { class: "faint" }, "An empty cell was not measured. Click a cell for its figures."),
);
byId("filters").addEventListener("input", draw);
draw();
