"""Find the rows that label a table's columns, below any titles and above the values."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

from exprlab._data.names import is_identifier_header
from exprlab._data.numbers import MISSING, looks_numeric, parse_number
from exprlab._data.samples import Notes
from exprlab._runtime.errors import preview
from exprlab.io.tables.columns import is_sample_fact

Head: TypeAlias = list[tuple[int, list[str]]]
Kind: TypeAlias = Literal["numbers", "text", "empty"]

_MAX_HEADER_ROWS = 40


def padded(cells: list[str], width: int) -> list[str]:
    """Fill a short row with empty cells."""
    return cells + [""] * (width - len(cells))


def kind_of(cells: Sequence[str], share: float = 0.5) -> Kind:
    """Call cells numbers if that share of those that are not missing looks numeric."""
    filled = [cell for cell in cells if cell not in MISSING]
    if not filled:
        return "empty"
    return "numbers" if sum(map(looks_numeric, filled)) >= share * len(filled) else "text"


def pattern_of(name: str) -> str:
    """Reduce a name to its form, so that ``gene7`` and ``gene12`` are alike."""
    return re.sub(r"\d+", "9", name)


def header_rows(head: Head, numeric: list[int], width: int) -> Head:
    """Return the row of names, with any rows of groups or units next to it; or none.

    ``numeric`` are the columns that hold numbers further down, and ``width`` is the usual width.
    """
    rows = [row for row in head if not next(filter(None, row[1]), "").endswith(":")]
    first = next((p for p, (_, cells) in enumerate(rows) if _fills(cells, numeric, width)), None)
    if first is None:
        return [row for row in rows if any(_labels(row[1], numeric, width))][:1]
    above = [
        row
        for row in rows[max(first - 1, 0) : first]
        if any(_labels(row[1], numeric, width)) and row[0] + 1 == rows[first][0]
    ]
    cells = rows[first][1]
    worded = kind_of(_labels(cells, numeric, width), share=0.75) == "text" or len(cells) == 1
    if not worded and not _holds_times(rows[first:], numeric, width):
        # These are values, so the header is the row above with gaps, or is missing.
        earlier = [row for row in rows[:first] if any(_labels(row[1], numeric, width))]
        return [row for row in earlier[-1:] if kind_of(row[1][1:]) == "text"] or (
            earlier[:1] if earlier and _holds_times(earlier, numeric, width) else []
        )
    top = [rows[first]]
    for place in range(first + 1, min(first + _MAX_HEADER_ROWS, len(rows))):
        if not _continues(top, rows[place:], numeric, width):
            break
        if rows[place][0] > top[-1][0] + 1 and len(numeric) == 1:
            above, top = [], []  # Those were details of the export, in two columns.
        top.append(rows[place])
    return above + top


def _labels(cells: list[str], numeric: list[int], width: int) -> list[str]:
    full = padded(cells, width)
    return [full[column] for column in numeric]


def _fills(cells: list[str], numeric: list[int], width: int) -> bool:
    """Tell whether a row has a cell for every column of numbers, if need be without a corner."""
    if len(cells) == width - 1 and (width > 2 or not re.search(r"\s|^#", cells[0])):
        return all(cells) or all(_labels(cells, numeric, width))
    return all(_labels(cells, numeric, width))


def _continues(top: Head, rows: Head, numeric: list[int], width: int) -> bool:
    """Tell whether the next row still labels the columns."""
    cells = rows[0][1]
    if cells == top[-1][1] or not any(labels := _labels(cells, numeric, width)):
        return False
    if is_sample_fact(cells[0]) and not is_identifier_header(cells[0]):
        return True
    named = any(is_identifier_header(row[0]) for _, row in top)
    if is_identifier_header(cells[0]) and not named:
        return True
    # A gene's row of bad cells is a fault to report, and no header.
    worded = kind_of(labels, share=0.01) == "text" and not any(c.startswith("#") for c in labels)
    return worded and not _like_those_below(rows) and (len(labels) > 1 or not named or not cells[0])


def _like_those_below(rows: Head) -> bool:
    name = rows[0][1][0]
    numbered = bool(re.search(r"\d", name)) and not looks_numeric(name)
    return numbered and any(pattern_of(cells[0]) == pattern_of(name) for _, cells in rows[1:])


def _holds_times(rows: Head, numeric: list[int], width: int) -> bool:
    """Tell whether a first row of numbers is a header of times, or is already a gene."""
    cells = rows[0][1]
    if not cells[0] or len(cells) == width - 1 or cells[0].startswith("#"):
        return True
    if _like_those_below(rows):
        return False
    words = [cell for cell in cells if not looks_numeric(cell)]
    parts = [part for word in words for part in (word, *re.split(r"[\W_]+", word))]
    if any(is_identifier_header(part) or is_sample_fact(part) for part in parts):
        return True
    times = [parse_number(cell.replace(",", ".")) for cell in _labels(cells, numeric, width)]
    distinct = sorted({time for time in times if time is not None and time >= 0})
    if len(distinct) < 3 or set(times) != set(distinct):
        return False
    # Small counts are evenly spaced too, but neither in order nor equally repeated.
    if times != sorted(times, key=lambda time: time or 0) and len(set(Counter(times).values())) > 1:
        return False
    gaps = Counter(round(later - earlier, 6) for earlier, later in pairwise(distinct))
    return max(gaps.values()) >= 0.6 * gaps.total() or (len(distinct) > 4 and times == distinct)


def names_and_facts(
    top: Head, numeric: list[int], width: int, notes: Notes, *, ends_blank: bool
) -> tuple[list[str], dict[str, list[str]]]:
    """Choose the header row that names the samples. The others are facts about them.

    ``ends_blank`` tells that the rows of values end with a separator.
    """
    labels = []
    for _, cells in top:
        # R leaves out the corner cell, and a trailing separator on each row only looks like that.
        cornered = not cells[0] or is_identifier_header(cells[0])
        short = len(cells) == width - 1 and not (ends_blank and (cornered or _unlike_next(cells)))
        labels.append(["", *cells] if short else padded(cells, width))

    def merit(place: int) -> tuple[bool, bool, bool, int]:
        cells = labels[place]
        names = [cells[column] for column in numeric]
        distinct, named = len(set(names)), any(map(is_identifier_header, cells))
        return all(names), distinct > 1, named, distinct + bool(cells[0])

    chosen = max(range(len(labels)), key=merit)
    facts: dict[str, list[str]] = {}
    for place, cells in enumerate(labels):
        if place == chosen or not any(cells[column] for column in numeric):
            continue
        if place < chosen:  # A merged cell labels those to its right.
            for left, column in pairwise(numeric):
                cells[column] = cells[column] or cells[left]
        name = cells[0] if cells[0] and 0 not in numeric else "group"
        name = name if name not in facts else f"header row {place + 1}"
        facts[name] = cells
        shown = preview(dict.fromkeys(filter(None, cells)), 4)
        notes.warnings.append(f"Another header row ({shown}) was read as the sample fact '{name}'.")
    return [labels[chosen][0].lstrip("# "), *labels[chosen][1:]], facts


def _unlike_next(cells: list[str]) -> bool:
    return len(cells) > 1 and pattern_of(cells[0]) != pattern_of(cells[1])
