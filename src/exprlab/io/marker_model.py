"""``model.json``: a marker model, as plain numbers and names. docs/markers.md has the layout."""

import json
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._runtime.version import __version__
from exprlab._selection.posterior import Draws
from exprlab.io.text import PathName, read_text
from exprlab.markers.alignment import Effects
from exprlab.markers.dense import Dense
from exprlab.markers.model import MarkerModel
from exprlab.markers.preprocessing import Covariate, KnownScale, Preprocessing

FORMAT, FORMAT_VERSION = "exprlab marker model", 2
MAX_MODEL_BYTES = 256 * 2**20
_MAX_DRAWS, _MAX_BATCH_TERMS = 100_000, 2000


def format_model(model: MarkerModel) -> str:
    """Return the text of ``model.json``. Reading it back gives exactly the same predictions."""
    parts = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "column": model.column,
        "classes": model.classes,
        "link": _link(model.classes),
        "residual_sd": model.residual_sd,
        "best_set_sd": model.best_set_sd,
        "covariates": [asdict(term) for term in model.covariates],
        "preprocessing": vars(model.preprocessing),
        "symbols": model.symbols,
        "effects": vars(model.effects),
        "dense": vars(model.dense),
        "draws": _draw_fields(model.draws),
        "best_set": _draw_fields(model.best_set),
    }
    lines = (
        f'"{key}": {json.dumps(part, default=np.ndarray.tolist, ensure_ascii=False)}'
        for key, part in parts.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_marker_model(path: PathName) -> MarkerModel:
    """Read the ``model.json`` that ``exprlab markers`` wrote."""
    text, remedy = read_text(path, max_bytes=MAX_MODEL_BYTES), "that exprlab markers wrote"
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON ({error}). Give first the model.json {remedy}."
        ) from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} is not a marker model. Give the model.json {remedy}.")
    version = stored.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this exprlab reads up to version "
            f"{FORMAT_VERSION}. Upgrade exprlab."
        )
    try:
        _require(version in (1, FORMAT_VERSION), "format_version")
        stored = _from_version_1(stored) if version == 1 else stored
        return _model(stored, Provenance(inputs=(InputFile.of(path),)))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}. Use the file {remedy}.") from error


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Add what version 2 holds, in the form that changes no prediction."""
    n_genes = len(stored["preprocessing"]["genes"])
    effects = Effects.unknown(n_genes, len(stored["classes"]), len(stored["covariates"]))
    return stored | {
        "best_set_sd": stored["residual_sd"],
        "symbols": [],
        "effects": vars(effects),
        "dense": vars(Dense.none(n_genes)),
    }


def _link(classes: tuple[str, ...]) -> str:
    return {0: "identity", 2: "probit"}.get(len(classes), "softmax")


def _draw_fields(draws: Draws) -> dict[str, Any]:
    return {name: getattr(draws, name) for name in ("sizes", "members", "coefficients", "fixed")}


def _model(stored: dict[str, Any], provenance: Provenance) -> MarkerModel:
    classes, preprocessing = _names(stored, "classes"), _preprocessing(stored["preprocessing"])
    _require(len(classes) != 1, "classes")
    _require(stored["link"] == _link(classes), "link")
    _require(isinstance(stored["column"], str), "column")
    covariates = tuple(map(_covariate, stored["covariates"]))
    n_genes, symbols = len(preprocessing.genes), stored["symbols"]
    named = isinstance(symbols, list) and all(isinstance(name, str) for name in symbols)
    _require(named and len(symbols) in (0, n_genes), "symbols")
    weights = _by_gene(stored["dense"], "weights", n_genes)
    dense = Dense(weights, _numbers(stored["dense"], "shares", *weights.shape))
    shape = n_genes, 1 + len(covariates) + len(dense), len(classes) if len(classes) > 2 else 1
    draws, best = (_draws(stored[key], *shape) for key in ("draws", "best_set"))
    return MarkerModel(
        stored["column"],
        classes,
        float(_numbers(stored, "residual_sd")),
        preprocessing,
        covariates,
        draws,
        best,
        float(_numbers(stored, "best_set_sd")),
        dense,
        _effects(stored["effects"], n_genes, len(classes), len(covariates)),
        tuple(symbols),
        provenance,
    )


def _effects(stored: dict[str, Any], n_genes: int, n_classes: int, n_covariates: int) -> Effects:
    shares = _numbers(stored, "class_shares", n_classes)
    sds = _numbers(stored, "residual_sds", n_genes)
    _require(isinstance(stored["n"], int) and stored["n"] >= 0, "n")
    _require(not n_classes or ((shares > 0).all() and np.isclose(shares.sum(), 1)), "class_shares")
    _require((sds > 0).all(), "residual_sds")
    outcome = _numbers(stored, "outcome", n_genes, max(n_classes, 1))
    covariates = _numbers(stored, "covariates", n_genes, n_covariates)
    batches = _by_gene(stored, "batches", n_genes)
    _require(batches.shape[1] <= _MAX_BATCH_TERMS, "batches")
    return Effects(stored["n"], shares, outcome, covariates, batches, sds)


def _preprocessing(stored: dict[str, Any]) -> Preprocessing:
    genes = _names(stored, "genes")
    means, sds = (_numbers(stored, key, len(genes)) for key in ("means", "sds"))
    offset, highest = (float(_numbers(stored, key)) for key in ("offset", "highest"))
    _require(stored["scale"] in get_args(KnownScale), "scale")
    _require(isinstance(stored["scale_samples"], bool), "scale_samples")
    _require(bool(genes) and (sds > 0).all(), "sds")
    _require(offset >= 0, "offset")
    base = stored["log_base"]
    _require(base in (None, "log2", "ln", "log10"), "log_base")
    return Preprocessing(
        stored["scale"], offset, highest, stored["scale_samples"], genes, means, sds, base
    )


def _covariate(stored: dict[str, Any]) -> Covariate:
    centre, spread = (float(_numbers(stored, key)) for key in ("centre", "spread"))
    named = isinstance(stored["column"], str) and isinstance(stored["level"], str | None)
    _require(named and spread > 0, "covariates")
    return Covariate(stored["column"], stored["level"], centre, spread)


def _draws(stored: dict[str, Any], n_genes: int, n_fixed: int, width: int) -> Draws:
    sizes, members = _counts(stored, "sizes", n_genes + 1), _counts(stored, "members", n_genes)
    _require(0 < len(sizes) <= _MAX_DRAWS and sizes.sum() == len(members), "sizes")
    coefficients = _numbers(stored, "coefficients", len(members), width)
    fixed = _numbers(stored, "fixed", len(sizes), n_fixed, width)
    return Draws(sizes, members, coefficients, fixed, np.full(len(sizes), np.nan))


def _names(stored: dict[str, Any], key: str) -> tuple[str, ...]:
    names = stored[key]
    _require(isinstance(names, list) and all(isinstance(name, str) for name in names), key)
    _require(len(set(names)) == len(names), key)
    return tuple(names)


def _numbers(stored: dict[str, Any], key: str, *shape: int) -> Floats:
    numbers = np.array(stored[key], dtype=np.float64)
    fits = numbers.shape == shape or numbers.size == np.prod(shape) == 0
    _require(fits and np.isfinite(numbers).all(), key)
    return numbers.reshape(shape)


def _by_gene(stored: dict[str, Any], key: str, n_genes: int) -> Floats:
    _require(len(stored[key]) == n_genes, key)
    return _numbers(stored, key, n_genes, len(stored[key][0]))


def _counts(stored: dict[str, Any], key: str, limit: int) -> Ints:
    numbers = _numbers(stored, key, len(stored[key]))
    _require(((numbers >= 0) & (numbers < limit) & (numbers % 1 == 0)).all(), key)
    return numbers.astype(np.int64)


def _require(condition: object, key: str) -> None:
    if not condition:
        raise ValueError(f"'{key}' does not fit the rest of the model")
