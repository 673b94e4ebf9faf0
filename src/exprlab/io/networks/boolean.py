"""Read and write Boolean networks, in whichever format."""

import pandas as pd

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.networks.bnet import format_bnet, parse_bnet
from exprlab.io.networks.graphml import format_graphml
from exprlab.io.networks.sbml import format_sbml, parse_sbml
from exprlab.io.records import read_records, require_column
from exprlab.io.text import PathName, read_text
from exprlab.network.model.boolean import BooleanNetwork

MAX_MODEL_BYTES = 64 * 2**20
_ENDS = ("regulator", "target")


def read_network(path: PathName) -> BooleanNetwork:
    """Read a ``.bnet``, BoolNet or SBML-qual file, compressed or not. Its content tells which.

    R equivalent: BoolNet's ``loadNetwork`` and ``loadSBML``.
    """
    text = read_text(path, max_bytes=MAX_MODEL_BYTES).lstrip("\ufeff")
    parse = parse_sbml if text.lstrip().startswith("<") else parse_bnet
    return parse(text, source=str(path), provenance=Provenance(inputs=(InputFile.of(path),)))


def read_edges(path: PathName) -> list[tuple[str, str]]:
    """Read (regulator, target) pairs from a table with those columns."""
    return list(zip(*_edge_ends(path, read_records(path, expect=_ENDS)), strict=True))


def read_prior(path: PathName) -> pd.DataFrame:
    """Read a table of edges with the columns ``regulator``, ``target`` and ``probability``."""
    records = read_records(path, expect=_ENDS)
    regulators, targets = _edge_ends(path, records)
    chances = pd.to_numeric(records[require_column(records, "probability")], errors="coerce")
    if lines := preview(records.index[~chances.between(0, 1)]):
        raise InputError(f"{path}, line {lines}: a probability must be a number from 0 to 1.")
    return pd.DataFrame({"regulator": regulators, "target": targets, "probability": chances})


def _edge_ends(path: PathName, records: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    regulators = records[require_column(records, "regulator", "source", "from", "tf")]
    targets = records[require_column(records, "target", "to")]
    if lines := preview(records.index[(regulators == "") | (targets == "")]):
        raise InputError(f"{path}, line {lines}: an edge needs both a regulator and a target.")
    return regulators, targets


def format_network(network: BooleanNetwork, extension: str) -> str:
    """Return a network as the text of a ``.bnet``, ``.sbml`` (or ``.xml``) or ``.graphml`` file."""
    writers = {".bnet": format_bnet, ".sbml": format_sbml, ".xml": format_sbml, ".graphml": _graph}
    if extension.lower() not in writers:
        raise InputError(f"A network is written as {', '.join(writers)}, not as '{extension}'.")
    return writers[extension.lower()](network)


def _graph(network: BooleanNetwork) -> str:
    return format_graphml(network.rule_table(), network.edges())
