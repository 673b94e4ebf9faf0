"""Figures and tables that the reports of probabilistic networks share."""

import pandas as pd
import plotly.graph_objects as go

from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.style import SEQUENTIAL, new_figure

MAX_DRAWN_GENES = 60
MAX_SHOWN_ROWS = 2000


def gene_axis_height(n_genes: int) -> int:
    """Return the height of a figure with a labelled row per gene."""
    return max(260, 110 + 17 * n_genes)


def probability_map(frame: pd.DataFrame, *, x: str, y: str = "", legend: str = "") -> go.Figure:
    """Draw a table of values from 0 to 1, first row on top. Without a legend there is no scale."""
    cells = go.Heatmap(
        z=frame.to_numpy(dtype=float),
        x=list(map(str, frame.columns)),
        y=list(map(str, frame.index)),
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
    figure.update_xaxes(showgrid=False)
    return figure.update_yaxes(autorange="reversed", showgrid=False, dtick=1)


def influence_plot(influence: pd.DataFrame, column: str, title: str, caption: str) -> Plot:
    """Draw the influences among the most involved genes."""
    totals = pd.concat([influence.groupby(side)[column].sum() for side in ("regulator", "target")])
    strongest = set(totals.groupby(level=0).sum().nlargest(MAX_DRAWN_GENES // 2).index)
    everyone = pd.concat([influence["target"], influence["regulator"]]).unique()
    genes = [gene for gene in everyone if gene in strongest]
    matrix = influence.pivot(index="regulator", columns="target", values=column)
    matrix = matrix.reindex(index=genes, columns=genes).fillna(0)
    figure = probability_map(matrix, x="Target", y="Regulator", legend="Influence")
    if len(genes) < len(everyone):
        caption += f" The {len(genes)} most involved genes are shown."
    return Plot(title, figure.update_xaxes(dtick=1), caption)


def model_section(network: ProbabilisticNetwork) -> Section:
    """List the rules."""
    rules = network.rule_table().head(10 * MAX_SHOWN_ROWS)
    rules["rule"] = rules["rule"].str.replace(r"(?s)^(.{400}).+", r"\1…", regex=True)
    caption = "In each step a gene follows one of its rules, with the probability given."
    return Section("The model", [Table("Rules", rules, caption)])
