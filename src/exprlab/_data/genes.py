"""Finding genes by any of their names. All matching of genes goes through `GeneIndex.find`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np
import pandas as pd

from exprlab._data.cells import filled_text
from exprlab._data.names import by_key, is_identifier_header, plain_name
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, preview

_VERSION = re.compile(r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+$", re.IGNORECASE)
_SYMBOL_HEADERS = (
    *("symbol", "genesymbol", "hgncsymbol", "mgisymbol", "hugosymbol", "officialsymbol"),
    *("genename", "externalgenename", "gene", "name"),
)
_SEVERAL_NAMES = re.compile(r"///|[;|]")
"""How arrays' annotation separates the genes that one probe measures."""
_MAX_ROWS_PER_NAME = 20
"""A column whose values repeat more often holds kinds of genes, as ``biotype`` does. Exon and
probe tables stay below it."""


@dataclass(frozen=True)
class GeneSets:
    """The members of each set, such as a pathway, and the file they came from."""

    members: Mapping[str, Sequence[str]]
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True)
class Match:
    """The names that were found, in the order in which they were given.

    Attributes
    ----------
    left, right
        For each name that was found: its position among the names, and its first row.
    every_left, every_right
        The same, with an entry for each row of a name that has several, as a symbol has probes.
    missing
        The names that were not found.
    step
        A sentence for the record: the overlap, and any difference that was ignored.
    """

    left: Ints
    right: Ints
    every_left: Ints
    every_right: Ints
    missing: list[str]
    step: str


class _Names:
    """Names with their rows, numbered and keyed once for every search among them."""

    def __init__(self, names: list[str], rows: Iterable[int]) -> None:
        self.numbers = by_key(dict.fromkeys(names), str)
        codes = np.fromiter(map(self.numbers.__getitem__, names), np.int64)
        self.sizes = np.bincount(codes)
        self._rows = np.fromiter(rows, np.int64)[np.argsort(codes, kind="stable")]
        self._keyed: dict[Callable[[str], str], dict[str, int]] = {str: self.numbers}

    def by(self, key: Callable[[str], str]) -> dict[str, int]:
        if key not in self._keyed:
            self._keyed[key] = by_key(self.numbers, key)
        return self._keyed[key]

    def rows_of(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Return every row of these names, after the place of its name among them."""
        sizes = self.sizes[numbers]
        which = np.repeat(np.arange(len(numbers)), sizes)
        shifts = self.sizes.cumsum()[numbers] - sizes.cumsum()
        return which, self._rows[np.arange(len(which)) + shifts[which]]


class GeneIndex:
    """The identifiers of a table's rows, with whatever else its annotation calls them."""

    def __init__(self, identifiers: Iterable[str], annotation: pd.DataFrame | None = None) -> None:
        self.identifiers = _texts(identifiers)
        self._annotation = pd.DataFrame() if annotation is None else annotation

    @cached_property
    def symbols(self) -> pd.Series:
        """Each row's symbol, or its identifier if it has none. The index is the row number."""
        identifiers = pd.Series(self.identifiers, dtype=str)
        columns = {plain_name(name): name for name in self._annotation.columns}
        header = next((columns[name] for name in _SYMBOL_HEADERS if name in columns), None)
        if header is None:
            return identifiers
        symbols = filled_text(self._annotation[header]).reset_index(drop=True).str.strip()
        return symbols.where(symbols != "", identifiers)

    def with_symbols(self, table: pd.DataFrame, column: str = "gene") -> pd.DataFrame:
        """Give a table of results a last column ``symbol``, if symbols are known."""
        symbols = self.symbols.set_axis(self.identifiers)
        if "symbol" in table or (symbols == symbols.index).all():
            return table
        if table[column].tolist() == self.identifiers:  # Rows that share a name keep their own.
            return table.assign(symbol=symbols.to_numpy())
        return table.assign(symbol=table[column].map(symbols[~symbols.index.duplicated()]))

    def find(
        self,
        names: "Iterable[str] | GeneIndex",
        *,
        sources: tuple[str, str],
        minimum: int = 1,
        what: str = "genes",
    ) -> Match:
        """Find genes by identifier, then without version, by annotation, and without case.

        A loose match counts only if it leaves one candidate, since the fly's ``dl`` is not its
        ``Dl``. Given another index, its own annotation is tried too. ``sources`` says where the
        names and the rows come from. An overlap below ``minimum`` is refused, with examples.

        >>> index = GeneIndex(["p1", "p2", "p3"], pd.DataFrame({"symbol": ["Dbp", "Cry1", "Dbp"]}))
        >>> match = index.find(["Per1", "DBP"], sources=("the list", "the table"))
        >>> match.missing, match.right.tolist(), match.every_right.tolist()
        (['Per1'], [0], [0, 2])
        """
        other = names if isinstance(names, GeneIndex) else GeneIndex(names)
        wanted = other.identifiers
        pairs, ways = self._pairs(other._names)
        if 2 * len(np.unique(pairs[:, 0])) < min(len(wanted), len(self.identifiers)):
            for column, aliases in other._aliases.items():
                found = self._pairs(aliases)[0]
                if len(np.unique(found[:, 0])) > len(np.unique(pairs[:, 0])):
                    pairs, ways = found, [f"matched by the column '{column}' of {sources[0]}"]
        count = max(len(self.identifiers), 1)
        every_left, every_right = np.divmod(np.unique(pairs @ [count, 1]), count)
        left, first = np.unique(every_left, return_index=True)
        missing = [wanted[place] for place in np.delete(np.arange(len(wanted)), left).tolist()]
        overlap = f"{len(left):,} of the {len(wanted):,} {what} in {sources[0]} are in {sources[1]}"
        if len(left) < minimum:
            raise InputError(
                f"Only {overlap}; at least {minimum:,} must be. In {sources[0]}: "
                f"{preview(missing or wanted)}. In {sources[1]}: {preview(self.identifiers)}. "
                "Use the same kind of identifier in both."
            )
        step = f"{overlap} ({'; '.join(ways)})." if ways else f"{overlap}."
        return Match(left, every_right[first], every_left, every_right, missing, step)

    def _pairs(self, wanted: _Names) -> tuple[Ints, list[str]]:
        """Return pairs of a name's position and a row, and how the loose ones matched."""
        pending, parts, ways = np.ones(len(wanted.numbers), dtype=bool), [], []
        for way, names, key in self._spellings(wanted):
            ours, theirs = names.by(key), wanted.by(key)
            given = np.fromiter(theirs.values(), np.int64)
            found = np.fromiter(map(ours.get, theirs, repeat(-1)), np.int64)
            new = pending[given] & (found >= 0)
            name, left = wanted.rows_of(given[new])
            place, right = names.rows_of(found[new][name])
            parts.append(np.column_stack([left[place], right]))
            if way and len(left):
                ways.append(f"{len(left):,} of them {way}")
            pending[given[new]] = False
            if not pending.any():
                break
        return np.concatenate(parts), ways

    def _spellings(self, wanted: _Names) -> Iterator[tuple[str, _Names, Callable[[str], str]]]:
        """Yield the ways to match, strictest first: a description, the names and a key."""
        yield "", self._names, str
        yield "apart from the version", self._names, _without_version
        folded = set(map(str.casefold, wanted.numbers))
        columns = sorted(
            self._aliases.items(),
            key=lambda item: -len(folded.intersection(map(str.casefold, item[1].numbers))),
        )
        for column, aliases in columns:
            yield f"by '{column}'", aliases, _without_version
        yield "apart from letter case", self._names, _folded
        for column, aliases in columns:
            yield f"by '{column}', apart from letter case", aliases, _folded

    @cached_property
    def _names(self) -> _Names:
        return _Names(self.identifiers, range(len(self.identifiers)))

    @cached_property
    def _aliases(self) -> dict[str, _Names]:
        """The names in each column of annotation that names genes."""
        aliases = {}
        for header, column in self._annotation.reset_index(drop=True).items():
            names, rows = _split(column.dropna())
            # Lengths and positions would pass for Entrez identifiers.
            numbers = pd.to_numeric(pd.Series(names[:200]), errors="coerce").notna().all()
            named = is_identifier_header(str(header)) or "entrez" in plain_name(header)
            if (named or not numbers) and 0 < len(names) <= _MAX_ROWS_PER_NAME * len(set(names)):
                aliases[str(header)] = _Names(names, rows)
        return aliases


def _split(cells: pd.Series) -> tuple[list[str], list[int]]:
    """Return the names in a column, and the row of each."""
    names, rows = [], []
    for row, cell in zip(cells.index.tolist(), _texts(cells), strict=True):
        for part in _SEVERAL_NAMES.split(cell.strip().removesuffix(".0")):
            if (name := part.strip()) not in {"", "-", "---", "NA"}:
                names.append(name)
                rows.append(row)
    return names, rows


def _texts(names: Iterable[str]) -> list[str]:
    return list(map(str, names.tolist() if isinstance(names, pd.Index | pd.Series) else names))


def _without_version(name: str) -> str:
    return _VERSION.sub(r"\1", name) if "." in name else name


def _folded(name: str) -> str:
    return _without_version(name).casefold()
