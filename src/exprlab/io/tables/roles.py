"""Tell a table's identifiers, annotation and samples apart."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exprlab._data.names import is_identifier_header, plain_name
from exprlab._data.numbers import looks_numeric, parse_number
from exprlab._data.samples import Notes
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.columns import (
    annotation_headers,
    has_samples_in_rows,
    is_sample_fact,
    is_time_header,
)
from exprlab.io.tables.header_rows import Kind, kind_of, pattern_of
from exprlab.io.tables.headers import times_from_names

_ROW_NUMBER_HEADERS = ("", "x", "x1", "v1", "unnamed0", "index", "row", "no", "nr", "n", "number")
_SAMPLE_ACCESSION = re.compile(r"(GSM|[SED]R[RX])\d+|(TCGA|GTEX)-.+")
_GENE_ACCESSION = re.compile(r"(ENS[A-Z]*[GT]|FBgn|WBGene|ILMN_|AT\dG)[\d.]{5,}|\d\w+_at")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


@dataclass(frozen=True)
class Columns:
    """The names of a table's columns, and the first cells of each."""

    source: str
    header: list[str]
    cells: list[list[str]]

    @cached_property
    def used(self) -> list[int]:
        """The columns that have a name or any content."""
        return [place for place, name in enumerate(self.header) if name or any(self.cells[place])]

    @cached_property
    def _kinds(self) -> list[Kind]:
        return [kind_of(cells[:: max(len(cells) // 60, 1)]) for cells in self.cells]

    @cached_property
    def _known(self) -> list[bool]:
        """Whose names are those of annotation. Fractions under ``Target`` are still a sample."""
        known = annotation_headers(self.header)
        numeric = [place for place, kind in enumerate(self._kinds) if place and kind == "numbers"]
        samples = [place for place in numeric if not known[place]]
        for place in numeric:
            name = plain_name(self.header[place])
            if is_identifier_header(name) or name in ("start", "end"):
                known[place] = not any(map(_FRACTION.fullmatch, self.cells[place]))
            elif name == "total" and samples:  # Total RNA is a sample, and no sum of the others.
                too_small = self._sums([place]) < 0.95 * self._sums(samples) - 1
                known[place] = bool(too_small.mean() < 0.5)
        return known

    def _sums(self, places: list[int]) -> Floats:
        cells = [[parse_number(c.replace(",", ".")) for c in self.cells[p][:50]] for p in places]
        with np.errstate(all="ignore"):
            sums: Floats = np.nansum(np.array(cells, dtype=float), axis=0)
        return sums

    def hold_genes(self, n_rows: int) -> bool:
        """Tell whether the rows are samples: by a time column, or by how they are named."""
        if has_samples_in_rows(self.header):
            return True
        if all(map(_SAMPLE_ACCESSION.fullmatch, self.cells[0])):
            return True
        if 2 * sum(bool(_GENE_ACCESSION.fullmatch(name)) for name in self.header) > len(
            self.header
        ):
            return True
        # Tall tables, such as UCSC Xena's, also have "sample" above their genes.
        described = any(
            is_sample_fact(self.header[p]) and self._is_text(p) and not self._known[p]
            for p in self.used[1:]
        )
        if plain_name(self.header[0]).startswith("sample") and (
            described or len(self.header) > n_rows
        ):
            return not times_from_names(self.header[1:]).axis
        if is_identifier_header(self.header[0]) and plain_name(self.header[0]) not in (
            "id",
            "name",
        ):
            return False
        axis = times_from_names(self.cells[0]).axis
        timed = axis and axis.unit and min(axis.times) < 100 and max(axis.times) < 2000
        padded = any(re.search(r"(?<![\d.])0\d\d", name) for name in self.cells[0])
        return bool(timed) and not padded and not times_from_names(self.header[1:]).axis

    def refuse_long_layout(self) -> None:
        """Refuse a row for each gene and sample, which would pass for repeats of one sample."""
        genes = [p for p in self.used if is_identifier_header(self.header[p])]
        genes = [p for p in genes if not is_sample_fact(self.header[p])]
        melted = [p for p in self.used if plain_name(self.header[p]) == "variable"]
        samples = melted + [
            p for p in self.used if is_sample_fact(self.header[p]) and p not in genes
        ]
        if not genes or not samples or sum(not self._is_text(p) for p in self.used) > 5:
            return
        cells = self.cells[samples[0]]
        name, ids = self.header[samples[0]], self.cells[genes[0]]
        repeated = 2 * len(set(ids)) <= len(ids) == len(set(zip(ids, cells, strict=True)))
        naming = (
            melted
            or is_time_header(name)
            or "sample" in name.lower()
            or (repeated and self._is_text(samples[0]))
        )
        if naming and len(set(cells)) < len(cells) and self._is_text(genes[0]):
            raise InputError(
                f"{self.source} has a row for each '{self.header[genes[0]]}' and "
                f"'{self.header[samples[0]]}'. Pivot it to a row for each gene and a column for "
                "each sample."
            )

    def roles_of_genes(self) -> tuple[None, list[int], list[int]]:
        """Return, where samples are in rows, no identifier, the facts and the genes."""
        facts = {p for p in self.used if self._is_text(p) or is_sample_fact(self.header[p])}
        if not self.header[self.used[0]] or not facts:
            facts.add(self.used[0])
        return None, sorted(facts), self._checked([p for p in self.used if p not in facts])

    def roles(self, notes: Notes) -> tuple[int, list[int], list[int]]:
        """Return the column of identifiers, those of annotation, and those of values."""
        facts = {place for place in self.used if self._is_text(place) or self._known[place]}
        candidates = self.used
        if self._numbers_rows(facts):
            notes.steps.append("The first column numbers the rows, and is not the identifier.")
            candidates = candidates[1:]
        identifier = self._identifier(candidates, facts)
        values = [place for place in candidates if place != identifier and place not in facts]
        # A few numbers to the left of a symbol are not among the samples to its right.
        middle = values[(len(values) - 1) // 2] if values else 0
        worded = [p for p in facts if p < middle and self._known[p] and self._is_text(p)]
        worded = [p for p in worded if self.header.count(self.header[p]) == 1]
        facts.update(values[: bisect(values, max(worded, default=-1))])
        values = [place for place in values if place not in facts]
        spoiled = self._spoiled_samples(facts - {identifier}, values)
        facts, values = facts - spoiled, sorted([*values, *spoiled])
        return identifier, sorted(facts - {identifier}), self._checked(values)

    def _spoiled_samples(self, facts: set[int], values: list[int]) -> set[int]:
        """Find samples that are mostly bad cells. They are faults to report, not annotation."""
        patterns = {pattern_of(self.header[place]) for place in values}
        return {
            place
            for place in facts
            if not self._known[place]
            and values
            and (
                pattern_of(self.header[place]) in patterns
                or (values[0] < place < values[-1] and any(map(looks_numeric, self.cells[place])))
            )
        }

    def _is_text(self, place: int) -> bool:
        if self._kinds[place] == "empty":  # Sparse notes may have escaped the sampled cells.
            return kind_of(self.cells[place]) == "text"
        return self._kinds[place] == "text"

    def _checked(self, values: list[int]) -> list[int]:
        names = preview(filter(None, self.header), 12)
        if unnamed := [place for place in values if not self.header[place]]:
            raise InputError(
                f"{self.source}: column {unnamed[0] + 1} has values but no name in the header "
                f"({names}). Name it, or remove it."
            )
        if not values:
            raise InputError(f"{self.source} has no column of expression values, only: {names}.")
        return values

    def _numbers_rows(self, facts: set[int]) -> bool:
        """Tell whether the first column is left over from a data frame's row numbers."""
        if len(self.used) < 3:
            return False
        first, second = self.used[:2]
        cells, following = [cell for cell in self.cells[first] if cell], self.header[second]
        if (
            second not in facts
            or plain_name(self.header[first]) not in _ROW_NUMBER_HEADERS
            or not all(cell.isdecimal() and len(cell) < 10 for cell in cells)
            or (self._known[second] and not is_identifier_header(following))
        ):
            return False
        counted = list(map(int, cells))
        consecutive = counted in (list(range(len(cells))), list(range(1, len(cells) + 1)))
        # Other numbers before a symbol may be Entrez identifiers.
        return consecutive or (is_identifier_header(following) and not _is_symbol(following))

    def _identifier(self, candidates: list[int], facts: set[int]) -> int:
        first, header = candidates[0], self.header
        named = [p for p in candidates if p in facts and is_identifier_header(header[p])]
        text = [p for p in candidates if self._is_text(p)]
        if not header[first] or first in named or (first in text and not self._known[first]):
            return first
        if named:
            return min(named, key=lambda place: _is_symbol(header[place]))
        cells = [cell for cell in self.cells[first] if cell]
        labels = all(map(str.isdecimal, cells)) or kind_of(cells, share=0.9) == "text"
        patterns = {pattern_of(name) for name in header[first + 1 :]}
        like_sample = looks_numeric(header[first]) or pattern_of(header[first]) in patterns
        if labels and not like_sample and not (text and (first in facts or candidates[-1] in text)):
            return first
        if text:
            return text[0]
        raise InputError(
            f"{self.source} has no column of identifiers: '{header[first]}' holds values, like "
            "the other columns. Add the genes' names as the first column."
        )


def _is_symbol(name: str) -> bool:
    return bool(re.search("symbol|name", name, re.IGNORECASE))
