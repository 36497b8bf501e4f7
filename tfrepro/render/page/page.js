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

const gpuTag = (row) => row.gpu_status && html("i", { class: "gpu" }, row.gpu_status);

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
  open(
    `${row.id} on ${column}: ${cell.verdict}`,
    html("p", {}, row.title, " ", gpuTag(row), " ", row.url && html("a", { href: row.url }, "Report")),
    ...(row.causes ?? []).map((cause) => html("p", { class: "cause" }, cause)),
    ...sections,
    ...[...new Set(tests.map((test) => test.setup))].map((id) => describeSetup(data.setups[id])),
  );
}

function openCase(row) {
  const facts = Object.entries(row.facts ?? {}).filter(([, text]) => text);
  open(
    `${row.id}: ${row.title ?? ""}`,
    html("p", {}, gpuTag(row), " ", row.why, " ", row.url && html("a", { href: row.url }, "Report")),
    html("dl", {}, facts.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)])),
    ...(row.causes ?? []).map((cause) => html("p", { class: "cause" }, cause)),
    row.script && html("pre", { class: "script" }, row.script),
  );
}

function open(title, ...content) {
  byId("cell-body").replaceChildren(html("h2", { id: "cell-title" }, title), ...content.filter(Boolean));
  byId("cell").showModal();
  byId("cell").scrollTop = 0;
}

function openFromAddress() {
  const row = data.rows.find((found) => `#${encodeURIComponent(found.id)}` === location.hash);
  if (row) openCase(row);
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
  const link = html("a", { href: `#${encodeURIComponent(row.id)}` }, html("b", {}, row.id), html("span", {}, row.title, " ", gpuTag(row)));
  return html("tr", { class: "case" }, html("th", { scope: "row" }, link), cells);
}

// Ranked as `tfrepro search` does. Failing that, a word may be half typed, or be of a user's script.
function found(text) {
  if (!text.trim()) return data.rows;
  const ranked = rank(text).map((id) => data.rows.find((row) => row.id === id));
  const words = text.toLowerCase().split(/\s+/);
  const others = data.rows.filter((row) => !(row.script && ranked.length) && words.every((word) => row.text.includes(word)));
  return [...ranked, ...others];
}

function draw() {
  const text = byId("search").value;
  const [area, release] = [byId("area").value, byId("release").value];
  const rows = found(text).filter(
    (row) => (!area || row.area === area) && (!release || row.cells[release]?.verdict === "reproduced"),
  );
  // Most patch releases were measured only for the cases that have a boundary beside them.
  const needed = byId("sparse").checked ? 1 : Math.max(1, rows.length / 2);
  const columns = data.columns.filter((column) => {
    const cells = rows.filter((row) => row.cells[column]).length;
    return column === release || cells >= (data.onGpu.includes(column) ? 1 : needed);
  }).reverse();
  const heads = columns.map((column) => html("th", { scope: "col" }, html("span", {}, column)));
  const headingOf = (row, above) =>
    !text.trim() &&
    row.group !== above?.group &&
    html("tr", { class: "group" }, html("td", { colspan: columns.length + 1 }, html("span", {}, row.group)));
  byId("matrix").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}), heads)),
    html("tbody", {}, rows.flatMap((row, n) => [headingOf(row, rows[n - 1]), drawRow(row, columns)])),
  );
  const unrun = rows.filter((row) => row.gpu_status === data.notRun).length;
  const apart = unrun ? ` (${unrun} ${data.notRun})` : "";
  byId("count").value = `${rows.length} of ${data.rows.length} cases${apart}, ${columns.length} of ${data.columns.length} releases`;
}

for (const row of data.rows) {
  const failures = Object.values(row.cells).flatMap((cell) => cell.tests.filter((test) => test.verdict === "reproduced"));
  row.text = [row.id, row.title, row.area, row.gpu_status, ...(row.causes ?? []), ...failures.map((test) => test.summary)].join(" ").toLowerCase();
}
const options = (values) => values.map((value) => html("option", { value }, value));
byId("area").append(...options([...new Set(data.rows.map((row) => row.area).filter(Boolean))].sort()));
byId("release").append(...options([...data.columns].reverse()));
byId("legend").append(
  ...Object.entries(data.signs).map(([verdict, sign]) => html("span", {}, html("b", { class: verdict }, sign), verdict)),
  html("span", { class: "faint" }, "An empty cell was not measured. Click a case for its script, or a cell for its figures."),
);
byId("filters").addEventListener("input", draw);
byId("cell").addEventListener("close", () => history.replaceState(null, "", "#"));
addEventListener("hashchange", openFromAddress);
draw();
openFromAddress();
