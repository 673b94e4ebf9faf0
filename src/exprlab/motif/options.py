"""The options of a search for motifs, and of a count of words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from exprlab._prepare.options import between_option
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import GENE_LIST, Options, Range, Typed, option, seed_option
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab._data.convert import ExpressionLike
    from exprlab._sequence.matrix import KnownLike
from exprlab._sequence.options import KNOWN, LENGTHS

MAX_GROUPS, MAX_GAP, LONGEST_WORD = 50, 20, 8
"""Conventions that bound the search: each further gap or letter adds candidates to pay for."""


def _gene_list(keyword: str, genes: Iterable[str]) -> tuple[str, ...]:
    if isinstance(genes, str) or not isinstance(genes, Iterable):
        raise InputError(
            f"Give {flag(keyword)} a list of names. exprlab.io.read_list reads a file."
        )
    return tuple(genes)


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """The options of every search for motifs."""

    known: "KnownLike" = option(
        None,
        "Known matrices. They join the candidates, and name the motifs.",
        typed=KNOWN,
    )
    length: int | None = option(
        None,
        "The bases to use before each gene. By default all of a promoter, or 1,000 of a genome.",
        within=LENGTHS,
    )
    between: Between | None = between_option()


@dataclass(frozen=True, kw_only=True)
class ActivityOptions(SearchOptions):
    """Where genes come without their table, it may be given beside them."""

    data: "ExpressionLike | None" = option(
        None, "A table, for each motif's activity in its samples.", typed=Typed(reader="read")
    )


@dataclass(frozen=True, kw_only=True)
class EnrichOptions(ActivityOptions):
    """The options of `enrich`."""

    background: Iterable[str] | None = option(
        None,
        "The genes to compare with, such as all that were tested. By default the table's expressed "
        "genes, or all promoters if there is no table or it covers under half of them.",
        typed=GENE_LIST,
    )


@dataclass(frozen=True, kw_only=True)
class RegressionOptions(SearchOptions):
    """The options for explaining a value per gene."""

    test_genes: Iterable[str] | None = option(
        None,
        "Genes that serve only to measure held-out R². By default all genes are used, and "
        "discovery is repeated on two thirds of them to predict the rest.",
        convert=_gene_list,
        typed=GENE_LIST,
    )
    seed: int = seed_option()


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(RegressionOptions, ActivityOptions):
    """The options of `explain`."""


@dataclass(frozen=True, kw_only=True)
class MotifOptions(RegressionOptions):
    """The options of ``motifs``."""

    column: str | None = option(None, "Explain this column of log ratios.")
    baseline: str | None = option(None, "Explain the column's difference from this one.")
    genes: Iterable[str] | None = option(
        None,
        "In place of a column, find the motifs of these genes.",
        convert=_gene_list,
        typed=GENE_LIST,
    )
    clusters: int | None = option(
        None,
        "In place of a column, find the motifs of this many clusters: of all genes, or the list's.",
        within=Range(2, MAX_GROUPS),
    )

    def check(self) -> None:
        if (self.column is None) == (self.genes is None and self.clusters is None):
            raise InputError(
                f"Give {flag('column')}, or else {flag('genes')} or {flag('clusters')}, to say "
                "what to explain."
            )
        if self.column is None and self.changed("baseline", "test_genes"):
            raise InputError(
                f"{flag('baseline')} and {flag('test_genes')} go with {flag('column')} only."
            )


@dataclass(frozen=True, kw_only=True)
class WordOptions(Options):
    """The options of ``words``."""

    min_length: int = option(5, "The shortest word.", within=Range(2, LONGEST_WORD))
    max_length: int = option(LONGEST_WORD, "The longest word, up to 8.")
    max_gap: int = option(
        MAX_GAP,
        "Also test pairs of three bases up to this far apart; 0 for none.",
        within=Range(0, MAX_GAP),
    )
    order: int = option(
        3,
        "The order of the Markov background. A word uses at most its length less 2, and a pair 3.",
        within=Range(0, LONGEST_WORD - 2),
    )

    def check(self) -> None:
        Range(self.min_length, LONGEST_WORD).require("max_length", self.max_length, whole=True)
