"""The table and the bar chart that the reports on gene sets share."""

from collections.abc import Mapping

import pandas as pd

from exprlab._prepare.gene_sets import MatchedSets
from exprlab.report.blocks import Plot, Table
from exprlab.report.figure import Bar, Figure, new_figure
from exprlab.report.rows import row_axis, row_marks
from exprlab.report.style import wrapped

SETS_DRAWN = 20
_MAX_ROWS, _MAX_MEMBERS = 10_000, 300_000
"""Of one table, so that the report can still be mailed."""
_NAME_WIDTH, _NAME_LINES = 40, 2


def sets_table(
    title: str,
    rows: pd.DataFrame,
    sets: MatchedSets,
    caption: str,
    meanings: Mapping[str, tuple[str, str]],
) -> Table:
    """List the best sets, so that choosing one selects its genes.

    The columns of ``meanings`` follow the name and the q-value. It must explain ``genes``.
    """
    if len(rows) > _MAX_ROWS:
        caption += f" These are the best {_MAX_ROWS:,} rows; the TSV file has all."
        rows = rows.sort_values("p_value", kind="stable").head(_MAX_ROWS)
    tested, symbols = sets.by_set(), dict(zip(sets.genes, sets.symbols, strict=True))
    leading: list[list[str]] = [
        listed.split(",") if listed else [] for listed in rows["genes"].fillna("")
    ]
    whole = int((rows["size"].cumsum() <= _MAX_MEMBERS).sum())
    members = [tested.get(name, []) for name in rows["set"][:whole]] + leading[whole:]
    if whole < len(rows):
        caption += f" Rows after the first {whole:,} select only the genes that they list."
    texts = [", ".join([symbols.get(gene, gene) for gene in genes]) for genes in leading]
    first = ["set", "q_value", *(name for name in meanings if name in rows)]
    frame = rows[[*first, *rows.columns.drop(first)]].assign(genes=texts)
    return Table(title, frame, caption, members=members, meanings=meanings)


def set_rows(title: str, labels: pd.Series, figure: Figure, caption: str) -> Plot:
    """Label a figure that has a set at each height from 0. ``labels`` is indexed by their names."""
    texts = [wrapped(label, _NAME_WIDTH, _NAME_LINES) for label in labels]
    lines = [line for text in texts for line in text.split("\n")]
    figure.update_layout(
        height=120 + len(texts) * (34 if len(lines) > len(texts) else 24),
        meta={"least_width": 250 + 7 * max(map(len, lines))},
        yaxis=row_axis(texts) | {"showgrid": True},
    )
    return Plot(title, figure, caption, wide=True, marks=row_marks(labels.index, of_sets=True))


def set_bars(
    title: str, rows: pd.DataFrame, x: str, colours: Mapping[str, str], caption: str
) -> Plot:
    """Draw a bar for each ``set``, with its ``label``, ``length`` and one ``kind`` of colour."""
    rows = rows.reset_index(drop=True)
    bars = [
        Bar(
            x=own["length"],
            y=own.index,
            orientation="h",
            name=kind,
            marker_color=tint,
            customdata=own[["q_value", "size"]],
            hovertemplate="q = %{customdata[0]:.2g}, %{customdata[1]} genes<extra></extra>",
        )
        for kind, tint in colours.items()
        if len(own := rows[rows["kind"] == kind])
    ]
    figure = new_figure(*bars, x=x, barmode="overlay", showlegend=True)
    return set_rows(title, rows.set_index("set")["label"], figure, caption)
