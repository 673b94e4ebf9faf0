"""The options of a comparison of groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from exprlab._prepare.options import (
    baseline_option,
    between_option,
    covariates_option,
    gene_sets_option,
    group_option,
    subject_option,
)
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import COLUMN, Range, Typed, as_names, option
from exprlab._stats.options import Correction, fdr_option
from exprlab.normalize.options import ArrayOptions, Between, min_count_option

if TYPE_CHECKING:
    from exprlab._data.genes import GeneSets

Method: TypeAlias = Literal["auto", "limma"]


def pair_option() -> str | None:
    """Declare ``pair``."""
    return option(
        None,
        "The column that names the subject or block within which samples are compared.",
        typed=COLUMN,
    )


def contrasts_option() -> Sequence[str]:
    """Declare ``contrasts``."""
    return option(
        (),
        'Comparisons such as "B - A" or "(B + C)/2 - A", in place of those with a baseline.',
        convert=as_names,
        typed=Typed(flags=("--contrast",), type=str, hint="May be repeated.", repeated=True),
    )


@dataclass(frozen=True, kw_only=True)
class DiffOptions(ArrayOptions):
    """The options of ``diff``."""

    group: str | None = group_option(
        "The column of the sample sheet that names the groups, or a quantity such as age, which "
        "gets a slope. Two-colour arrays need none: their columns Cy3 and Cy5 name the samples."
    )
    baseline: str | float | None = baseline_option()
    covariates: Sequence[str] = covariates_option()
    pair: str | None = pair_option()
    subject: str | None = subject_option()
    contrasts: Sequence[str] = contrasts_option()
    formula: str | None = option(
        None,
        'A model such as "batch + genotype * treatment". The terms with the group are tested or, '
        "without one, all but batches and subjects.",
        typed=Typed(metavar="F"),
    )
    method: Method = option(
        "auto",
        "auto also allows for one-way change, unequal noise and hidden factors, where the genes "
        "show them. limma gives limma's numbers.",
    )
    min_change: float = option(
        0.0,
        "Test whether the log2 fold change is beyond this, not merely beyond zero.",
        within=Range(0),
        typed=Typed(metavar="LOG2"),
    )
    min_count: float = min_count_option()
    gene_sets: "GeneSets | Mapping[str, Sequence[str]] | None" = gene_sets_option(
        "Also test these sets of genes, such as pathways."
    )
    dye_effect: bool = option(
        False, "For two colours, also fit each gene's preference for one dye."
    )
    trend: bool = option(
        False, "Let the prior variance depend on the level of expression, even if it hardly does."
    )
    fdr: Correction = fdr_option()
    between: Between | None = between_option()

    def check(self) -> None:
        if self.contrasts and self.baseline is not None:
            raise InputError(
                f"{flag('contrasts')} says what is compared with what. "
                f"Leave {flag('baseline')} out."
            )
        if self.dye_effect and (self.group or self.formula):
            raise InputError(
                f"{flag('dye_effect')} needs two-colour arrays, compared without {flag('group')}."
            )
