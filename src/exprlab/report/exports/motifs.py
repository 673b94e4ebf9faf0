"""The motifs as a MEME file."""

from dataclasses import replace

from exprlab.io.sequences.motifs import format_meme
from exprlab.motif.result import Motifs


def files(result: Motifs) -> dict[str, str]:
    # Readers take the first word for the name, and it should be the one in the table.
    matrices = [replace(matrix, identifier="") for matrix in result.matrices.values()]
    return {"motifs.meme": format_meme(matrices, gc=result.gc)}
