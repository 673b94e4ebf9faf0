"""What a column's name says about it, and tables that have their samples in rows."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from exprlab._data.names import is_identifier_header, plain_name
from exprlab._data.numbers import MISSING, looks_numeric, parse_number
from exprlab._data.samples import SAMPLE_HEADERS, Notes
from exprlab._data.times import time_column
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.headers import times_from_names

_ROW_NUMBER_HEADERS = ("", "x", "x1", "v1", "unnamed0", "index", "row", "no", "nr", "n", "number")
_SAMPLE_ACCESSION = re.compile(r"(GSM|[SED]R[RX])\d+|(TCGA|GTEX)-.+")
_GENE_ACCESSION = re.compile(r"(ENS[A-Z]*[GT]|FBgn|WBGene|ILMN_|AT\dG)[\d.]{5,}|\d\w+_at")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


Kind: TypeAlias = Literal["numbers", "text", "empty"]

_ANNOTATION = re.compile(
    r"(gene|transcript|tx|tss|cds|exon|exonic|effective|eff|feature)?"
    r"(chr|chrom|chromosome|seqnames?|start|end|stop|strand|length|width|position|(bio)?type|"
    r"title|description|gccontent)(position|pos|name|bp|kb)?"
    r"|annotation|function|comments?|notes?|remarks?|alias(es)?|synonyms?|status|cluster|index"
    r"|chromosomescaffoldname|copies|coverage|gid|gweight|gorder|unigene|genbank|taxid|rank|score"
    r"|(adj|adjusted|bh|raw)?[pq]val(ue)?(adj)?|padj|fdr|basemean|aveexpr|logcpm|lfcse|stat"
    r"|log\d*fc|(log\d*)?foldchange|mean|average|avg|median|stdev|variance|total|sum"
    r"|bhq|adjp|(row|max|min)(means?|sums?|imum)"
)
_ANNOTATION_PART = re.compile(
    r"(^|[\W_])(p[\W_]?val(ue)?|padj|fdr|log2?fc|log2foldchange|entrez\w*|bead_stderr|avg_nbeads)"
    r"([\W_]|$)|[a-z][\W_]id$",
    re.IGNORECASE,
)
_BESIDE_TESTS = ("t", "b", "f", "lr", "per", "lag", "amp", "period", "phase", "amplitude")
_MEASURES = ("(raw|read)?.?counts?", "(avg.)?signal", "tpm", "[fr]pkm", "cpm", "mean")
_DETAILS = "conf.(lo|hi)|detection|narrays|array.stdev|sd|sem?"
_STATISTIC = "avg|ave|average|mean|median|sd|se|sem|std|stdev|cv|var|sum|total"
_SUMMARY = re.compile(rf"(?i)^(?:{_STATISTIC})[\W_]+(?=\D+$)|[\W_]+(?:{_STATISTIC})\)?$")
_CHANGE = re.compile(
    r"(?i)^(?:l2?fc|fc|fold|p|t.?test|(?:log2?.?)?ratio)$|^fc[\W_]\D{2}|[\W_]fc$|fold.?change"
)
_ERRORS = ("sem", "stdev", "stderr")
_SAMPLE_COLUMN = re.compile(
    r"series|rep|replicate|batch|group|condition|class|treatment|genotype|subject|sex|age|dose"
    r"|labels?|outcome|phenotype|diagnosis|response"
    r"|(mouse|animal|patient|donor|individual|subject)(id)?|tissue|(body)?weight"
)


def annotation_headers(header: Sequence[str]) -> list[bool]:
    """Tell which names, such as ``Length`` or ``padj``, head annotation.

    >>> annotation_headers(["symbol", "SD", "Length"]), annotation_headers(["Mean", "SD"])
    ([True, False, True], [True, True])
    """
    plain = [plain_name(name) for name in header]
    known = set(plain) - {""}
    # Alone, SD is as likely to be a group of samples.
    spreads = ("sd", "se", "sem", "std") if {"mean", "average", "avg"} & known else ()
    # The t and B of limma stand among its other statistics. Elsewhere they are kinds of cells.
    tested = {"adjpval", "pvalue", "adjp", "bhq"} & known and "a" not in known
    beside = (*spreads, *(_BESIDE_TESTS if tested else ()))
    others = _other_measures(header) | _summaries(header)
    return [
        bool(_ANNOTATION.fullmatch(word) or _ANNOTATION_PART.search(name))
        or word in beside
        or name in others
        or any(word.endswith(end) and word.removesuffix(end) in known for end in _ERRORS)
        or is_identifier_header(name)
        for name, word in zip(header, plain, strict=True)
    ]


def _summaries(header: Sequence[str]) -> set[str]:
    """Find ``ctl_avg`` beside ``ctl_1`` and ``ctl_2``, and ``FC`` beside such replicates."""
    found = {name: plain_name(_SUMMARY.sub("", name)) for name in header if _SUMMARY.search(name)}
    changes = set(filter(_CHANGE.search, header))
    if not found and not changes:
        return set()
    rest = [plain_name(name) for name in header if name not in found and name not in changes]
    stems = [re.sub(r"(rep|r)?\d+$", "", name) for name in rest if name[-1:].isdigit()]
    # SD and SE also name diets, and FC the frontal cortex, in tables without replicates.
    summaries = {name for name, stem in found.items() if stem and stems.count(stem) >= 2}
    if len(set(stems)) < len(stems):
        summaries |= changes | {name for name in found if re.search(r"(?i)avg|average|mean", name)}
    return summaries


def _other_measures(header: Sequence[str]) -> set[str]:
    """Find columns that give the same samples again, as ``A_fpkm`` does beside ``A_count``."""
    samples: list[dict[str, str]] = []
    for measure in (*_MEASURES, _DETAILS):
        word = re.compile(rf"^(?:{measure})[\W_]+|[\W_]+(?:{measure})$", re.IGNORECASE)
        samples.append({name: word.sub("", name) for name in header if word.search(name)})
    first = next((found for found in samples[:-1] if found), {})
    stems = set(first.values())
    again = (found for found in samples if found is not first and stems <= set(found.values()))
    return {name for found in again for name, stem in found.items() if stem in stems}


def has_samples_in_rows(header: Sequence[str]) -> bool:
    """Tell whether a header has a time column, and genes for its other columns."""
    timing = [name for name in header if is_time_header(name)]
    if not timing:
        return False
    # In the corner above gene names, "time" labels the header itself.
    others = [name for name in header[1:] if name]
    return timing != [header[0]] or times_from_names(others).axis is None


def describes_samples(name: str) -> bool:
    """Tell whether a column beside genes, in a table with samples in rows, is no gene."""
    plain = plain_name(name)
    named = plain in SAMPLE_HEADERS and plain != "run"  # A gene of the fly.
    return is_time_header(name) or named or bool(_SAMPLE_COLUMN.fullmatch(plain))


def is_time_header(name: str) -> bool:
    """Tell whether a name announces times, and cannot be a gene's, as the fly's ``ct`` is."""
    return time_column(name) is not None and name.strip() not in ("ct", "Ct")


def kind_of(cells: Sequence[str], share: float = 0.5) -> Kind:
    """Call cells numbers if that share of those that are not missing looks numeric."""
    filled = [cell for cell in cells if cell not in MISSING]
    if not filled:
        return "empty"
    return "numbers" if sum(map(looks_numeric, filled)) >= share * len(filled) else "text"


def pattern_of(name: str) -> str:
    """Reduce a name to its form, so that ``gene7`` and ``gene12`` are alike."""
    return re.sub(r"\d+", "9", name)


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
            describes_samples(self.header[p]) and self._is_text(p) and not self._known[p]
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

    def roles_of_genes(self) -> tuple[None, list[int], list[int]]:
        """Return, where samples are in rows, no identifier, the metadata and the genes."""
        metadata = {p for p in self.used if self._is_text(p) or describes_samples(self.header[p])}
        metadata -= {
            p for p in metadata if self.header[p] == "CT" and not self._is_text(p)
        }  # Perhaps a qPCR's values.
        numbered = all(map(str.isdecimal, self.cells[self.used[0]]))
        named = numbered and is_identifier_header(self.header[self.used[0]])
        if not self.header[self.used[0]] or named:
            metadata.add(self.used[0])
        return None, sorted(metadata), self._checked([p for p in self.used if p not in metadata])

    def roles(self, notes: Notes) -> tuple[int, list[int], list[int]]:
        """Return the column of identifiers, those of annotation, and those of values."""
        metadata = {place for place in self.used if self._is_text(place) or self._known[place]}
        candidates = self.used
        if self._numbers_rows(metadata):
            notes.steps.append("The first column numbers the rows, and is not the identifier.")
            candidates = candidates[1:]
        identifier = self._identifier(candidates, metadata)
        values = [place for place in candidates if place != identifier and place not in metadata]
        # A few numbers to the left of a symbol are not among the samples to its right.
        middle = values[(len(values) - 1) // 2] if values else 0
        worded = [p for p in metadata if p < middle and self._known[p] and self._is_text(p)]
        worded = [p for p in worded if self.header.count(self.header[p]) == 1]
        metadata.update(values[: bisect(values, max(worded, default=-1))])
        values = [place for place in values if place not in metadata]
        spoiled = self._spoiled_samples(metadata - {identifier}, values)
        metadata, values = metadata - spoiled, sorted([*values, *spoiled])
        return identifier, sorted(metadata - {identifier}), self._checked(values)

    def _spoiled_samples(self, metadata: set[int], values: list[int]) -> set[int]:
        """Find samples that are mostly bad cells. They are faults to report, not annotation."""
        patterns = {pattern_of(self.header[place]) for place in values}
        return {
            place
            for place in metadata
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
                f"({names}). If the header is shifted to the left, put a name for the genes "
                "before it; otherwise name the column, or remove it."
            )
        if not values:
            raise InputError(f"{self.source} has no column of expression values, only: {names}.")
        return values

    def _numbers_rows(self, metadata: set[int]) -> bool:
        """Tell whether the first column is left over from a data frame's row numbers."""
        if len(self.used) < 3:
            return False
        first, second = self.used[:2]
        cells, following = [cell for cell in self.cells[first] if cell], self.header[second]
        if (
            second not in metadata
            or plain_name(self.header[first]) not in _ROW_NUMBER_HEADERS
            or not all(cell.isdecimal() and len(cell) < 10 for cell in cells)
            or (self._known[second] and not is_identifier_header(following))
        ):
            return False
        counted = list(map(int, cells))
        consecutive = counted in (list(range(len(cells))), list(range(1, len(cells) + 1)))
        # Other numbers before a symbol may be Entrez identifiers.
        return consecutive or (is_identifier_header(following) and not _is_symbol(following))

    def _identifier(self, candidates: list[int], metadata: set[int]) -> int:
        first, header = candidates[0], self.header
        named = [p for p in candidates if p in metadata and is_identifier_header(header[p])]
        text = [p for p in candidates if self._is_text(p)]
        if not header[first] or first in named or (first in text and not self._known[first]):
            return first
        if named:
            return min(named, key=lambda place: _is_symbol(header[place]))
        cells = [cell for cell in self.cells[first] if cell]
        labels = all(map(str.isdecimal, cells)) or kind_of(cells, share=0.9) == "text"
        patterns = {pattern_of(name) for name in header[first + 1 :]}
        like_sample = looks_numeric(header[first]) or pattern_of(header[first]) in patterns
        if (
            labels
            and not like_sample
            and not (text and (first in metadata or candidates[-1] in text))
        ):
            return first
        if text:
            return text[0]
        raise InputError(
            f"{self.source} has no column of identifiers: '{header[first]}' holds values, like "
            "the other columns. Add the genes' names as the first column."
        )


def _is_symbol(name: str) -> bool:
    return bool(re.search("symbol|name", name, re.IGNORECASE))
