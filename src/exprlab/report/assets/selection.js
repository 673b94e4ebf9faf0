// One selected gene and one selected set, which the whole page follows, and the bar that shows them.

const LINKED_SETS = 3;

const selection = {
  gene: null,
  set: null,
  followers: [],

  // ``from`` is the table whose row was chosen, if any. ``copy`` tells apart rows with one identifier.
  chooseGene(gene, from = null, copy = undefined) {
    Object.assign(this, { gene, copy });
    this.followers.forEach((follower) => follower.follow("gene", from));
  },

  chooseSet(name, genes, from = null) {
    this.set = genes && { name, genes: new Set(genes) };
    this.followers.forEach((follower) => follower.follow("set", from));
  },
};

const symbolOf = (gene) => report.genes.symbols?.[gene] || report.genes.ids[gene];

let genesByName;

function genesNamed(name) {
  if (!genesByName) {
    genesByName = new Map();
    report.genes.ids.forEach((id, gene) => {
      for (const text of new Set([id.toLowerCase(), symbolOf(gene).toLowerCase()])) {
        genesByName.get(text)?.push(gene) ?? genesByName.set(text, [gene]);
      }
    });
  }
  return genesByName.get(name.toLowerCase()) ?? [];
}

// Reads one name, or a list as it is pasted from a spreadsheet or a paper.
function findGenes(text) {
  const split = (pattern) => text.split(pattern).map((name) => name.trim()).filter(Boolean);
  const names = (genesNamed(text.trim()).length ? [text.trim()] : split(/[,;\t]/)).flatMap((name) =>
    genesNamed(name).length ? [name] : name.split(/\s+/).map((word) => word.replace(/^["']|["']$/g, "")),
  );
  const missing = names.filter((name) => !genesNamed(name).length);
  return { names, missing, genes: [...new Set(names.flatMap(genesNamed))] };
}

function notFound(missing) {
  const more = missing.length > 10 ? ` and ${missing.length - 10} more` : "";
  return missing.length ? `Not found: ${missing.slice(0, 10).join(", ")}${more}.` : "";
}

class SelectionBar {
  constructor(element, tables) {
    this.tables = tables;
    this.status = make("span", { role: "status", class: "missing" });
    this.input = make("input", { type: "search", placeholder: "Find a gene, or paste a list", "aria-label": "Find genes" });
    this.chosen = make("div", { class: "chosen", "aria-live": "polite" });
    const onsubmit = (event) => {
      event.preventDefault();
      this.find(this.input.value);
    };
    element.append(make("form", { onsubmit }, this.input, make("button", {}, "Find"), this.status), this.chosen);
    element.hidden = false;
  }

  find(text) {
    const { names, missing, genes } = findGenes(text);
    this.status.textContent = notFound(missing);
    if (!genes.length) return;
    if (genes.length > 1) selection.chooseSet(names.length > 1 ? "Your list" : names[0], genes);
    selection.chooseGene(genes[0]);
    this.showGene();
  }

  showGene() {
    const holding = this.tables.filter((table) => table.rowOf(selection.gene) >= 0);
    (holding.find((table) => table.plot) ?? holding[0])?.element.scrollIntoView();
  }

  follow() {
    const { gene, set } = selection;
    const clear = (label, action) => button("×", action, { "aria-label": label, title: label });
    const parts = [];
    if (gene !== null) {
      const name = button(symbolOf(gene), () => this.showGene(), { class: "name", title: report.genes.ids[gene] });
      parts.push(make("span", { class: "gene" }, "Gene", name, clear("Clear the gene", () => selection.chooseGene(null))));
    }
    if (set) {
      const copyNames = ({ target }) => copy(target, [...set.genes].map((each) => cellText(symbolOf(each))).join("\n"));
      const name = make("b", { title: set.name }, `${set.name} (${count(set.genes.size, "gene")})`);
      const actions = [button("Copy", copyNames), clear("Clear the set", () => selection.chooseSet("", null))];
      parts.push(make("span", { class: "set" }, "Set", name, ...actions));
    }
    const links = this.tables.flatMap((table) => this.links(table, gene));
    if (links.length) parts.push(make("span", { class: "links" }, ...links));
    this.chosen.replaceChildren(...parts);
  }

  links(table, gene) {
    const rows = gene === null ? [] : table.rowsHolding(gene, LINKED_SETS);
    const buttons = rows.map((row) => {
      const go = () => {
        table.choose(row);
        table.element.scrollIntoView();
      };
      return button(table.label(row), go, { title: table.spec.title });
    });
    return rows.length ? [`${table.columns[0].label.toLowerCase()}:`, ...buttons] : [];
  }
}
