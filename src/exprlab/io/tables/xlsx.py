"""Write tables as one workbook (ECMA-376).

Libraries take a Python call for each cell, so the sheets' XML is made here, in bulk.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab.io.tables.rendering import chunks, number_rows

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_MAX_NAME, _MAX_TEXT = 31, 32_767
_ZIP64_CELLS = 10_000_000
"""A larger sheet may pass 2 GiB. Smaller ones do without Zip64, which some readers lack."""
_ROW = "\0"
"""Stands for the row's number in a cell's address. Escaped text cannot hold it."""
_NUMBER = "><v>%s</v></c>"
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TEXT, _BOLD = 1, 2
"""Places in the styles below. With the text format, a name also survives being edited."""
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="3"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>'
    '<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>"
)
_FROZEN = (
    '<sheetViews><sheetView workbookViewId="0"><pane xSplit="1" ySplit="1" topLeftCell="B2" '
    'activePane="bottomRight" state="frozen"/></sheetView></sheetViews>'
)


def write_xlsx(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    """Write a sheet per table. Text is typed as text, so ``SEPT2`` and ``=A1`` stay as they are.

    A table past Excel's limits continues on further sheets, which repeat its header and its first
    column. Missing values are empty cells, and infinities the text ``inf`` and ``-inf``.
    """
    taken = {"history"}  # Excel keeps that name for itself.
    parts = ((name, part) for name, table in tables.items() for part in _parts(table))
    sheets = {_sheet_name(name, taken): part for name, part in parts} or {"table": pd.DataFrame()}
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name, xml in _package(list(sheets)).items():
            book.writestr(name, (_DECLARATION + xml).encode(errors="replace"))
        for number, table in enumerate(sheets.values(), start=1):
            name = f"xl/worksheets/sheet{number}.xml"
            with book.open(name, "w", force_zip64=table.size > _ZIP64_CELLS) as stream:
                for xml in _sheet(table):
                    stream.write(xml.encode(errors="replace"))


def _package(names: list[str]) -> dict[str, str]:
    """Return the files that list and style the sheets."""
    numbers = range(1, len(names) + 1)
    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in numbers} | {"styles.xml": "styles"}
    types = "".join(
        f'<Override PartName="/xl/{part}" ContentType="application/vnd.openxmlformats-'
        f'officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in (parts | {"workbook.xml": "sheet.main"}).items()
    )
    sheets = "".join(
        f'<sheet name="{_escaped(name)}" sheetId="{n}" r:id="rId{n}"/>'
        for n, name in zip(numbers, names, strict=True)
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.'
        f'relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>{types}'
        "</Types>",
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "xl/styles.xml": _STYLES,
    }


def _relations(parts: Mapping[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{part}"/>'
        for n, (part, kind) in enumerate(parts.items(), start=1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def _sheet(table: pd.DataFrame) -> Iterator[str]:
    letters = [_letters(place) for place in range(table.shape[1])]
    extent = f'<dimension ref="A1:{letters[-1]}{len(table) + 1}"/>' if letters else ""
    yield f"{_DECLARATION}<worksheet {_MAIN}>{extent}{_FROZEN}<sheetData>"
    starts, numbers = [f'<c r="{column}{_ROW}"' for column in letters], count(1)

    def rows(pieces: Iterable[Iterable[str]]) -> str:
        whole = (f'<row r="{_ROW}">{"".join(row)}</row>' for row in pieces)
        return "".join(row.replace(_ROW, str(next(numbers))) for row in whole)

    yield rows([(start + _text(name, _BOLD) for start, name in zip(starts, table, strict=True))])
    for parts in chunks(table):
        left = iter(starts)
        yield rows(zip(*[_pieces(part, left) for part in parts], strict=True))
    yield "</sheetData></worksheet>"


def _pieces(part: Floats | pd.Series, starts: Iterator[str]) -> list[str]:
    """Return each row's XML for a part of a chunk, whose cells take the next of the ``starts``."""
    if isinstance(part, pd.Series):
        start = next(starts)
        return [start + _cell(cell) for cell in part.tolist()]
    template = "".join(next(starts) + _NUMBER for _ in range(part.shape[1]))
    text = "\n".join([template % tuple(row.split("\t")) for row in number_rows(part)])
    for word, odd in {"NA": math.nan, "inf": math.inf, "-inf": -math.inf}.items():
        text = text.replace(_NUMBER % word, _cell(odd))
    return text.split("\n")


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _cell(cell: Any) -> str:
    """Return what follows a cell's address."""
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v></c>'
    if isinstance(cell, int | float | np.integer | np.floating) and math.isfinite(cell):
        return _NUMBER % cell
    return _text(cell, _TEXT) if isinstance(cell, str) or pd.isna(cell) is not True else "/>"


def _text(cell: object, style: int) -> str:
    text = _escaped(str(cell)[:_MAX_TEXT])
    return f' s="{style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _escaped(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text))


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    n_rows, n_columns = table.shape
    for top in range(0, max(n_rows, 1), MAX_ROWS - 1):
        for left in range(1, max(n_columns, 2), MAX_COLUMNS - 1):
            columns = [0, *range(left, min(left + MAX_COLUMNS - 1, n_columns))][:n_columns]
            yield table.iloc[top : top + MAX_ROWS - 1, columns]


def _sheet_name(name: str, taken: set[str]) -> str:
    """Return a name that Excel accepts and that no other sheet has, in any letter case."""
    stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name).strip() or "table"
    candidate, number = stem[-_MAX_NAME:].strip(), 1
    while candidate.lower() in taken:
        number += 1
        candidate = f"{stem} ({number})"[-_MAX_NAME:].strip()
    taken.add(candidate.lower())
    return candidate
