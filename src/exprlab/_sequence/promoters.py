"""Promoter sequences, and cutting them from a genome."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import pandas as pd

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, analysis_name, flag, preview
from exprlab._sequence.options import LENGTHS

DEFAULT_LENGTH = 1000
"""A convention: longer promoters hold more distant sites, but also more chance matches."""
MIN_LENGTH, MAX_LENGTH = LENGTHS.low, LENGTHS.high
MAX_BASES = 500_000_000
_DNA = b"ACGTUNacgtun"
_AMBIGUOUS = b"RYSWKMBDHVXryswkmbdhvx-.*"
_COMPLEMENT = str.maketrans("ACGTUacgtu", "TGCAAtgcaa")


@dataclass(frozen=True, eq=False, repr=False)
class Promoters:
    """Each gene's upstream DNA, 5' to 3' on the gene's strand, ending just before the gene.

    Lower case counts as upper case, and anything but A, C, G, T and U as unknown.
    ``aliases`` holds other ways to name the genes, such as symbols, each from name to alias. The
    way that matches the most genes of the expression table is used.
    """

    sequences: Mapping[str, str]
    provenance: Provenance = field(default_factory=Provenance)
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def describe(self) -> dict[str, str]:
        """Say what the sequences are, as labelled lines for people."""
        lengths = [len(text) for text in self.sequences.values()]
        low, high = min(lengths, default=0), max(lengths, default=0)
        return {
            "Sequences": f"{len(lengths):,} ({preview(self.sequences, 4)})",
            "Bases in each": f"{low:,}" if low == high else f"{low:,} to {high:,}",
        }

    def __repr__(self) -> str:
        return f"<Promoters: {len(self.sequences):,} sequences>"


PromotersLike: TypeAlias = Promoters | Mapping[str, str]


def require_dna(sequences: Mapping[str, str], source: str) -> None:
    """Refuse protein, and text that is no sequence. Ambiguity codes pass, if they are few."""
    total = uncertain = 0
    for name, sequence in sequences.items():
        others = sequence.encode("ascii", "replace").translate(None, _DNA)
        if foreign := others.translate(None, _AMBIGUOUS):
            kind = "protein" if foreign.isalpha() else "other text"
            raise InputError(
                f"In {source}, the sequence {preview([name])} holds '{chr(foreign[0])}', so it "
                f"looks like {kind}, not DNA. Give nucleotide sequences."
            )
        total += len(sequence)
        uncertain += len(others.translate(None, b"Xx-.*"))
    if uncertain > 0.2 * total:
        raise InputError(
            f"In {source}, {uncertain / total:.0%} of the letters are not A, C, G, T or N, so the "
            "sequences look like protein, not DNA. Give nucleotide sequences."
        )


def as_promoters(promoters: PromotersLike) -> Promoters:
    """Accept `Promoters`, or a mapping from name to DNA."""
    if isinstance(promoters, Promoters):
        return promoters
    if not isinstance(promoters, Mapping | pd.Series):
        raise InputError(
            f"Expected Promoters or a mapping from gene to DNA, not {type(promoters).__name__}. "
            "Read a file with exprlab.io.read_promoters."
        )
    sequences = {str(name): str(sequence) for name, sequence in promoters.items()}
    require_dna(sequences, "the input")
    return Promoters(sequences)


def usable(promoters: Promoters, length: int | None) -> Promoters:
    """Keep the last ``length`` bases of each promoter that has any DNA to speak of, by name."""
    sequences = {name: text[-(length or 0) :] for name, text in sorted(promoters.sequences.items())}
    if too_long := [name for name, text in sequences.items() if len(text) > MAX_LENGTH]:
        cutter = analysis_name("motifs --genome --gff", "io.read_upstream")
        raise InputError(
            f"These sequences have over {MAX_LENGTH:,} bases: {preview(too_long)}. If they are "
            f"chromosomes, give them with their genes to {cutter}; if they are promoters, give "
            f"{flag('length')}."
        )
    if sum(map(len, sequences.values())) > MAX_BASES:
        raise InputError(
            f"The promoters have over {MAX_BASES:,} bases. Give a shorter {flag('length')}."
        )
    empty = [name for name, text in sequences.items() if _known_bases(text) < MIN_LENGTH]
    if len(empty) == len(sequences):
        raise InputError(f"No promoter has {MIN_LENGTH} known bases. Check the sequences.")
    for name in empty:
        del sequences[name]
    step = f"Promoters with under {MIN_LENGTH} known bases were left out: {preview(empty)}."
    provenance = promoters.provenance.add(steps=[step] if empty else [])
    return replace(promoters, sequences=sequences, provenance=provenance)


def cut_promoters(
    genome: Mapping[str, str],
    genes: pd.DataFrame,
    /,
    *,
    length: int = DEFAULT_LENGTH,
    truncate: bool = False,
) -> Promoters:
    """Cut the DNA upstream of each gene, as ``bedtools flank -s`` and ``getfasta -s`` do.

    Parameters
    ----------
    genome
        Sequences by chromosome.
    genes
        Indexed by gene, with ``chromosome``, ``start`` and ``end`` (from 1, inclusive) and
        ``strand`` (``+`` or ``-``). Other columns are other names for the genes.
    length
        The number of bases; fewer at the end of a chromosome.
    truncate
        Stop at the neighbouring gene.

    Examples
    --------
    >>> genes = pd.DataFrame({"chromosome": "I", "start": 1, "end": 3, "strand": "-"}, ["g"])
    >>> cut_promoters({"I": "CATAACCG"}, genes).sequences
    {'g': 'CGGTT'}
    """
    LENGTHS.require("length", length, whole=True)
    sequences: dict[str, str] = {}
    for chromosome, here in genes.groupby("chromosome", sort=False):
        if (dna := genome.get(str(chromosome))) is None:
            continue
        if here["start"].max() > len(dna):
            raise InputError(
                f"The gene {here['start'].idxmax()} starts at {here['start'].max():,}, but "
                f"{chromosome} has {len(dna):,} bases. Use a genome and an annotation of one build."
            )
        starts, ends = here["start"].to_numpy() - 1, here["end"].to_numpy()
        for name, start, end, strand in zip(here.index, starts, ends, here["strand"], strict=True):
            if strand == "+":
                edge = ends[starts < start].max(initial=0) if truncate else 0
                sequences[name] = dna[max(start - length, edge) : start]
            else:
                edge = starts[ends > end].min(initial=len(dna)) if truncate else len(dna)
                sequences[name] = dna[end : min(end + length, edge)].translate(_COMPLEMENT)[::-1]
    missing = sorted(set(genes["chromosome"]) - set(genome))
    if not sequences:
        raise InputError(
            f"No gene lies on a sequence of the genome. The annotation has: {preview(missing)}. "
            f"The genome has: {preview(genome)}. Use files that name chromosomes alike."
        )
    stop = ", or up to the neighbouring gene" if truncate else ""
    step = f"Promoters were cut from the genome: {length:,} bases before each gene{stop}."
    warning = f"Genes on sequences that the genome lacks have no promoter: {preview(missing)}."
    provenance = Provenance(steps=(step,), warnings=(warning,) if missing else ())
    others = genes.drop(columns=["chromosome", "start", "end", "strand"])
    aliases = {
        kind: {str(k): v for k, v in others[kind].dropna().items()} for kind in others.columns
    }
    return Promoters(sequences, provenance, aliases)


def _known_bases(text: str) -> int:
    raw = text.encode("ascii", "replace")
    return len(raw) - len(raw.translate(None, b"ACGTUacgtu"))
