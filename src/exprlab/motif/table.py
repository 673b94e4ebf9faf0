"""Take from an expression table what the motifs should explain."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.scale import infer_scale
from exprlab._data.status import LOW_COUNTS, informative_rows
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.averages import level_means
from exprlab._stats.projection import centred
from exprlab.motif.options import MotifOptions
from exprlab.normalize.options import Between

_GENES_PER_CLUSTER = 10
"""A convention: on average, smaller clusters hold too few promoters to show a motif."""
_STATISTIC = re.compile(r"(?i:.*log\d*[\W_]?(fc|fold[\W_]?change).*)|t|stat")


def is_statistic(column: str | None) -> bool:
    """Tell whether a column is a test's signed result, and so no sample."""
    return bool(_STATISTIC.fullmatch(str(column)))


def statistic_table(results: pd.DataFrame, column: str) -> Expression:
    """Return one column of test results as it is. Genes are the index, or else the first column."""
    if isinstance(results.index, pd.RangeIndex):
        results = results.set_index(results.columns[0])
    name = _find(list(results.select_dtypes("number").columns), column)
    return Expression(results[[name]], genes=results.select_dtypes(exclude="number"), scale="log2")


def logged(data: ExpressionLike, between: Between | None) -> Prepared:
    """Prepare a table. Genes that it does not measure keep their rows, with missing values."""
    table = collapse(as_table(data))
    # Genes are compared with each other, so even one value of a gene is evidence.
    ready = prepare(table, Needs(min_values=0, between=between))
    logs, measured = ready.data, (ready.status != LOW_COUNTS) & informative_rows(table.matrix)
    values = logs.values.mul(np.where(measured, 1, np.nan), axis="index")
    return replace(ready, data=replace(logs, values=values))


def column_values(data: Expression, options: MotifOptions) -> tuple[pd.Series, Prepared]:
    """Return a column on the log2 scale, less its baseline, and the table of log2 values.

    In a table of test results only the chosen columns are expression, so the rest are left out.
    """
    numbers = data.genes.select_dtypes("number")
    columns = [*data.values.columns, *numbers.columns]
    names = [
        _find(columns, str(name)) for name in (options.column, options.baseline) if name is not None
    ]
    if len(set(names)) < len(names):
        raise InputError(
            f"{flag('column')} and {flag('baseline')} are both {names[0]}. Name two samples."
        )
    if numbers.columns.isin(names).any():
        frame = pd.concat([data.values, numbers], axis="columns")[names]
        scale = "log2" if "log2" in names[0].casefold() else infer_scale(frame.to_numpy(float))
        data = Expression(
            frame,
            genes=data.genes.drop(columns=numbers.columns),
            scale=data.scale if data.scale_declared else scale,
            provenance=data.provenance,
        )
    logs = logged(data, options.between)
    chosen = logs.data.values.reindex(columns=names)  # An empty sample has been left out.
    values = chosen[names[0]]
    if options.baseline is not None:
        return (values - chosen[names[1]]).rename(" − ".join(names)), logs
    if abs(values.median()) > values.std():
        warning = (
            f"{names[0]} holds levels rather than log ratios, so the motifs explain how "
            f"strongly genes are expressed. To explain a change, give {flag('baseline')}."
        )
        logs = replace(logs, data=logs.data.noted(warnings=[warning]))
    return values, logs


def _find(columns: list[str], name: str) -> str:
    alike = [column for column in columns if str(column).casefold() == name.strip().casefold()]
    if name in columns or len(alike) == 1:
        return name if name in columns else str(alike[0])
    raise InputError(f"The table has no column '{name}'. It has: {preview(columns, 24)}.")


def cluster(values: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Group profiles by their shape, as the analysis of clusters does.

    Returns each gene's ``group``, numbered by the sample at which the group peaks, and its
    ``merit``: how far its profile goes in the direction of the group's.
    """
    from exprlab._stats.clustering import cluster_profiles

    if values.shape[1] < 3:
        raise InputError(
            f"Clusters need 3 or more samples, not {values.shape[1]}. Use {flag('column')}."
        )
    values = values[(values.notna().mean(axis="columns") >= 0.5) & (values.std(axis="columns") > 0)]
    if len(values) < _GENES_PER_CLUSTER * count:
        raise InputError(
            f"{count} clusters need {_GENES_PER_CLUSTER * count} genes that vary and have a "
            f"promoter, but there are {len(values)}. Ask for fewer {flag('clusters')}."
        )
    labels = cluster_profiles(values.to_numpy(), count, seed=seed).labels
    profiles = centred(values.to_numpy())
    centres = level_means(profiles / profiles.std(axis=1, keepdims=True), labels)
    names = [f"cluster {number + 1}" for number in range(len(centres))]
    columns = {
        "group": pd.Categorical.from_codes(labels, pd.Index(names)),
        "merit": (profiles * centres[labels]).sum(axis=1),
    }
    return pd.DataFrame(columns, values.index)


def in_order(data: Expression) -> Expression:
    """Sort the samples by series, time and name, so that their order in the file is no matter."""
    sheet = data.samples[[name for name in ("series", "time") if name in data.samples]]
    order = sheet.reset_index().sort_values([*sheet.columns, "sample"]).index
    return data.take_samples(order.to_numpy())
