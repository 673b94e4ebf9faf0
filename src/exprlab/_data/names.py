"""Names of columns and samples, compared as people mean them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from exprlab._runtime.arrays import Ints

_IDENTIFIER_HEADER = re.compile(
    r"(ensembl|entrez|ncbi|hgnc|mgi|refseq|affy|systematic|official)?"
    r"(gene|probe|probeset|transcript|feature|target|tracking|y?orf|locus|protein|clone|spot|row)?"
    r"s?((stable)?id(version)?|identifier|name|symbol|accession|accessionnumber|tag|list)?s?|idref|uniqid|uid|hugosymbol"
)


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


def by_key(names: Iterable[str], key: Callable[[str], str]) -> dict[str, int]:
    """Map keys to the places of distinct names. A key that different names share is left out."""
    keys = list(map(key, names))
    places = dict(zip(keys, range(len(keys)), strict=True))
    if len(places) == len(keys):
        return places
    return {each: places[each] for each, uses in Counter(keys).items() if uses == 1}


def positions_by(left: Sequence[str], right: Sequence[str], key: Callable[[str], str]) -> Ints:
    """Find each left name on the right, or -1. A key that different names share matches nothing."""
    first = {name: place for place, name in reversed(list(enumerate(right)))}
    places, shared = list(first.values()), by_key(set(left), key)
    found = {each: places[i] for each, i in by_key(first, key).items() if each in shared}
    return np.array([found.get(key(name), -1) for name in left], dtype=np.int64)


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


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    r"""Return the names that match a pattern whole, by one search of them all.

    A pattern that first looks ahead at a character or two passes over the other names quickly.

    >>> matching(r"\d+-Sep", ["SEPT2", "2-Sep", "12-Sept"])
    ['2-Sep']
    """
    return [found[1] for found in re.finditer(f"\n({pattern})(?=\n)", "\n".join(["", *names, ""]))]
