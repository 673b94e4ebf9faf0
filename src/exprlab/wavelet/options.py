"""The options of a wavelet analysis."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from exprlab._prepare.options import baseline_option, between_option, group_option
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import COLUMN, Options, Range, Typed, option, seed_option
from exprlab.normalize.options import Between

Threshold: TypeAlias = Literal["adaptive", "hard", "soft"]
Boundary: TypeAlias = Literal["mirror", "wrap"]
Interval: TypeAlias = Literal["chi-square", "gaussian"]
Null: TypeAlias = Literal["simulation", "permutation"]


def _parse_window(keyword: str, text: str) -> tuple[float, float]:
    try:
        first, last = map(float, text.split(":"))
    except ValueError:
        raise InputError(
            f"{flag(keyword)} takes two times, such as 70:250, not '{text}'."
        ) from None
    return first, last


@dataclass(frozen=True, kw_only=True)
class WaveletOptions(Options):
    """The options of ``wavelet``."""

    filter: str = option(
        "haar",
        "haar, d4, d6, d8, d16, la8 or la16. Longer filters are sharper, and reach fewer levels.",
    )
    levels: int | None = option(
        None,
        "Level j covers periods of 2^j to 2^(j+1) steps. By default, all levels that fit.",
        within=Range(1),
    )
    period: float | None = option(
        None,
        "The cycle's length, which picks the level that ranks genes. By default it is estimated.",
    )
    gene: str | None = option(
        None, "The gene of the time–period picture. By default, the first of the ranking."
    )
    threshold: Threshold = option(
        "adaptive",
        "adaptive shrinks each coefficient by the energy around it. hard and soft use the "
        "universal threshold, which suits long series of a few jumps but flattens fast cycles.",
    )
    boundary: Boundary = option(
        "mirror", "What denoising and the components assume beyond the ends."
    )
    interval: Interval = option(
        "chi-square", "The interval around each variance. gaussian is too narrow for short series."
    )
    confidence: float = option(
        0.95, "The level of those intervals.", within=Range(0, 1, exclusive=True)
    )
    window: tuple[float, float] | None = option(
        None,
        "The first and last time to use.",
        typed=Typed(metavar="FIRST:LAST", parse=_parse_window),
    )
    allow_gaps: bool = option(
        False,
        "Treat times that are absent from an even grid as missing values, so that each level "
        "keeps one band of periods. By default, uneven times are taken in order.",
    )
    group: str | None = group_option(
        "Compare the replicate curves of this column's groups, by ANOVA."
    )
    baseline: str | float | None = baseline_option()
    subject: str | None = option(
        None, "The column that names each curve. By default it is found in the sheet.", typed=COLUMN
    )
    null: Null = option(
        "simulation",
        "The ANOVA's p-values come from Gaussian curves, or from permuting whole curves.",
    )
    between: Between | None = between_option()
    seed: int = seed_option()

    def check(self) -> None:
        if self.group is None and (given := self.changed("baseline", "null")):
            raise InputError(f"{flag(given[0])} applies to a comparison: add {flag('group')}.")
        if self.window is not None and not self.window[0] < self.window[1]:
            raise InputError(
                f"{flag('window')} must run from an earlier time to a later one, not {self.window}."
            )
