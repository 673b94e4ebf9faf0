"""The places of genes, from GFF3 and GTF files."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from exprlab._runtime.errors import InputError, flag, preview
from exprlab.io.text import PathName, read_lines

# Names such as PIP1;2 hold the separator, within quotes or not.
_ATTRIBUTE = re.compile(r'([\w.-]+)(?:=|\s+)(?:"([^"]*)"|"?([^";]*(?:;\d+\b)?))')
_SPARE_CONTIG = re.compile(
    r"_(alt|fix|random|hap\d+)$|_PATCH|^(chrUn|CHR_|HSCHR|N[TW]_\d|(GL|JH|K[BINQVZ]|M[LU])\d{6})"
)
"""How UCSC, Ensembl, RefSeq and GenBank name patches, other haplotypes and unplaced scaffolds."""
_ALIASES = ("gene_id", "locus_tag", "Name", "gene_name", "gene_symbol", "gene", "locus")
_PARTS = {"mrna", "transcript", "exon", "cds"}
_POSITION = re.compile(r"\d+|\d(\.\d{1,9})?e\+\d\d")  # R writes 100000 as 1e+05.
_MAX_DEPTH = 10  # More levels than any annotation has, and an end to loops of parents.


class _Feature(NamedTuple):
    kind: str
    chromosome: str
    start: int
    end: int
    strand: str
    attributes: dict[str, str]


def read_genes(path: PathName, *, feature: str = "gene") -> pd.DataFrame:
    """Return each gene's ``chromosome``, ``start``, ``end``, ``strand`` and other names.

    A gene spans its lines of the type ``feature``. One without a gene line spans its transcripts,
    exons and coding parts. One with several places is put on the primary assembly, and otherwise
    at the first. Features without a strand are left out.
    """
    wanted = feature.casefold()
    parents: dict[str, str] = {}
    names: dict[str, dict[str, str]] = {}
    spans: dict[tuple[str, str, str, bool], tuple[int, int]] = {}
    kinds, operons = set(), set()
    for kind, chromosome, start, end, strand, attributes in _features(path):
        kinds.add(kind)
        own, parent = attributes.get("ID"), attributes.get("Parent", "").split(",")[0]
        if kind == "operon":
            operons.add(own)
        if kind.endswith("gene") or parent in operons:
            parent = ""
        aliases = {key: attributes[key] for key in _ALIASES if attributes.get(key)}
        owner = parent or own or next(iter(aliases.values()), "")
        if own and parent:
            parents[own] = parent
        elif not parent:
            names.setdefault(owner, aliases)
        is_part = wanted == "gene" and kind in _PARTS
        is_wanted = kind == wanted or (wanted == "gene" and kind.endswith("gene"))
        if owner and strand in ("+", "-") and (is_wanted or is_part):
            low, high = spans.get(key := (owner, chromosome, strand, is_part), (start, end))
            spans[key] = min(low, start), max(high, end)
    rows = [(_root(key[0], parents), *key[1:], *span) for key, span in spans.items()]
    if not rows:
        raise InputError(
            f"{path} has no '{feature}' lines with a name and a strand. Give a GFF3 or GTF file, "
            f"and {flag('feature')} as one of its types: "
            f"{preview(sorted(kinds), 12) or 'it has none'}."
        )
    keys = ["gene", "chromosome", "strand", "is_part"]
    places = pd.DataFrame(rows, columns=[*keys, "start", "end"]).groupby(keys, sort=False)
    table = _one_place_each(places.agg({"start": "min", "end": "max"}).reset_index(), names)
    table = table.join(pd.DataFrame([names.get(gene, {}) for gene in table.index], table.index))
    # Ensembl, NCBI and WormBase put the kind of feature before the identifier.
    table.index = table.index.str.replace(r"^[Gg]ene[:-]", "", regex=True).rename(None)
    return table[~table.index.duplicated()]


def _one_place_each(places: pd.DataFrame, names: dict[str, dict[str, str]]) -> pd.DataFrame:
    # Parts that name no parent may still lie on a gene line, or share its locus tag.
    tags = places["gene"].map(lambda gene: names.get(gene, {}).get("locus_tag", gene))
    spans = pd.MultiIndex.from_frame(places[["chromosome", "strand", "start", "end"]])
    lines = ~places["is_part"]
    repeats = tags.isin(tags[lines]) | spans.isin(spans[lines])
    kept = places[lines | ~repeats | places["gene"].isin(places["gene"][lines])]
    ranked = kept.assign(spare=[bool(_SPARE_CONTIG.search(name)) for name in kept["chromosome"]])
    best = ranked.sort_values(["spare", "is_part"]).drop_duplicates("gene").sort_index()
    return best.drop(columns=["spare", "is_part"]).set_index("gene")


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
        attributes = _attributes("".join(cells[8:]))
        yield _Feature(cells[2].casefold(), cells[0], start, end, cells[6], attributes)


def _attributes(text: str) -> dict[str, str]:
    if text.startswith('"'):  # A spreadsheet has quoted the whole cell.
        text = text[1:].removesuffix('"').replace('""', '"')
    if pairs := _ATTRIBUTE.findall(text):
        return {key: unquote((quoted or bare).strip()) for key, quoted, bare in pairs}
    # AUGUSTUS gives only a name: g1 for a gene, and g1.t1 for its transcript.
    return {"gene_id": re.sub(r"\.t\d+$", "", text.strip(".;"))}
