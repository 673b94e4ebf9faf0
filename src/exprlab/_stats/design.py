"""Columns of a linear model, from facts about the samples."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from exprlab._core.arrays import Floats
from exprlab._core.errors import InputError, preview
from exprlab._core.expression import Expression

_LABEL_WORDS = [
    "animal",
    "array",
    "batch",
    "block",
    "chip",
    "donor",
    "individual",
    "lane",
    "mouse",
    "pair",
    "patient",
    "plate",
    "rep",
    "replicate",
    "run",
    "series",
    "slide",
    "subject",
]


def covariate_columns(data: Expression, names: Sequence[str] | str) -> dict[str, Floats]:
    """Return samples × columns for each named fact, to go beside an intercept.

    Text gives a column for each level after the first. Numbers give one centred column, unless
    they are labels (see `is_label`).
    """
    terms = {}
    for name in [names] if isinstance(names, str) else names:
        fact = data.fact(name)
        if fact.isna().any():
            lacking = preview(fact.index[fact.isna()])
            raise InputError(f"The covariate '{name}' has no value for these samples: {lacking}.")
        if fact.nunique() < 2:
            raise InputError(f"The covariate '{name}' is the same for all samples. Leave it out.")
        if is_label(fact):
            levels = fact.astype(str).to_numpy(dtype=str)
            terms[name] = (levels[:, None] == np.unique(levels)[1:]).astype(float)
        else:
            numbers = fact.to_numpy(dtype=float)
            terms[name] = ((numbers - numbers.mean()) / numbers.std())[:, None]
    return terms


def is_label(fact: pd.Series) -> bool:
    """Tell labels from quantities. Batch 3 is not three times batch 1, though both are numbers.

    >>> is_label(pd.Series([1, 2, 3], name="Batch")), is_label(pd.Series([1, 2, 3], name="dose"))
    (True, False)
    """
    if not pd.api.types.is_numeric_dtype(fact) or pd.api.types.is_bool_dtype(fact):
        return True
    words = "".join(c if c.isalpha() else " " for c in str(fact.name).casefold()).split()
    words = [word for word in words if word not in ("no", "nr", "num", "number")]
    named_as_label = bool(words) and words[-1].removesuffix("id") in ("", *_LABEL_WORDS)
    return named_as_label and bool((fact.dropna() % 1 == 0).all())


def describe_covariates(data: Expression, names: Sequence[str]) -> list[str]:
    """Say how each covariate enters the model, a sentence each."""
    facts = {name: data.fact(name) for name in names}
    return [
        f"The covariate '{name}' was fitted as "
        + (f"a factor with {fact.nunique()} levels." if is_label(fact) else "a straight line.")
        for name, fact in facts.items()
    ]


def require_identifiable(terms: Mapping[str, Floats]) -> Floats:
    """Return an intercept and the terms side by side, or name the terms that are confounded."""
    if _full_rank(list(terms.values())):
        return _with_intercept(list(terms.values()))
    culprits = dict(terms)
    for name in terms:
        rest = [columns for other, columns in culprits.items() if other != name]
        if rest and not _full_rank(rest):
            del culprits[name]
    names = " and ".join(f"'{name}'" for name in culprits)
    raise InputError(
        f"The design is confounded: these samples cannot separate the effects of {names}. "
        "Leave a covariate out, or add samples in which they differ."
    )


def _with_intercept(columns: Sequence[Floats]) -> Floats:
    return np.column_stack([np.ones(len(columns[0])), *columns])


def _full_rank(columns: Sequence[Floats]) -> bool:
    design = _with_intercept(columns)
    return bool(np.linalg.matrix_rank(design, rtol=1e-8) == design.shape[1])
