"""Read ``run.json`` in order to repeat its command."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from exprlab._data.provenance import InputFile
from exprlab._runtime.errors import InputError
from exprlab._runtime.version import __version__
from exprlab.io.text import read_text
from exprlab.report.folder import RECORD
from exprlab.report.record import FORMAT_VERSION


@dataclass(frozen=True)
class Recipe:
    """A recorded command, the folder that its paths start from, and what may differ now."""

    arguments: list[str]
    directory: Path
    warnings: tuple[str, ...]


def verify(path: str | PathLike[str]) -> Recipe:
    """Check that the inputs of a result are unchanged, and return the command that made it.

    ``path`` is a result folder or its ``run.json``. The inputs are looked for where they lay
    relative to the result, and then relative to the working directory.
    """
    path = Path(path) / RECORD if Path(path).is_dir() else Path(path)
    text = read_text(path)
    try:
        record = json.loads(text)
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} is from exprlab {record['version']}. Upgrade to repeat it.")
        if record["arguments"] is None:
            raise InputError(f"{path} was written from Python, so it holds no command to repeat.")
        arguments = [str(argument) for argument in record["arguments"]]
        inputs = [InputFile(str(file["path"]), file["sha256"]) for file in record["inputs"]]
        places = [(path.resolve().parent / record["working_directory"]).resolve(), Path.cwd()]
        version = record["version"]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not the run.json of an exprlab result.") from error

    directory = next((place for place in places if _holds(place, inputs)), places[0])
    for file in inputs:
        if InputFile.of(directory / file.path).sha256 != file.sha256:
            raise InputError(
                f"{file.path} has changed since this result was made (its SHA-256 differs)."
            )
    other = (
        f"The result is from exprlab {version} and this is {__version__}, so numbers may differ."
    )
    return Recipe(arguments, directory, () if version == __version__ else (other,))


def _holds(directory: Path, inputs: list[InputFile]) -> bool:
    return directory.is_dir() and all((directory / file.path).is_file() for file in inputs)
