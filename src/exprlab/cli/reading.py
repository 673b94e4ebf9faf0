"""The options of every command that reads an expression table."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

import exprlab
from exprlab._core.errors import InputError

if TYPE_CHECKING:
    from exprlab import Expression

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
        Use only these samples. May be repeated.
    scale
        The scale of the values. By default it is inferred, and shown.
    """

    samples: Path | None = None
    where: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=VALUE", show_default=False)] = ()
    scale: ScaleName | None = None

    def read(self, path: Path) -> "Expression":
        """Read a table with these options."""
        where = dict(split_pair("--where", text) for text in self.where)
        return exprlab.read(path, samples=self.samples, where=where, scale=self.scale)


DEFAULT_READING = Reading()


def split_pair(option: str, text: str) -> tuple[str, str]:
    """Split ``NAME=VALUE``."""
    name, sign, value = text.partition("=")
    if not (sign and name.strip()):
        raise InputError(f"{option} takes NAME=VALUE, not '{text}'.")
    return name.strip(), value.strip()


def split_list(text: str | None) -> list[str]:
    """Split ``A,B,C``."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]
