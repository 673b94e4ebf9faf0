"""Results in Python and in notebooks."""

from html import escape
from typing import TYPE_CHECKING, Literal

import numpy as np

from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, preview, require_choice
from exprlab.report.blocks import Plot, Table, keyed, sections_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def figures(result: Result, *, by: Literal["title", "key"] = "title") -> dict[str, "Figure"]:
    """Return the figures of a result's report as plotly figures.

    Parameters
    ----------
    result
        What any analysis returned.
    by
        Name them by their titles, or by the stable keys that also name their files.
    """
    from exprlab.report.style import styled

    require_choice("by", by, ("title", "key"))
    found: dict[str, Figure] = {}
    for key, (section, block) in keyed(sections_of(result)).items():
        if isinstance(block, Plot):
            title = f"{section.title}: {block.title}" if block.title in found else block.title
            found[key if by == "key" else title] = styled(block.figure)
    return found


def plot_gene(result: Result, gene: str) -> "Figure":
    """Return the plot that the report shows for one gene, as a plotly figure.

    Parameters
    ----------
    result
        What an analysis of an expression table returned.
    gene
        Its identifier or symbol. Of several rows with that name, the best is shown.

    Examples
    --------
    >>> import exprlab
    >>> rhythms = exprlab.rhythm.detect(exprlab.simulate.rhythm_data(n_genes=300).data)
    >>> best = rhythms.table["gene"].iloc[0]
    >>> plot_gene(rhythms, best).layout.title.text == best
    True
    """
    from plotly.graph_objects import Figure

    from exprlab.report.genes import find_genes
    from exprlab.report.style import styled

    named = find_genes(result, [gene])
    for section in sections_of(result):
        for block in section.blocks:
            if not (isinstance(block, Table) and block.row_plot and block.gene in block.frame):
                continue
            plot, names = block.row_plot, block.frame[block.gene]
            for row in np.flatnonzero(names.isin(named.index))[:1]:
                figure, entry = Figure(plot.figure), row if plot.rows is None else plot.rows[row]
                for part in plot.values:
                    figure.data[part.trace][part.attribute] = part.of_row(entry)
                title = {"text": named[names.iloc[row]], "x": 0, "y": 0.98, "yanchor": "top"}
                return styled(figure.update_layout(title=title, margin_t=70))
    raise InputError(f"The report of this result has no plot of '{preview([gene])}'.")


def notebook_html(result: Result) -> str:
    """Return the findings, the warnings and the top of the main table, as an HTML fragment."""
    parts = [f"<p>{escape(finding)}</p>" for finding in result.findings()]
    parts += [f"<p><b>Check:</b> {escape(text)}</p>" for text in result.provenance.warnings]
    for name, table in list(result.tables().items())[:1]:
        parts.append(table.head(10).to_html(index=False, max_cols=14, float_format="{:.4g}".format))
        parts.append(f"<p><small>{escape(name)}: {len(table):,} rows</small></p>")
    return "\n".join(parts)
