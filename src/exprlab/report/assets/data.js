// The report's data, as report/packing.py stores them, and small helpers for the other scripts.

function inflate(id) {
  const element = document.getElementById(id);
  const characters = atob(element.textContent);
  element.remove();
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

async function loadData() {
  const buffer = await inflate("data");
  const length = new DataView(buffer).getUint32(0, true);
  const contents = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  return { ...contents, bytes: new Uint8Array(buffer, 4 + length) };
}

async function loadPlotly() {
  document.head.append(make("script", {}, new TextDecoder().decode(await inflate("plotly"))));
}

const decoded = new Map();

// Numbers are the leading bytes of doubles, one plane for each byte.
function numbers({ at, length, width }) {
  if (!length) return new Float64Array(0);
  if (!decoded.has(at)) {
    const bytes = new Uint8Array(8 * length);
    for (let plane = 0; plane < width; plane++) {
      const start = at + plane * length;
      for (let i = 0; i < length; i++) bytes[8 * i + 7 - plane] = report.bytes[start + i];
    }
    decoded.set(at, new Float64Array(bytes.buffer));
  }
  return decoded.get(at);
}

// Rounds a typed number as the stored ones were, so that 0.05 equals a stored 0.05.
function asStored(value, { width }) {
  const view = new DataView(new Float64Array([value]).buffer);
  const dropped = BigInt(64 - 8 * width);
  view.setBigUint64(0, ((view.getBigUint64(0, true) + ((1n << dropped) >> 1n)) >> dropped) << dropped, true);
  return view.getFloat64(0, true);
}

function matrixRow(matrix, row) {
  const { size } = matrix;
  if (matrix.basis) {
    const [basis, weights] = [numbers(matrix.basis), matrix.weights.map((part) => numbers(part)[row])];
    return Array.from({ length: size }, (_, i) => weights.reduce((sum, weight, k) => sum + weight * basis[k * size + i], 0));
  }
  const [low, step, start] = [numbers(matrix.low)[row], numbers(matrix.step)[row], matrix.at + row * size * matrix.width];
  const codes = new DataView(report.bytes.buffer, report.bytes.byteOffset + start);
  return Array.from({ length: size }, (_, i) => {
    const code = matrix.width === 2 ? codes.getUint16(2 * i, true) : codes.getUint8(i);
    return code === 256 ** matrix.width - 1 ? NaN : low + code * step;
  });
}

// The twin of RowValues.of_row in report/blocks.py.
function rowValues(part, row) {
  let values = matrixRow(part.matrix, row);
  if (part.groups) {
    const all = values;
    values = part.groups.map((group) => {
      const seen = group.map((column) => all[column]).filter((value) => !Number.isNaN(value));
      const mean = seen.reduce((sum, value) => sum + value, 0) / seen.length;
      const squares = seen.reduce((sum, value) => sum + (value - mean) ** 2, 0);
      return part.statistic === "mean" ? mean : seen.length < 2 ? NaN : Math.sqrt(squares / (seen.length - 1) / seen.length);
    });
  }
  values = values.map((value) => (Number.isNaN(value) ? null : Number(value.toPrecision(5))));
  const [height, width] = part.shape;
  return width === undefined ? values : Array.from({ length: height }, (_, i) => values.slice(i * width, (i + 1) * width));
}

// Children that are strings become text, never markup.
function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const button = (text, onclick, attributes = {}) => make("button", { type: "button", onclick, ...attributes }, text);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const upTo = (length) => Array.from({ length }, (_, i) => i);
