"""Find a table's shape: its header, its identifiers, its annotation and its samples."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

from exprlab._data.names import is_identifier_header
from exprlab._data.numbers import looks_numeric, parse_number
from exprlab._data.samples import Notes, short_name
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.columns import Columns, describes_samples, kind_of, pattern_of
from exprlab.io.tables.grid import Grid, Row

Head: TypeAlias = list[tuple[int, list[str]]]
NAMED_AFTER_FILE = "The table has no header, so its one sample is named after the file."
_MAX_HEADER_ROWS = 40
"""A convention: room for many rows of sample annotation, with an end to the search for more."""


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
        The columns of annotation, and of measurements.
    metadata
        Further header rows, by name, with a cell for each column.
    in_rows
        Whether the rows are samples and the columns genes.
    title
        The text above the header.
    """

    header: list[str]
    after: int
    identifier: int | None
    annotation: list[int]
    values: list[int]
    metadata: dict[str, list[str]] = field(default_factory=dict)
    in_rows: bool = False
    title: str = ""


def fixed_shape(grid: Grid, header: Row, values: list[int], *, identifier: int = 0) -> Shape:
    """Return the shape of a format that says which columns are values. The others annotate."""
    names = grid.texts(header)
    if not values:
        raise InputError(f"{grid.place(header.number)} names no samples: {preview(names)}.")
    taken = {identifier, *values}
    annotation = [place for place, name in enumerate(names) if name and place not in taken]
    return Shape(
        header=names,
        after=header.number,
        identifier=identifier,
        annotation=annotation,
        values=values,
    )


def find_shape(grid: Grid, notes: Notes, *, in_rows: bool = False) -> Shape:
    """Tell the shape of a table from its first rows."""
    head = grid.head()
    margin = min(next((p for p, cell in enumerate(cells) if cell), 0) for _, cells in head)
    shape = _find_shape(grid, [(n, cells[margin:]) for n, cells in head], notes, in_rows)
    return Shape(
        header=[""] * margin + shape.header,
        after=shape.after,
        identifier=None if shape.identifier is None else shape.identifier + margin,
        annotation=[place + margin for place in shape.annotation],
        values=[place + margin for place in shape.values],
        metadata={name: [""] * margin + cells for name, cells in shape.metadata.items()},
        in_rows=shape.in_rows,
        title=shape.title,
    )


def _find_shape(grid: Grid, head: Head, notes: Notes, in_rows: bool) -> Shape:
    width, numeric = _measure(grid, head)
    if _is_shifted(grid, head, numeric, width):
        notes.steps.append(
            "The header lacks its corner cell and ends early, so it was moved right."
        )
        head = [(head[0][0], ["", *head[0][1][:-1]]), *head[1:]]
    top = _header_rows(head, numeric, width)
    if not top:
        return _headless(grid, head, width, notes)
    rows = [_padded(cells, width) for n, cells in head if n > top[-1][0] and len(cells) > 1]
    if not rows:
        raise InputError(f"{grid.name} has a header, but no rows of values below it.")
    ends_blank = not any(cells[width - 1] for cells in rows)
    header, metadata = _names_and_metadata(top, numeric, width, notes, ends_blank=ends_blank)
    if skipped := [cells for number, cells in head if number < top[0][0]]:
        first = preview([next(filter(None, skipped[0]), "")])
        notes.steps.append(f"Rows above the header were skipped ({len(skipped)}, from '{first}').")
    rows = [_padded(cells, len(header)) for cells in rows]
    columns = Columns(grid.name, header, [[row[p] for row in rows] for p in range(len(header))])
    in_rows = in_rows or columns.hold_genes(grid.n_rows)
    identifier, annotation, values = columns.roles_of_genes() if in_rows else columns.roles(notes)
    return Shape(
        header=header,
        after=top[-1][0],
        identifier=identifier,
        annotation=annotation,
        values=values,
        metadata={name: _padded(cells, len(header)) for name, cells in metadata.items()},
        in_rows=in_rows,
        title=" ".join(cell for cells in skipped for cell in cells if cell),
    )


def _is_shifted(grid: Grid, head: Head, numeric: list[int], width: int) -> bool:
    """Tell whether a header starts with a sample's name, and so leaves the last column bare."""
    cells, below = head[0][1], head[min(1, len(head) - 1)][1]
    if len(cells) != width or cells[-1] or not all(cells[:-1]) or numeric != [*range(1, width)]:
        return False
    corners = (is_identifier_header(c) or describes_samples(c) for c in (cells[0], below[0]))
    if any(corners) or not below[0] or kind_of(below[1:]) != "numbers" or width < 3:
        return False
    if pattern_of(cells[0]) in map(pattern_of, cells[1:]):
        return True
    raise InputError(
        f"{grid.name}: the last column has values but no name. If the header is shifted, and "
        f"'{preview(cells[:1])}' is a sample, put 'gene' before it; otherwise name the column."
    )


def _measure(grid: Grid, head: Head) -> tuple[int, list[int]]:
    """Return the usual width, and the columns of numbers."""
    wide = [cells for _, cells in head if len(cells) > 1]
    if not wide:
        raise InputError(
            f"{grid.name} has one column ({preview((cells[0] for _, cells in head), 3)}). A table "
            "needs identifiers and values, separated by tabs, commas or semicolons."
        )
    width = Counter(map(len, reversed(wide))).most_common(1)[0][0]
    rows = [cells for cells in wide if len(cells) == width]
    # The last rows are surely below the header.
    found: list[list[int]] = []
    for low in rows[len(rows) // 2 :][-30:], rows[1:]:
        if not any(map(any, found)):
            found.append([p for p in range(width) if kind_of([row[p] for row in low]) == "numbers"])
    for numeric in (*([place for place in places if place > 0] for places in found), *found):
        if numeric:
            return width, numeric
    raise InputError(
        f"{grid.name} has no rows of numbers. Its first row is: {preview(head[0][1])}. "
        "A table needs a header row, and below it a row of values for each gene."
    )


def _star_column(head: Head) -> tuple[int, str]:
    """Choose among STAR's columns. Read on the wrong strand, most reads have no feature."""
    row = next((cells for _, cells in head if cells[0] == "N_noFeature"), [])
    if len(row) == 4 and all(map(str.isdecimal, row[1:])):
        forward, reverse = (max(int(cell) - int(row[1]), 0) for cell in row[2:])
        # An unstranded library loses about as many reads either way; a stranded one, under a tenth.
        if 4 * min(forward, reverse) < max(forward, reverse):
            return (2, "forward-stranded") if forward < reverse else (3, "reverse-stranded")
    return 1, "unstranded"


def _headless(grid: Grid, head: Head, width: int, notes: Notes) -> Shape:
    """Accept the counts of HTSeq and STAR, or any one sample, without a header."""
    number, first = next(row for row in head if len(row[1]) > 1)
    kinds = [kind_of([cells[p] for _, cells in head if len(cells) == width]) for p in range(width)]
    if first[0] == "N_unmapped" and width == 4:
        place, kind = _star_column(head)
        notes.steps.append(f"Of STAR's three columns of counts, the {kind} one was read.")
        header = ["gene", *[short_name(grid.name)] * 3]
        return Shape(header=header, after=number - 1, identifier=0, annotation=[], values=[place])
    counted = [place for place in range(1, width) if kinds[place] == "numbers"]
    if len(counted) > 1 and any(
        grid.texts(row)[0] == "__no_feature" for row in deque(grid.rows(), 9)
    ):
        notes.warnings.append("HTSeq names no samples, so they were numbered in the order given.")
        header = ["gene", *(f"column {place + 1}" for place in range(1, width))]
        for sample, place in enumerate(counted, start=1):
            header[place] = f"sample{sample}"
        rest = [place for place in range(1, width) if place not in counted]
        return Shape(header=header, after=number - 1, identifier=0, annotation=rest, values=counted)
    if "numbers" in kinds[1:-1] or kinds[-1] != "numbers":
        raise InputError(
            f"{grid.place(number)} holds values ({preview(first, 4)}), so the header seems to be "
            "missing. Add a first row with 'gene' and then the name or time of each sample."
        )
    notes.steps.append(NAMED_AFTER_FILE)
    header = [
        "gene",
        *(f"column {place + 1}" for place in range(1, width - 1)),
        short_name(grid.name),
    ]
    annotation = list(range(1, width - 1))
    return Shape(
        header=header, after=number - 1, identifier=0, annotation=annotation, values=[width - 1]
    )


def _padded(cells: list[str], width: int) -> list[str]:
    """Fill a short row with empty cells."""
    return cells + [""] * (width - len(cells))


def _header_rows(head: Head, numeric: list[int], width: int) -> Head:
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
    full = _padded(cells, width)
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
    if describes_samples(cells[0]) and not is_identifier_header(cells[0]):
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
    if any(is_identifier_header(part) or describes_samples(part) for part in parts):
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


def _names_and_metadata(
    top: Head, numeric: list[int], width: int, notes: Notes, *, ends_blank: bool
) -> tuple[list[str], dict[str, list[str]]]:
    """Choose the header row that names the samples. The others are metadata about them.

    ``ends_blank`` tells that the rows of values end with a separator.
    """
    labels = []
    for _, cells in top:
        # R leaves out the corner cell, and a trailing separator on each row only looks like that.
        cornered = not cells[0] or is_identifier_header(cells[0])
        short = len(cells) == width - 1 and not (ends_blank and (cornered or _unlike_next(cells)))
        labels.append(["", *cells] if short else _padded(cells, width))

    def merit(place: int) -> tuple[bool, bool, bool, int]:
        cells = labels[place]
        names = [cells[column] for column in numeric]
        distinct, named = len(set(names)), any(map(is_identifier_header, cells))
        return all(names), distinct > 1, named, distinct + bool(cells[0])

    chosen = max(range(len(labels)), key=merit)
    metadata: dict[str, list[str]] = {}
    for place, cells in enumerate(labels):
        if place == chosen or not any(cells[column] for column in numeric):
            continue
        if place < chosen:  # A merged cell labels those to its right.
            for left, column in pairwise(numeric):
                cells[column] = cells[column] or cells[left]
        name = cells[0] if cells[0] and 0 not in numeric else "group"
        name = name if name not in metadata else f"header row {place + 1}"
        metadata[name] = cells
        shown = preview(dict.fromkeys(filter(None, cells)), 4)
        notes.warnings.append(
            f"Another header row ({shown}) was read as the sample column '{name}'."
        )
    names = [re.sub(r"\s*\n\s*", " ", name) for name in labels[chosen]]
    return [names[0].lstrip("# "), *names[1:]], metadata


def _unlike_next(cells: list[str]) -> bool:
    return len(cells) > 1 and pattern_of(cells[0]) != pattern_of(cells[1])
