"""Weight matrices in MEME and JASPAR files."""

import re
from collections.abc import Iterable
from io import StringIO
from itertools import takewhile

import numpy as np
from Bio.motifs import jaspar

from exprlab._core.errors import InputError
from exprlab._core.provenance import InputFile, Provenance
from exprlab.io.text import PathName, read_text
from exprlab.motif.matrix import KnownMotifs, Matrix, as_known

_MAX_BYTES = 256 * 2**20
_NUMBERS = re.compile(r"[-+.\d][-+.\deE\s]*")


def read_motifs(path: PathName) -> KnownMotifs:
    """Read DNA matrices in MEME's text format, or in JASPAR's with or without brackets."""
    lines = [line.strip() for line in read_text(path, max_bytes=_MAX_BYTES).split("\n")]
    text = "\n".join(line for line in lines if line and not line.startswith("#"))
    try:
        if records := re.split(r"(?m)^MOTIF[ \t]+", text)[1:]:
            matrices = [_meme_matrix(record) for record in records]
        else:
            matrices = [_jaspar_matrix(record) for record in re.split(r"(?m)^>", text)[1:]]
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error
    if not matrices:
        raise InputError(
            f"{path} holds no motifs. Give MEME's text format, where each begins with MOTIF, or "
            "JASPAR's, where each begins with >."
        )
    return as_known(KnownMotifs(matrices, Provenance(inputs=(InputFile.of(path),))))


def format_meme(matrices: Iterable[Matrix], *, gc: float = 0.5) -> str:
    """Return matrices in MEME's minimal format, with a background of this GC share."""
    weak, strong = (1 - gc) / 2, gc / 2
    parts = [
        "MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n\nBackground letter frequencies\n"
        f"A {weak:.4f} C {strong:.4f} G {strong:.4f} T {weak:.4f}\n"
    ]
    for matrix in matrices:
        title = " ".join(filter(None, [matrix.identifier, matrix.name]))
        rows = "".join(" ".join(f"{x:.6f}" for x in row) + "\n" for row in matrix.frequencies)
        # Readers round frequencies to counts, which very few sites would make all 0.
        n_sites = max(round(matrix.n_sites), 4)
        parts.append(
            f"MOTIF {title}\n"
            f"letter-probability matrix: alength= 4 w= {len(matrix)} nsites= {n_sites} E= 0\n{rows}"
        )
    return "\n".join(parts)


def _meme_matrix(record: str) -> Matrix:
    """Biopython would round the frequencies to counts, and needs lines that MEME lets one omit."""
    identifier, *others = record.split("\n", 1)[0].split()
    # MEME and STREME number their motifs in the place of a name.
    name = others[0] if others and not re.match(r"(STR|M)EME-\d", others[0]) else identifier
    heading, *lines = record.partition("letter-probability matrix")[2].split("\n")
    settings = dict(re.findall(r"(\w+)\s*=\s*(\d+)", heading))
    rows = [line.split() for line in takewhile(_NUMBERS.fullmatch, lines)]
    fault = InputError(
        f"The motif {identifier} needs a letter-probability matrix with a row for each of its "
        "positions, and four numbers in a row, for A, C, G and T. Protein motifs cannot be used."
    )
    if {len(row) for row in rows} != {4} or len(rows) != int(settings.get("w", len(rows))):
        raise fault
    try:
        frequencies = np.array(rows, dtype=float)
    except ValueError:
        raise fault from None
    return Matrix(name, frequencies, float(settings.get("nsites", 20)), identifier)


def _jaspar_matrix(record: str) -> Matrix:
    title, *rows = record.split("\n")
    try:
        text = "\n".join([f">{title.strip()}", *(row.upper() for row in rows if row)])
        (motif,) = jaspar.read(StringIO(text), "jaspar")
        counts = np.array([motif.counts[letter] for letter in "ACGT"], dtype=float).T
    except Exception as error:  # Biopython raises several kinds, and plain Exception among them.
        raise InputError(
            f"The motif '{title[:60]}' needs four rows of equally many numbers, for A, C, G and T."
        ) from error
    return Matrix(motif.name, counts, float(counts.sum(axis=1).max()), motif.matrix_id)
