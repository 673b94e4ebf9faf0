const PAGE_ROWS = 12;
const PLOT_CONFIG = { responsive: true, displayModeBar: false };

function payloadOf(element) {
  return JSON.parse(element.querySelector(":scope > script").textContent);
}

function drawFigure(element, figure) {
  const canvas = element.querySelector(".canvas");
  canvas.style.height = `${figure.layout.height ?? 340}px`;
  element.querySelector("button").onclick = () => {
    const filename = element.querySelector("h3").textContent.replace(/[^\w.-]+/g, "_");
    Plotly.downloadImage(canvas, { format: "svg", filename, width: canvas.clientWidth, height: canvas.clientHeight });
  };
  return Plotly.newPlot(canvas, figure.data, figure.layout, PLOT_CONFIG);
}

function decode(text, ArrayType) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new ArrayType(bytes.buffer);
}

// Returns a function from a row number to that row's values; payload.py does the packing.
function unpack(packed) {
  const codes = decode(packed.codes, packed.bytes === 2 ? Uint16Array : Uint8Array);
  const [low, step] = [packed.low, packed.step].map((text) => decode(text, Float32Array));
  const missing = 256 ** packed.bytes - 1;
  const size = codes.length / low.length;
  const [height, width] = packed.shape;
  return (row) => {
    const values = Array.from(codes.subarray(row * size, (row + 1) * size), (code) =>
      code === missing ? null : Number((low[row] + code * step[row]).toPrecision(5)),
    );
    if (width === undefined) return values;
    return Array.from({ length: height }, (_, i) => values.slice(i * width, (i + 1) * width));
  };
}

function parseNumber(text) {
  const value = Number(text.replace("inf", "Infinity"));
  return Number.isNaN(value) ? null : value;
}

function formatNumber(value) {
  if (value === null) return "NA";
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return value.toLocaleString("en", { maximumFractionDigits: 0 });
  return Math.abs(value) < 0.001 ? value.toExponential(1) : value.toPrecision(3);
}

function columnOptions(column) {
  const title = DataTable.util.escapeHtml(column.name);
  if (!column.numeric) return { title, type: "string-utf8", render: DataTable.render.text() };
  const render = (value, purpose) => (purpose === "display" ? formatNumber(value) : (value ?? Infinity));
  return { title, type: "num", searchable: false, render };
}

async function drawTable(element) {
  const { columns, figure, rowValues } = payloadOf(element);
  const cells = columns.map((column) =>
    column.numeric ? (column.cells.match(/\S+/g) ?? []).map(parseNumber) : column.cells,
  );
  const rows = cells[0].map((_, row) => cells.map((column) => column[row]));
  const long = rows.length > PAGE_ROWS;
  const table = new DataTable(element.querySelector("table"), {
    data: rows,
    columns: columns.map(columnOptions),
    order: [],
    autoWidth: false,
    pageLength: PAGE_ROWS,
    lengthMenu: [PAGE_ROWS, 50, 200],
    paging: long,
    info: long,
    searching: long || Boolean(figure),
  });
  if (!figure) return;

  const plot = element.querySelector(".row-plot");
  const readers = rowValues.map(unpack);
  const canvas = await drawFigure(plot, figure);
  let chosen;
  const mark = () => {
    element.querySelectorAll("tr.chosen").forEach((row) => row.classList.remove("chosen"));
    table.row(chosen).node()?.classList.add("chosen");
  };
  const choose = (row) => {
    chosen = row;
    mark();
    plot.querySelector("h3").textContent = rows[row][0];
    rowValues.forEach(({ trace, attribute }, i) => Plotly.restyle(canvas, { [attribute]: [readers[i](row)] }, [trace]));
  };
  table.on("click", "tbody tr", (event) => {
    const row = table.row(event.currentTarget).index();
    if (row !== undefined) choose(row);
  });
  table.on("draw", mark);
  choose(0);
}

await Promise.all([
  ...Array.from(document.querySelectorAll("figure.plot"), (plot) => drawFigure(plot, payloadOf(plot).figure)),
  ...Array.from(document.querySelectorAll("div.table"), drawTable),
]);
document.body.dataset.ready = "true";
