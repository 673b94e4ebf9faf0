"""The options of the whole study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from exprlab._prepare.options import (
    baseline_option,
    between_option,
    covariates_option,
    gene_sets_option,
    group_option,
)
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import (
    GENE_LIST,
    Options,
    Range,
    Typed,
    option,
    seed_option,
    split_list,
)
from exprlab._sequence.options import KNOWN
from exprlab._stats.options import PERIOD, PeriodOption
from exprlab.cluster.options import ClusterOptions
from exprlab.differential.options import contrasts_option, pair_option
from exprlab.normalize.options import Between
from exprlab.regulators.options import regulons_option
from exprlab.timecourse.options import TimeCourseOptions

if TYPE_CHECKING:
    from pandas import DataFrame

    from exprlab._data.convert import ExpressionLike
    from exprlab._data.genes import GeneSets
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.asynchrony import Assay
    from exprlab.regulators.binding import RegulonsLike


def _promoters_option() -> "PromotersLike | None":
    typed = Typed(reader="read_promoters", hint="A FASTA file.")
    return option(None, "Promoters to find motifs in.", typed=typed)


def _known_option() -> "KnownLike":
    help = "The factors' matrices, to find the active regulators and to name the motifs by."
    return option(None, help, typed=KNOWN)


def _require_promoters(known: object, promoters: object) -> None:
    if known is not None and promoters is None:
        raise InputError(
            f"{flag('known')} names the motifs that are found in {flag('promoters')}. Give both."
        )


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Options):
    """The options of ``run``."""

    period: PeriodOption = option(
        None,
        "In the unit of the times. By default 24 for ZT and CT times, and otherwise estimated.",
        typed=PERIOD,
    )
    group: str | None = group_option(
        "The column of the sample sheet that names the conditions. With times, their rhythms "
        "or responses are compared.",
        Typed(flags=("--group", "--compare"), metavar="COLUMN"),
    )
    baseline: str | float | None = baseline_option()
    covariates: Sequence[str] = covariates_option()
    pair: str | None = pair_option()
    contrasts: Sequence[str] = contrasts_option()
    between: Between | None = between_option()
    genes: Sequence[str] | None = option(
        None,
        "The genes of the network. By default the active regulators, or without them 12 rhythmic "
        "genes around the cycle.",
        typed=GENE_LIST,
    )
    gene_sets: "GeneSets | Mapping[str, Sequence[str]] | None" = gene_sets_option(
        "Gene sets to test: by peak time, for differences, and in clusters."
    )
    promoters: "PromotersLike | None" = _promoters_option()
    known: "KnownLike" = _known_option()
    regulons: "RegulonsLike | None" = regulons_option()
    budding: "Assay | None" = option(
        None, "Budding counts, to correct for cell asynchrony.", typed=Typed(reader="read_budding")
    )
    signature: "ExpressionLike | None" = option(
        None, "Genes × cell types, to estimate each sample's fractions.", typed=None
    )
    fractions: "DataFrame | None" = option(
        None,
        "Samples × cell types, to estimate each type's profile.",
        typed=Typed(reader="read_fractions"),
    )
    seed: int = seed_option()

    def check(self) -> None:
        if self.contrasts and self.baseline is not None:
            raise InputError(
                f"{flag('contrasts')} says what is compared with what. "
                f"Leave {flag('baseline')} out."
            )
        _require_promoters(self.known, self.promoters)


@dataclass(frozen=True, kw_only=True)
class ClusterStudyOptions(ClusterOptions):
    """The options of ``cluster``."""

    gene_sets: "GeneSets | Mapping[str, Sequence[str]] | None" = gene_sets_option(
        "Gene sets to look for in each cluster of genes."
    )
    promoters: "PromotersLike | None" = _promoters_option()
    known: "KnownLike" = option(None, "Known motifs to name the found ones by.", typed=KNOWN)

    def check(self) -> None:
        _require_promoters(self.known, self.promoters)


@dataclass(frozen=True, kw_only=True)
class ResponseOptions(TimeCourseOptions):
    """The options of ``timecourse``."""

    gene_sets: "GeneSets | Mapping[str, Sequence[str]] | None" = gene_sets_option(
        "Gene sets to look for in each cluster of shapes."
    )
    promoters: "PromotersLike | None" = _promoters_option()
    known: "KnownLike" = _known_option()
    regulons: "RegulonsLike | None" = regulons_option()

    def check(self) -> None:
        super().check()
        _require_promoters(self.known, self.promoters)


def _whole_numbers(keyword: str, text: str) -> list[int]:
    if not all(item.isdecimal() for item in split_list(text)):
        raise InputError(f"{flag(keyword)} takes whole numbers, such as 6,12; not '{text}'.")
    return list(map(int, split_list(text)))


_POSITIVE = Range(0, exclusive=True)
_MAX_PLANNED_SAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class PowerOptions(Options):
    """The rhythm experiments to try."""

    times: Sequence[int] = option(
        (6, 8, 12, 24),
        "The numbers of evenly spaced times to try.",
        typed=Typed(metavar="N,N", parse=_whole_numbers, hint="By default 6,8,12,24."),
    )
    replicates: Sequence[int] = option(
        (1, 2, 3, 4),
        "The numbers of independent samples at each time to try.",
        typed=Typed(metavar="N,N", parse=_whole_numbers, hint="By default 1,2,3,4."),
    )
    cycles: float = option(1.0, "How many cycles the times cover.", within=_POSITIVE)
    amplitude: float = option(0.5, "Half the height of a wave, in log2 units.", within=_POSITIVE)
    noise_sd: float = option(0.3, "The noise's standard deviation, in log2.", within=_POSITIVE)
    rhythmic: float = option(0.1, "The share of genes with a rhythm.", within=Range(0, 1))
    n_genes: int = option(4000, "The number of genes.", within=Range(1, 100_000), typed=None)
    seed: int = seed_option()

    def check(self) -> None:
        enough = min(self.times, default=0) >= 3 and min(self.replicates, default=0) >= 1
        if not enough or max(self.times) * max(self.replicates) > _MAX_PLANNED_SAMPLES:
            raise InputError(
                "A design needs 3 or more times, 1 or more replicates, and at most "
                f"{_MAX_PLANNED_SAMPLES:,} samples."
            )
