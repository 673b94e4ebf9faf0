// Taking things out of the page: text for spreadsheets, and figures as files.

const SVG = "http://www.w3.org/2000/svg";
const SAVED_WIDTHS = { half: 560, wide: 960 };
const TITLE_HEIGHT = 34;
// 384 dots an inch at the drawn size; less only where a canvas could not hold that many.
const PNG_SCALE = 4;
const MOST_PIXELS = 16e6;

// As in the result's files, text that a spreadsheet would run gets an apostrophe.
function cellText(text) {
  const safe = /^'*[=+\-@]/.test(text) ? `'${text}` : text;
  return /[\t\r\n"]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function save(blob, name) {
  const link = make("a", { href: URL.createObjectURL(blob), download: name.replace(/[^\p{L}\p{N}.-]+/gu, "_").replace(/^[_.-]+/, "").slice(-120) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function copy(pressed, text) {
  pressed.dataset.label ??= pressed.textContent;
  pressed.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "The browser refused");
  setTimeout(() => (pressed.textContent = pressed.dataset.label), 1500);
}

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Returns 256 colours along a scale of Plotly's.
function shades(colorscale) {
  const context = make("canvas", { width: 256, height: 1 }).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  colorscale.forEach(([at, colour]) => gradient.addColorStop(at, colour));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  const pixels = context.getImageData(0, 0, 256, 1).data;
  return upTo(256).map((i) => `rgb(${pixels.subarray(4 * i, 4 * i + 3).join()})`);
}

// Plotly draws a heat map as a small bitmap, which viewers blur. This puts rectangles in its place.
function sharpenHeatMaps(canvas) {
  const layout = canvas._fullLayout;
  for (const group of canvas.querySelectorAll("g.hm")) {
    const [{ x, y, z, trace }] = group.__data__;
    const scale = trace.coloraxis ? layout[trace.coloraxis] : trace;
    const [low, high] = trace.coloraxis ? [scale.cmin, scale.cmax] : [trace.zmin, trace.zmax];
    const edges = (values, axis) => Array.from(values, (value) => Number(layout[axis.replace(/^[xy]/, "$&axis")].c2p(value).toFixed(2)));
    const [xs, ys] = [edges(x, trace.xaxis), edges(y, trace.yaxis)];
    const span = (ends, i, gap) => [Math.min(ends[i], ends[i + 1]) + gap / 2, Math.max(ends[i], ends[i + 1]) - gap / 2];
    const paths = upTo(256).map(() => []);
    z.forEach((line, row) =>
      line.forEach((value, column) => {
        if (!Number.isFinite(value)) return;
        const share = Math.min(Math.max((value - low) / (high - low || 1), 0), 1);
        const [[left, right], [top, bottom]] = [span(xs, column, trace.xgap || 0), span(ys, row, trace.ygap || 0)];
        paths[Math.round(255 * (scale.reversescale ? 1 - share : share))].push(`M${left} ${top}H${right}V${bottom}H${left}z`);
      }),
    );
    const colours = shades(scale.colorscale);
    const cells = paths.flatMap((parts, i) => (parts.length ? [svgElement("path", { d: parts.join(""), fill: colours[i] })] : []));
    group.querySelector("image")?.replaceWith(svgElement("g", { class: "cells", "shape-rendering": "crispEdges" }, ...cells));
  }
}

// Draws the figure afresh at a fixed width, whatever the window's, with its title.
async function figureFiles(figure, rows, title = figure.title()) {
  const width = Math.max(SAVED_WIDTHS[figure.element.classList.contains("half") ? "half" : "wide"], figure.leastWidth());
  const { data, layout } = figure.content(width, rows);
  for (const [name, axis] of Object.entries(rows ? {} : (figure.canvas.layout ?? {}))) {
    if (/^[xy]axis\d*$/.test(name) && axis.autorange === false) layout[name] = { ...layout[name], autorange: false, range: axis.range };
  }
  const canvas = make("div", { style: "position: fixed; left: -9999px; top: 0" });
  document.body.append(canvas);
  try {
    await Plotly.newPlot(canvas, data, { ...layout, template: report.template, width }, { staticPlot: true });
    sharpenHeatMaps(canvas);
    const height = canvas._fullLayout.height + TITLE_HEIGHT;
    canvas.remove(); // Plotly's export rewrites links to gradients, which the page would try to load.
    const drawing = new DOMParser().parseFromString(Plotly.Snapshot.toSVG(canvas), "image/svg+xml").documentElement;
    drawing.setAttribute("y", TITLE_HEIGHT);
    const size = Math.min(16, Math.floor((1.7 * (width - 24)) / title.length));
    const heading = svgElement("text", { x: 12, y: 24, fill: INK, "font-size": size, "font-weight": "bold", "font-family": report.template.layout.font.family }, title);
    const whole = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, svgElement("rect", { width, height, fill: "white" }), heading, drawing);
    const svg = new Blob([new XMLSerializer().serializeToString(whole)], { type: "image/svg+xml" });
    return { svg, png: await rasterize(svg, width, height) };
  } finally {
    Plotly.purge(canvas);
    canvas.remove();
  }
}

async function rasterize(svg, width, height) {
  const scale = Math.min(PNG_SCALE, Math.sqrt(MOST_PIXELS / width / height));
  const image = make("img", { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = make("canvas", { width: Math.round(width * scale), height: Math.round(height * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// For report/pictures.py: the files of every figure by name, with these genes selected.
async function everyFigureFile(ids) {
  const genes = ids.map((id) => report.genes.ids.indexOf(id)).filter((gene) => gene >= 0);
  if (genes.length) selection.chooseSet("Chosen genes", genes);
  const encoded = (blob) => new Promise((resolve) => Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(blob));
  const files = {};
  for (const figure of painter.figures) {
    const rows = figure instanceof PanelFigure ? figure.rowsOf(figure.table.rows) : undefined;
    if (rows ? rows.length < 2 : !figure.content(SAVED_WIDTHS.wide)) continue;
    const of = rows && (genes.length ? "Chosen genes" : figure.table.spec.title + figure.table.spec.qualifier);
    const found = await figureFiles(figure, rows, rows && (rows.length === genes.length ? of : `${of}: the first ${rows.length}`));
    for (const [format, blob] of Object.entries(found)) files[`${figure.key}.${format}`] = (await encoded(blob)).split(",")[1];
  }
  return files;
}
