"""Read and write any network model as a probabilistic one, in whichever format."""

import re
from pathlib import Path

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError, analysis_name, flag, preview
from exprlab.io.networks.bif import format_bif, parse_bif
from exprlab.io.networks.boolean import MAX_MODEL_BYTES, format_network, model_text, xml_network
from exprlab.io.networks.dialects import as_bnet
from exprlab.io.networks.pbn import format_pbn, parse_pbn
from exprlab.io.tables.writer import replacing
from exprlab.io.text import PathName, read_text
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.probabilistic.dbn import DynamicBayesianNetwork, to_dbn
from exprlab.network.probabilistic.from_dbn import from_dbn
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, as_probabilistic

_BIF = re.compile(r"(?m)^[ \t]*+variable\s++[^\s{},]++\s*+\{")
_BOOLEAN_FORMATS = (".bnet", ".sbml", ".graphml")


def read_pbn(path: PathName) -> ProbabilisticNetwork:
    """Read a ``.pbn`` or two-slice BIF file, or any that `read_network` reads, as probabilistic."""
    text, source, record = model_text(path), str(path), Provenance(inputs=(InputFile.of(path),))
    if text.lstrip().startswith("<"):
        return as_probabilistic(xml_network(text, source, record))
    if Path(path).suffix.lower() == ".bif" or _BIF.search(text):
        return from_dbn(parse_bif(text, source=source, provenance=record))
    text, record = as_bnet(text, source, record)
    return parse_pbn(text, source=source, provenance=record)


def read_dbn(path: PathName) -> DynamicBayesianNetwork:
    """Read a two-slice Bayesian network from a BIF file, as it is."""
    text = read_text(path, max_bytes=MAX_MODEL_BYTES)
    return parse_bif(text, source=str(path), provenance=Provenance(inputs=(InputFile.of(path),)))


def write_network(
    model: NetworkLike | DynamicBayesianNetwork, path: PathName, *, force: bool = False
) -> Path:
    """Write a model as ``.pbn``, ``.bif``, ``.bnet``, ``.sbml`` or ``.graphml``, by extension.

    The last three hold no probabilities, and a model that needs them is refused. An existing
    file is replaced only with ``force``.
    """
    target, suffix = Path(path), Path(path).suffix.lower()
    if suffix not in (".pbn", ".bif", *_BOOLEAN_FORMATS):
        raise InputError(
            f"Cannot tell the format of {target}. End its name with .pbn, .bif, "
            f"{', '.join(_BOOLEAN_FORMATS)}."
        )
    if target.exists() and not force:
        raise InputError(
            f"{target} exists. Choose another name, or replace it with {flag('force', True)}."
        )
    if suffix == ".bif":
        text = format_bif(model if isinstance(model, DynamicBayesianNetwork) else to_dbn(model))
    else:
        network = from_dbn(model) if isinstance(model, DynamicBayesianNetwork) else model
        text = (
            format_pbn(network) if suffix == ".pbn" else format_network(_certain(network), suffix)
        )
    with replacing(target, model.provenance) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")
    return target


def _certain(network: NetworkLike) -> BooleanNetwork:
    model = as_probabilistic(network)
    pairs = zip(model.genes, model.predictors, strict=True)
    choosing = preview(gene for gene, choices in pairs if len({rule for rule, _ in choices}) > 1)
    if choosing or model.perturbation:
        lost = f"the alternative rules of {choosing}" if choosing else "the perturbation"
        likeliest = analysis_name(
            "network convert --most-likely", "network.ProbabilisticNetwork.most_likely"
        )
        raise InputError(
            f"This format holds one certain rule per gene, and would lose {lost}. Write .pbn or "
            f".bif, or keep only the likeliest rules with {likeliest}."
        )
    return model.most_likely()
