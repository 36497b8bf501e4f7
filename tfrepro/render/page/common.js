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

function plot(lines, { across, format, logarithmic, width = 560 }) {
  const right = width - (lines[0].name ? 90 : 10);
  const points = lines.flatMap((line) => line.points);
  const scaled = logarithmic ? Math.log : (value) => value;
  const extent = (axis) => [Math.min, Math.max].map((end) => end(...points.map((p) => p[axis])));
  const [[first, last], [low, high]] = [extent(0), extent(1)];
  const x = (value) => 70 + ((right - 70) * (value - first)) / (last - first || 1);
  const y = (value) => 120 - (105 * (scaled(value) - scaled(low))) / (scaled(high) - scaled(low) || 1);
  const label = (left, top, anchor, text) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  return svg(
    "svg",
    { viewBox: `0 0 ${width} 146`, role: "img", "aria-label": `From ${format(low)} to ${format(high)}, by ${across}` },
    svg("polyline", { class: "axis", points: `68,10 68,126 ${right + 2},126` }),
    label(63, y(low) + 4, "end", format(low)),
    high > low && label(63, y(high) + 4, "end", format(high)),
    label(70, 141, "start", `${across} ${first}`),
    label(right, 141, "end", `${last}`),
    logarithmic && label(270, 141, "middle", "time on a log scale"),
    lines.flatMap(({ name, points }, index) => [
      svg("polyline", { class: index ? "control" : "", points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
      label(right + 8, y(points.at(-1)[1]) + (index ? 10 : 0), "start", name),
    ]),
  );
}
