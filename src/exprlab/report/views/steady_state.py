"""The report of a steady state."""

from exprlab.network.model.contexts import briefly
from exprlab.network.probabilistic.steady_result import SteadyState
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Plot, Section, Table
from exprlab.report.columns import interval
from exprlab.report.figure import Bar, Histogram, new_figure
from exprlab.report.networks import CONTEXT_MEANING, by_owner, gene_rows
from exprlab.report.rows import row_axis
from exprlab.report.style import BLUE

_DRAWN_STATES = 12
_DRAWN_CONTEXTS = 32
_GENE_MEANINGS = {
    "probability": ("Probability of being on", "The share of time, or of cells, with the gene on."),
    "lowest_in_context": ("Lowest", "The least probability over the combinations of inputs."),
    "highest_in_context": ("Highest", "The greatest probability over the combinations of inputs."),
    "level": ("Level", "The row is about the gene being at this level or above."),
} | interval("Probability")
_CLASS_MEANINGS = CONTEXT_MEANING | {
    "class": ("Class", "Its number, the likeliest first."),
    "size": ("States", "The number of states in it."),
    "probability": ("Probability", "The chance that the network ends there."),
}
_INFLUENCE_MEANINGS = {
    "regulator": ("Regulator", "The gene that is flipped."),
    "level": ("Level", "The level of the regulator that is flipped."),
    "target": ("Target", "The gene that may change."),
    "influence": ("Influence, all states", "How often the flip changes the target, in any state."),
    "steady_influence": ("Influence, visited states", "The same in the states that occur."),
}


def sections(result: SteadyState) -> list[Section]:
    blocks: list[Block] = [_marginals(result)]
    if len(result.network.genes) <= shared.MAX_DRAWN_GENES:
        blocks.append(_states(result))
    genes = by_owner(result.network, result.marginals)
    if result.diagnostics["method"] == "exact":
        genes = genes.drop(columns=["lower", "upper"])
    blocks.append(Table("Genes", genes, meanings=_GENE_MEANINGS))
    if len(result.contexts):
        blocks.insert(0, _contexts(result))
    if len(result.closed_classes):
        caption = (
            "Sets of states that the network never leaves: their number of states, the "
            "probability of ending there, and how often each gene is then on."
        )
        shown = result.closed_classes.iloc[:200, :100]
        if shown.shape != result.closed_classes.shape:
            caption += " closed_classes.tsv has the rest."
        within = "How often the gene is on within the class."
        meanings = {gene: (gene, within) for gene in result.network.genes} | _CLASS_MEANINGS
        # A gene of the model may be named "gene", and no column here lists genes.
        blocks.append(Table("Closed classes", shown, caption, meanings=meanings, gene=""))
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
    marks = gene_rows(result.network, shown.index)
    return Plot("By context", figure, caption, wide=True, marks=marks)


def _marginals(result: SteadyState) -> Plot:
    table = result.marginals
    if len(table) > shared.MAX_DRAWN_GENES:
        bins = {"start": 0, "end": 1.0001, "size": 0.05001}
        bars = Histogram(x=table["probability"], xbins=bins, marker_color=BLUE)
        figure = new_figure(bars, x="Probability of being on", y="Genes")
        return Plot("How often genes are on", figure, "Genes near 0 or 1 are frozen.", wide=True)
    exact = result.diagnostics["method"] == "exact"
    bars = Bar(
        x=table["probability"],
        orientation="h",
        marker_color=BLUE,
        error_x={"array": (table["upper"] - table["lower"]) / 2, "visible": not exact},
    )
    figure = new_figure(
        bars, x="Probability of being on", height=shared.gene_axis_height(len(table)) + 30
    )
    figure.update_xaxes(range=[0, 1]).update_yaxes(row_axis(table["gene"]))
    caption = "The share of time, or of cells, in which each gene is on."
    caption += " Whiskers are 95% intervals." * (not exact)
    marks = gene_rows(result.network, table["gene"])
    return Plot("How often genes are on", figure, caption, marks=marks)


def _states(result: SteadyState) -> Plot:
    top = result.states.head(_DRAWN_STATES)
    labels = [f"{rank}: {share:.1%}" for rank, share in enumerate(top.iloc[:, 1], start=1)]
    levels = top.iloc[:, 2:] / [result.network.levels.get(gene, 1) for gene in top.columns[2:]]
    figure = shared.probability_map(levels.set_axis(labels).T, x="Rank and probability")
    caption = "Each column is a state, with dark for genes that are on."
    if result.diagnostics["method"] != "exact":
        caption += " Probabilities are shares of the chains' last states, and so are rough."
    marks = gene_rows(result.network, levels.columns)
    return Plot("The likeliest states", figure.update_xaxes(tickangle=-90), caption, marks=marks)


def _influence(result: SteadyState) -> Section:
    table, network = result.influence, result.network
    ranked = by_owner(network, table, "regulator").sort_values("steady_influence", ascending=False)
    anywhere = "How often flipping the regulator changes the target, if all states count alike."
    steady = "The same in the states that the network really visits."
    blocks: list[Block] = [
        shared.influence_plot(network, table, "Influence over all states", anywhere),
        shared.influence_plot(
            network, table, "Influence in visited states", steady, column="steady_influence"
        ),
        Table("Influences", ranked, meanings=_INFLUENCE_MEANINGS, gene="regulator"),
    ]
    return Section("Influence", blocks)
