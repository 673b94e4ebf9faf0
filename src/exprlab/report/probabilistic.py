"""Figures and tables that the reports of probabilistic networks share."""

from collections.abc import Mapping

import pandas as pd

from exprlab.network.model.syntax import format_rule
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.figure import Figure, Heatmap, new_figure
from exprlab.report.networks import RULE_MEANINGS, by_owner, gene_rows
from exprlab.report.rows import row_axis
from exprlab.report.style import SEQUENTIAL

MAX_DRAWN_GENES = 60
MAX_SHOWN_ROWS = 2000


def gene_axis_height(n_genes: int) -> int:
    """Return the height of a figure with a labelled row per gene."""
    return max(260, 110 + 17 * n_genes)


def probability_map(frame: pd.DataFrame, *, x: str, y: str = "", legend: str = "") -> Figure:
    """Draw a table of values from 0 to 1, first row on top. Without a legend there is no scale."""
    cells = Heatmap(
        z=frame.to_numpy(dtype=float),
        x=list(map(str, frame.columns)),
        zmin=0,
        zmax=1,
        xgap=int(frame.shape[1] <= 40),
        ygap=1,
        colorscale=SEQUENTIAL,
        showscale=bool(legend),
        colorbar={"title": {"text": legend, "side": "right"}, "thickness": 12},
        hoverongaps=False,
        hovertemplate="%{y}, %{x}: %{z:.3f}<extra></extra>",
    )
    figure = new_figure(cells, x=x, y=y, height=gene_axis_height(len(frame)) + 30)
    figure.update_layout(meta={"least_width": 0 if frame.shape[1] <= 12 else 500})
    return figure.update_xaxes(showgrid=False).update_yaxes(row_axis(map(str, frame.index)))


def influence_plot(
    network: ProbabilisticNetwork,
    influence: pd.DataFrame,
    title: str,
    caption: str,
    *,
    column: str = "influence",
    labels: Mapping[str, str] | None = None,
) -> Plot:
    """Draw the influences among the most involved genes."""
    totals = pd.concat([influence.groupby(side)[column].sum() for side in ("regulator", "target")])
    strongest = set(totals.groupby(level=0).sum().nlargest(MAX_DRAWN_GENES // 2).index)
    everyone = pd.concat([influence["target"], influence["regulator"]]).unique()
    genes = [gene for gene in everyone if gene in strongest]
    matrix = influence.pivot(index="regulator", columns="target", values=column)
    matrix = matrix.reindex(index=genes, columns=genes).fillna(0)
    matrix = matrix.rename(index=labels or {}, columns=labels or {})
    figure = probability_map(matrix, x="Target", y="Regulator", legend="Influence")
    if len(genes) < len(everyone):
        caption += f" The {len(genes)} most involved genes are shown."
    figure.update_xaxes(dtick=1, tickangle=-90)
    return Plot(title, figure, caption, wide=len(genes) > 12, marks=gene_rows(network, genes))


def model_section(
    network: ProbabilisticNetwork, labels: Mapping[str, str] | None = None
) -> Section:
    """List the rules, in which ``labels`` stand for the genes' identifiers."""
    rules = by_owner(network, network.rule_table())
    if labels:
        listed = (rule for choices in network.predictors for rule, _ in choices)
        rules["rule"] = [format_rule(rule.renamed(labels), words=True) for rule in listed]
    caption = "In each step a gene follows one of its rules, with the probability given."
    meanings = RULE_MEANINGS | {
        "probability": ("Probability", "The chance that the gene follows this rule in a step.")
    }
    return Section("The model", [Table("Rules", rules, caption, meanings=meanings)])
