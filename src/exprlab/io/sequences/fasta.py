"""DNA sequences in FASTA files."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab._sequence.promoters import DEFAULT_LENGTH, Promoters, cut_promoters, require_dna
from exprlab.io.sequences.gff import read_genes
from exprlab.io.text import MAX_TABLE_BYTES, PathName, check_size, read_lines

_BEDTOOLS_SUFFIX = re.compile(r"(?<=.)(::\S+:\d+-\d+)?(\([+\-.]\))?$")
_ALIASES = {
    "header's second word": re.compile(r"\S+\s+([^\s;,|]+)"),
    "header's first field": re.compile(r"([^\s|;,]+)[|;,]"),
    "header's second field": re.compile(r"[^\s|]+\|([^\s|]+)"),
    "header's third field": re.compile(r"[^\s|]+\|[^\s|]*\|([^\s|]+)"),
    "gene in the EPD header": re.compile(r"\S+\s+(\S+)_\d+(?:\s|$)"),
    "gene in the UCSC header": re.compile(r"[^\s_]+_[^\s_]+_(\S+) range="),
    "transcript in the UCSC header": re.compile(r"(\S+)_up_\d+_"),
}
_MAX_BYTES = 2**30
"""Of promoters: 10,000 bases for each of 100,000 genes. A genome may be as large as a table."""
_BIOMART_EMPTY = "Sequenceunavailable"


def read_promoters(path: PathName) -> Promoters:
    """Read DNA from a FASTA file, compressed or not. A name is the first word of its header.

    The coordinates that bedtools adds to a name are dropped. Of several sequences with one name,
    the first is kept. Other parts of the header are aliases: its second word, as in SGD's files,
    BioMart's fields between bars, and the gene within a header of UCSC or EPD.
    """
    sequences: dict[str, str] = {}
    aliases: dict[str, dict[str, str]] = {}
    repeated = []
    for words, sequence in _records(path, _MAX_BYTES):
        name = _BEDTOOLS_SUFFIX.sub("", words[0], count=1)
        first, title = sequences.setdefault(name, sequence), " ".join(words)
        if first != sequence and first.upper() != sequence.upper():
            repeated.append(name)
            continue
        for kind, pattern in _ALIASES.items():
            if alias := pattern.match(title):
                aliases.setdefault(kind, {})[name] = alias[1]
    require_dna(sequences, str(path))
    warning = (
        f"In {path}, {len(set(repeated)):,} names have several sequences, and the first was used: "
        f"{preview(dict.fromkeys(repeated))}."
    )
    provenance = Provenance(inputs=(InputFile.of(path),), warnings=(warning,) if repeated else ())
    return Promoters(sequences, provenance, aliases)


def read_sequences(path: PathName) -> Promoters:
    """Read every sequence of a FASTA file, numbering the names that repeat."""
    sequences: dict[str, str] = {}
    for number, (words, sequence) in enumerate(_records(path, MAX_TABLE_BYTES), start=1):
        sequences[f"{words[0]} ({number})" if words[0] in sequences else words[0]] = sequence
    require_dna(sequences, str(path))
    return Promoters(sequences, Provenance(inputs=(InputFile.of(path),)))


def read_upstream(
    genome: PathName,
    gff: PathName,
    /,
    *,
    length: int | None = None,
    feature: str = "gene",
    truncate: bool = False,
) -> Promoters:
    """Cut promoters from a genome in FASTA, at the genes of a GFF3 or GTF file.

    Parameters
    ----------
    length
        The number of bases before each gene; by default 1,000.
    feature
        What marks a gene's start: ``gene``, or ``CDS`` for the start codon.
    truncate
        Stop at the neighbouring gene.
    """
    length = DEFAULT_LENGTH if length is None else length
    genes, chromosomes = read_genes(gff, feature=feature), read_sequences(genome)
    promoters = cut_promoters(chromosomes.sequences, genes, length=length, truncate=truncate)
    provenance = chromosomes.provenance.add(inputs=[InputFile.of(gff)])
    return replace(promoters, provenance=provenance.merge(promoters.provenance))


def format_fasta(sequences: Mapping[str, str]) -> str:
    """Return the text of a FASTA file, with each sequence on one line."""
    return "".join(f">{name}\n{sequence}\n" for name, sequence in sequences.items())


def _records(path: PathName, max_bytes: int) -> Iterator[tuple[list[str], str]]:
    check_size(path, max_bytes)
    # Files that were joined end to end keep their byte order marks.
    stripped = (line.lstrip("\ufeff").strip() for line in read_lines(path))
    lines = (line for line in stripped if line and line[0] not in ";#")
    first = next(lines, "")
    if not first.startswith(">"):
        found = f"begins with '{first[:30]}'" if first else "is empty"
        raise InputError(
            f"{path} {found}, so it is not a FASTA file. Put a line with > and a name before each "
            "sequence."
        )
    title, parts, number = first, list[str](), 1
    for line in chain(lines, [">"]):
        if line[0] != ">":
            parts += line.split()
            continue
        if title == ">":
            raise InputError(f"In {path}, sequence {number:,} has no name. Write one after its >.")
        sequence = "".join(parts)
        yield title[1:].split(), "" if sequence == _BIOMART_EMPTY else sequence
        title, parts, number = line, [], number + 1
