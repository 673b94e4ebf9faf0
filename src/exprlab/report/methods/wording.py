"""Phrases that the descriptions share."""

from collections.abc import Iterable

import pandas as pd

from exprlab._data.facts import Modelled
from exprlab._data.provenance import Role
from exprlab._data.result import Result
from exprlab._data.status import CONSTANT, LOW_COUNTS, OK, TOO_FEW

CORRECTIONS = {
    "bh": "the Benjamini–Hochberg method (Benjamini and Hochberg 1995)",
    "by": "the Benjamini–Yekutieli method (Benjamini and Yekutieli 2001)",
    "storey": "Storey’s method with λ = 0.5 (Storey 2002)",
    "bonferroni": "the Bonferroni method",
}
BH = CORRECTIONS["bh"]
_MOST_LISTED = 12
"""A convention: a longer list belongs in a table."""


def listed(items: Iterable[object], joint: str = "and") -> str:
    """Join items as a sentence does.

    >>> listed("abc"), listed("ab", "or"), listed(range(20))[-20:]
    ('a, b and c', 'a or b', ' 10, 11 and 8 others')
    """
    words = list(map(str, items))
    if len(words) > _MOST_LISTED + 1:
        words[_MOST_LISTED:] = [f"{len(words) - _MOST_LISTED:,} others"]
    return f" {joint} ".join([", ".join(words[:-1]), words[-1]]) if words[1:] else "".join(words)


def quoted(*names: object, joint: str = "and") -> str:
    """List the user's own names."""
    return listed((f"‘{name}’" for name in names), joint)


def counted(number: int, noun: str) -> str:
    """Put a number before its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def led_by(phrase: str, sentence: str) -> str:
    """Open a sentence with a phrase."""
    return f"{phrase}, {sentence[0].lower()}{sentence[1:]}"


def percent(share: float) -> str:
    """Spell a share."""
    return f"{100 * share:g}%"


def named(result: Result, *roles: Role) -> list[str]:
    """Return the columns of the design that have one of these roles."""
    return [column.name for column in result.provenance.design if column.role in roles]


def terms(result: Result, names: Iterable[str] | None = None) -> list[str]:
    """Say how some columns entered a model; by default the covariates, batches and blocks."""
    numbers = {column.name for column in result.provenance.design if not column.is_label}
    names = named(result, "covariate", "batch", "block") if names is None else names
    return [
        f"{quoted(name)} (as a {'linear term' if name in numbers else 'factor'})" for name in names
    ]


def allowing_for(items: list[str]) -> str:
    """Return the end of a sentence about a model, or nothing."""
    return f", allowing for {listed(items)}" if items else ""


def group_sizes(labels: Iterable[object]) -> str:
    """List the groups with their numbers of samples."""
    counts = pd.Series(list(labels)).value_counts().sort_index()
    return listed(f"{quoted(name)} (n = {count:,})" for name, count in counts.items())


def sampling(result: Result) -> str:
    """Describe the times of a course."""
    assert result.data is not None
    times, unit = result.data.samples["time"], result.data.time_unit
    span = f"from {times.min():g} to {times.max():g}{f' {unit}' if unit else ''}"
    return f"{len(times):,} samples at {times.nunique():,} times {span}"


def untested(status: pd.Series, verb: str = "tested") -> str:
    """Count the genes that were left out for another reason than the filter for counts."""
    counts = status[~status.isin([OK, LOW_COUNTS])].value_counts()
    reasons = {
        "had too few values": counts.get(TOO_FEW, 0),
        "did not vary": counts.get(CONSTANT, 0),
        "did not suit the method": counts.drop([TOO_FEW, CONSTANT], errors="ignore").sum(),
    }
    found = [f"{reason} ({count:,})" for reason, count in reasons.items() if count]
    return f"Genes that {listed(found, 'or')} were not {verb}." if found else ""


def modelled(result: Result) -> set[str]:
    """Return what an analysis recorded that it allowed for, or took from another."""
    return {fact.what for fact in result.provenance.facts if isinstance(fact, Modelled)}


def sets_tested(table: pd.DataFrame, least: int) -> str:
    """Count the gene sets of a table that were large enough to test."""
    count = table["set"][table["size"] >= least].nunique()
    return f"{counted(count, 'set')} with at least {least} analysed genes"
