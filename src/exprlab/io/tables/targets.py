"""Targets files, which list one file for each array or sample."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pandas as pd

from exprlab._data.names import plain_name
from exprlab._data.samples import short_name, typed_columns
from exprlab._runtime.errors import InputError, preview
from exprlab.io.records import find_column, read_records
from exprlab.io.tables.workbook import is_workbook
from exprlab.io.text import PathName, first_bytes

_FILE_HEADERS = ("filename", "filenames", "file", "files", "arraydatafile")
_FILE = r"(?i).+\.(gpr|spot|txt|tsv|tab|csv|counts?|sf|results)(\.gz)?"
_MAX_BYTES = 2**19


@dataclass(frozen=True)
class Targets:
    """The listed files, and a row of metadata for each under the name of its array or sample."""

    files: list[Path]
    metadata: pd.DataFrame


def find_targets(path: PathName) -> Targets | None:
    """Read a targets file. Return None for any other kind of file."""
    start = first_bytes(path)
    hinted = re.search(
        rb"(?i)file|cy[35]|\.(gpr|spot|txt|counts?)", start[:9999].replace(b"\0", b"")
    )
    if (
        not (hinted or is_workbook(start))
        or max(len(start), Path(path).stat().st_size) > _MAX_BYTES
    ):
        return None
    try:
        records = read_records(path, expect=(*_FILE_HEADERS, "Cy3", "Cy5"))
    except InputError:
        if re.search(rb"(?i)cy3.*cy5|cy5.*cy3", start[:2000]) and re.search(
            rb"(?i)\.(gpr|spot)", start
        ):
            raise
        return None
    listing = [name for name in records.columns if records[name].str.fullmatch(_FILE).mean() > 0.5]
    column = find_column(records, *_FILE_HEADERS) or next(iter(listing), None)
    if column is None:
        return None
    files = [_beside(Path(path).parent, name) for name in records[column]]
    if not any(files) and not listing:
        return None
    if absent := [f"'{n}'" for n, file in zip(records[column], files, strict=True) if not file]:
        raise InputError(
            f"{path} lists files that do not lie beside it: {preview(absent)}. "
            "Put them in its folder, gzipped or not."
        )
    if len(set(files)) < len(files):
        twice = records[column][pd.Series(files).duplicated().to_numpy()]
        raise InputError(f"{path} lists {preview(twice)} more than once. Give each file one row.")
    return Targets([file for file in files if file], _sheet_of(records, column))


def _beside(folder: Path, name: str) -> Path | None:
    """Find a file in the folder or below it. A path from another computer counts by its name."""
    written = PureWindowsPath(name)
    inside = not written.anchor and ".." not in written.parts
    for parts in ([written.parts] if inside else []) + [written.parts[-1:]]:
        stem = "/".join(parts).removesuffix(".gz")
        for candidate in ("/".join(parts), stem, f"{stem}.gz"):
            if len(candidate) < 250 and "\0" not in candidate and (folder / candidate).is_file():
                return folder / candidate
    return None


def _sheet_of(records: pd.DataFrame, column: str) -> pd.DataFrame:
    label = find_column(records, "sample", "sample name", "sample id", "label")
    choices = [] if label in (None, column) else [records[label]]
    choices += [records[column].map(short_name), records[column]]
    names = next(names for names in choices if names.is_unique and (names != "").all())
    metadata = records.drop(
        columns=[n for n in records.columns if n == "sample" and records[n].equals(names)]
    )
    typed = typed_columns(metadata)
    for dye in ("Cy3", "Cy5"):
        dyed = [name for name in metadata.columns if dye.lower() in plain_name(name)]
        if found := find_column(metadata, dye) or (dyed[0] if len(dyed) == 1 else None):
            typed = typed.drop(columns=found).assign(
                **{dye: metadata[found].mask(metadata[found] == "")}
            )
    return typed.set_axis(pd.Index(names, name="sample"))
