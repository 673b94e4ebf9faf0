"""The options of marker selection, and of prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from exprlab._prepare.options import covariates_option, group_option
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import (
    COLUMN,
    GENE_LIST,
    Options,
    Range,
    Typed,
    as_names,
    option,
    seed_option,
    split_pair,
)

if TYPE_CHECKING:
    import pandas as pd

SamplerName: TypeAlias = Literal["auto", "direct", "collapsed", "enumerate"]

MAX_EXPECTED_SIZE = 100
_MIN_PROPOSALS_PER_RUN = 10_000
"""A convention: a shorter run would tell more about its start than about the posterior."""


def _column_or_number(_: str, text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


@dataclass(frozen=True, kw_only=True)
class MarkerOptions(Options):
    """The options of ``markers``."""

    group: str | None = group_option("The column of the sample sheet that holds the classes.")
    response: str | None = option(
        None, "In place of a group, a column of numbers to predict.", typed=COLUMN
    )
    test: Mapping[str, object] | None = option(
        None,
        "Hold out the samples with this value in this column, and predict them.",
        typed=Typed(metavar="COLUMN=VALUE", parse=lambda key, text: dict([split_pair(key, text)])),
    )
    folds: str | int | None = option(
        None,
        "Cross-validate over a column's values, or N random folds that keep subjects whole.",
        typed=Typed(metavar="COLUMN|N", parse=_column_or_number),
    )
    covariates: Sequence[str] = covariates_option("Columns of the sample sheet in every model.")
    genes: Sequence[str] | None = option(
        None, "Select among these genes only.", convert=as_names, typed=GENE_LIST
    )
    priors: "Mapping[str, float] | pd.Series | None" = option(
        None,
        "Prior probabilities by gene; 0 excludes a gene, and 1 forces it in.",
        typed=Typed(reader="read_priors", hint="A table of gene and prior."),
    )
    expected_size: float = option(
        5.0, "The prior mean number of genes in a set.", within=Range(0.001, MAX_EXPECTED_SIZE)
    )
    learn_size: bool = option(False, "Let the data move that number more freely, by a Beta prior.")
    slab: float = option(
        1.0, "For classes, the median prior variance of a coefficient.", within=Range(0.01, 1000)
    )
    slab_spread: float = option(
        1.0, "The standard deviation of that variance's logarithm; 0 fixes it.", within=Range(0, 3)
    )
    scale_samples: bool = option(
        True,
        "Centre and scale each sample, if there are 500 genes or more.",
        typed=Typed(flags=("--no-sample-scaling",), hint="Do not centre and scale each sample."),
    )
    dense: bool = option(
        True,
        "Also predict from the small effects of many genes, where those help.",
        typed=Typed(flags=("--no-dense",), hint="Predict from the selected genes alone."),
    )
    sampler: SamplerName = option(
        "auto", "direct needs no latent variables; collapsed has them; enumerate is for few genes."
    )
    runs: int = option(9, "Independent runs.", within=Range(2, 100))
    chains: int = option(
        3, "Metropolis-coupled chains in each run; 1 turns heating off.", within=Range(1, 16)
    )
    tolerance: float = option(
        0.005, "Sample until no probability has a larger Monte Carlo error.", within=Range(0, 0.5)
    )
    budget: int | None = option(
        None, "The most proposals to make in all. By default, up to 10 million a run."
    )
    seed: int = seed_option()

    def check(self) -> None:
        if (self.group is None) == (self.response is None):
            raise InputError(
                f"Give either {flag('group')} for classes, or {flag('response')} for a measurement."
            )
        if not isinstance(self.test, Mapping | None):
            raise InputError(f"{flag('test')} must map a column to a value, not {self.test!r}.")
        if 0 < self.slab_spread < 0.01:
            raise InputError(f"{flag('slab_spread')} must be 0, or from 0.01 to 3.")
        if self.budget is not None:
            allowed = Range(self.runs * _MIN_PROPOSALS_PER_RUN, 10**10)
            allowed.require("budget", self.budget, whole=True)
        if self.response is not None and (idle := self.changed("slab", "slab_spread")):
            raise InputError(f"{flag(idle[0])} applies only to {flag('group')}. Leave it out.")
        idle = self.changed("runs", "chains", "tolerance", "budget")
        if self.sampler == "enumerate" and idle:
            raise InputError(
                f"{flag(idle[0])} applies only to sampling. Leave it out with "
                f"{flag('sampler', 'enumerate')}."
            )


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Options):
    """The options of ``predict``."""

    best_set: bool = option(False, "Use only the most probable gene set, in place of the average.")
    align: bool = option(
        True,
        "Align samples that come from another platform, if there are 10 or more.",
        typed=Typed(flags=("--no-align",), hint="Only mark samples from another platform."),
    )
