"""How to read an expression table."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from exprlab._data.options import CollapseRule, DeclaredScale
from exprlab._prepare.options import subject_option
from exprlab._runtime.options import COLUMN, NAMES, Options, Typed, as_names, option, split_pair

if TYPE_CHECKING:
    from pandas import DataFrame

    from exprlab._data.samples import Where


def _conditions(keyword: str, texts: tuple[str, ...]) -> "Where":
    where: dict[str, list[str]] = {}
    for column, value in (split_pair(keyword, text) for text in texts):
        where.setdefault(column, []).append(value)
    return where


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """Reading"""

    samples: "str | PathLike[str] | DataFrame | None" = option(
        None,
        "A sample sheet, joined by name, or a CLS file. Its time and series override the headers.",
        typed=Typed(type=Path),
    )
    where: "Where | None" = option(
        None,
        "Keep only the samples with these values in the sample sheet's columns.",
        typed=Typed(
            metavar="COLUMN=VALUE",
            hint="Repeat it for more conditions, or more values of one column.",
            parse=_conditions,
            repeated=True,
        ),
    )
    scale: DeclaredScale | None = option(
        None, "The scale of the values. By default it is inferred, and shown."
    )
    time: str | None = option(
        None, "The column of the sample sheet that holds times, whatever its name.", typed=COLUMN
    )
    subject: str | None = subject_option()
    factors: Sequence[str] = option(
        (), "Columns that hold labels, even if they are numbered.", convert=as_names, typed=NAMES
    )
    ignore: Sequence[str] = option(
        (), "Columns to leave out of the design.", convert=as_names, typed=NAMES
    )
    sheet: str | int | None = option(
        None,
        "The sheet of a workbook, by name or by number from 1. By default, the first with a table.",
        typed=Typed(type=str),
    )
    layer: str | None = option(None, "The layer of an AnnData to use in place of X, or raw.")
    annotation: "str | PathLike[str] | DataFrame | None" = option(
        None,
        "A table of more about the genes, such as symbols, joined by identifier.",
        typed=Typed(type=Path),
    )
    collapse: bool | CollapseRule = option(
        False,
        "Merge rows that share an identifier, by sum, mean, median or highest. Without a rule, "
        "counts are summed and other values averaged.",
        typed=Typed(
            metavar="[RULE]",
            type=Literal["sum", "mean", "median", "highest"],
            parse=lambda _, rules: rules[0] if rules else True,
            bare=True,
        ),
    )
    collapse_by: str | None = option(
        None, "Name the rows by this column of annotation, and then collapse them.", typed=COLUMN
    )
    decimal: Literal["point", "comma"] | None = option(
        None, "The decimal mark, if the numbers (1,234) do not show it."
    )
    samples_in_rows: bool = option(
        False,
        "The rows are samples. This is seen anyway if there is a time column, or if the sheet "
        "names the rows.",
    )
