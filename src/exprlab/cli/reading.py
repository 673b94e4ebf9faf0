"""The options of every command that reads an expression table."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

import exprlab
from exprlab._runtime.errors import InputError

if TYPE_CHECKING:
    from exprlab import Expression
    from exprlab.cli.terminal import Terminal

ScaleName: TypeAlias = Literal["counts", "linear", "log2", "ln", "log10"]


@Parameter(name="*", group=Group("Reading", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the table.

    Parameters
    ----------
    samples
        A sheet of facts per sample, joined by name. Its time and series override the headers.
    where
        Use only these samples. Repeat it for more conditions, or more values of one column.
    scale
        The scale of the values. By default it is inferred, and shown.
    sheet
        The sheet of a workbook, by name or number. By default, the first with a table.
    layer
        The layer of an h5ad file to use in place of X, or raw.
    annotation
        A table of more facts about the genes, such as symbols, joined by identifier.
    collapse
        Merge rows that share an identifier. Without a rule, counts are summed and others averaged.
    collapse_by
        Name the rows by this column of annotation, and then collapse them.
    decimal
        The decimal mark, if the numbers (1,234) do not show it.
    samples_in_rows
        The rows are samples. This is seen anyway if there is a time column.
    """

    samples: Path | None = None
    where: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=VALUE", show_default=False)] = ()
    scale: ScaleName | None = None
    sheet: str | None = None
    layer: str | None = None
    annotation: Path | None = None
    collapse: Annotated[
        list[Literal["sum", "mean", "median", "highest"]] | None,
        Parameter(consume_multiple=(0, 1), allow_repeating=False, metavar="[RULE]"),
    ] = None
    collapse_by: Annotated[str | None, Parameter(metavar="COLUMN")] = None
    decimal: Literal["point", "comma"] | None = None
    samples_in_rows: bool = False

    def read(self, path: Path) -> "Expression":
        """Read a table with these options."""
        where: dict[str, list[str]] = {}
        for column, value in (split_pair("--where", text) for text in self.where):
            where.setdefault(column, []).append(value)
        return exprlab.read(
            path,
            samples=self.samples,
            where=where,
            scale=self.scale,
            sheet=self.sheet,
            layer=self.layer,
            annotation=self.annotation,
            collapse=self.collapse[0] if self.collapse else self.collapse is not None,
            collapse_by=self.collapse_by,
            decimal=self.decimal,
            samples_in_rows=self.samples_in_rows,
        )

    def show(self, path: Path, terminal: "Terminal") -> "Expression":
        """Read a table, and print what was understood."""
        data = self.read(path)
        terminal.facts(str(path), data.describe())
        terminal.record(data.provenance)
        return data


DEFAULT_READING = Reading()


def split_pair(option: str, text: str) -> tuple[str, str]:
    """Split ``NAME=VALUE``. The name may itself begin with the sign."""
    rest, sign, value = text[1:].partition("=")
    if not (sign and (name := (text[0] + rest).strip())):
        raise InputError(f"{option} takes NAME=VALUE, not '{text}'.")
    return name, value.strip()


def split_list(text: str | None) -> list[str]:
    """Split ``A,B,C``."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]
