"""Results in Python and in notebooks."""

from html import escape
from typing import TYPE_CHECKING

from exprlab._data.result import Result
from exprlab.report.blocks import Plot, sections_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def figures(result: Result) -> dict[str, "Figure"]:
    """Return the figures of a result's report, by title, as plotly figures."""
    from plotly.graph_objects import Figure

    from exprlab.report.style import literal

    found: dict[str, Figure] = {}
    for section in sections_of(result):
        for block in section.blocks:
            if isinstance(block, Plot):
                name = f"{section.title}: {block.title}" if block.title in found else block.title
                found[name] = Figure(literal(block.figure))
    return found


def notebook_html(result: Result) -> str:
    """Return the findings, the warnings and the top of the main table, as an HTML fragment."""
    parts = [f"<p>{escape(finding)}</p>" for finding in result.findings()]
    parts += [f"<p><b>Check:</b> {escape(text)}</p>" for text in result.provenance.warnings]
    for name, table in list(result.tables().items())[:1]:
        parts.append(table.head(10).to_html(index=False, max_cols=14, float_format="{:.4g}".format))
        parts.append(f"<p><small>{escape(name)}: {len(table):,} rows</small></p>")
    return "\n".join(parts)
