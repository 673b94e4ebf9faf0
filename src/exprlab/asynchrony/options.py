"""The options of the correction for cell asynchrony."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from exprlab._prepare.options import between_option
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import Options, Range, Typed, option, seed_option, split_pair
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab.asynchrony.assay import Assay
    from exprlab.asynchrony.population import Population, PopulationTable

Model: TypeAlias = Literal["drift", "branching"]

BINS = Range(4, 100)
_MIN_BOOTSTRAP = 40
"""Fewer draws have none beyond their 95% limits."""


def _parse_fixed(keyword: str, texts: tuple[str, ...]) -> dict[str, float]:
    pairs = [split_pair(keyword, text) for text in texts]
    try:
        fixed = {name.lower().replace("-", "_"): float(value) for name, value in pairs}
    except ValueError:
        given = " ".join(texts)
        raise InputError(
            f"{flag(keyword)} needs a number, as in drift=0.1, not '{given}'."
        ) from None
    if len(fixed) < len(pairs):
        raise InputError(f"{flag(keyword)} names a parameter twice. Give each one once.")
    return fixed


@dataclass(frozen=True, kw_only=True)
class ResyncOptions(Options):
    """The options of ``resync``."""

    period: float | None = option(None, "The length of the cycle. By default it is estimated.")
    budding: "Assay | None" = option(
        None,
        "Budding counts, to estimate the population from.",
        typed=Typed(reader="read_budding", hint="A table of time, cells and budded."),
    )
    dna_content: "Assay | None" = option(
        None,
        "The cells' DNA content, to estimate the population from.",
        typed=Typed(reader="read_dna_content", hint="A table of time, G1, S and G2/M."),
    )
    population: "Population | PopulationTable | None" = option(
        None,
        "A population that is already known.",
        typed=Typed(reader="read_population", hint="As in parameters.tsv or population.tsv."),
    )
    model: Model | None = option(
        None,
        "Whether daughters are delayed (branching). By default, whichever fits the cell counts.",
    )
    fixed: Mapping[str, float] | None = option(
        None,
        "A known recovery, initial_spread, drift or daughter_delay.",
        typed=Typed(
            flags=("--fix",),
            metavar="NAME=VALUE",
            hint="May be repeated.",
            parse=_parse_fixed,
            repeated=True,
        ),
    )
    bins: int | None = option(
        None, "The number of phases in a profile; by default 24.", within=BINS
    )
    smoothing: float | None = option(
        None,
        "One weight of the roughness penalty for all genes, with no slow response. By default "
        "each gene's weights are estimated.",
        within=Range(1e-4, 1e4),
    )
    bootstrap: int = option(
        100, "The number of draws behind the 95% bands; 0 for none.", within=Range(0, 2000)
    )
    between: Between | None = between_option()
    seed: int = seed_option()

    def check(self) -> None:
        fixed = self.fixed or {}
        if 0 < self.bootstrap < _MIN_BOOTSTRAP:
            raise InputError(f"{flag('bootstrap')} must be 0, or {_MIN_BOOTSTRAP} or more.")
        if self.period is not None and fixed.get("period", self.period) != self.period:
            raise InputError(
                f"{flag('period')} and {flag('fixed')} give different periods. Omit one."
            )
        if self.model == "drift" and "daughter_delay" in fixed:
            raise InputError(
                f"The drift model has no daughter_delay. Use {flag('model', 'branching')}."
            )
        estimating = self.changed("period", "budding", "dna_content", "model") + (
            ["fixed"] if fixed else []
        )
        if self.population is not None and estimating:
            raise InputError(
                f"{flag('population')} leaves nothing to estimate. Omit it, or omit "
                f"{', '.join(map(flag, estimating))}."
            )
