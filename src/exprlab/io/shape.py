"""Find a table's shape: its header, its identifiers, its annotation and its samples."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, TypeAlias

from exprlab._core.columns import has_samples_in_rows, is_annotation_header, is_sample_fact
from exprlab._core.errors import InputError, preview
from exprlab._core.facts import Notes, short_name
from exprlab._core.names import is_identifier_header, plain_name
from exprlab._core.numbers import MISSING, looks_numeric, parse_number
from exprlab._core.times import time_column
from exprlab.io.grid import Grid

Head: TypeAlias = list[tuple[int, list[str]]]
Kind: TypeAlias = Literal["numbers", "text", "empty"]

_ROW_NUMBER_HEADERS = ("", "x", "x1", "v1", "unnamed0", "index", "row", "no", "nr", "n", "number")
_MAX_HEADER_ROWS = 40


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Where things are in a grid. Columns are given by position.

    Attributes
    ----------
    header
        A name for each column.
    after
        The number of the last line before the values.
    identifier
        The column that names the rows, if there is one.
    annotation, values
        The columns of facts about the rows, and of measurements. Nameless ones must be empty.
    facts
        Further header rows, by name, with a cell for each column.
    in_rows
        Whether the rows are samples and the columns genes.
    """

    header: list[str]
    after: int
    identifier: int | None
    annotation: list[int]
    values: list[int]
    facts: dict[str, list[str]] = field(default_factory=dict)
    in_rows: bool = False


def find_shape(grid: Grid, notes: Notes, *, in_rows: bool = False) -> Shape:
    """Tell the shape of a table from its first rows."""
    head = grid.head()
    wide = [cells for _, cells in head if len(cells) > 1]
    if not wide:
        raise InputError(
            f"{grid.name} has one column ({preview((cells[0] for _, cells in head), 3)}). A table "
            "needs identifiers and values, separated by tabs, commas or semicolons."
        )
    width = Counter(map(len, reversed(wide))).most_common(1)[0][0]
    numeric = _numeric_columns(wide, width)
    if not numeric:
        raise InputError(
            f"{grid.name} has no rows of numbers. Its first row is: {preview(head[0][1])}. "
            "A table needs a header row, and below it a row of values for each gene."
        )
    top = _header_rows(head, numeric, width)
    body = [(number, cells) for number, cells in head if not top or number > top[-1][0]]
    if not body:
        raise InputError(f"{grid.name} has a header, but no rows of values below it.")
    if not top:
        return _headless(grid, head, width, notes)
    rows = [_padded(cells, width) for _, cells in body if len(cells) > 1]
    header, facts = _names_and_facts(top, rows, numeric, width, notes)
    if skipped := [cells for number, cells in head if number < top[0][0]]:
        first = preview([next(filter(None, skipped[0]), "")])
        notes.steps.append(f"Rows above the header were skipped ({len(skipped)}, from '{first}').")
    rows = [_padded(cells, len(header)) for cells in rows]
    columns = [[cells[place] for cells in rows] for place in range(len(header))]
    in_rows = in_rows or has_samples_in_rows(header)
    identifier, annotation, values = _roles(grid, header, columns, in_rows, notes)
    return Shape(
        header=header,
        after=top[-1][0],
        identifier=identifier,
        annotation=annotation,
        values=values,
        facts={name: _padded(cells, len(header)) for name, cells in facts.items()},
        in_rows=in_rows,
    )


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _kind(cells: Sequence[str], share: float = 0.5) -> Kind:
    filled = [cell for cell in cells if cell not in MISSING]
    if not filled:
        return "empty"
    return "numbers" if sum(map(looks_numeric, filled)) >= share * len(filled) else "text"


def _numeric_columns(wide: list[list[str]], width: int) -> list[int]:
    """Find columns of numbers from the last rows, which are surely below the header."""
    rows = [cells for cells in wide if len(cells) == width]
    for low in (rows[len(rows) // 2 :][-30:], rows[1:]):
        found = [p for p in range(width) if _kind([cells[p] for cells in low]) == "numbers"]
        if found := [place for place in found if place > 0] or found:
            return found
    return []


def _header_rows(head: Head, numeric: list[int], width: int) -> Head:
    """Return the rows that label the columns: one of names, and any of groups or units."""
    top: Head = []
    for place, (number, cells) in enumerate(head):
        labels = [_padded(cells, width)[column] for column in numeric]
        n_filled = sum(map(bool, labels))
        corner = next(filter(None, cells), "")
        complete = n_filled + (len(cells) == width - 1) >= len(numeric) and n_filled > 0
        complete = complete or (len(cells) == width - 1 == 1 and not top and " " not in corner)
        if not top and not complete and (n_filled == 0 or corner.endswith(":")):
            continue
        named = is_identifier_header(cells[0]) or time_column(cells[0]) is not None
        worded = _kind(labels, share=0.01 if top else 0.75) == "text" or len(cells) == 1
        has_names = any(_fills(row, numeric, width) for _, row in top)
        if has_names:
            if len(top) >= _MAX_HEADER_ROWS or n_filled == 0 or cells == top[-1][1]:
                break
            if not (worded or (named and _pattern(cells[0]) not in _patterns(head[place + 1 :]))):
                break
        elif complete and not worded and not _numeric_header(head[place:], numeric, width):
            return top[-1:] if top and _kind(top[-1][1][1:]) == "text" else []
        top.append((number, cells))
    # Of the rows above the names, only those directly above can be about the columns.
    full = next((p for p, (_, row) in enumerate(top) if _fills(row, numeric, width)), None)
    if full is None:
        return top[:1]
    for place in range(len(top) - 1, 0, -1):
        gap = top[place][0] > top[place - 1][0] + 1
        if (
            gap
            and any(_fills(row, numeric, width) for _, row in top[place:])
            and (place <= full or len(numeric) == 1)
        ):
            return top[place:]
    return top[max(full - 1, 0) :]


def _fills(cells: list[str], numeric: list[int], width: int) -> bool:
    shifted = ["", *cells] if len(cells) == width - 1 else cells
    return any(all(_padded(row, width)[column] for column in numeric) for row in (cells, shifted))


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "9", name)


def _patterns(rows: Head) -> set[str]:
    return {_pattern(cells[0]) for _, cells in rows if re.search(r"\d", cells[0])}


def _numeric_header(rows: Head, numeric: list[int], width: int) -> bool:
    """Tell whether a first row of numbers holds times, or is already a gene."""
    cells = rows[0][1]
    words = [cell for cell in cells if not looks_numeric(cell)]
    if not cells[0] or len(cells) == width - 1 or cells[0].startswith("#"):
        return True
    if _pattern(cells[0]) in _patterns(rows[1:]) and not looks_numeric(cells[0]):
        return False
    parts = [part for word in words for part in (word, *re.split(r"[\W_]+", word))]
    if any(
        is_identifier_header(part) or time_column(part) or is_sample_fact(part) for part in parts
    ):
        return True
    times = [parse_number(cells[column].replace(",", ".")) for column in numeric]
    distinct = sorted({time for time in times if time is not None and time >= 0})
    if len(distinct) < 3 or any(time not in distinct for time in times):
        return False
    gaps = Counter(round(later - earlier, 6) for earlier, later in pairwise(distinct))
    return max(gaps.values()) >= 0.6 * gaps.total() or (len(distinct) > 4 and times == distinct)


def _headless(grid: Grid, head: Head, width: int, notes: Notes) -> Shape:
    """Accept one sample without a header, as HTSeq writes it."""
    number, first = next(row for row in head if len(row[1]) > 1)
    kinds = [_kind([cells[p] for _, cells in head if len(cells) == width]) for p in range(width)]
    if "numbers" in kinds[1:-1] or kinds[-1] != "numbers":
        raise InputError(
            f"{grid.place(number)} holds values ({preview(first, 4)}), so the header seems to be "
            "missing. Add a first row with 'gene' and then the name or time of each sample."
        )
    notes.steps.append("The table has no header, so its one sample is named after the file.")
    header = [
        "gene",
        *(f"column {place + 1}" for place in range(1, width - 1)),
        short_name(grid.name),
    ]
    annotation = list(range(1, width - 1))
    return Shape(
        header=header, after=number - 1, identifier=0, annotation=annotation, values=[width - 1]
    )


def _names_and_facts(
    top: Head, rows: list[list[str]], numeric: list[int], width: int, notes: Notes
) -> tuple[list[str], dict[str, list[str]]]:
    """Choose the header row that names the samples. The others are facts about them."""
    ends_blank = not any(cells[width - 1] for cells in rows)
    labels = []
    for _, cells in top:
        # R leaves out the corner cell, and a trailing separator on each row only looks like that.
        short = len(cells) == width - 1 and not (ends_blank and _has_corner(cells))
        labels.append(["", *cells] if short else _padded(cells, width))

    def merit(cells: list[str]) -> tuple[bool, bool, int]:
        names = [cells[column] for column in numeric]
        return all(names), any(map(is_identifier_header, cells)), len(set(names)) + bool(cells[0])

    header = max(labels, key=merit)
    facts: dict[str, list[str]] = {}
    for place, cells in enumerate(labels):
        above = place < labels.index(header)
        if cells is header or not any(cells[column] for column in numeric):
            continue
        for column in numeric[1:] if above else ():  # A merged cell labels those to its right.
            cells[column] = cells[column] or cells[column - 1]
        name = cells[0] if cells[0] and 0 not in numeric else "group"
        name = name if name not in facts else f"header row {place + 1}"
        facts[name] = cells
        shown = preview(dict.fromkeys(filter(None, cells)), 4)
        notes.warnings.append(
            f"A second header row ({shown}) was read as the sample fact '{name}'."
        )
    return [header[0].lstrip("# "), *header[1:]], facts


def _has_corner(cells: list[str]) -> bool:
    return (
        not cells[0]
        or len(cells) < 2
        or (_pattern(cells[0]) != _pattern(cells[1]) and bool(cells[-1]))
    )


def _roles(
    grid: Grid, header: list[str], columns: list[list[str]], in_rows: bool, notes: Notes
) -> tuple[int | None, list[int], list[int]]:
    """Return the column of identifiers, those of annotation, and those of values."""
    kinds = [_kind(cells) for cells in columns]
    used = [p for p, name in enumerate(header) if name or any(columns[p])]
    known = is_sample_fact if in_rows else is_annotation_header
    facts = [p for p in used if kinds[p] == "text" or known(header[p])]
    dropped = used[:1] if _numbers_rows(header, columns, used, facts) else []
    if dropped:
        notes.steps.append("The first column numbers the rows, and is not the identifier.")
    identifier = None
    if not in_rows:
        candidates = [p for p in used if p not in dropped]
        identifier = _identifier(grid, header, columns, candidates, facts)
    elif not header[used[0]] or not facts:
        facts = sorted({used[0], *facts})
    values = (
        [p for p in used if p not in {identifier, *dropped, *facts}]
        if len(used) < 99
        else (sorted(set(used) - {identifier, *dropped, *facts}))
    )
    # Numbers to the left of a symbol or a description are not among the samples to its right.
    last = max((p for p in facts if known(header[p]) and kinds[p] == "text"), default=-1)
    if not in_rows and 0 < 2 * sum(p < last for p in values) < len(values):
        facts, values = (
            sorted(facts + [p for p in values if p < last]),
            [p for p in values if p > last],
        )
    if unnamed := [p for p in values if not header[p]]:
        raise InputError(
            f"{grid.name}: column {unnamed[0] + 1} has values but no name in the header "
            f"({preview(filter(None, header))}). Name it, or remove it."
        )
    if not values:
        raise InputError(
            f"{grid.name} has no column of expression values, only: {preview(header, 12)}."
        )
    dropped = [] if dropped and header[dropped[0]] and not in_rows else dropped
    spare = [p for p in used[:1] if p not in values and p not in facts]
    return identifier, [p for p in spare + facts if p != identifier and p not in dropped], values


def _numbers_rows(
    header: list[str], columns: list[list[str]], used: list[int], facts: list[int]
) -> bool:
    """Tell whether the first column is left over from a data frame's row numbers."""
    first = columns[used[0]]
    if (
        len(used) < 3
        or used[1] not in facts
        or plain_name(header[used[0]]) not in _ROW_NUMBER_HEADERS
    ):
        return False
    if not all(cell.isdecimal() and len(cell) < 10 for cell in first if cell):
        return False
    following = header[used[1]]
    if is_annotation_header(following) and not is_identifier_header(following):
        return False
    counted = [int(cell) for cell in first if cell]
    consecutive = counted in (list(range(len(counted))), list(range(1, len(counted) + 1)))
    primary = is_identifier_header(following) and not re.search("symbol|name", following.lower())
    return consecutive or primary or is_sample_fact(following)


def _identifier(
    grid: Grid, header: list[str], columns: list[list[str]], used: list[int], facts: list[int]
) -> int:
    first = used[0]
    named = [p for p in used if p in facts and is_identifier_header(header[p])]
    text = [p for p in used if p in facts and _kind(columns[p]) == "text"]
    if (
        not header[first]
        or first in named
        or (first in text and not is_annotation_header(header[first]))
    ):
        return first
    if named:
        return min(named, key=lambda p: bool(re.search("symbol|name", header[p].lower())))
    whole = all(cell.isdecimal() for cell in columns[first] if cell)
    like_sample = looks_numeric(header[first]) or _pattern(header[first]) in map(
        _pattern, header[first + 1 :]
    )
    if whole and not like_sample and (first not in facts or not text) and used[-1] not in text:
        return first
    if text:
        return text[0]
    raise InputError(
        f"{grid.name} has no column of identifiers: '{header[first]}' holds values, like the "
        "other columns. Add the genes' names as the first column."
    )
