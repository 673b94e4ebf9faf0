"""Targets files and folders, which hold or list one file for each array or sample."""

import os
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
_SAME_FOR_ALL = ("quant", "abundance", "readspergene.out.tab", "counts")
_NO_SAMPLE = re.compile(
    r"(?i)^\.|readme|tx2gene|sj\.out|^(samples?|targets|design|metadata|coldata|sample.?sheet)\.|"
    r"(?<![a-z])(logs?|summary)\."
)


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
    folder, listed = Path(path).parent, records[column].tolist()
    files = [_existing(folder, name) for name in listed]
    # Paths from another computer count by their last part, unless some of them lead somewhere.
    if not any(file and file.parent != folder for file in files):
        files = [_existing(folder, PureWindowsPath(name).name) for name in listed]
    if not any(files) and not listing:
        return None
    if absent := [f"'{n}'" for n, file in zip(records[column], files, strict=True) if not file]:
        raise InputError(
            f"{path} lists files that do not exist, nor lie beside it: {preview(absent)}. "
            "Correct their paths, or put them in its folder, gzipped or not."
        )
    if len(set(files)) < len(files):
        twice = records[column][pd.Series(files).duplicated().to_numpy()]
        raise InputError(f"{path} lists {preview(twice)} more than once. Give each file one row.")
    return Targets([file for file in files if file], _sheet_of(records, column))


def folder_targets(folder: PathName, sheet: PathName | None = None) -> Targets:
    """List a folder's files of one sample each, in it or one level down, as salmon leaves them."""
    files: dict[str, Path] = {}
    given = Path(sheet).resolve() if sheet else None
    listed = [file for pattern in ("*", "[!.]*/*") for file in Path(folder).glob(pattern)]
    # Of one sample's files, that of genes comes before that of transcripts.
    for file in sorted(listed, key=lambda file: ("genes" not in file.name, file)):
        beside = file.parent == Path(folder)
        named = short_name(file.name).lower() in _SAME_FOR_ALL or file.name.endswith(".results")
        wanted = re.fullmatch(_FILE, file.name) and not _NO_SAMPLE.search(file.name)
        if not (wanted and (beside or named) and file.is_file()) or file.resolve() == given:
            continue
        name = sample_of(file).removesuffix(".isoforms")
        if name in files and "genes" not in files[name].name:
            raise InputError(f"{files[name]} and {file} are both the sample {name}. Keep one.")
        files.setdefault(name, file)
    if len(files) < 2:
        raise InputError(
            f"Cannot read {folder}: it is not a regular file, nor a folder with a file of counts "
            "for each sample."
        )
    names = sorted(files)
    return Targets([files[name] for name in names], pd.DataFrame(index=pd.Index(names)))


def sample_of(path: PathName) -> str:
    """Name a sample after its file or, if every sample's file has that name, its folder."""
    name = short_name(str(path))
    return (Path(path).absolute().parent.name or name) if name.lower() in _SAME_FOR_ALL else name


def _existing(folder: Path, name: str) -> Path | None:
    """Find a file by its path, absolute or from the folder, with or without ``.gz``."""
    stem = name.replace("\\", "/").removesuffix(".gz")
    candidates = (folder / path for path in (name, stem, f"{stem}.gz"))
    return next(filter(os.path.isfile, candidates), None)


def _sheet_of(records: pd.DataFrame, column: str) -> pd.DataFrame:
    label = find_column(records, "sample", "sample name", "sample id", "label")
    choices = [] if label in (None, column) else [records[label]]
    folders = records[column].map(lambda name: PureWindowsPath(name).parent.name)
    choices += [records[column].map(short_name), folders, records[column]]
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
