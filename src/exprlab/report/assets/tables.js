// Tables that filter, sort and export any number of rows, and show a page of them.

const PAGE_SIZES = [12, 50, 200];
const PANEL_GENES = 12;
const LONG_TEXT = 240;
const collator = new Intl.Collator("en", { numeric: true });

function formatNumber(value) {
  if (Number.isNaN(value)) return "NA";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "−∞";
  if (Math.abs(value) >= 1e15 || (value && Math.abs(value) < 0.001)) return value.toExponential(1);
  return Number.isInteger(value) || Math.abs(value) >= 999.5 ? Math.round(value).toLocaleString("en") : value.toPrecision(3);
}

function columnOf(spec, genes) {
  const once = (compute, kept) => () => (kept ??= compute());
  const name = spec.kind === "symbol" ? symbolOf : (gene) => report.genes.ids[gene];
  const cells = once(() => (spec.kind === "number" ? numbers(spec.data) : (spec.data ?? Array.from(genes, name))));
  return { ...spec, numeric: spec.kind === "number", cells, lowered: once(() => cells().map((text) => text.toLowerCase())) };
}

class DataTable {
  constructor(element, spec) {
    Object.assign(this, { element, spec, page: 0, pageSize: PAGE_SIZES[0], sorted: null, chosen: -1, first: 0 });
    this.genes = spec.genes && numbers(spec.genes);
    this.columns = spec.columns.map((column) => columnOf(column, this.genes));
    this.order = upTo(spec.length);
    if (spec.members) {
      // How many of the selected genes each row's set holds.
      this.held = new Float64Array(spec.length);
      const help = "How many of the selected genes are in this row's set.";
      this.overlap = { name: "selected", label: "Selected genes", help, numeric: true, cells: () => this.held };
    }
    if (spec.plot) {
      this.plot = new RowFigure(element.querySelector(".row-plot"), this);
      const panel = element.querySelector(".panel");
      if (panel) this.panel = new PanelFigure(panel, this);
    }
    this.build();
    this.refilter();
  }

  label(row) {
    const [column] = this.columns;
    return column.numeric ? `${column.label} ${formatNumber(column.cells()[row])}` : column.cells()[row];
  }

  rowOf(gene) {
    return this.genes ? this.genes.indexOf(gene) : -1;
  }

  // The selected gene's row: the very copy that was chosen, or else one that the filters leave.
  selectedRow() {
    const own = (row) => this.genes[row] === selection.gene;
    const same = (row) => own(row) && this.spec.copies?.[row] === selection.copy;
    return this.rows.find(same) ?? (selection.copy === undefined ? undefined : this.order.find(same)) ?? this.rows.find(own) ?? this.rowOf(selection.gene);
  }

  membersOf(row) {
    const ends = numbers(this.spec.members.ends);
    return numbers(this.spec.members.genes).subarray(ends[row - 1] ?? 0, ends[row]);
  }

  rowsHolding(gene, most) {
    const rows = [];
    for (let row = 0; this.spec.members && row < this.spec.length && rows.length < most; row++) {
      if (this.membersOf(row).includes(gene)) rows.push(row);
    }
    return rows;
  }

  build() {
    const long = this.spec.length > PAGE_SIZES[0];
    const oninput = () => this.refilter(true);
    const placeholder = this.genes ? "Search, or paste genes" : "Search";
    this.search = make("input", { type: "search", class: "search", placeholder, "aria-label": `Search ${this.spec.title}`, oninput });
    this.filters = this.columns.map(({ label, numeric }) =>
      make("input", { type: "text", size: 1, placeholder: numeric ? "< > .." : "filter", "aria-label": `Filter ${label}`, oninput }),
    );
    this.headings = new Map(
      [...this.columns, this.overlap].filter(Boolean).map((column) => {
        const sorter = button(column.label, () => this.sort(column), { title: column.help || column.name });
        return [column, make("th", { scope: "col", class: column.numeric ? "number" : "" }, sorter)];
      }),
    );
    const head = make("thead", {}, make("tr"));
    if (long) head.append(make("tr", { class: "filters" }));
    this.head = head;
    this.body = make("tbody", { onclick: (event) => this.clicked(event), onkeydown: (event) => this.pressed(event) });
    this.info = make("span", { class: "info", role: "status" });
    this.turners = [-1, 1].map((step) => button(step < 0 ? "Previous" : "Next", () => this.turn(this.page + step)));
    const onchange = ({ target }) => {
      this.pageSize = Number(target.value);
      this.turn(0);
    };
    const sizes = make("select", { "aria-label": "Rows on a page", onchange }, ...PAGE_SIZES.map((n) => make("option", { value: n }, `${n} rows`)));
    const actions = [
      button("Copy", ({ target }) => copy(target, this.text())),
      button("Download", () => save(new Blob([this.text()], { type: "text/tab-separated-values" }), `${this.spec.title}${this.spec.qualifier}.tsv`)),
    ];
    if (this.genes) actions.unshift((this.selector = button("Select these genes", () => this.selectShown())));
    this.element.querySelector(".rows").append(
      make("div", { class: "tools" }, ...(long || this.plot ? [this.search] : []), ...actions),
      make("div", { class: "scroll" }, make("table", {}, head, this.body)),
      make("div", { class: "tools" }, this.info, ...(long ? [sizes, ...this.turners] : [])),
    );
  }

  shownColumns() {
    const [first, ...rest] = this.columns;
    return this.overlap && (selection.set || selection.gene !== null) ? [first, this.overlap, ...rest] : this.columns;
  }

  refilter(typed = false) {
    const tests = [];
    this.remarks = [];
    this.columns.forEach((column, i) => {
      const text = this.filters[i].value.trim();
      const named = column.kind === "symbol" || column.kind === "id";
      const filter = column.numeric ? numberFilter : named ? (...given) => searchFilter(text, [given[1]], this.genes).test : textFilter;
      const test = text ? filter(text, column) : undefined;
      this.filters[i].setAttribute("aria-invalid", test === null);
      if (test === null) this.remarks.push(`Filter ${column.label} as in <0.05, >=2, 1..3, abs>1 or NA.`);
      if (text) tests.push(test ?? (() => false));
    });
    const text = this.search.value.trim();
    const found = text && searchFilter(text, this.columns, this.genes);
    if (found) {
      tests.push(found.test);
      this.remarks.push(notFound(found.missing));
    }
    // A search looks beyond the selected set, or a gene outside it would seem to be absent.
    this.withinSet = Boolean(this.genes && selection.set && !found);
    if (this.withinSet) tests.push((row) => selection.set.genes.has(this.genes[row]));
    this.rows = tests.length ? this.order.filter((row) => tests.every((test) => test(row))) : this.order;
    this.page = 0;
    const best = (found ? this.rows.find(found.exact) : undefined) ?? this.rows[0];
    if (typed && found && best !== undefined && !this.spec.members) return this.choose(best);
    if (typed && !this.rows.includes(this.chosen) && !(this.genes && selection.gene !== null && !found)) this.chosen = -1;
    if (this.chosen < 0 && this.genes && !this.spec.members && !found) this.chosen = this.selectedRow();
    this.reveal();
  }

  sort(column, sign = this.sorted?.column === column ? -this.sorted.sign : column === this.overlap ? -1 : 1) {
    const cells = column.cells();
    const absent = column.numeric ? (row) => Number.isNaN(cells[row]) : (row) => cells[row] === "";
    const compare = column.numeric ? (a, b) => (cells[a] > cells[b]) - (cells[a] < cells[b]) : (a, b) => collator.compare(cells[a], cells[b]);
    this.order = upTo(this.spec.length).sort((a, b) => absent(a) - absent(b) || sign * compare(a, b));
    this.sorted = { column, sign };
    this.refilter();
    this.turn(0);
  }

  choose(row) {
    this.chosen = row;
    if (this.spec.members) selection.chooseSet(this.label(row), this.membersOf(row), this);
    else if (this.genes) selection.chooseGene(this.genes[row], this, this.spec.copies?.[row]);
    else this.reveal();
  }

  selectShown() {
    selection.chooseSet(`From “${this.spec.title}${this.spec.qualifier}”`, this.rows.map((row) => this.genes[row]));
  }

  follow(changed, from) {
    if (this.spec.members) {
      const wanted = selection.set?.genes ?? new Set([selection.gene]);
      this.held.forEach((_, row) => (this.held[row] = this.membersOf(row).reduce((sum, gene) => sum + wanted.has(gene), 0)));
      if (changed === "set" && from !== this) this.chosen = -1;
      // A row that was just chosen must not move from under the pointer.
      if (this.sorted?.column === this.overlap && from !== this) return this.sort(this.overlap, this.sorted.sign);
    } else if (this.genes && changed === "gene" && from !== this) {
      this.chosen = this.selectedRow();
      // An earlier search would leave another gene's row under this gene's plot.
      if (this.search.value && selection.gene !== null && !this.rows.includes(this.chosen)) {
        this.search.value = "";
        return this.refilter();
      }
    } else if (!this.genes) {
      return;
    }
    if (changed === "set" && this.genes && !this.spec.members) {
      this.search.value = "";
      this.refilter();
    } else this.reveal();
  }

  // Turns to the chosen row's page, and redraws the plots.
  reveal() {
    const place = this.rows.indexOf(this.chosen);
    this.turn(place < 0 ? this.page : Math.floor(place / this.pageSize));
    this.plot?.refresh();
    this.panel?.refresh();
  }

  turn(page) {
    const focused = this.body.contains(document.activeElement);
    const last = Math.max(Math.ceil(this.rows.length / this.pageSize) - 1, 0);
    this.page = Math.min(Math.max(page, 0), last);
    const start = this.page * this.pageSize;
    const rows = this.rows.slice(start, start + this.pageSize);
    const columns = this.shownColumns();
    const [headings, filters] = this.head.rows;
    if (headings.cells.length !== columns.length) {
      headings.replaceChildren(...columns.map((column) => this.headings.get(column)));
      filters?.replaceChildren(...columns.map((column) => make("td", {}, this.filters[this.columns.indexOf(column)] ?? "")));
    }
    for (const [column, heading] of this.headings) {
      heading.setAttribute("aria-sort", this.sorted?.column !== column ? "none" : this.sorted.sign > 0 ? "ascending" : "descending");
    }
    const reachable = rows.includes(this.chosen) ? this.chosen : rows[0];
    this.body.replaceChildren(...rows.map((row) => this.line(row, columns, row === reachable)));
    // Short names stay in view while the rest scrolls. Long ones would leave it no room.
    this.body.parentElement.classList.toggle("pinned", rows.every((row) => this.label(row).length <= 20));
    if (focused) this.body.querySelector("[tabindex='0']")?.focus({ preventScroll: true });
    this.turners.forEach((turner, i) => turner.setAttribute("aria-disabled", this.page === (i ? last : 0)));
    if (this.selector) this.selector.hidden = !this.rows.length || this.rows.length === this.spec.length;
    const of = this.rows.length < this.spec.length ? `, filtered from ${this.spec.length.toLocaleString("en")}` : "";
    const shown = rows.length < this.rows.length ? `${(start + 1).toLocaleString("en")} to ${(start + rows.length).toLocaleString("en")} of ` : "";
    const within = this.withinSet ? ` to the selected set` : "";
    this.info.textContent = [`${shown}${count(this.rows.length, "row")}${of}${of && within}.`, ...this.remarks].join(" ");
  }

  line(row, columns, reachable) {
    const cells = columns.map((column) => {
      const value = column.cells()[row];
      if (column.numeric) return make("td", { class: "number" }, formatNumber(value));
      if (value.length <= LONG_TEXT) return make("td", { class: value.length > 30 ? "text" : "" }, value);
      return make("td", { class: "text" }, make("details", {}, make("summary", {}, `${value.slice(0, 80)}… show all`), value));
    });
    const chooses = { "data-row": row, tabindex: reachable ? 0 : -1, "aria-selected": row === this.chosen };
    return make("tr", { class: this.held?.[row] ? "holds" : "", ...(this.plot || this.genes || this.spec.members ? chooses : {}) }, ...cells);
  }

  clicked({ target }) {
    const line = target.closest("tr[data-row]");
    if (line && !target.closest("details") && getSelection().isCollapsed) this.choose(Number(line.dataset.row));
  }

  pressed(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: this.pageSize, PageUp: -this.pageSize, Enter: 0, " ": 0 }[event.key];
    if (step === undefined || !event.target.dataset.row) return;
    event.preventDefault();
    const place = this.rows.indexOf(Number(event.target.dataset.row)) + step;
    this.choose(this.rows[Math.min(Math.max(place, 0), this.rows.length - 1)]);
  }

  // The filtered rows in their order, under the names that the result's files use.
  text() {
    const number = ({ data }, value) => (Number.isNaN(value) ? "NA" : String(data.width < 8 ? Number(value.toPrecision(6)) : value).replace("Infinity", "inf"));
    const line = (row) => this.columns.map((column) => (column.numeric ? number(column, column.cells()[row]) : cellText(column.cells()[row])));
    return [this.columns.map(({ name }) => cellText(name)), ...this.rows.map(line)].map((cells) => `${cells.join("\t")}\n`).join("");
  }
}
