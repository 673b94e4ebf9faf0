"""What each column of the sample sheet is, and the model matrix that follows from it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from exprlab._data.names import plain_name
from exprlab._data.provenance import Column, Role
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, preview

_CONTROL = re.compile(
    "controls?|ctrl|ctl|ctr|con|cntl|wt|wildtype|untreated|normal|healthy|mock|vehicle|veh|dmso|"
    "placebo|baseline|before|pre|ref|reference|saline|pbs|sham|uninfected|unstimulated|unstim|"
    "unexposed|uninduced|undifferentiated|naive|scrambled?|scr|igg|input|parental|none|ntc|"
    "nontargeting|emptyvector|nontreated|notreatment|nontumou?r|(si|sh|sg)(ctrl|control|nt|nc|scr)"
)


@dataclass(frozen=True, eq=False)
class Design:
    """The experiment, as `prepare` understood it. Methods take their model terms from here.

    Attributes
    ----------
    samples
        The sample sheet of the samples that are analysed, in their order.
    columns
        Each column's role, and whether it holds labels or numbers.
    levels, labels
        The groups of the tested column, the baseline first, and each sample's place among them.
        Several tested columns give their combinations, and none, or a quantity, one group.
    rivals
        Columns that are not part of the tested term, but could explain what it finds.
    """

    samples: pd.DataFrame
    columns: Mapping[str, Column]
    levels: tuple[str, ...]
    labels: Ints
    rivals: tuple[str, ...] = ()

    def named(self, *roles: Role) -> list[str]:
        """Return the columns that have one of these roles."""
        return [name for name, column in self.columns.items() if column.role in roles]

    @property
    def group(self) -> str | None:
        """The tested column, or the first of them."""
        return next(iter(self.named("tested")), None)

    @property
    def subject(self) -> str | None:
        """The unit of replication, if it was sampled more than once."""
        return next(iter(self.named("subject")), None)

    @property
    def covariates(self) -> list[str]:
        """The columns to fit beside the tested term: covariates, batches and blocks."""
        return self.named("covariate", "batch", "block")

    def codes(self, name: str) -> Ints:
        """Number a column's levels from 0, in an order that the samples' order does not change."""
        return level_codes(self.samples[name])

    def units(self, name: str) -> Ints:
        """Number the subjects in a column. A sample that names none is a subject of its own."""
        return unit_codes(self.samples[name])

    def separates(self, name: str) -> bool:
        """Tell whether some group has more than one value of a column."""
        return bool(self.samples[name].groupby(self.labels).nunique().max() > 1)

    def terms(self, names: Iterable[str] | None = None) -> dict[str, Floats]:
        """Return samples × columns for each of the `covariates`, to go beside an intercept."""
        return {
            name: model_columns(self.samples[name], is_label=self.columns[name].is_label)
            for name in (self.covariates if names is None else names)
        }


def level_names(column: pd.Series) -> pd.Series:
    """Spell a column as the names of groups, which are empty where it is missing."""
    codes, levels = pd.factorize(column)
    names = np.array([*map(level_name, levels.tolist()), ""], dtype=object)
    return pd.Series(names[codes], column.index, dtype=str, name=column.name)


def level_codes(column: pd.Series) -> Ints:
    """Number a column's levels from 0, in the order of their names."""
    codes, levels = pd.factorize(column)
    names = np.array([*map(level_name, levels.tolist()), ""])
    return np.unique(np.unique(names, return_inverse=True)[1][codes], return_inverse=True)[1]


def unit_codes(column: pd.Series) -> Ints:
    """Do as `level_codes` does, but give each sample without a value a number of its own."""
    codes, unnamed = level_codes(column), (level_names(column) == "").to_numpy()
    own = np.where(unnamed, len(codes) + np.arange(len(codes)), codes)
    return np.unique(own, return_inverse=True)[1]


def model_columns(column: pd.Series, *, is_label: bool) -> Floats:
    """Return an indicator for each level after the first, or one standardized column."""
    if is_label:
        codes = level_codes(column)
        return np.asarray(codes[:, None] == np.arange(1, codes.max() + 1), dtype=float)
    numbers: Floats = column.to_numpy(dtype=float)
    return np.reshape((numbers - numbers.mean()) / numbers.std(), (-1, 1))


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


def level_name(value: object) -> str:
    """Spell a value as the name of a group; empty if it is missing."""
    if pd.isna(value):
        return ""
    return f"{value:.12g}" if isinstance(value, float) else " ".join(str(value).split())


def name_words(name: object) -> list[str]:
    """Split a name into its words, in lower case.

    >>> name_words("BmWt_day2"), name_words("siCtrl")
    (['bm', 'wt', 'day'], ['si', 'ctrl'])
    """
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]


def control_among(levels: Sequence[str]) -> str | None:
    """Return the group that is most plainly a control, if one is more so than some other.

    >>> control_among(["BmKo", "BmWt"]), control_among(["WT_treated", "WT_mock", "KO_mock"])
    ('BmWt', 'WT_mock')
    >>> control_among(["WT_liver", "WT_lung"]) is None
    True
    """

    def score(level: str) -> int:
        if _CONTROL.fullmatch(plain_name(level)) or level == "0":
            return 10
        words = name_words(level)
        marks = [*words, *map("".join, pairwise(words))]
        negated = {"non", "not", "no"} & set(words)
        return 0 if negated else sum(bool(_CONTROL.fullmatch(word)) for word in marks)

    scores = [score(level) for level in levels]
    return levels[scores.index(max(scores))] if max(scores) > min(scores) else None


def order_levels(names: Iterable[str], column: str, baseline: str | float | None) -> list[str]:
    """List groups in natural order, after the baseline: by default, one named like a control.

    >>> order_levels(["day 10", "day 2", "Wild-type"], "group", None)
    ['Wild-type', 'day 2', 'day 10']
    """
    levels = sorted(names, key=_natural)
    if baseline is None:
        first = control_among(levels) or levels[0]
    else:
        wanted = level_name(baseline)
        matches = [name for name in levels if _natural(name)[:2] == _natural(wanted)[:2]]
        if not matches:
            raise InputError(
                f"The baseline '{baseline}' is not a group of '{column}'. "
                f"Choose from: {preview(levels, 20)}."
            )
        first = wanted if wanted in matches else matches[0]
    return [first, *(name for name in levels if name != first)]


def _natural(name: str) -> tuple[float, str, str]:
    if re.fullmatch(r"-?\d+\.?\d*", name):
        return float(name), "", name
    return math.inf, re.sub(r"\d+", lambda number: number[0].zfill(12), name.casefold()), name
