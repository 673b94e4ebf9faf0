"""The choices that normalization offers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from exprlab._data.choices import Background, Between, Impute, Within
from exprlab._runtime.errors import InputError, require_choice


@dataclass(frozen=True, kw_only=True)
class SpotOptions:
    """How to treat the spots of scanner files. A spot that fails a filter gets weight 0.

    Parameters
    ----------
    min_flag
        Spots flagged below this fail. GenePix writes -100 for bad, -75 for absent and -50 for
        not found.
    saturation
        Spots whose foreground reaches this in either channel fail. A 16-bit scanner ends at 65535.
    min_snr
        Spots fail if, in every channel, (foreground − background) / background SD is below this.
    max_cv
        The replicate spots of a gene fail on an array where the coefficient of variation of
        their ratios is above this.
    average_replicates
        Give one row for each identifier: the mean of its spots that passed.
    offset
        Added to intensities after background correction. By default 50 for normexp, otherwise 0.
    span
        The share of spots in each local fit of the within-array curves.
    """

    min_flag: int = -50
    saturation: float | None = None
    min_snr: float | None = None
    max_cv: float | None = None
    average_replicates: bool = False
    offset: float | None = None
    span: float = 0.3

    def check(self) -> None:
        """Refuse values that make no sense."""
        for name in ("saturation", "min_snr", "max_cv"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                option = name.replace("_", "-")
                raise InputError(f"--{option} must be a finite number above 0, not {value}.")
        if self.offset is not None and not 0 <= self.offset <= 1e6:
            raise InputError(f"--offset must be from 0 to 1,000,000, not {self.offset}.")
        if not 0.05 <= self.span <= 1:
            raise InputError(f"--span must be from 0.05 to 1, not {self.span}.")
        if not -1000 <= self.min_flag <= 1000:
            raise InputError(f"--min-flag must be from -1000 to 1000, not {self.min_flag}.")


DEFAULT_SPOTS = SpotOptions()


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The methods asked for. None leaves the choice to the kind of input."""

    background: Background | None = None
    within: Within | None = None
    between: Between | None = None
    impute: Impute = "none"
    controls: Sequence[str] | None = None
    spots: SpotOptions = DEFAULT_SPOTS

    def __post_init__(self) -> None:
        for name, choices in (("background", Background), ("within", Within), ("between", Between)):
            if (method := getattr(self, name)) is not None:
                require_choice(f"--{name}", method, get_args(choices))
        require_choice("--impute", self.impute, get_args(Impute))
        if isinstance(self.controls, str):
            raise InputError("controls takes a list of identifiers, not one string.")
        self.spots.check()
