"""Plain names for the columns of the report's tables, with their units and meanings.

The files keep the short names. A table whose column means something else says so in its
``meanings``. A column that is in neither, such as one of the user's own, keeps its name.
"""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from exprlab._data.cells import filled_text
from exprlab.report.blocks import Table

# " ({time})" becomes the unit of the times, or nothing if they have none.
MEANINGS: dict[str, tuple[str, str]] = {
    "status": ("Status", "ok, or why there is no result in this row."),
    "p_value": ("p-value", "The chance of evidence this strong if there were no effect."),
    "q_value": (
        "q-value",
        "The false discovery rate: among the rows up to this q, about that share are false.",
    ),
    "log2_fold_change": ("Fold change (log2)", "1 is a doubling, and −1 a halving."),
    "mean_expression": ("Mean expression (log2)", "The mean over all samples, as normalized."),
    "t": ("t statistic", "The fold change over its moderated standard error."),
    "f": ("F statistic", "The evidence for any difference, over the gene's noise."),
    "amplitude": ("Amplitude (log2)", "Half the height of the wave: 0.5 is a twofold swing."),
    "peak_time": ("Peak time ({time})", "When in the cycle it is highest, counted from time zero."),
    "period": ("Period ({time})", "The length of one cycle."),
    "pve": ("Variance explained", "The share of the gene's variance that the wave explains."),
    "onset_time": ("Onset ({time})", "When the curve is first half way to its largest change."),
    "composition": (
        "Explained by composition",
        "Whether the mix of types accounts for the change; unclear if the samples cannot tell.",
    ),
    "composition_share": (
        "Share due to composition",
        "The part of the log fold change that the fractions predict: 1 is all of it.",
    ),
    "cluster": ("Cluster", "The number of the cluster; NA for none."),
    "set": ("Gene set", "Choose a row to mark its genes throughout the page."),
    "size": ("Genes tested", "The set's genes that were tested."),
    "expected": ("Expected genes", "How many a random set of as many tested genes would have."),
    "represented_by": (
        "Represented by",
        "The best called set that owes its result to the same genes; empty if it is not called.",
    ),
}
_ENDINGS = {
    "_lower": ("{}, from", "The lower end of its 95% interval."),
    "_upper": ("{}, to", "The upper end of its 95% interval."),
}


def interval(label: str, level: str = "95%") -> dict[str, tuple[str, str]]:
    """Explain columns that are named just ``lower`` and ``upper``."""
    return {
        ending[1:]: (form.replace("{}", label), help.replace("95%", level))
        for ending, (form, help) in _ENDINGS.items()
    }


class Meaning(NamedTuple):
    """A column as it is shown, and its ``place`` in the frame: None for the genes' names."""

    place: int | None
    name: str
    label: str
    help: str


def shown_columns(table: Table, symbols: pd.Series, time_unit: str | None) -> list[Meaning]:
    """List a table's columns in their order on the page, where symbols come first."""
    names, known = list(map(str, table.frame.columns)), MEANINGS | dict(table.meanings)
    shown, skipped = [], {table.gene}
    if table.gene in names:
        genes = table.frame[table.gene]
        label, help = known.get(table.gene, ("Gene", ""))
        shown = [Meaning(None, table.gene, label, help)]
        if (own := genes.map(symbols).astype(object).fillna(genes)).ne(genes).any():
            identifier = Meaning(None, table.gene, "Identifier", "The gene's name in your table.")
            # The page knows one symbol for an identifier, and rows that share one may differ.
            differ = (
                names.count("symbol") == 1
                and not genes.is_unique
                and not _repeats(table.frame["symbol"], own)
            )
            shown = [
                Meaning(names.index("symbol") if differ else None, "symbol", label, help),
                identifier,
            ]
            skipped |= {"symbol", f"{table.gene}_symbol"}
            skipped |= {name for name in set(names) - skipped if _repeats(table.frame[name], own)}
    for place, name in enumerate(names):
        if name not in skipped:
            label, help = _meaning(name, known)
            unit = label.replace(" ({time})", f" ({time_unit})" if time_unit else "")
            shown.append(Meaning(place, name, unit if help else label, help))
    return shown


def _repeats(column: pd.Series | pd.DataFrame, symbols: pd.Series) -> bool:
    """Tell the column of the annotation that the symbols came from."""
    if not isinstance(column, pd.Series) or not pd.api.types.is_string_dtype(column.dropna()):
        return False
    pairs = zip(filled_text(column).tolist(), symbols.tolist(), strict=True)
    same = (text == symbol for text, symbol in pairs if text)
    return next(same, False) and all(same)


def _meaning(name: str, known: Mapping[str, tuple[str, str]]) -> tuple[str, str]:
    if name in known:
        return known[name]
    owner, _, own = name.rpartition(":")
    if owner and (found := _meaning(own, known))[1]:
        return f"{owner}: {found[0]}", found[1]
    for ending, (label, help) in _ENDINGS.items():
        if name.endswith(ending) and (stem := name.removesuffix(ending)) in known:
            return label.replace("{}", known[stem][0]), help
    return name, ""
