"""The options of network inference, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, get_args

from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab._runtime.parallel import generator
from exprlab.network.inference.binarization import Binarization

Method: TypeAlias = Literal["bayes", "best-fit"]
MAX_INPUTS = 10


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `infer`, as values that JSON can hold."""

    method: Method | None
    max_inputs: int
    genes: list[str] | None
    binarize: Binarization
    regulators: list[str] | None
    required: list[tuple[str, str]]
    forbidden: list[tuple[str, str]]
    weights: str | None
    function_class: str
    max_error: float | None
    max_ties: int | None
    candidates: int | None
    surrogates: int | None
    probabilistic: bool
    seed: int

    def __post_init__(self) -> None:
        generator(self.seed)
        if self.method is not None:
            require_choice("method", self.method, get_args(Method))
        _require_whole("--max-inputs", self.max_inputs, 1, MAX_INPUTS)
        for option, value, low, high in [
            ("--max-ties", self.max_ties, 1, 100_000),
            ("--candidates", self.candidates, self.max_inputs, 1_000_000),
            ("--surrogates", self.surrogates, 0, 100_000),
        ]:
            if value is not None:
                _require_whole(option, value, low, high)
        if self.probabilistic and self.function_class != "all":
            raise InputError(
                f"{flag('function_class')} cannot restrict the rules of {flag('probabilistic')}. "
                "Choose one of them."
            )
        if self.max_error is not None and not 0 <= self.max_error < math.inf:
            raise InputError(
                f"{flag('max_error')} must be a number, 0 or more, not {self.max_error}."
            )


def _require_whole(option: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= value <= high):
        raise InputError(f"{option} must be a whole number from {low} to {high:,}, not {value}.")
