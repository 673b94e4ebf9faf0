"""Rows of cells, from delimited text or from a sheet of a workbook."""

import csv
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple, Self

from exprlab._runtime.errors import InputError
from exprlab.io.text import TextFile

MAX_COLUMNS = 500_000
_HEAD_ROWS, _HEAD_CHARACTERS = 500, 500_000
"""A convention: reaches well past a usual preamble, yet a wide table's shape is told quickly."""
_MAX_LINES_IN_ROW, _MAX_LINES_IN_HEADER = 30, 5_000
"""How far a quote is followed. In a header, every name may hold a line break."""
_GUARD = re.compile(r"^'(?='*[=+\-@])")
_PADDING = " \t\n\0\xa0\ufeff\u200b\u3000"
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


class Row(NamedTuple):
    """A row and its line number. A line of text is split only when its cells are needed."""

    number: int
    content: str | list[str]


@dataclass(frozen=True)
class Grid:
    """The rows of a table that are not blank.

    ``separator`` is empty for a workbook, and a space for any run of spaces. ``n_rows`` is an
    upper bound.
    """

    name: str
    rows: Callable[[], Iterator[Row]]
    n_rows: int
    separator: str = ""

    def cells(self, row: Row) -> list[str]:
        """Return the cells of a row as they were written."""
        if isinstance(row.content, str):
            return split_line(row.content, self.separator)
        return row.content

    def texts(self, row: Row) -> list[str]:
        """Return the cells of a row without their padding."""
        return list(clean_all(self.cells(row)))

    def head(self) -> list[tuple[int, list[str]]]:
        """Return the numbers and cells of enough rows to tell the table's shape."""
        head: list[tuple[int, list[str]]] = []
        size = 0
        for row in islice(self.rows(), _HEAD_ROWS):
            head.append((row.number, self.texts(row)))
            size += len(head[-1][1])
            if size > _HEAD_CHARACTERS // 20 and len(head) >= 12:
                break
        if not head:
            raise InputError(f"{self.name} is empty.")
        return head

    def section(self, starts: Callable[[Row], bool], ends: Callable[[Row], bool]) -> Self:
        """Return the rows from the first that ``starts`` until just before one that ``ends``."""

        def rows() -> Iterator[Row]:
            started = dropwhile(lambda row: not starts(row), self.rows())
            return takewhile(lambda row: not ends(row), started)

        return replace(self, rows=rows)

    def place(self, number: int) -> str:
        """Name a row, for a message."""
        return f"{self.name}, {'line' if self.separator else 'row'} {number:,}"


def clean(cell: str) -> str:
    """Remove padding, and the apostrophe that keeps a spreadsheet from running text."""
    cell = cell.strip(_PADDING)
    if not cell.isascii():  # Text that looks the same must be the same.
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ")
    return _GUARD.sub("", cell) if cell.startswith("'") else cell


def clean_all(cells: list[str]) -> list[str]:
    """`clean` a column. Most need nothing, which one search shows."""
    return cells if re.fullmatch(r"[!-&(-~]*", "".join(cells)) else list(map(clean, cells))


def delimited(file: TextFile, separator: str | None = None) -> Grid:
    """Return the grid of a text file. By default the separator is told from its first lines."""
    sample = _sample_lines(file)
    mark = separator or _find_separator(sample)
    widest = max((line.count(mark) for line in sample), default=0)
    if widest > MAX_COLUMNS:
        raise InputError(
            f"{file.path} has more columns than the limit of {MAX_COLUMNS:,}. Use a part of it."
        )
    # The lines of a header whose names hold line breaks start inside a quote, and do not count.
    width = _usual_width(
        [line for line in sample if f'"{mark}"' not in line or line[0] == '"'], mark
    )[0]
    width = width if width > 1 else _usual_width(sample, mark)[0]
    return Grid(str(file.path), lambda: _rows(file.lines(), mark, width), file.n_lines, mark)


def split_line(line: str, separator: str) -> list[str]:
    """Split a line. A quote that is never closed is part of its cell."""
    if separator == " ":
        if '"' not in line:
            return line.split()
        return [bare or quoted.replace('""', '"') for quoted, bare in _SPACED_CELL.findall(line)]
    return ('"' in line and _unquoted(line, separator)) or line.split(separator)


def _unquoted(line: str, separator: str) -> list[str] | None:
    for text in (line, re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line)):
        with suppress(csv.Error):
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    return None


def _rows(lines: Iterable[str], separator: str, width: int) -> Iterator[Row]:
    numbered = enumerate(lines, start=1)
    ahead: deque[tuple[int, str]] = deque()
    blank = f'{_PADDING}{separator}"'
    while item := (ahead.popleft() if ahead else next(numbered, None)):
        number, line = item
        if '"' in line and line.count('"') % 2:
            reach = _MAX_LINES_IN_HEADER if number <= 10 else _MAX_LINES_IN_ROW
            ahead.extend(islice(numbered, max(reach - len(ahead), 0)))
            following = (text for _, text in islice(ahead, reach))
            for _ in range(_continuation(line, following, separator, width)):
                line += "\n" + ahead.popleft()[1]
        if line.lstrip(blank) and line[:3] != "```":
            yield tuple.__new__(Row, (number, line))  # Twice as quick as Row's own constructor.


def _continuation(line: str, following: Iterable[str], separator: str, width: int) -> int:
    """Count the lines that a quoted cell runs on for. A stray quote must not swallow rows."""
    if _unquoted(line, separator):
        return 0
    parts = [line]
    for text in following:
        parts.append(text)
        if text.count('"') % 2:
            whole = sum(part.count(separator) >= max(width - 1, 1) for part in parts)
            return len(parts) - 1 if whole < 2 and _unquoted("\n".join(parts), separator) else 0
    return 0


def _sample_lines(file: TextFile) -> list[str]:
    lines: list[str] = []
    comments: deque[str] = deque(maxlen=_HEAD_ROWS)
    size = 0
    for line in file.lines():
        if line.startswith(("#", "```")):
            comments.append(line)
        elif line.strip():
            lines.append(line)
            size += len(line)
            if len(lines) >= _HEAD_ROWS or (size > _HEAD_CHARACTERS and len(lines) >= 4):
                break
    return lines or list(comments)


def _find_separator(lines: list[str]) -> str:
    if 2 * sum("\t" in line.strip(" ") for line in lines) > len(lines):
        return "\t"
    agreeing = {mark: _usual_width(lines, mark)[1] for mark in "\t;,|"}
    best = max(agreeing, key=agreeing.__getitem__)
    if 2 * sum(best in line for line in lines) > len(lines):
        return best
    spaced = _usual_width(lines, " ")[1]
    return " " if spaced > agreeing[best] and 2 * spaced >= len(lines) else best


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """Return the commonest number of cells above one, and how many lines have it."""
    widths = Counter(len(split_line(line, separator)) for line in lines if separator in line)
    del widths[1]
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
