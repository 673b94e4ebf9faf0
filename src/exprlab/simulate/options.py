"""The options of each simulator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import Options, Range, option, seed_option

NoiseKind: TypeAlias = Literal["normal", "heavy", "counts"]


def _number(default: int, things: str, least: int, most: float = math.inf) -> int:
    return option(default, f"The number of {things}.", within=Range(least, most))


def _share(default: float, help: str, most: float = 1) -> float:
    return option(default, help, within=Range(0, most))


def _require_room(n_values: int, limit: int = 100_000_000) -> None:
    if n_values > limit:
        raise InputError(f"This would simulate {n_values:,} values, past the limit of {limit:,}.")


@dataclass(frozen=True, kw_only=True)
class _Seeded(Options):
    seed: int = seed_option()


@dataclass(frozen=True, kw_only=True)
class ClusterData(_Seeded):
    n_genes: int = _number(2000, "genes", 50)
    n_replicates: int = _number(8, "samples of each type", 2)

    def check(self) -> None:
        _require_room(3 * self.n_genes * self.n_replicates)


@dataclass(frozen=True, kw_only=True)
class CompareData(_Seeded):
    n_genes: int = _number(2000, "genes", 1)
    n_replicates: int = _number(3, "batches, each with every condition and time", 2)
    counts: bool = option(False, "Give negative binomial read counts, not log2 intensities.")

    def check(self) -> None:
        _require_room(12 * self.n_genes * self.n_replicates)


@dataclass(frozen=True, kw_only=True)
class TimeCourseData(_Seeded):
    n_genes: int = _number(2000, "genes", 50)
    n_replicates: int = _number(3, "samples of each strain at each time", 1)

    def check(self) -> None:
        _require_room(14 * self.n_genes * self.n_replicates)


@dataclass(frozen=True, kw_only=True)
class DiffData(_Seeded):
    n_genes: int = _number(2000, "genes", 10)
    n_replicates: int = _number(4, "samples in each group", 2)

    def check(self) -> None:
        _require_room(2 * self.n_genes * self.n_replicates)


@dataclass(frozen=True, kw_only=True)
class MarkersData(_Seeded):
    n_genes: int = _number(2000, "genes", 1)
    n_samples: int = _number(200, "samples: 4 or more for each class", 8)
    n_markers: int = _number(3, "genes that decide the class", 0)
    n_classes: int = _number(2, "classes", 2, 26)
    effect: float = option(1.5, "A marker's probit effect per standard deviation.", within=Range(0))

    def check(self) -> None:
        Range(0, self.n_genes).require("n_markers", self.n_markers, whole=True)
        Range(4 * self.n_classes).require("n_samples", self.n_samples, whole=True)
        _require_room(self.n_genes * self.n_samples)


@dataclass(frozen=True, kw_only=True)
class MotifsData(_Seeded):
    n_genes: int = _number(1500, "genes", 200, 100_000)
    length: int = _number(400, "bases in each promoter", 100, 5000)


@dataclass(frozen=True, kw_only=True)
class NetworkData(_Seeded):
    n_genes: int = _number(12, "genes", 2, 5000)
    n_series: int = _number(20, "time courses", 1)
    n_times: int = _number(11, "times in each course", 2)
    max_inputs: int = _number(2, "regulators that a gene may have", 1, 8)
    noise: float = _share(
        0.05,
        "The standard deviation of both the dynamics and the measurement, for levels between 0 "
        "and 1. For Boolean data, the probability that an update is flipped.",
        most=0.5,
    )
    hubs: bool = option(False, "Let a few genes regulate most of the others.")
    boolean: bool = option(False, "Give 0 and 1, updated in step, instead of continuous levels.")

    def check(self) -> None:
        Range(self.max_inputs + 1).require("n_genes", self.n_genes, whole=True)
        _require_room(self.n_genes * self.n_series * self.n_times, 20_000_000)


@dataclass(frozen=True, kw_only=True)
class NormalizeData(_Seeded):
    n_genes: int = _number(2400, "spots", 20)
    n_arrays: int = _number(4, "arrays. Every second one has its dyes swapped", 2)

    def check(self) -> None:
        _require_room(self.n_genes * self.n_arrays, 5_000_000)


@dataclass(frozen=True, kw_only=True)
class FatesData(_Seeded):
    n_genes: int = _number(8, "genes, two for each choice of lineage", 2, 60)


@dataclass(frozen=True, kw_only=True)
class ScreenData(_Seeded):
    n_genes: int = _number(12, "genes, half of which form the pathway to Growth", 2, 1000)


@dataclass(frozen=True, kw_only=True)
class PbnData(_Seeded):
    n_genes: int = _number(8, "genes, half of which choose between two rules", 2, 100_000)
    n_series: int = _number(10, "time courses", 1)
    n_times: int = _number(12, "times in each course", 1)
    error: float = _share(0.05, "The probability that a reading is wrong.", most=0.49)
    missing: float = _share(0.2, "The probability that a reading is missing.", most=0.95)


@dataclass(frozen=True, kw_only=True)
class RegulatorsData(_Seeded):
    n_genes: int = _number(1500, "genes", 200, 100_000)


@dataclass(frozen=True, kw_only=True)
class ResyncData(_Seeded):
    n_genes: int = _number(500, "genes", 1, 3_000_000)
    noise: float = option(0.05, "Its standard deviation; profiles peak at 1.", within=Range(0))


@dataclass(frozen=True, kw_only=True)
class RhythmData(_Seeded):
    n_genes: int = _number(2000, "genes", 1)
    times: Sequence[float] = option(tuple(range(0, 48, 2)), "The hours of sampling.")
    replicates: int = _number(1, "samples at each time", 1)
    period: float = option(24.0, "In hours.", within=Range(0, exclusive=True))
    rhythmic: float = _share(0.1, "The share of genes with a rhythm. They come first.")
    amplitude: float | tuple[float, float] = option(
        (0.3, 1.2), "Half the height of a wave in log2 units, or a range to draw it from."
    )
    noise_sd: float = option(0.25, "In log2 units.", within=Range(0))
    noise: NoiseKind = option(
        "normal",
        "normal; heavy (t with 2 degrees of freedom); or counts (negative binomial, with noise_sd "
        "as the biological variation, and unequal library sizes).",
    )
    autocorrelation: float = _share(0.0, "Of normal noise, between samples one median step apart.")

    def check(self) -> None:
        if self.autocorrelation == 1:
            raise InputError(f"{flag('autocorrelation')} must be below 1.")
        _require_room(self.n_genes * len(self.times) * self.replicates)


@dataclass(frozen=True, kw_only=True)
class UnmixData(_Seeded):
    n_genes: int = _number(2000, "genes: 20 or more for each type", 40)
    n_samples: int = _number(24, "mixtures", 1)
    n_types: int = _number(3, "cell types", 2, 50)
    noise: float = _share(0.1, "The typical standard deviation of a value, as a share of it.")
    # The keyword hides a method of Options that simulators do not use.
    changed: float = _share(  # type: ignore[assignment]
        0.01, "The share of genes that treatment doubles in the first type.", most=0.5
    )

    def check(self) -> None:
        Range(20 * self.n_types).require("n_genes", self.n_genes, whole=True)
        _require_room(self.n_genes * self.n_samples)


@dataclass(frozen=True, kw_only=True)
class WaveletData(_Seeded):
    n_genes: int = _number(500, "genes", 1)
    n_times: int = _number(32, "times", 8)
    n_replicates: int = _number(3, "curves in each group", 2)
    noise: float = option(0.3, "Its standard deviation, in log2.", within=Range(0, exclusive=True))

    def check(self) -> None:
        _require_room(2 * self.n_genes * self.n_times * self.n_replicates)
