
// The op grid: a second view of the page, at the address #ops.
const GRID_SIGNS = { right: "o", wrong: "X", refused: "-", undefined: "·" };
const GRID_CLASSES = { right: "clean", wrong: "reproduced", refused: "untestable", undefined: "untestable" };

// A grid has a digit for each type and mode of an op: the verdict's number, or a space.
function verdictAt(grid, op, dtype, mode) {
  const place = data.ops.dtypes.indexOf(dtype) * data.ops.modes.length + data.ops.modes.indexOf(mode);
  return data.ops.verdicts[grid.ops[op]?.[place]];
}

function openGridCell(grid, op, dtype) {
  const sections = data.ops.modes.map((mode) => {
    const verdict = verdictAt(grid, op, dtype, mode) ?? "not tried";
    const [text, known, status] = grid.notes[`${op} ${dtype} ${mode}`] ?? [];
    const history = data.ops.grids.map((other) => `${other.label}: ${verdictAt(other, op, dtype, mode) ?? "not tried"}`);
    return html(
      "section",
      {},
      html("h3", {}, html("span", { class: GRID_CLASSES[verdict] ?? "" }, verdict), mode),
      text !== undefined && html("p", {}, data.ops.texts[text]),
      known && html("p", {}, "Known as ", html("a", { href: `#${encodeURIComponent(known)}` }, known), status && ` (${status})`),
      history.length > 1 && html("p", { class: "faint" }, history.join("; ")),
    );
  });
  open(
    `${op} in ${dtype} on ${grid.label}`,
    ...sections,
    html("p", {}, "This runs the op again, and writes a script for each wrong cell:"),
    html("pre", { class: "rerun" }, `${grid.rerun} --ops ${op}`),
    describeSetup(grid.setup),
  );
}

function drawGridRow(grid, op) {
  const cells = data.ops.dtypes.map((dtype) => {
    const verdicts = data.ops.modes.map((mode) => verdictAt(grid, op, dtype, mode));
    if (!verdicts.some(Boolean)) return html("td", { title: `${op} in ${dtype}: not tried` });
    const name = `${op} in ${dtype}: ${data.ops.modes.map((mode, n) => `${mode} ${verdicts[n] ?? "not tried"}`).join(", ")}`;
    const signs = verdicts.map((verdict) => html("span", { class: GRID_CLASSES[verdict] ?? "" }, GRID_SIGNS[verdict]));
    const button = html("button", { title: name, "aria-label": name }, signs);
    button.addEventListener("click", () => openGridCell(grid, op, dtype));
    return html("td", {}, button);
  });
  return html("tr", {}, html("th", { scope: "row" }, op), cells);
}

function drawGrid() {
  const grid = data.ops.grids[byId("grid-release").value];
  const text = byId("grid-search").value.trim().toLowerCase();
  const wrong = String(data.ops.verdicts.indexOf("wrong"));
  const all = Object.keys(grid.ops).sort();
  const ops = all.filter((op) => (text ? op.includes(text) : !byId("grid-wrong").checked || grid.ops[op].includes(wrong)));
  byId("grid").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}), data.ops.dtypes.map((dtype) => html("th", { scope: "col" }, dtype)))),
    html("tbody", {}, ops.map((op) => drawGridRow(grid, op))),
  );
  byId("grid-count").value = `${ops.length} of ${all.length} ops. Cells in all: ${grid.counts}`;
}

function showView() {
  const isOps = location.hash === "#ops" || !data.rows.length;
  if (location.hash !== "#ops" && location.hash !== "#cases" && document.body.dataset.view) return;
  document.body.dataset.view = isOps ? "ops" : "cases";
  if (isOps) drawGrid();
}

if (data.ops.grids.length) {
  byId("views").hidden = false;
  const choices = data.ops.grids.map((grid, number) => html("option", { value: number }, grid.label));
  byId("grid-release").append(...choices.reverse());
  byId("grid-legend").append(
    ...Object.entries(GRID_SIGNS).map(([verdict, sign]) => html("span", {}, html("b", { class: GRID_CLASSES[verdict] }, sign), verdict)),
    html("span", { class: "faint" }, `The signs of a type are for: ${data.ops.modes.join(", ")}. An empty cell was not tried.`),
  );
  byId("grid-filters").addEventListener("input", drawGrid);
  addEventListener("hashchange", showView);
  showView();
}
