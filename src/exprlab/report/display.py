"""Results in Python and in notebooks."""

from html import escape
from typing import TYPE_CHECKING, Literal

import numpy as np

from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, preview, require_choice
from exprlab.report.blocks import Plot, Table, keyed, sections_of
from exprlab.report.figure import Figure
from exprlab.report.style import TEMPLATE, literal

if TYPE_CHECKING:
    import plotly.graph_objects as go


def figures(result: Result, *, by: Literal["title", "key"] = "title") -> dict[str, "go.Figure"]:
    """Return the figures of a result's report as plotly figures.

    Parameters
    ----------
    result
        What any analysis returned.
    by
        Name them by their titles, or by the stable keys that also name their files.
    """
    require_choice("by", by, ("title", "key"))
    found: dict[str, go.Figure] = {}
    for key, (section, block) in keyed(sections_of(result)).items():
        if isinstance(block, Plot):
            title = f"{section.title}: {block.title}" if block.title in found else block.title
            found[key if by == "key" else title] = _styled(block.figure)
    return found


def plot_gene(result: Result, gene: str) -> "go.Figure":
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
    from exprlab.report.genes import find_genes

    named = find_genes(result, [gene])
    for section in sections_of(result):
        for block in section.blocks:
            if not (isinstance(block, Table) and block.row_plot and block.gene in block.frame):
                continue
            names = block.frame[block.gene]
            for row in np.flatnonzero(names.isin(named.index))[:1]:
                title = {"text": named[names.iloc[row]], "x": 0, "y": 0.98, "yanchor": "top"}
                return _styled(block.row_plot.of_row(row).update_layout(title=title, margin_t=70))
    raise InputError(f"The report of this result has no plot of '{preview([gene])}'.")


def _styled(figure: Figure) -> "go.Figure":
    import plotly.graph_objects as go

    return go.Figure(literal(figure.data), literal(figure.layout) | {"template": TEMPLATE})


def notebook_html(result: Result) -> str:
    """Return the findings, the warnings and the top of the main table, as an HTML fragment."""
    parts = [f"<p>{escape(finding)}</p>" for finding in result.findings()]
    parts += [f"<p><b>Check:</b> {escape(text)}</p>" for text in result.provenance.warnings]
    for name, table in list(result.tables().items())[:1]:
        parts.append(table.head(10).to_html(index=False, max_cols=14, float_format="{:.4g}".format))
        parts.append(f"<p><small>{escape(name)}: {len(table):,} rows</small></p>")
    return "\n".join(parts)
