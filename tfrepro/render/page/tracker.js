const named = (row) => (row.url ? html("a", { href: row.url }, row.url.replace("https://github.com/", "")) : row.name);

const rowOf = (row) =>
  html(
    "tr",
    {},
    html("td", {}, html("b", {}, row.status)),
    html("td", {}, named(row), html("div", {}, row.title)),
    html("td", {}, row.behaviours.map((text) => html("div", {}, html("code", {}, text)))),
    html("td", {}, row.remark),
  );

const rows = data.rows.map(rowOf);
const filter = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
filter.addEventListener("input", () => {
  for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
});
const headings = ["Status", "Report", "What the script does", "In short"].map((text) => html("th", {}, text));

byId("tracker").append(
  html("h1", {}, "Triage"),
  ...[data.counts, ...data.notes].map((text) => html("p", {}, text)),
  ...(data.changes.length ? [html("h2", {}, "What has changed"), html("ul", {}, data.changes.map((text) => html("li", {}, text)))] : []),
  filter,
  html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows)),
);
