"""Take from an expression table what the motifs should explain."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans, vq

from exprlab._data.collapse import collapse
from exprlab._data.expression import Expression
from exprlab._data.scale import infer_scale
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import generator
from exprlab._stats.projection import centred
from exprlab.motif.activity import in_order
from exprlab.normalize.scales import to_log2

MAX_CLUSTERS = 50
_GENES_PER_CLUSTER = 10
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


def logged(data: Expression) -> Expression:
    """Return log2 values with a row per gene; those with too few counts are missing."""
    logs = to_log2(collapse(data))
    if logs.expressed.all():
        return logs.data
    kept = np.where(logs.expressed, 1, np.nan)
    return replace(logs.data, values=logs.data.values.mul(kept, axis="index"))


def column_values(
    data: Expression, column: str, baseline: str | None
) -> tuple[pd.Series, Expression]:
    """Return a column on the log2 scale, less its baseline, and the table of log2 values.

    In a table of test results only the chosen columns are expression, so the rest are left out.
    """
    numbers = data.genes.select_dtypes("number")
    columns = [*data.values.columns, *numbers.columns]
    names = [_find(columns, name) for name in (column, baseline) if name is not None]
    if len(set(names)) < len(names):
        raise InputError(
            f"{flag('column')} and {flag('baseline')} are both {names[0]}. Name two samples."
        )
    if numbers.columns.isin(names).any():
        values = pd.concat([data.values, numbers], axis="columns")[names]
        scale = "log2" if "log2" in names[0].casefold() else infer_scale(values.to_numpy(float))
        data = Expression(
            values,
            genes=data.genes.drop(columns=numbers.columns),
            scale=data.scale if data.scale_declared else scale,
            provenance=data.provenance,
        )
    table = logged(data)
    if baseline is not None:
        return (table.values[names[0]] - table.values[names[1]]).rename(" − ".join(names)), table
    values = table.values[names[0]]
    if abs(values.median()) > values.std():
        table = table.noted(
            warnings=[
                f"{names[0]} holds levels rather than log ratios, so the motifs explain how "
                f"strongly genes are expressed. To explain a change, give {flag('baseline')}."
            ]
        )
    return values, table


def _find(columns: list[str], name: str) -> str:
    alike = [column for column in columns if str(column).casefold() == name.strip().casefold()]
    if name in columns or len(alike) == 1:
        return name if name in columns else str(alike[0])
    raise InputError(f"The table has no column '{name}'. It has: {preview(columns, 24)}.")


def cluster(data: Expression, count: int, seed: int) -> pd.DataFrame:
    """Group standardised profiles by k-means.

    Returns each gene's ``group``, numbered by the sample at which the group peaks, and its
    ``merit``: how far its profile goes in the direction of the group's.
    """
    if not isinstance(count, int | np.integer) or not 2 <= count <= MAX_CLUSTERS:
        raise InputError(
            f"{flag('clusters')} must be a whole number from 2 to {MAX_CLUSTERS}, not {count}."
        )
    values = in_order(data).values.sort_index()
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
    profiles = centred(values.to_numpy())
    shapes = profiles / profiles.std(axis=1, keepdims=True)
    # Standardising makes noise look like a profile, so the most variable genes set the centres.
    variable = np.argsort(-profiles.std(axis=1), kind="stable")[: max(1000, 100 * count)]
    centres = kmeans(shapes[variable], count, iter=10, thresh=1e-4, rng=generator(seed))[0]
    centres = centres[np.argsort(centres.argmax(axis=1), kind="stable")]
    labels = vq(shapes, centres)[0]
    names = [f"cluster {number + 1}" for number in range(len(centres))]
    columns = {
        "group": pd.Categorical.from_codes(labels, names),
        "merit": (profiles * centres[labels]).sum(axis=1),
    }
    return pd.DataFrame(columns, values.index)
