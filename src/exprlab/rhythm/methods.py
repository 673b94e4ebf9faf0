"""Choose among the rhythm tests."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias, get_args

from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab.rhythm.course import Course, Outcome
from exprlab.rhythm.fisher import fisher_test
from exprlab.rhythm.jtk import jtk_test
from exprlab.rhythm.least_squares import fourier_test, lomb_scargle_test
from exprlab.rhythm.result import Method
from exprlab.rhythm.robust import robust_test

NullKind: TypeAlias = Literal["simulated", "permutation"]

_DEFAULT_DRAWS = {"spectrum": 100_000, "regression": 10_000}
_MIN_DRAWS, _MAX_DRAWS = 100, 10_000_000


@dataclass(frozen=True)
class Tuning:
    """A test and its own options. An option that the test would ignore is refused."""

    method: Method
    moderated: bool
    null: NullKind
    permutations: int | None
    seed: int

    def __post_init__(self) -> None:
        require_choice("method", self.method, get_args(Method))
        require_choice("null", self.null, get_args(NullKind))
        if self.moderated and self.method != "fourier":
            raise InputError(f"{flag('moderated')} applies to {flag('method', 'fourier')} only.")
        if self.null == "permutation" and self.method not in _DEFAULT_DRAWS:
            raise InputError(
                f"{flag('null')} permutation applies to {flag('method')} spectrum only."
            )
        if self.permutations is None:
            return
        if self.method not in _DEFAULT_DRAWS:
            raise InputError(
                f"{flag('permutations')} applies to {flag('method')} spectrum and regression only."
            )
        if not _MIN_DRAWS <= self.permutations <= _MAX_DRAWS:
            raise InputError(f"{flag('permutations')} must be from {_MIN_DRAWS} to {_MAX_DRAWS:,}.")

    @property
    def draws(self) -> int:
        return self.permutations or _DEFAULT_DRAWS.get(self.method, 0)

    def parameters(self) -> dict[str, Any]:
        options = asdict(self) | {"permutations": self.draws or None}
        del options["seed"]
        return options


def run_test(course: Course, tuning: Tuning) -> Outcome:
    """Run the chosen test. The two that need compiled code are imported only if chosen."""
    match tuning.method:
        case "robust":
            return robust_test(course, seed=tuning.seed)
        case "fisher":
            return fisher_test(course)
        case "fourier":
            return fourier_test(course, moderated=tuning.moderated, seed=tuning.seed)
        case "jtk":
            return jtk_test(course)
        case "lomb-scargle":
            return lomb_scargle_test(course, seed=tuning.seed)
        case "spectrum":
            from exprlab.rhythm.spectrum import spectrum_test

            permute = tuning.null == "permutation"
            return spectrum_test(course, permute_all=permute, draws=tuning.draws, seed=tuning.seed)
        case "regression":
            from exprlab.rhythm.regression import regression_test

            return regression_test(course, draws=tuning.draws, seed=tuning.seed)
