"""The report of a screen of mutants."""

import pandas as pd

from exprlab.network.dynamics.screening import Screen
from exprlab.network.model.contexts import briefly
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.networks import model_section
from exprlab.report.probabilistic import MAX_DRAWN_GENES, probability_map

_DRAWN_CONTEXTS = 8
_MAX_TABLE_ROWS = 20_000


def sections(result: Screen) -> list[Section]:
    blocks: list[Block] = [Text("These are predictions of the model, to be tested.")]
    if not result.complete:
        blocks.append(Text("A limit was met, so this answer is partial.", caution=True))
    contexts = list(result.by_context().items())
    for label, rows in contexts[:_DRAWN_CONTEXTS]:
        blocks.append(_heat_map(rows[list(result.phenotypes)], label if len(contexts) > 1 else ""))
    caption = "The long-run probability of each phenotype. Margin is the widest 95% interval, as ±."
    blocks.append(Table("Mutants", result.table.head(_MAX_TABLE_ROWS), caption))
    return [Section("Mutants", blocks), model_section(result.network)]


def _heat_map(values: pd.DataFrame, context: str) -> Plot:
    """Draw the wild type, and below it the mutants that differ from it most."""
    distance = (values - values.iloc[0]).abs().sum(axis=1).iloc[1:].round(2)
    mutants = values.loc[distance.nlargest(MAX_DRAWN_GENES // 2).index]
    shown = pd.concat([values.iloc[:1], mutants.sort_values(list(values.columns), ascending=False)])
    figure = probability_map(shown, x="Phenotype", legend="Long-run probability")
    caption = f"The wild type, then the {len(mutants):,} mutants that differ from it most."
    return Plot(f"With {briefly(context)}" if context else "Phenotypes by mutant", figure, caption)
