"""Read and write Boolean networks, in whichever format."""

import pandas as pd

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.networks.bnet import format_bnet, parse_bnet
from exprlab.io.networks.dialects import as_bnet
from exprlab.io.networks.ginsim import archived_graph, ginsim_network
from exprlab.io.networks.graphml import format_graphml
from exprlab.io.networks.markup import parse_xml, tag_of
from exprlab.io.networks.sbml import format_sbml, sbml_network
from exprlab.io.records import read_records, require_column
from exprlab.io.text import PathName, first_bytes, read_text
from exprlab.network.model.boolean import BooleanNetwork

MAX_MODEL_BYTES = 64 * 2**20
_ENDS = ("regulator", "target")


def read_network(path: PathName) -> BooleanNetwork:
    """Read a ``.bnet``, BoolNet, ``.aeon``, BooleanNet, GINsim or SBML-qual file.

    Its content tells which, and it may be compressed. The last two may be multi-valued.
    R equivalent: BoolNet's ``loadNetwork`` and ``loadSBML``.
    """
    text, source, record = model_text(path), str(path), Provenance(inputs=(InputFile.of(path),))
    if text.lstrip().startswith("<"):
        return xml_network(text, source, record)
    text, record = as_bnet(text, source, record)
    return parse_bnet(text, source=source, provenance=record)


def model_text(path: PathName) -> str:
    """Return the text of a model's file, or of the graph in a GINsim archive."""
    if first_bytes(path).startswith(b"PK\x03\x04"):
        return archived_graph(path, max_bytes=MAX_MODEL_BYTES)
    return read_text(path, max_bytes=MAX_MODEL_BYTES).lstrip("\ufeff")


def xml_network(text: str, source: str, record: Provenance) -> BooleanNetwork:
    """Read GINML or SBML-qual."""
    root = parse_xml(text, source)
    return (ginsim_network if tag_of(root) == "gxl" else sbml_network)(root, source, record)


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
    network.require_two_levels("Writing a file")
    return format_graphml(network.rule_table(), network.edges())
