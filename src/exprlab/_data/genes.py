"""Identifiers: matching them between sources, and merging those that repeat."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, preview, require_choice

_SYMBOL_HEADERS = ("symbol", "genesymbol", "genename", "externalgenename", "gene", "name")

CollapseRule: TypeAlias = Literal["auto", "sum", "mean", "median", "highest"]

_IDENTIFIER_HEADER = re.compile(
    r"(ensembl|entrez|ncbi|hgnc|mgi|refseq|affy|systematic|official)?"
    r"(gene|probe|probeset|transcript|feature|target|tracking|y?orf|locus|protein|clone|spot|row)?"
    r"s?((stable)?id(version)?|identifier|name|symbol|accession|accessionnumber|tag|list)?s?|idref|uniqid|uid|hugosymbol"
)
_VERSION = re.compile(r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+$", re.IGNORECASE)


def plain_name(name: object) -> str:
    """Reduce a column's name to its letters and digits, in lower case.

    >>> plain_name("Gene.ID ")
    'geneid'
    """
    return re.sub(r"[\W_]+", "", str(name).casefold())


def is_identifier_header(name: str) -> bool:
    """Tell whether a name, such as ``Gene ID`` or ``probe``, heads a column of identifiers."""
    plain = plain_name(name)
    return len(plain) > 1 and plain != "ss" and bool(_IDENTIFIER_HEADER.fullmatch(plain))


@dataclass(frozen=True)
class Match:
    """The names that two sources share, in the order of the first.

    Attributes
    ----------
    left, right
        The position of each shared name in the first and in the second source.
    missing
        The names of the first source that the second lacks.
    step
        A sentence for the record: the overlap, and any difference that was ignored.
    """

    left: Ints
    right: Ints
    missing: list[str]
    step: str


def match_names(
    left: Iterable[str],
    right: Iterable[str],
    *,
    sources: tuple[str, str],
    minimum: int = 1,
    what: str = "genes",
) -> Match:
    """Match identifiers, and refuse an overlap below ``minimum`` with examples from each side.

    Exact matches come first. The others may differ in letter case or in the version of an
    Ensembl or RefSeq accession, if that leaves one candidate. A name that repeats on the right is
    matched to its first occurrence, so `collapse` tables beforehand.

    >>> match_names(["Per1", "Dbp"], ["DBP", "Cry1"], sources=("the list", "the table")).right
    array([0])
    """
    ours, theirs = list(map(str, left)), list(map(str, right))
    found = positions_by(ours, theirs, str)
    n_exact = int((found >= 0).sum())
    if n_exact < len(ours):
        loose = positions_by(ours, theirs, lambda name: _VERSION.sub(r"\1", name).casefold())
        found = np.where(found >= 0, found, loose)
    shared = np.flatnonzero(found >= 0)
    missing = [ours[place] for place in np.flatnonzero(found < 0)]
    overlap = f"{len(shared):,} of the {len(ours):,} {what} in {sources[0]} are in {sources[1]}"
    if len(shared) < minimum:
        raise InputError(
            f"Only {overlap}; at least {minimum:,} must be. In {sources[0]}: "
            f"{preview(missing or ours)}. In {sources[1]}: {preview(theirs)}. "
            "Use the same kind of identifier in both."
        )
    if len(shared) > n_exact:
        overlap += f" ({len(shared) - n_exact:,} of them apart from letter case or version)"
    return Match(shared, found[shared], missing, f"{overlap}.")


def positions_by(left: Sequence[str], right: Sequence[str], key: Callable[[str], str]) -> Ints:
    """Find each left name on the right, or -1. A key that different names share matches nothing."""
    first = {name: place for place, name in reversed(list(enumerate(right)))}
    keyed = {name: key(name) for name in {*left, *first}}
    uses = Counter(keyed[name] for name in first) | Counter(keyed[name] for name in set(left))
    places = {keyed[name]: place for name, place in first.items() if uses[keyed[name]] == 1}
    return np.array([places.get(keyed[name], -1) for name in left], dtype=np.int64)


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


def unique_names(names: Sequence[str]) -> list[str]:
    """Number the names that repeat, as replicates.

    >>> unique_names(["2", "2", "6"])
    ['2_rep1', '2_rep2', '6']
    """
    counts, taken = Counter(names), set(names)
    last: Counter[str] = Counter()
    unique = []
    for name in names:
        candidate = name
        while counts[name] > 1 and candidate in taken:
            last[name] += 1
            candidate = f"{name}_rep{last[name]}"
        taken.add(candidate)
        unique.append(candidate)
    return unique


def symbols_of(data: Expression) -> pd.Series:
    """Return each row's symbol, or its identifier if it has none. The index is the row number."""
    identifiers = pd.Series(data.values.index)
    columns = {plain_name(name): name for name in data.genes}
    header = next((columns[name] for name in _SYMBOL_HEADERS if name in columns), None)
    if header is None:
        return identifiers
    symbols = data.genes[header].reset_index(drop=True).fillna("").astype(str).str.strip()
    return symbols.where(symbols != "", identifiers)


@dataclass(frozen=True)
class GeneSets:
    """The members of each set, such as a pathway, and the file they came from."""

    members: Mapping[str, Sequence[str]]
    provenance: Provenance = field(default_factory=Provenance)
