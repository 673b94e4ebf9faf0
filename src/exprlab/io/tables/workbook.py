"""The sheets of a workbook, as grids."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.grid import Grid, Row
from exprlab.io.text import BLOCK_BYTES, PathName

MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 30_000_000
_UNCOMPUTED = re.compile(rb'(?<!t="str")><f>[^<]*</f>(<v ?/>|<v></v>)?</c>')
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)(?=[\s/>])([^<>]*)")
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(start: bytes) -> bool:
    """Tell from a file's first bytes whether it is xlsx, xls, xlsb or ods."""
    return start.startswith((_ZIP, _OLD_EXCEL))


def sheet_names(path: PathName) -> list[str]:
    """List the worksheets, visible ones first."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _reading(path), Path(path).open("rb") as stream:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        sheets = CalamineWorkbook.from_filelike(stream).sheets_metadata
    sheets = sorted(sheets, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]


def choose_sheet(names: list[str], wanted: str | int, path: PathName) -> str:
    """Find a sheet by its name, in any letter case, or by its position from 1."""
    text = str(wanted).strip()
    found = [name for name in names if name.strip().casefold() == text.casefold()]
    if found and not isinstance(wanted, int):
        return found[0]
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    raise InputError(f"{path} has no sheet '{wanted}'. Its sheets are: {preview(names, 20)}.")


def sheet_grid(path: PathName, name: str) -> Grid:
    """Return the grid of one of `sheet_names`."""
    from python_calamine import CalamineWorkbook

    with _reading(path), Path(path).open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
        sheet: Any = book.get_sheet_by_name(name, load_merged_cells=False)

    def rows() -> Iterator[Row]:
        if sheet.height == 0:
            return
        with _reading(path):
            for number, values in enumerate(sheet.iter_rows(preserve_errors=True), start=1):
                cells = [_text(value) for value in values]
                if any(map(str.strip, cells)):
                    yield Row(number, cells)

    return Grid(f"{path}, sheet '{name}'", rows, sheet.height)


def has_uncomputed_formulas(path: PathName) -> bool:
    """Tell whether a script has written formulas into an xlsx file without their values."""
    if not zipfile.is_zipfile(path):
        return False
    with _reading(path), zipfile.ZipFile(path) as archive:
        blocks = (block for sheet in _worksheets(archive) for block in _xml_blocks(archive, sheet))
        return any(b"</f>" in block and _UNCOMPUTED.search(block) for block in blocks)


def _worksheets(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]*\.xml", name)]


def _xml_blocks(archive: zipfile.ZipFile, sheet: str) -> Iterator[bytes]:
    """Yield a sheet's XML in pieces that overlap, so that no cell's tag is cut in two."""
    tail = b""
    with archive.open(sheet) as stream:
        while block := stream.read(BLOCK_BYTES):
            yield tail + block
            tail = block[-200:]


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds() / 3600:.10g} h"
    if isinstance(value, datetime.date) and value.year == 1900:  # Excel's 30:00 is 1 January, 6:00.
        clock = value if isinstance(value, datetime.datetime) else datetime.time()
        return f"{24 * value.timetuple().tm_yday + clock.hour}:{clock.minute:02}:{clock.second:02}"
    return str(value)


def _check_archive(path: PathName) -> None:
    """Refuse what would fill the memory: the reader holds every cell up to the farthest one."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError(f"{path} is a zip archive, not a workbook. Unpack it first.")
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path} holds more than the limit of {MAX_WORKBOOK_BYTES // 2**20:,} MiB for a "
                "workbook, once decompressed. Save the sheet as tab-separated text."
            )
        extents = (_extent(archive, sheet) for sheet in _worksheets(archive))
        is_ods = "content.xml" in archive.namelist()
        for n_rows, n_columns in _ods_extents(archive) if is_ods else extents:
            if n_rows * n_columns > MAX_SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet that spans {n_rows:,} rows × {n_columns:,} columns, "
                    f"past the limit of {MAX_SHEET_CELLS:,} cells. Delete any stray cells, or "
                    "save the sheet as tab-separated text."
                )


def _extent(archive: zipfile.ZipFile, sheet: str) -> tuple[int, int]:
    n_rows = 0
    letters: set[bytes] = set()
    for block in _xml_blocks(archive, sheet):
        # Cells that hold only a style close at once, and take no room.
        cells = re.findall(rb' r="([A-Z]{1,9})(\d{1,12})"[^<>/]*>', block)
        letters.update(column for column, _ in cells)
        n_rows = max(n_rows, max((int(row) for _, row in cells), default=0))
    n_columns = 0
    for letter in max(letters, key=lambda column: (len(column), column), default=b""):
        n_columns = 26 * n_columns + letter - ord("A") + 1
    return n_rows, n_columns


def _ods_extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int]]:
    """Yield how far each sheet is filled. One tag can stand for a million rows or cells."""
    row = column = n_rows = n_columns = 0
    rest = b""
    with archive.open("content.xml") as stream:
        while block := stream.read(BLOCK_BYTES):
            text, mark, last = (rest + block).rpartition(b"<")
            rest = (mark + last)[-BLOCK_BYTES:]
            for kind, attributes in _ODS_TAG.findall(text):
                repeated = re.search(rb"-repeated=.(\d{1,12})", attributes)
                count = int(repeated[1]) if repeated else 1
                if kind == b"-row":
                    row, column = row + count, 0
                elif kind == b"-cell":
                    column += count
                    if b"value" in attributes:
                        n_rows, n_columns = row, max(n_columns, column)
                else:
                    yield n_rows, n_columns
                    row = n_rows = n_columns = 0
    yield n_rows, n_columns


@contextmanager
def _reading(path: PathName) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # A panic in the Rust reader is no Exception.
        raise InputError(
            f"Cannot read the workbook {path}: it is truncated, damaged or locked with a password "
            f"({error}). Save it again."
        ) from error
