// Figures are drawn when they come into view, and again when the selection changes what they show.

const INK = "#1f2933";
const NAMED_MARKS = 15;
const PRINTED_WIDTH = 680;
// How near, in pixels, a mouse or a finger must come to a point.
const REACH = { mouse: 12, finger: 24 };
const touching = matchMedia("(pointer: coarse)").matches;

// Plotly reads tags in labels. This is the twin of ``literal`` in report/style.py.
const literal = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

const painter = {
  figures: [],
  loaded: false,
  width: null,

  watch(figure) {
    this.figures.push(figure);
    const seen = ([entry]) => {
      figure.visible = entry.isIntersecting;
      if (figure.visible) this.wake();
    };
    new IntersectionObserver((entries) => seen(entries.slice(-1)), { rootMargin: "300px" }).observe(figure.element);
    new ResizeObserver(() => figure.drawnAt && figure.drawnAt !== figure.width() && figure.redraw()).observe(figure.frame);
  },

  wake(delay = 0) {
    clearTimeout(this.timer);
    delete document.body.dataset.ready;
    if (this.loaded) this.timer = setTimeout(() => this.next(), delay);
  },

  // What is out of view waits until the reader pauses.
  next(paused = false) {
    const stale = this.figures.filter((figure) => figure.stale);
    const figure = stale.find(({ visible }) => visible) ?? (paused ? stale[0] : null);
    if (figure) figure.draw();
    else document.body.dataset.opened = "true";
    if (stale.length) this.timer = setTimeout(() => this.next(paused || !figure), figure ? 0 : 250);
    else document.body.dataset.ready = "true";
  },

  fix(width) {
    this.width = width;
    this.figures.forEach((figure) => figure.draw());
  },
};

function layOutForPaper(printing) {
  painter.fix(printing ? PRINTED_WIDTH : null);
  for (const table of document.querySelectorAll("table")) {
    table.classList.toggle("printed", printing);
    table.style.zoom = "";
    if (printing) table.style.zoom = Math.min(PRINTED_WIDTH / table.offsetWidth, 1);
  }
}

addEventListener("beforeprint", () => layOutForPaper(true));
addEventListener("afterprint", () => layOutForPaper(false));

class Figure {
  constructor(element, spec) {
    Object.assign(this, { element, spec, stale: true, key: spec.key });
    this.canvas = element.querySelector(".canvas");
    this.frame = this.canvas.parentElement;
    this.frame.style.minHeight = `${spec.figure.layout.height}px`;
    for (const format of ["svg", "png"]) {
      const onclick = async () => save((await figureFiles(this))[format], `${this.title()}.${format}`);
      element.querySelector(".heading .tools").append(button(format.toUpperCase(), onclick, { "aria-label": `Save as ${format.toUpperCase()}` }));
    }
    painter.watch(this);
  }

  title() {
    return this.element.querySelector("h3").textContent;
  }

  leastWidth() {
    return this.spec.figure.layout.meta?.least_width ?? 0;
  }

  width() {
    return Math.max(painter.width ?? this.frame.clientWidth, this.leastWidth());
  }

  // Returns the traces and the layout at a width, or null for nothing to draw. Plotly writes into them.
  content() {
    return structuredClone(this.spec.figure);
  }

  refresh() {
    this.redraw();
  }

  redraw() {
    this.stale = true;
    painter.wake();
  }

  draw() {
    this.stale = false;
    const width = this.width();
    const content = this.element.hidden ? null : this.content(width);
    this.drawnAt = content && width;
    this.canvas.hidden = !content;
    this.element.querySelector(".heading .tools").hidden = !content;
    if (!content) return;
    this.canvas.style.zoom = painter.width ? painter.width / width : "";
    // A finger must scroll the page, so it cannot also zoom.
    const layout = { ...content.layout, template: report.template, width, ...(touching ? { dragmode: false } : {}) };
    Plotly.react(this.canvas, content.data, layout, { displayModeBar: false, showTips: false });
  }
}

class PlotFigure extends Figure {
  constructor(element, spec, tables) {
    super(element, spec);
    this.tables = tables;
    const tools = element.querySelector(".heading .tools");
    if (spec.named !== undefined) {
      this.named = make("input", { type: "checkbox", onchange: () => this.refresh(), ...(spec.named ? { checked: "" } : {}) });
      tools.prepend(make("label", {}, this.named, " Names"));
    }
    if (spec.choices) {
      const options = spec.choices.map(({ name }) => make("option", {}, name));
      this.choice = make("select", { onchange: () => this.refresh() }, ...options);
      tools.prepend(make("label", {}, "Colour by ", this.choice));
    }
    if (spec.marks) this.listen();
  }

  content() {
    const content = super.content();
    if (this.choice) content.data = structuredClone(this.spec.choices[this.choice.selectedIndex].data);
    for (const trace of this.named ? content.data.filter(({ textposition }) => textposition) : []) {
      trace.mode = this.named.checked ? "markers+text" : "markers";
    }
    if (this.spec.marks) this.highlight(content);
    return { ...content, layout: { ...content.layout, uirevision: "kept", ...(this.spec.marks?.x ? { hoverdistance: REACH.mouse } : {}) } };
  }

  title() {
    return super.title() + this.spec.qualifier;
  }

  follow() {
    if (this.spec.marks) this.refresh();
  }

  marks() {
    const { genes, sets, x, y } = this.spec.marks;
    return { items: sets ?? numbers(genes), x: x && numbers(x), y: numbers(y), ofSets: Boolean(sets) };
  }

  highlight({ data, layout }) {
    const { items, x, y, ofSets } = this.marks();
    const places = (test) => upTo(items.length).filter((i) => test(items[i]) && !Number.isNaN(y[i] + (x?.[i] ?? 0)));
    const chosen = places((item) => item === (ofSets ? selection.set?.name : selection.gene));
    const members = selection.set && !ofSets ? places((gene) => selection.set.genes.has(gene)) : [];
    const name = (i) => literal(ofSets ? items[i] : symbolOf(items[i]));
    const [shapes, notes] = [(layout.shapes ??= []), (layout.annotations ??= [])];
    const label = { showarrow: false, bgcolor: "#ffffffdd", font: { color: INK, size: 12 } };
    if (!x) {
      const path = members.map((i) => `M1.002,${y[i] - 0.5}H1.012V${y[i] + 0.5}H1.002Z`).join("");
      if (path) shapes.push({ type: "path", path, xref: "paper", fillcolor: INK, line: { color: INK, width: 0.6 } });
      for (const i of chosen) {
        shapes.push({ type: "rect", xref: "paper", x0: 0, x1: 1, y0: y[i] - 0.5, y1: y[i] + 0.5, line: { color: INK, width: 1.2 } });
        if (!ofSets && !this.spec.marks.labelled) notes.push({ ...label, text: name(i), xref: "paper", x: 1, xanchor: "right", y: y[i], yanchor: "bottom", yshift: 3 });
      }
      return;
    }
    const points = (at, size) => ({ x: at.map((i) => x[i]), y: at.map((i) => y[i]), mode: "markers", hoverinfo: "skip", showlegend: false,
      marker: { symbol: "circle-open", size, color: INK, line: { width: 1.4 } } });
    if (this.spec.marks.labelled) return void data.push(points(members, 22), points(chosen, 22), points(chosen, 27));
    // Thousands of rings would take long to draw, and show no more.
    data.push(points(members.filter((_, i) => i % Math.ceil(members.length / 2000) === 0), 7), points(chosen, 13));
    const labelled = new Set([...(members.length <= NAMED_MARKS ? members : []), ...chosen]);
    const others = notes.filter(({ text, name: kind }) => kind !== "gene" || !(members.length || [...labelled].some((i) => name(i) === text)));
    layout.annotations = [...others, ...[...labelled].map((i) => ({ ...label, text: name(i), x: x[i], y: y[i], yanchor: "bottom", yshift: 7 }))];
  }

  listen() {
    Object.assign(this.frame, { tabIndex: 0, role: "group", ariaLabel: `${this.title()}: the arrow keys choose the next or previous one` });
    this.frame.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const { items, ofSets } = this.marks();
      const now = ofSets ? selection.set?.name : selection.gene;
      this.pick(Math.min(Math.max((items[this.place] === now ? this.place : items.indexOf(now)) + step, 0), items.length - 1));
    });
    // Plotly knows only the points that are drawn, and needs a hover that no finger gives.
    this.canvas.addEventListener("pointerdown", (down) => {
      const [named] = down.pointerType === "mouse" ? (this.canvas._hoverdata ?? []) : [];
      const released = (up) => {
        if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 6) this.pickNear(down, named);
      };
      addEventListener("pointerup", released, { once: true });
    }, true);
  }

  pickNear({ clientX, clientY, pointerType }, named) {
    const { x, y } = this.marks();
    const [{ xaxis, yaxis, _size: area }, box] = [this.canvas._fullLayout, this.canvas.getBoundingClientRect()];
    // Whole pixels, as in the hover label, which might otherwise name the next row of a heat map.
    let [left, top] = [Math.trunc(clientX) - box.left, Math.trunc(clientY) - box.top];
    if (top < yaxis._offset || top > yaxis._offset + yaxis._length || left > area.l + area.w || (x && left < area.l)) return;
    // The point that the hover label names goes before a nearer one that thinning left undrawn.
    const spot = x && named && [xaxis._offset + xaxis.l2p(named.x), yaxis._offset + yaxis.l2p(named.y)];
    if (spot && Math.hypot(spot[0] - left, spot[1] - top) < REACH.finger) [left, top] = spot;
    let [nearest, least] = [-1, !x ? Math.abs(yaxis.l2p(0.6) - yaxis.l2p(0)) + 1 : pointerType === "mouse" ? REACH.mouse : REACH.finger];
    y.forEach((_, i) => {
      const distance = Math.hypot(x ? xaxis._offset + xaxis.l2p(x[i]) - left : 0, yaxis._offset + yaxis.l2p(y[i]) - top);
      if (distance < least) [nearest, least] = [i, distance];
    });
    if (nearest >= 0) this.pick(nearest);
  }

  pick(place) {
    const { items, ofSets } = this.marks();
    this.place = place;
    if (!ofSets) return selection.chooseGene(items[place], null, this.spec.marks.copies?.[place]);
    // The table of these sets is the first after the figure that has the name.
    const later = (table) => Boolean(this.element.compareDocumentPosition(table.element) & Node.DOCUMENT_POSITION_FOLLOWING);
    for (const table of this.tables.filter(({ spec }) => spec.members).sort((a, b) => later(b) - later(a))) {
      const row = upTo(table.spec.length).find((each) => table.label(each) === items[place]);
      if (row !== undefined) return table.choose(row);
    }
  }
}

function figureOfRow(plot, row) {
  const content = structuredClone(plot.figure);
  for (const part of plot.parts) {
    const [last, ...path] = part.attribute.split(".").reverse();
    path.reduceRight((holder, key) => (holder[key] ??= {}), content.data[part.trace])[last] = rowValues(part, plot.rows ? numbers(plot.rows)[row] : row);
  }
  return content;
}

// The figure of a table's chosen row or, until one is chosen, of its first.
class RowFigure extends Figure {
  constructor(element, table) {
    super(element, table.spec.plot);
    this.table = table;
  }

  row() {
    const { chosen, genes, rows, search, spec } = this.table;
    return chosen >= 0 ? chosen : genes && !spec.members && selection.gene !== null && !search.value ? undefined : rows[0];
  }

  refresh() {
    const row = this.row();
    const absent = this.table.search.value || selection.gene === null ? "No row to plot" : `${symbolOf(selection.gene)} is not in this table`;
    const beyond = row >= this.spec.length ? `: only the first ${count(this.spec.length, "row")} have plots` : "";
    const title = row === undefined ? absent : this.table.label(row) + beyond;
    if (this.shown === `${row} ${title}`) return;
    this.shown = `${row} ${title}`;
    this.element.querySelector("h3").textContent = title;
    // At once, so that no title stands over another row's values.
    if (painter.loaded && this.drawnAt !== undefined) this.draw();
    else super.refresh();
  }

  content() {
    return this.row() < this.spec.length ? figureOfRow(this.spec, this.row()) : null;
  }
}

// The figures of the first genes of the selected set, side by side.
class PanelFigure extends Figure {
  constructor(element, table) {
    super(element, table.spec.plot);
    Object.assign(this, { table, key: `${this.key}_panel`, rows: [], stale: false });
    this.frame.style.minHeight = "";
  }

  rowsOf(rows) {
    const seen = new Set();
    const isNew = (row) => seen.size < PANEL_GENES && row < this.spec.length && !seen.has(this.table.genes[row]) && seen.add(this.table.genes[row]);
    return rows.filter(isNew);
  }

  refresh() {
    const { withinSet, rows } = this.table;
    this.rows = withinSet ? this.rowsOf(rows) : [];
    this.element.hidden = this.rows.length < 2;
    if (this.element.hidden) return;
    const first = rows.length > this.rows.length ? `: the first ${this.rows.length} genes` : "";
    this.element.querySelector("h3").textContent = selection.set.name + first;
    super.refresh();
  }

  content(width, rows = this.rows) {
    const across = Math.min(Math.max(Math.floor(width / 260), 1), 4, rows.length);
    const down = Math.ceil(rows.length / across);
    const { xaxis, yaxis, shapes = [], ...rest } = structuredClone(this.spec.figure.layout);
    const grid = { rows: down, columns: across, pattern: "independent", xgap: 0.22, ygap: 0.36 };
    const layout = { ...rest, grid, height: 110 + 200 * down, margin: { t: 60 }, legend: { y: 1 + 0.15 / down }, shapes: [], annotations: [] };
    const data = rows.flatMap((row, place) => {
      const n = place ? place + 1 : "";
      layout[`xaxis${n}`] = { ...structuredClone(xaxis), ...(place < rows.length - across ? { title: {} } : {}) };
      layout[`yaxis${n}`] = { ...structuredClone(yaxis), ...(place % across ? { title: {} } : {}) };
      const renamed = (axis, reference) => (reference ?? axis).replace("paper", `${axis} domain`).replace(axis, axis + n);
      layout.shapes.push(...shapes.map((shape) => ({ ...shape, xref: renamed("x", shape.xref), yref: renamed("y", shape.yref) })));
      const where = { xref: `x${n} domain`, yref: `y${n} domain`, x: 0.5, y: 1, yanchor: "bottom", showarrow: false };
      layout.annotations.push({ ...where, text: `<b>${literal(this.table.label(row))}</b>` });
      return figureOfRow(this.spec, row).data.map((trace) => ({ ...trace, xaxis: `x${n}`, yaxis: `y${n}`, ...(place ? { showlegend: false } : {}) }));
    });
    return { data, layout };
  }
}
