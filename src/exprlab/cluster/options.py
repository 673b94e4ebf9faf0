"""The options of clustering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from exprlab._prepare.options import between_option
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import GENE_LIST, Options, Range, Typed, as_names, option, seed_option
from exprlab.normalize.options import Between

Count: TypeAlias = int | Literal["auto"]
_COUNTS = Range(2, 50)
"""More clusters cannot be read from one heat map."""


def _count(keyword: str, value: object) -> object:
    if isinstance(value, str) and value != "auto":
        raise InputError(f"{flag(keyword)} takes a whole number or auto, not '{value}'.")
    if value != "auto":
        _COUNTS.require(keyword, value, whole=True)
    return value


_COUNT = Typed(
    metavar="K|auto",
    parse=lambda _, text: int(text) if text.isdecimal() else text,
    hint="By default auto.",
)


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(Options):
    """The options of clustering."""

    clusters: Count = option(
        "auto",
        "The number of clusters of genes, and of samples if there are twice as many. With auto, "
        "each is the most that are stable, which may be none.",
        convert=_count,
        typed=_COUNT,
    )
    sample_clusters: Count | None = option(
        None,
        "The number of clusters of samples, if it is to differ from that of genes.",
        convert=_count,
        typed=Typed(metavar=_COUNT.metavar, parse=_COUNT.parse),
    )
    genes: Sequence[str] | None = option(
        None, "Cluster these genes, and the samples by them.", convert=as_names, typed=GENE_LIST
    )
    between: Between | None = between_option()
    seed: int = seed_option()
