"""The output folder: written whole or not at all, and never over anything of the user's."""

import ctypes
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from exprlab._data.provenance import InputFile
from exprlab._runtime.errors import InputError, flag, preview

RECORD = "run.json"
_STAGING = ".exprlab-partial-"
_PREVIOUS = "previous-result"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_folder(folder: Path, *, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that a result cannot be written to without loss."""
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot write to {folder}: {nearest.name} is a file, not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {folder}: no permission. Choose another {flag('out')}.")
    if not folder.exists() or not _entries(folder):
        return
    if (folder / _PREVIOUS / RECORD).exists():
        raise InputError(
            f"A run was killed while it replaced {folder}. The earlier result is whole in "
            f"{folder / _PREVIOUS}: move it out and delete the rest, or choose another folder."
        )
    earlier = _recorded_files(folder)
    if earlier is None:
        raise InputError(
            f"{folder} is not empty, and is not an exprlab result. Choose a new or empty folder."
        )
    if not force:
        raise InputError(f"{folder} holds an earlier result. Add {flag('force')} to replace it.")
    present = list_files(folder)
    if foreign := [name for name in present if name not in earlier]:
        raise InputError(
            f"{folder} holds files that exprlab did not write: {preview(foreign)}. "
            f"{flag('force')} replaces only an exprlab result: move them, or choose another folder."
        )
    hashes = hash_files(folder, filter(earlier.get, present))
    if edited := [name for name in hashes if hashes[name] != earlier[name]]:
        raise InputError(
            f"{folder} holds files that were edited after exprlab wrote them: {preview(edited)}. "
            f"{flag('force')} would lose the edits: move those files, or choose another folder."
        )
    if inside := [path for path in inputs if path.resolve().is_relative_to(folder.resolve())]:
        raise InputError(
            f"Replacing {folder} would delete the input {inside[0]}. Change {flag('out')}."
        )


@contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder whose contents replace those of ``folder`` if the block ends well."""
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Renaming needs one file system, and a mounted folder is not on its parent's.
        beside = os.access(target.parent, os.W_OK) and not target.is_mount()
        scratch = Path(tempfile.mkdtemp(prefix=_STAGING, dir=target.parent if beside else target))
        try:
            (scratch / "new").mkdir()
            yield scratch / "new"
            _swap_in(scratch, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror or error}. Any earlier result is unchanged."
        ) from error


def list_files(folder: Path) -> list[str]:
    """List the files below a folder, by relative path."""
    paths = (path for entry in _entries(folder) for path in (entry, *entry.rglob("*")))
    files = (path for path in paths if path.is_symlink() or not path.is_dir())
    return sorted(
        path.relative_to(folder).as_posix() for path in files if path.name not in _DESKTOP_LITTER
    )


def hash_files(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Return the SHA-256 of each of these files."""
    return {name: InputFile.of(folder / name).sha256 for name in names}


def _swap_in(scratch: Path, target: Path) -> None:
    """Replace the contents, so that a kill at any moment leaves a whole result in ``target``.

    The folder itself stays, since it may be mounted or be a shell's working directory. While its
    files move, a copy of the earlier result takes its name or, failing that, lies inside it.
    """
    if not target.exists():
        (scratch / "new").rename(target)
        return
    spare, was_empty = scratch / "spare", not _entries(target)
    _copy(target, spare)
    exchanged = _exchange(spare, target)
    if not exchanged:
        spare.rename(target / _PREVIOUS)
    original = spare if exchanged else target
    try:
        _move_in(scratch, original)
    finally:
        # The copy stays if even undoing the moves has failed.
        if was_empty or (original / RECORD).exists():
            if not exchanged:
                (target / _PREVIOUS).rename(spare)
            elif not _exchange(spare, target):
                raise OSError("the folder could not be renamed")


def _copy(folder: Path, copy: Path) -> None:
    copy.mkdir()
    for name in list_files(folder):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(folder / name, copy / name)
        except OSError:  # Some file systems have no hard links.
            shutil.copyfile(folder / name, copy / name)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders' names in one step, if the system can. Python has no call for it."""
    library = None if sys.platform == "win32" else ctypes.CDLL(None)
    one, other, swap, here = bytes(first), bytes(second), 2, -100  # RENAME_EXCHANGE, AT_FDCWD
    if linux := getattr(library, "renameat2", None):
        return not linux(here, one, here, other, swap)
    macos = getattr(library, "renamex_np", None)
    return macos is not None and not macos(one, other, swap)


def _move_in(scratch: Path, target: Path) -> None:
    """Move the old files out and the new ones in, or else undo the moves."""
    new, old = scratch / "new", scratch / "old"
    old.mkdir()
    leaving = [path for path in reversed(_entries(target)) if path.name != _PREVIOUS]
    moves = [(path, old / path.name) for path in leaving]
    moves += [(path, target / path.name) for path in _entries(new)]
    started = []
    try:
        for source, destination in moves:
            started.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started):
            if not source.exists():
                destination.rename(source)
        raise


def _entries(folder: Path) -> list[Path]:
    """List a folder with the record last: a folder that has its record is whole."""
    entries = [
        path
        for path in folder.iterdir()
        if path.name not in _DESKTOP_LITTER and not path.name.startswith(_STAGING)
    ]
    return sorted(entries, key=lambda path: path.name == RECORD)


def _recorded_files(folder: Path) -> dict[str, str | None] | None:
    """Return the files of the result in a folder, with their hashes where the record has them."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        hashes = dict(record.get("files_sha256", {}))
        files = {name: hashes.get(name) for name in (*record["files"], RECORD)}
        return files if record["program"] == "exprlab" else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
