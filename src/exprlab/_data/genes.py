"""Finding genes by any of their names. All matching of genes goes through `GeneIndex.find`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from exprlab._data.names import is_identifier_header, plain_name, positions_by
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, preview

_VERSION = re.compile(r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+$", re.IGNORECASE)
_SYMBOL_HEADERS = (
    *("symbol", "genesymbol", "hgncsymbol", "mgisymbol", "hugosymbol", "officialsymbol"),
    *("genename", "externalgenename", "gene", "name"),
)
_SEVERAL_NAMES = r"\s*(?:///|[;|])\s*"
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
        symbols = self._annotation[header].reset_index(drop=True).astype(str).fillna("").str.strip()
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
        pairs, ways = self._pairs(wanted)
        if 2 * pairs["left"].nunique() < min(len(wanted), len(self.identifiers)):
            for column, (aliases, rows) in other._aliases.items():
                found = self._pairs(aliases)[0]
                found["left"] = rows[found["left"]]
                if found["left"].nunique() > pairs["left"].nunique():
                    pairs, ways = found, [f"matched by the column '{column}' of {sources[0]}"]
        every = np.unique(pairs.to_numpy(np.int64), axis=0)
        left, first = np.unique(every[:, 0], return_index=True)
        missing = [wanted[place] for place in np.setdiff1d(np.arange(len(wanted)), left)]
        overlap = f"{len(left):,} of the {len(wanted):,} {what} in {sources[0]} are in {sources[1]}"
        if len(left) < minimum:
            raise InputError(
                f"Only {overlap}; at least {minimum:,} must be. In {sources[0]}: "
                f"{preview(missing or wanted)}. In {sources[1]}: {preview(self.identifiers)}. "
                "Use the same kind of identifier in both."
            )
        step = f"{overlap} ({'; '.join(ways)})." if ways else f"{overlap}."
        return Match(left, every[first, 1], every[:, 0], every[:, 1], missing, step)

    def _pairs(self, wanted: list[str]) -> tuple[pd.DataFrame, list[str]]:
        """Return the positions of names (``left``) and rows, and how the loose ones matched."""
        pending, parts, ways = np.ones(len(wanted), dtype=bool), [], []
        for way, names, rows, key in self._spellings(wanted):
            first = positions_by(wanted, names, key)
            left = np.flatnonzero(pending & (first >= 0))
            codes = pd.factorize(np.array(names, dtype=object))[0]
            found = pd.DataFrame({"left": left, "name": codes[first[left]]})
            parts.append(found.merge(pd.DataFrame({"name": codes, "right": rows}), on="name"))
            if way and len(left):
                ways.append(f"{len(left):,} of them {way}")
            pending[left] = False
            if not pending.any():
                break
        return pd.concat(parts)[["left", "right"]], ways

    def _spellings(
        self, wanted: list[str]
    ) -> Iterator[tuple[str, list[str], Ints, Callable[[str], str]]]:
        """Yield the ways to match, strictest first: a description, names, their rows and a key."""
        own = (self.identifiers, np.arange(len(self.identifiers)))
        yield "", *own, str
        yield "apart from the version", *own, _without_version
        folded = set(map(str.casefold, wanted))
        columns = sorted(
            self._aliases.items(),
            key=lambda item: -len(folded.intersection(map(str.casefold, item[1][0]))),
        )
        for column, aliases in columns:
            yield f"by '{column}'", *aliases, _without_version
        yield "apart from letter case", *own, _folded
        for column, aliases in columns:
            yield f"by '{column}', apart from letter case", *aliases, _folded

    @cached_property
    def _aliases(self) -> dict[str, tuple[list[str], Ints]]:
        """The names in each column of annotation that names genes, and the row of each."""
        aliases = {}
        for header, column in self._annotation.reset_index(drop=True).items():
            cells = column.dropna().astype(str).str.strip().str.replace(r"\.0$", "", regex=True)
            cells = cells.str.split(_SEVERAL_NAMES, regex=True).explode()
            cells = cells[~cells.isin(["", "-", "---", "NA"])]
            # Lengths and positions would pass for Entrez identifiers.
            numbers = pd.to_numeric(cells[:200], errors="coerce").notna().all()
            named = is_identifier_header(str(header)) or "entrez" in plain_name(header)
            if (named or not numbers) and 0 < len(cells) <= _MAX_ROWS_PER_NAME * cells.nunique():
                aliases[str(header)] = (cells.tolist(), cells.index.to_numpy(np.int64))
        return aliases


def _texts(names: Iterable[str]) -> list[str]:
    return list(map(str, names.tolist() if isinstance(names, pd.Index | pd.Series) else names))


def _without_version(name: str) -> str:
    return _VERSION.sub(r"\1", name) if "." in name else name


def _folded(name: str) -> str:
    return _without_version(name).casefold()
