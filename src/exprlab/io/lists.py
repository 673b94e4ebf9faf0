"""Lists of identifiers."""

import re

from exprlab._data.names import is_identifier_header
from exprlab._runtime.errors import InputError
from exprlab.io.records import open_grid
from exprlab.io.tables.grid import clean
from exprlab.io.text import PathName


def read_list(path: PathName) -> list[str]:
    """Read identifiers, one a line, in their order and without repeats.

    Blank lines, ``#`` comments and a header such as ``gene`` are left out. Of a table, the first
    column is read; a single line may hold the whole list, separated by commas or tabs.
    """
    grid = open_grid(path)
    if grid.separator in (" ", "|"):  # Both occur inside identifiers.
        grid = open_grid(path, "\t")
    rows = [cells for row in grid.rows() if not (cells := grid.texts(row))[0].startswith("#")]
    if len(rows) == 1:
        names = [clean(name) for cell in rows[0] for name in re.split("[,;]", cell)]
    else:
        # R's write.csv numbers the rows, in a column without a name.
        numbered = bool(rows) and not rows[0][0] and all(row[0].isdecimal() for row in rows[1:])
        names = [row[min(int(numbered), len(row) - 1)] for row in rows]
    if names and (is_identifier_header(names[0]) or names[0] == "x"):
        names = names[1:]
    if not any(names):
        raise InputError(f"{path} lists no identifiers. Write one on each line.")
    return list(dict.fromkeys(filter(None, names)))
