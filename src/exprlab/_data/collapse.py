"""Merge the rows that share an identifier."""

from dataclasses import replace
from typing import get_args

import numpy as np

from exprlab._data.expression import Expression
from exprlab._data.facts import Collapsed
from exprlab._data.options import CollapseRule
from exprlab._runtime.errors import InputError, preview, require_choice


def collapse(data: Expression, rule: CollapseRule = "auto") -> Expression:
    """Merge the rows that share an identifier, and record the rule.

    ``sum``, ``mean`` and ``median`` skip missing values; ``highest`` keeps the row with the
    highest mean. ``auto`` sums counts, keeps the highest of Boolean rows and otherwise takes the
    mean. Annotation comes from the first row, or from the one that is kept.

    >>> import pandas as pd
    >>> table = Expression(pd.DataFrame({"a": [1, 2, 4]}, index=["x", "y", "x"]), scale="counts")
    >>> collapse(table).values["a"].tolist()
    [5.0, 2.0]
    """
    require_choice("collapse", rule, get_args(CollapseRule))
    if rule == "sum" and data.scale in ("log2", "boolean"):
        raise InputError(f"Values on the {data.scale} scale cannot be summed. Use mean or highest.")
    names = data.values.index
    if not names.has_duplicates:
        return data
    chosen = {"counts": "sum", "boolean": "highest"}.get(data.scale, "mean")
    chosen = chosen if rule == "auto" else rule
    data = data.recorded(Collapsed(chosen))
    if chosen == "highest":
        means = data.values.mean(axis="columns").fillna(-np.inf).reset_index(drop=True)
        merged = data.take_genes(means.groupby(names, sort=False).idxmax().to_numpy())
    else:
        groups = data.values.groupby(level=0, sort=False)
        values = groups.sum(min_count=1) if chosen == "sum" else groups.agg(chosen)
        merged = replace(data, values=values, genes=data.genes[~names.duplicated()])
    how = "keeping the one with the highest mean" if chosen == "highest" else f"their {chosen}"
    repeated = names[names.duplicated()].unique()
    step = f"Rows that share an identifier ({preview(repeated, 3)}) were merged by {how}."
    return merged.noted(steps=[step])
