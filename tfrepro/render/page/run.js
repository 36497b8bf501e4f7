const formats = { seconds: formatSeconds, bytes: (bytes) => `${(bytes / 1e6).toFixed(1)} MB`, count: String };
const anchorOf = (file, line) => `line-${data.sources.findIndex((source) => source.file === file)}-${line}`;

const describe = (finding, ...more) =>
  html(
    "div",
    { class: finding.possible ? "finding possible" : "finding" },
    html("h3", {}, finding.kind, " ", ...more),
    html("p", {}, finding.evidence),
    html("p", {}, finding.advice),
    finding.case && html("p", { class: "faint" }, html("code", {}, `tfrepro show ${finding.case}`), finding.gpu_status && ` (${finding.gpu_status})`),
  );

const drawChart = ({ title, unit, points }) =>
  html(
    "figure",
    {},
    html("figcaption", {}, title),
    plot([{ name: "", points }], { across: "second", format: formats[unit], width: 380 }),
  );

function drawSource({ file, lines }) {
  const rows = lines.flatMap(([number, text], index) => {
    const here = data.findings.filter((finding) => finding.file === file && finding.line === number);
    return [
      index > 0 && lines[index - 1][0] < number - 1 && html("div", { class: "faint" }, "…"),
      html("div", { class: here.length ? "code marked" : "code", id: anchorOf(file, number) }, html("i", {}, `${number}`), text),
      ...here.map((finding) => describe(finding)),
    ];
  });
  return html("section", {}, html("h2", {}, file), rows);
}

document.title = `${data.target} on ${data.release}`;
byId("run").append(
  html("h1", {}, document.title),
  ...data.summary.map((text) => html("p", { class: "faint" }, text)),
  ...data.findings.map((finding) => describe(finding, html("a", { href: `#${anchorOf(finding.file, finding.line)}` }, `${finding.file}:${finding.line}`))),
  html("section", { class: "charts" }, data.charts.map(drawChart)),
  ...data.sources.map(drawSource),
);
