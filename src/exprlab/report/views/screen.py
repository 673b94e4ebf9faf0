"""The report of a screen of mutants."""

import pandas as pd

from exprlab.network.dynamics.screening import Screen
from exprlab.network.model.contexts import briefly
from exprlab.report.blocks import Block, Marks, Plot, Section, Table, Text
from exprlab.report.networks import CONTEXT_MEANING, held_genes, model_section
from exprlab.report.probabilistic import MAX_DRAWN_GENES, probability_map

_DRAWN_CONTEXTS = 8
_MAX_TABLE_ROWS = 20_000
_MEANINGS = CONTEXT_MEANING | {
    "mutant": ("Mutant", "=0 is a knock-out; any other level is an over-expression."),
    "margin": ("Margin (±)", "The widest 95% interval among the row's probabilities."),
    "attractors": ("Attractors", "How many attractors the mutant has."),
    "steady_states": ("Steady states", "How many of them are single states."),
}


def sections(result: Screen) -> list[Section]:
    blocks: list[Block] = [Text("These are predictions of the model, to be tested.")]
    if not result.complete:
        blocks.append(Text("A limit was met, so this answer is partial.", caution=True))
    contexts = list(result.by_context().items())
    for label, rows in contexts[:_DRAWN_CONTEXTS]:
        blocks.append(_heat_map(rows[list(result.phenotypes)], label if len(contexts) > 1 else ""))
    return [Section("Mutants", [*blocks, _table(result)]), model_section(result.network)]


def _table(result: Screen) -> Table:
    shown = result.table.head(_MAX_TABLE_ROWS)
    if "context" in shown:
        shown.insert(1, "context", shown.pop("context"))
    caption = "The long-run probability of each phenotype. Choose a mutant to mark its genes."
    if len(shown) < len(result.table):
        caption += f" screen.tsv has all {len(result.table):,} rows."
    meaning = "The long-run probability of this phenotype."
    meanings = _MEANINGS | {name: (f"{name} (probability)", meaning) for name in result.phenotypes}
    members = [[gene for gene, _ in held_genes(mutant)] for mutant in shown["mutant"]]
    return Table("Mutants", shown, caption, members=members, meanings=meanings)


def _heat_map(values: pd.DataFrame, context: str) -> Plot:
    """Draw the wild type, and below it the mutants that differ from it most."""
    distance = (values - values.iloc[0]).abs().sum(axis=1).iloc[1:].round(2)
    mutants = values.loc[distance.nlargest(MAX_DRAWN_GENES // 2).index]
    shown = pd.concat([values.iloc[:1], mutants.sort_values(list(values.columns), ascending=False)])
    figure = probability_map(shown, x="Phenotype", y="Mutant", legend="Long-run probability")
    caption = f"The wild type, then the {len(mutants):,} mutants that differ from it most."
    held = [(gene, row) for row, name in enumerate(shown.index) for gene, _ in held_genes(name)]
    marks = Marks([gene for gene, _ in held], [row for _, row in held], labelled=True)
    title = f"With {briefly(context)}" if context else "Phenotypes by mutant"
    return Plot(title, figure, caption, shown.shape[1] > 12, marks)
