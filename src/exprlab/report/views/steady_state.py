"""The report of a steady state."""

import plotly.graph_objects as go

from exprlab.network.model.contexts import briefly
from exprlab.network.probabilistic.steady_result import SteadyState
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Plot, Section, Table
from exprlab.report.style import BLUE, new_figure

_DRAWN_STATES = 12
_DRAWN_CONTEXTS = 32


def sections(result: SteadyState) -> list[Section]:
    blocks: list[Block] = [_marginals(result)]
    if len(result.network.genes) <= shared.MAX_DRAWN_GENES:
        blocks.append(_states(result))
    if result.diagnostics["method"] == "exact":
        blocks.append(Table("Genes", result.marginals.drop(columns=["lower", "upper"])))
    else:
        blocks.append(Table("Genes", result.marginals, "Lower and upper bound the 95% interval."))
    if len(result.contexts):
        blocks.insert(0, _contexts(result))
    if len(result.closed_classes):
        caption = (
            "Sets of states that the network never leaves: their number of states, the "
            "probability of ending there, and how often each gene is then on."
        )
        blocks.append(Table("Closed classes", result.closed_classes.iloc[:200, :100], caption))
    title = "The long run" if result.provenance.parameters["steps"] is None else "After the steps"
    main = Section(title, blocks)
    influence = [_influence(result)] if len(result.influence) else []
    return [main, *influence, shared.model_section(result.network)]


def _contexts(result: SteadyState) -> Plot:
    table = result.contexts
    frame = table.pivot(index="gene", columns="context", values="probability")
    frame = frame.reindex(index=table["gene"].unique(), columns=table["context"].unique())
    varying = (frame.max(axis=1) - frame.min(axis=1)).nlargest(shared.MAX_DRAWN_GENES).index
    shown = frame[frame.index.isin(varying)].iloc[:, :_DRAWN_CONTEXTS].rename(columns=briefly)
    figure = shared.probability_map(shown, x="Inputs", legend="Probability of being on")
    caption = (
        "Inputs keep their values, so each combination has its own long run; contexts.tsv has all. "
        "The figures and tables below count all combinations alike."
    )
    return Plot("By context", figure, caption, wide=True)


def _marginals(result: SteadyState) -> Plot:
    table = result.marginals
    if len(table) > shared.MAX_DRAWN_GENES:
        bins = {"start": 0, "end": 1.0001, "size": 0.05001}
        bars = go.Histogram(x=table["probability"], xbins=bins, marker_color=BLUE)
        figure = new_figure(bars, x="Probability of being on", y="Genes")
        return Plot("How often genes are on", figure, "Genes near 0 or 1 are frozen.", wide=True)
    exact = result.diagnostics["method"] == "exact"
    bars = go.Bar(
        x=table["probability"],
        y=table["gene"],
        orientation="h",
        marker_color=BLUE,
        error_x={"array": (table["upper"] - table["lower"]) / 2, "visible": not exact},
    )
    figure = new_figure(
        bars, x="Probability of being on", height=shared.gene_axis_height(len(table)) + 30
    )
    figure.update_xaxes(range=[0, 1]).update_yaxes(autorange="reversed", dtick=1)
    caption = "The share of time, or of cells, in which each gene is on."
    return Plot(
        "How often genes are on", figure, caption + " Whiskers are 95% intervals." * (not exact)
    )


def _states(result: SteadyState) -> Plot:
    top = result.states.head(_DRAWN_STATES)
    labels = [f"{rank}: {share:.1%}" for rank, share in enumerate(top.iloc[:, 1], start=1)]
    levels = top.iloc[:, 2:] / [result.network.levels.get(gene, 1) for gene in top.columns[2:]]
    figure = shared.probability_map(levels.set_axis(labels).T, x="Rank and probability")
    caption = "Each column is a state, with dark for genes that are on."
    if result.diagnostics["method"] != "exact":
        caption += " Probabilities are shares of the chains' last states, and so are rough."
    return Plot("The likeliest states", figure.update_xaxes(tickangle=-90), caption)


def _influence(result: SteadyState) -> Section:
    table = result.influence
    anywhere = "How often flipping the regulator changes the target, if all states count alike."
    steady = "The same in the states that the network really visits."
    blocks: list[Block] = [
        shared.influence_plot(table, "influence", "Influence over all states", anywhere),
        shared.influence_plot(table, "steady_influence", "Influence in visited states", steady),
        Table("Influences", table.sort_values("steady_influence", ascending=False)),
    ]
    return Section("Influence", blocks)
