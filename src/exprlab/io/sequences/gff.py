"""The places of genes, from GFF3 and GTF files."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from exprlab._runtime.errors import InputError, flag, preview
from exprlab.io.text import PathName, read_lines

_ATTRIBUTE = re.compile(r'([\w.-]+)(?:=|\s+)"*([^";]*)')
_ALIASES = ("gene_id", "locus_tag", "Name", "gene_name", "gene_symbol", "gene", "locus")
_PARTS = {"mrna", "transcript", "exon", "cds"}
_POSITION = re.compile(r"\d+|\d(\.\d{1,9})?e\+\d\d")  # R writes 100000 as 1e+05.
_MAX_DEPTH = 10


class _Feature(NamedTuple):
    kind: str
    chromosome: str
    start: int
    end: int
    strand: str
    attributes: dict[str, str]


def read_genes(path: PathName, *, feature: str = "gene") -> pd.DataFrame:
    """Return each gene's ``chromosome``, ``start``, ``end``, ``strand`` and other names.

    A gene spans its lines of the type ``feature``. A file without gene lines gives the span of
    each gene's transcripts, exons and coding parts. Features without a strand are left out.
    """
    wanted = feature.casefold()
    parents: dict[str, str] = {}
    names: dict[str, dict[str, str]] = {}
    chosen: dict[tuple[str, str, str], tuple[int, int]] = {}
    parts: dict[tuple[str, str, str], tuple[int, int]] = {}
    kinds = set()
    for kind, chromosome, start, end, strand, attributes in _features(path):
        kinds.add(kind)
        own, parent = attributes.get("ID"), attributes.get("Parent", "").split(",")[0]
        aliases = {key: attributes[key] for key in _ALIASES if attributes.get(key)}
        owner = parent or own or next(iter(aliases.values()), "")
        if own and parent:
            parents[own] = parent
        elif not parent:
            names.setdefault(owner, aliases)
        if owner and strand in ("+", "-"):
            is_wanted = kind == wanted or (wanted == "gene" and kind.endswith("gene"))
            if is_wanted or (wanted == "gene" and kind in _PARTS and "gene" not in kinds):
                spans, key = chosen if is_wanted else parts, (owner, chromosome, strand)
                low, high = spans.get(key, (start, end))
                spans[key] = min(low, start), max(high, end)
    # A few pseudogene lines must not hide the genes that only have transcripts.
    spans = chosen if "gene" in kinds else parts | chosen
    rows = [(_root(key[0], parents), *key[1:], *span) for key, span in spans.items()]
    if not rows:
        raise InputError(
            f"{path} has no '{feature}' lines with a name and a strand. Give a GFF3 or GTF file, "
            f"and {flag('feature')} as one of its types: "
            f"{preview(sorted(kinds), 12) or 'it has none'}."
        )
    table = pd.DataFrame(rows, columns=["gene", "chromosome", "strand", "start", "end"])
    places = table.groupby(["gene", "chromosome", "strand"], sort=False, as_index=False)
    table = places.agg({"start": "min", "end": "max"}).drop_duplicates("gene").set_index("gene")
    table = table.join(pd.DataFrame([names.get(gene, {}) for gene in table.index], table.index))
    # Ensembl, NCBI and WormBase put the kind of feature before the identifier.
    table.index = table.index.str.replace(r"^[Gg]ene[:-]", "", regex=True).rename(None)
    return table[~table.index.duplicated()]


def _root(name: str, parents: dict[str, str]) -> str:
    for _ in range(_MAX_DEPTH):
        name = parents.get(name, name)
    return name


def _features(path: PathName) -> Iterator[_Feature]:
    for number, line in enumerate(read_lines(path), start=1):
        if line.startswith(("##FASTA", ">")):
            return
        if not line.strip() or line.startswith(("#", '"#', "track ", "browser ")):
            continue
        cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None, 8)]
        if [cell.strip('"').casefold() for cell in cells[3:5]] == ["start", "end"]:
            continue
        if len(cells) < 8 or not (_POSITION.fullmatch(cells[3]) and _POSITION.fullmatch(cells[4])):
            raise InputError(
                f"{path}, line {number:,} is not GFF3 or GTF, which has nine tab-separated columns "
                f"with whole numbers in the fourth and fifth: '{line[:60]}'."
            )
        start, end = int(Decimal(cells[3])), int(Decimal(cells[4]))
        if not 1 <= start <= end < 2**62:
            raise InputError(
                f"{path}, line {number:,} runs from {start:,} to {end:,}. Positions count from 1, "
                "with the smaller first on either strand."
            )
        pairs = _ATTRIBUTE.findall("".join(cells[8:]))
        attributes = {key: unquote(value.strip()) for key, value in pairs}
        yield _Feature(cells[2].casefold(), cells[0], start, end, cells[6], attributes)
