// What is typed over a column, or in a table's search box, becomes a test of rows.

const NUMBER = String.raw`[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
const CONDITION = new RegExp(String.raw`\s*(?:(${NUMBER})\s*(?:\.\.|–|to)\s*(${NUMBER})|(abs\s*)?(<=|>=|!=|<|>|=|)\s*(${NUMBER}))\s*(?:&|and|;)?`, "iy");
const COMPARISONS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "!=": (a, b) => a < b || a > b,
};

// Returns null for text that is no condition.
function numberFilter(typed, column) {
  const values = numbers(column.data);
  if (/^(na|nan)$/i.test(typed)) return (row) => Number.isNaN(values[row]);
  // A comma is a decimal one unless it could mark thousands, as in 1,000.
  const text = typed
    .replace(/(?<![\d.])([1-9]\d{0,2})((?:,\d{3})+)(?!\d)/g, (found) => found.replaceAll(",", ""))
    .replace(/(?<=\d),(?=\d)/g, ".")
    .replace(/(?<=\d)\.\.|(?<=\d)-(?=\d)/g, " ..")
    .replace(/[−≤≥]/g, (sign) => ({ "−": "-", "≤": "<=", "≥": ">=" })[sign]);
  const stored = (number) => asStored(Number(number), column.data);
  const tests = [];
  for (CONDITION.lastIndex = 0; CONDITION.lastIndex < text.length; ) {
    const found = CONDITION.exec(text);
    if (!found) return null;
    const [, from, to, absolute, sign, number] = found;
    const [low, high, limit] = [from, to, number].map(stored);
    const compare = COMPARISONS[sign] ?? ((a) => a === limit || formatNumber(a) === number);
    tests.push(from ? (value) => value >= low && value <= high : (value) => compare(absolute ? Math.abs(value) : value, limit));
  }
  return (row) => tests.every((test) => test(values[row]));
}

// "a, b" keeps cells with either, "=a" only cells that are a, and "!a" those without it.
function textFilter(typed, column) {
  const [, sign, rest] = typed.toLowerCase().match(/^([=!]?)\s*(.*)$/s);
  const words = [rest, ...rest.split(/\s*[,;]\s*/)].filter(Boolean);
  const cells = column.lowered();
  const has = (row) => words.some((word) => (sign === "=" ? cells[row] === word : cells[row].includes(word)));
  return (row) => cells[row] === typed.toLowerCase() || (sign === "!" ? !has(row) : has(row));
}

// Several names of genes are matched whole. Anything else is sought within the columns of text.
function searchFilter(typed, columns, genes) {
  const found = genes ? findGenes(typed) : { names: [], genes: [] };
  const wanted = new Set(found.genes);
  const exact = (row) => wanted.has(genes?.[row]);
  if (found.names.length > 1 && wanted.size) return { test: exact, exact, missing: found.missing };
  const tests = columns.filter((column) => !column.numeric).map((column) => textFilter(typed, column));
  const test = typed.startsWith("!") ? (row) => tests.every((t) => t(row)) : (row) => tests.some((t) => t(row));
  return { test: (row) => exact(row) || test(row), exact, missing: [] };
}
