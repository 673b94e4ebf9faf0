"""Lists of genes: their identifiers alone, or each with a number."""

import re
from collections.abc import Iterable

import pandas as pd

from exprlab._data.names import is_identifier_header
from exprlab._data.numbers import parse_number
from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.records import numbers, open_grid, read_records, require_column
from exprlab.io.tables.grid import Grid, clean, split_line
from exprlab.io.text import PathName

_PRIOR_HEADERS = ("prior", "probability", "prior_probability")
_BULLET = re.compile(r"^(\d+[.)](?!\d)|[(\[]\d+[)\]]|[-*•–](?=\s))\s*")
_BRACKETS = re.compile(r"""^(c\(|[\[({])\s*(?=["'])|(?<=["'])\s*[\])}]$""")
_QUOTED = re.compile(r"""["'“‘]([^"“”]*)["'”’]""")


def read_list(path: PathName) -> list[str]:
    """Read identifiers in their order and without repeats.

    They may stand one a line, or several to a line between commas, tabs or spaces. Blank lines,
    ``#`` comments, numbering, quotes and a header such as ``gene`` are left out. Of a table, the
    first column is read.
    """
    grid = open_grid(path)
    if grid.separator in (" ", "|"):  # Both occur inside identifiers.
        grid = open_grid(path, "\t")
    rows = _unnumbered(_rows(grid))
    top = next((n for n, row in enumerate(rows[:5]) if _is_header(row[0])), None)
    # Only titles, which have spaces, may stand above a header.
    if top is not None and len(rows) > 1 and all(" " in row[0] for row in rows[:top]):
        names = [row[0] for row in rows[top + 1 :]]
    else:
        names = _without_header(rows, grid)
        names = names[1:] if names and _is_header(names[0]) else names
    if not any(names := [_unquoted(name) for name in names]):
        raise InputError(f"{path} lists no identifiers. Write one on each line.")
    return list(dict.fromkeys(filter(None, names)))


def look_alike(words: Iterable[str], identifiers: Iterable[str]) -> bool:
    """Tell whether most words are written like these identifiers, and so are more of them.

    >>> look_alike(["Dbp"], ["Per1"]), look_alike(["up"], ["Per1"]), look_alike(["A"], ["YAL001C"])
    (True, False, False)
    """
    styles = set(map(_style, set(identifiers))) - {"text"}
    alike = [_style(word) in styles for word in words]
    return 2 * sum(alike) > len(alike)


def _style(word: str) -> str:
    if " " in word or "/" in word or not word:
        return "text"
    if parse_number(word, ".") is not None:
        return "number" if word.isdecimal() else "text"
    if accession := re.match(r"(\D?).*\d{3}", word):
        return f"accession {accession[1]}"
    return "upper" if word.isupper() else "lower" if word.islower() else "mixed"


def _rows(grid: Grid) -> list[list[str]]:
    rows = [row for row in map(grid.texts, grid.rows()) if not row[0].startswith(("#", "sep="))]
    if grid.separator == "," and 2 * sum(len(row) > 1 for row in rows) <= len(rows):
        # Yeast has names such as ARG5,6.
        rows = [[",".join(r)] if re.fullmatch(r"\w+\d,\d", ",".join(r)) else r for r in rows]
    margin = min((next((n for n, cell in enumerate(row) if cell), 0) for row in rows), default=0)
    return [[_BRACKETS.sub("", cell) for cell in row[margin:]] for row in rows]


def _unnumbered(rows: list[list[str]]) -> list[list[str]]:
    rows = [[_BULLET.sub("", row[0]), *row[1:]] for row in rows]
    parts = [row if any(row[1:]) else row[0].split(maxsplit=1) or [""] for row in rows]
    firsts = [_unquoted(row[0]) for row in parts]
    start = int(len(rows) > 1 and not firsts[0].isdecimal())
    counting = any(firsts[start:] == [str(n + k) for n in range(len(rows) - start)] for k in (0, 1))
    # R's write.csv gives the rows' numbers, in any order, in a column without a name.
    unnamed = firsts[:1] == [""] and all(not first or first.isdecimal() for first in firsts)
    if (counting or unnamed) and all(len(row) > 1 for row in parts[start:]):
        top = [row[len(row) > 1 and not _is_header(rows[0][0]) :] for row in rows[:start]]
        return top + [row[1:] for row in parts[start:]]
    return rows


def _without_header(rows: list[list[str]], grid: Grid) -> list[str]:
    """Tell a list that runs over several lines from a table, whose other columns are no genes."""
    if len(rows) == 1:
        rows = [[clean(name) for cell in rows[0] for name in re.split("[,;]", cell)]]
    spaced = not any(any(row[1:]) for row in rows)
    lines = [split_line(row[0], " ") if spaced else row for row in rows]
    everything = [cell for line in lines for cell in line]
    firsts = [_unquoted(line[0]) for line in lines if line]
    others = [_unquoted(cell) for line in lines for cell in line[1:] if cell]
    if len(rows) == 1:
        return everything
    if not look_alike(others, firsts) and not _ends_with_separators(rows):
        return [row[0] for row in rows]
    if spaced:  # A few identifiers with spaces do not make the others a list of several.
        return everything if all(len(line) > 1 for line in lines[:-1]) else [r[0] for r in rows]
    by_hand = any(re.search("[,;] ", str(row.content)) for row in grid.rows() if grid.separator)
    if not by_hand and len(set(map(len, rows))) == 1 and all(everything):
        if all(first.isdecimal() for first in firsts):
            return firsts  # Entrez identifiers, with their counts.
        if len(rows[0]) == 2:
            raise InputError(
                f"{grid.name} has two columns of names ({preview(rows[0])}): a table, or one list? "
                "Add a header such as 'gene' to read the first column, or write one on each line."
            )
    return everything


def _ends_with_separators(rows: list[list[str]]) -> bool:
    words = all(_style(_unquoted(cell)) != "text" for row in rows for cell in row if cell)
    return words and all(len(row) > 2 and all(row[:-1]) and not row[-1] for row in rows[:-1])


def _is_header(cell: str) -> bool:
    return is_identifier_header(cell) or _unquoted(cell) == "x"


def _unquoted(name: str) -> str:
    return quoted[1].strip() if (quoted := _QUOTED.fullmatch(name)) else name


def read_priors(path: PathName) -> pd.Series:
    """Read a table with a column of genes and one named ``prior`` or ``probability``.

    Genes with an empty or missing value are left out, so they keep the default prior.
    """
    records = read_records(path, expect=("gene", *_PRIOR_HEADERS))
    column = require_column(records, *_PRIOR_HEADERS)
    others = [name for name in records.columns if name != column]
    if not others:
        raise InputError(f"{path} needs a column named 'gene' beside '{column}'.")
    genes = records[next(filter(is_identifier_header, others), others[0])]
    priors = numbers(records, column).dropna()
    if len(bad := priors[~priors.between(0, 1)]):
        raise InputError(
            f"{path}, line {bad.index[0]}: the prior {bad.iloc[0]:g} is no probability. "
            "Give values from 0 to 1."
        )
    if len(nameless := priors.index[genes[priors.index] == ""]):
        raise InputError(f"{path}, line {nameless[0]}: a prior has no gene. Name it, or remove it.")
    pairs = pd.DataFrame({"gene": genes[priors.index], "prior": priors}).drop_duplicates()
    if len(repeated := pairs["gene"][pairs["gene"].duplicated()].unique()):
        raise InputError(f"{path} gives several priors for {preview(repeated)}. Keep one for each.")
    if pairs.empty:
        raise InputError(f"{path} has no value under '{column}'. Give some genes a prior.")
    by_gene = pairs.set_index("gene")["prior"]
    by_gene.attrs["provenance"] = Provenance((InputFile.of(path),))
    return by_gene
