"""Read and write Boolean networks, in whichever format."""

from os import PathLike
from pathlib import Path

from exprlab._core.provenance import InputFile, Provenance
from exprlab.io.bnet import parse_bnet
from exprlab.network.model import BooleanNetwork


def read_network(path: str | PathLike[str]) -> BooleanNetwork:
    """Read a ``.bnet`` or BoolNet file."""
    provenance = Provenance(inputs=(InputFile.of(path),))
    return parse_bnet(Path(path).read_text("utf-8"), source=str(path), provenance=provenance)
