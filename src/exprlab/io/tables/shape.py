"""Find a table's shape: its header, its identifiers, its annotation and its samples."""

from collections import Counter
from dataclasses import dataclass, field

from exprlab._data.samples import Notes, short_name
from exprlab._runtime.errors import InputError, preview
from exprlab.io.tables.grid import Grid, Row
from exprlab.io.tables.header_rows import Head, header_rows, kind_of, names_and_facts, padded
from exprlab.io.tables.roles import Columns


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
        The columns of facts about the rows, and of measurements.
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
        facts={name: [""] * margin + cells for name, cells in shape.facts.items()},
        in_rows=shape.in_rows,
    )


def _find_shape(grid: Grid, head: Head, notes: Notes, in_rows: bool) -> Shape:
    width, numeric = _measure(grid, head)
    top = header_rows(head, numeric, width)
    if not top:
        return _headless(grid, head, width, notes)
    rows = [padded(cells, width) for n, cells in head if n > top[-1][0] and len(cells) > 1]
    if not rows:
        raise InputError(f"{grid.name} has a header, but no rows of values below it.")
    ends_blank = not any(cells[width - 1] for cells in rows)
    header, facts = names_and_facts(top, numeric, width, notes, ends_blank=ends_blank)
    if skipped := [cells for number, cells in head if number < top[0][0]]:
        first = preview([next(filter(None, skipped[0]), "")])
        notes.steps.append(f"Rows above the header were skipped ({len(skipped)}, from '{first}').")
    rows = [padded(cells, len(header)) for cells in rows]
    columns = Columns(grid.name, header, [[row[p] for row in rows] for p in range(len(header))])
    columns.refuse_long_layout()
    in_rows = in_rows or columns.hold_genes(grid.n_rows)
    identifier, annotation, values = columns.roles_of_genes() if in_rows else columns.roles(notes)
    return Shape(
        header=header,
        after=top[-1][0],
        identifier=identifier,
        annotation=annotation,
        values=values,
        facts={name: padded(cells, len(header)) for name, cells in facts.items()},
        in_rows=in_rows,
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
    for low in (rows[len(rows) // 2 :][-30:], rows[1:]):
        found = [p for p in range(width) if kind_of([cells[p] for cells in low]) == "numbers"]
        if numeric := [place for place in found if place > 0] or found:
            return width, numeric
    raise InputError(
        f"{grid.name} has no rows of numbers. Its first row is: {preview(head[0][1])}. "
        "A table needs a header row, and below it a row of values for each gene."
    )


def _headless(grid: Grid, head: Head, width: int, notes: Notes) -> Shape:
    """Accept one sample without a header, as HTSeq and STAR write it."""
    number, first = next(row for row in head if len(row[1]) > 1)
    kinds = [kind_of([cells[p] for _, cells in head if len(cells) == width]) for p in range(width)]
    if first[0] == "N_unmapped" and width == 4:
        notes.steps.append("Of STAR's three columns of counts, the unstranded one was read.")
        header = ["gene", short_name(grid.name), "first strand", "second strand"]
        return Shape(header=header, after=number - 1, identifier=0, annotation=[], values=[1])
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
