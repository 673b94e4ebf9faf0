// Builds the page: tables first, since they need no plotting library.

const report = await loadData();
const blocks = (selector) => Array.from(document.querySelectorAll(selector), (element) => [element, report.blocks[element.dataset.block]]);
const tables = blocks("div.table").map(([element, spec]) => new DataTable(element, spec));
const plots = blocks("figure.plot").map(([element, spec]) => new PlotFigure(element, spec, tables));
selection.followers.push(...tables, ...plots);
if (tables.some(({ genes }) => genes)) selection.followers.push(new SelectionBar(document.getElementById("selection"), tables));
document.querySelector("#methods button").onclick = ({ target }) => {
  const texts = (selector) => Array.from(document.querySelectorAll(selector), ({ textContent }) => textContent);
  const references = texts("#methods .references li");
  copy(target, [...texts("#methods .prose"), ...(references.length ? ["References", references.join("\n")] : [])].join("\n\n"));
};
window.everyFigureFile = everyFigureFile;
document.body.dataset.tables = "true";
// The library takes longer to start than all the rest, so the page is shown first.
await new Promise((shown) => setTimeout(shown, 50));
await loadPlotly();
painter.loaded = true;
painter.wake();
