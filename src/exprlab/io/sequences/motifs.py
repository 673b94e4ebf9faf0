"""Weight matrices in MEME, JASPAR and HOMER files."""

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import numpy as np

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError
from exprlab._sequence.dna import LETTERS
from exprlab._sequence.matrix import KnownMotifs, Matrix, as_known
from exprlab.io.text import PathName, read_text

_MAX_BYTES = 256 * 2**20
_NUMBERS = re.compile(r"[-+]?\.?\d[-+.\deE\s]*")
_USUAL_SITES = 20
"""What MEME's format assumes for a matrix that does not state its number of sites."""
_JASPAR_RELEASE = "JASPAR2024"
"""Fixed, so that a newer pyjaspar does not change a result."""
_JASPAR_GROUPS = ("vertebrates", "plants", "insects", "nematodes", "fungi", "urochordates")


def read_motifs(path: PathName) -> KnownMotifs:
    """Read DNA matrices in MEME's text format, or each under a line with ``>`` and its name.

    The latter have a row per base, as JASPAR's, or per position, as HOMER's and HOCOMOCO's. A file
    of one bare matrix gives it its own name. In place of a file, ``jaspar:fungi``,
    ``jaspar:vertebrates`` and so on name a collection, which needs the extra ``jaspar``.
    """
    if str(path).casefold().startswith("jaspar:"):
        return _jaspar_collection(str(path).casefold().removeprefix("jaspar:"))
    lines = [line.strip() for line in read_text(path, max_bytes=_MAX_BYTES).split("\n")]
    text = "\n".join(line for line in lines if line and not line.startswith("#"))
    if _NUMBERS.fullmatch(text):
        text = f">{Path(path).stem.replace(' ', '_')}\n{text}"
    try:
        if records := re.split(r"(?m)^MOTIF[ \t]+", text)[1:]:
            matrices = [_meme_matrix(record) for record in records]
        else:
            matrices = [_headed_matrix(record) for record in re.split(r"(?m)^>", text)[1:]]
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


def _jaspar_collection(group: str) -> KnownMotifs:
    if group not in _JASPAR_GROUPS:
        raise InputError(
            f"JASPAR has no group '{group}'. Choose from: {', '.join(_JASPAR_GROUPS)}."
        )
    try:
        from pyjaspar import jaspardb
    except ImportError:
        raise InputError(
            f"jaspar:{group} needs an extra: pip install 'exprlab[jaspar]'. Or give a file."
        ) from None
    found = jaspardb(release=_JASPAR_RELEASE).fetch_motifs(collection="CORE", tax_group=[group])
    matrices = []
    for motif in sorted(found, key=lambda motif: motif.matrix_id):
        counts = np.array([motif.counts[letter] for letter in LETTERS]).T
        matrices.append(Matrix(motif.name, counts, counts.sum(axis=1).max(), motif.matrix_id))
    step = f"The known motifs are the {len(matrices):,} of {group} in {_JASPAR_RELEASE} CORE."
    return KnownMotifs(matrices, Provenance(steps=(step,)))


def _meme_matrix(record: str) -> Matrix:
    """Biopython would round the frequencies to counts, and needs lines that MEME lets one omit."""
    identifier, *others = record.split("\n", 1)[0].split()
    # MEME, DREME and STREME number their motifs in the place of a name.
    name = others[0] if others and not re.match(r"(STR|DR|M)EME(-\d|$)", others[0]) else identifier
    heading, *lines = record.partition("letter-probability matrix")[2].split("\n")
    settings = dict(re.findall(r"(\w+)\s*=\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)", heading))
    rows = [line.split() for line in takewhile(_NUMBERS.fullmatch, lines)]
    fault = InputError(
        f"The motif {identifier} needs a letter-probability matrix with a row for each of its "
        "positions, and four numbers in a row, for A, C, G and T. Protein motifs cannot be used."
    )
    if {len(row) for row in rows} != {4} or len(rows) != float(settings.get("w", len(rows))):
        raise fault
    try:
        frequencies = np.array(rows, dtype=float)
    except ValueError:
        raise fault from None
    return Matrix(name, frequencies, float(settings.get("nsites", _USUAL_SITES)), identifier)


def _headed_matrix(record: str) -> Matrix:
    """Biopython would take any first four rows for A, C, G and T, even if they are positions."""
    title, *lines = record.rstrip().split("\n")
    identifier, name, *_ = title.split() * 2 or ["", ""]
    rows = [re.sub(r"[][|:]", " ", line).upper().replace("U", "T").split() for line in lines]
    labelled = {row[0]: row[1:] for row in rows if row}
    has_labels = len(rows) == 4 and labelled.keys() == set(LETTERS)
    fault = InputError(
        f"The motif '{title[:60]}' needs a name and four rows of equally many numbers, for A, C, "
        "G and T, or else four numbers in each row."
    )
    try:
        counts = np.array([labelled[base] for base in LETTERS] if has_labels else rows, dtype=float)
    except ValueError:
        raise fault from None
    if 4 not in counts.shape or not name:
        raise fault
    # Every position has about the same total, which tells which way a square matrix runs.
    even_columns = len(counts) == 4 and np.ptp(counts.sum(axis=0)) <= np.ptp(counts.sum(axis=1))
    if has_labels or counts.shape[1] != 4 or even_columns:
        counts = counts.T
    total = float(counts.sum(axis=1).max(initial=0))
    return Matrix(name.split("/")[0], counts, total if total > 1.5 else _USUAL_SITES, identifier)
