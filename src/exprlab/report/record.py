"""``run.json``: the record of how a result was made, and its reading for ``rerun``."""

import hashlib
import json
import math
import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from exprlab._data.provenance import InputFile, Provenance
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError
from exprlab._runtime.version import __version__
from exprlab.io.text import read_text
from exprlab.report.folder import RECORD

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
        "settings_sha256": _digest(_settings_of(provenance.parameters, provenance.seed)),
        "inputs": [{"path": file.path, "sha256": file.sha256} for file in provenance.inputs],
        "steps": provenance.steps,
        "warnings": provenance.warnings,
        "summary": result.summary(),
        "files": list(files),
        "files_sha256": files,
    }
    return json.dumps(plain(record), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _settings_of(parameters: Mapping[str, Any], seed: int | None) -> dict[str, Any]:
    """Return the parameters and the seed by name, as the record holds them."""
    named = {"parameters.seed" if k == "seed" else k: value for k, value in parameters.items()}
    return dict(plain(named | {"seed": seed or 0}))


def _digest(settings: Mapping[str, Any]) -> str:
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


@dataclass(frozen=True)
class RecordedRun:
    """A recorded command, the folder that its paths start from, and what may differ now.

    ``settings`` holds its parameters and seed. ``edited`` tells whether they were changed after
    the run, and is None for a record without their hash.
    """

    arguments: list[str]
    directory: Path
    warnings: tuple[str, ...]
    inputs: list[InputFile]
    settings: dict[str, Any]
    edited: bool | None

    def compare(self, repeat: Provenance, fixed: Collection[str]) -> Provenance:
        """Refuse a repeat that read other files or ignored an edit; note other differences.

        ``fixed`` names the options that the command line settles. Only the others can come out
        differently in another version.
        """
        known = {file.sha256 for file in self.inputs}
        for file in repeat.inputs:
            if file.sha256 not in known and self.edited is not None:
                raise InputError(f"{file.path} was not an input of this result. Move it away.")
        used, warnings = _settings_of(repeat.parameters, repeat.seed), []
        for name, value in self.settings.items():
            if value == used.get(name) or (name not in used and not self.edited):
                continue
            change = f"The record has {name} {json.dumps(value)}, but its command " + (
                f"gives {json.dumps(used[name])}." if name in used else "has no such setting."
            )
            if self.edited or (self.edited is None and name in fixed):
                raise InputError(
                    f"{change} Edits to the seed or the parameters cannot be applied. Undo them, "
                    f"or change and run the command itself: exprlab {shlex.join(self.arguments)}"
                )
            warnings.append(change)
        return repeat.add(warnings=warnings)


def verify(path: str | PathLike[str]) -> RecordedRun:
    """Check that the inputs of a result are unchanged, and return the command that made it.

    ``path`` is a result folder or its ``run.json``. The inputs are looked for where they lay
    relative to the result, and then relative to the working directory.
    """
    path = Path(path) / RECORD if Path(path).is_dir() else Path(path)
    text, folder = read_text(path), path.resolve().parent
    try:
        record = json.loads(text)
        version = record["version"]
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} is from exprlab {version}. Upgrade to repeat it.")
        if record["arguments"] is None:
            raise InputError(f"{path} was written from Python, so it holds no command to repeat.")
        arguments = [str(argument) for argument in record["arguments"]]
        inputs = [InputFile(str(file["path"]), file["sha256"]) for file in record["inputs"]]
        places = [(folder / record["working_directory"]).resolve(), Path.cwd()]
        settings = _settings_of(dict(record["parameters"]), record["seed"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not the run.json of an exprlab result.") from error

    relative = [file.path for file in inputs if not Path(file.path).is_absolute()]
    holding = (p for p in places if p.is_dir() and all((p / name).exists() for name in relative))
    directory = next(holding, places[0])
    found = {Path(file.path): _locate(file, directory, folder) for file in inputs}
    other = f"The result is from exprlab {version} and this is {__version__}: numbers may differ."
    stored = record.get("settings_sha256")
    return RecordedRun(
        arguments=[_redirected(argument, found) for argument in arguments],
        directory=directory,
        warnings=() if version == __version__ else (other,),
        inputs=inputs,
        settings=settings,
        edited=None if stored is None else stored != _digest(settings),
    )


def _locate(file: InputFile, directory: Path, folder: Path) -> Path:
    """Find an input by its hash.

    An absolute path may have moved with the result, so its ends are also tried in the folders
    around the result, and in the working directory.
    """
    typed = Path(file.path)
    candidates = [directory / typed]
    if typed.is_absolute():
        ends = [typed.relative_to(start) for start in reversed(typed.parents)]
        candidates += [place / end for end in ends for place in (*folder.parents, Path.cwd())]
    # Unlike Path.exists, this passes over folders that may not be entered.
    existing = [path for path in dict.fromkeys(candidates) if os.path.exists(path)]  # noqa: PTH110
    for path in existing or candidates[:1]:
        if InputFile.of(path).sha256 == file.sha256:
            return path
    raise InputError(f"{existing[0]} has changed since this result was made (its SHA-256 differs).")


def _redirected(argument: str, found: dict[Path, Path]) -> str:
    """Point the absolute path of an input, or of a folder of inputs, to where it is now."""
    option, sign, value = argument.partition("=") if argument[:1] == "-" else ("", "", argument)
    typed = Path(value)
    for old, new in found.items():
        if typed.is_absolute() and old != new and old.is_relative_to(typed):
            depth = len(old.parts) - len(typed.parts)
            return f"{option}{sign}{Path(*new.parts[: len(new.parts) - depth])}"
    return argument
