"""``run.json``: the record of how a result was made."""

import hashlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from exprlab._data.result import Result
from exprlab._runtime.version import __version__

FORMAT_VERSION = 1


def record_text(
    result: Result, *, folder: Path, files: Mapping[str, str], arguments: Sequence[str] | None
) -> str:
    """Return the text of ``run.json`` for a result that goes to ``folder``.

    ``files`` gives the hash of each file that was written.
    """
    provenance = result.provenance
    record = {
        "format_version": FORMAT_VERSION,
        "program": "exprlab",
        "version": __version__,
        "command": result.command,
        "arguments": arguments,
        "working_directory": _seen_from(folder.resolve()),
        "design": provenance.design_record(),
        "parameters": provenance.parameters,
        "seed": provenance.seed or 0,
        "settings_sha256": digest(settings_of(provenance.parameters, provenance.seed)),
        "inputs": [{"path": file.path, "sha256": file.sha256} for file in provenance.inputs],
        "steps": provenance.steps,
        "warnings": provenance.warnings,
        "summary": result.summary(),
        "files": list(files),
        "files_sha256": files,
    }
    return json.dumps(plain(record), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def settings_of(parameters: Mapping[str, Any], seed: int | None) -> dict[str, Any]:
    """Return the parameters and the seed by name, as the record holds them."""
    named = {"parameters.seed" if k == "seed" else k: value for k, value in parameters.items()}
    return dict(plain(named | {"seed": seed or 0}))


def digest(settings: Mapping[str, Any]) -> str:
    """Hash the settings, so that an edit can be told from a default that has since changed."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def plain(value: Any) -> Any:
    """Convert to what strict JSON holds. NaN becomes null, and infinity text."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _seen_from(folder: Path) -> str:
    """Give the working directory relative to the result, so that the two can move together."""
    here = Path.cwd()
    return os.path.relpath(here, folder) if here.anchor == folder.anchor else str(here)
