"""Run stages so that one that cannot run does not stop the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from exprlab._data.result import Result
from exprlab._runtime.errors import InputError

P = ParamSpec("P")
R = TypeVar("R", bound=Result)


@dataclass
class Ledger:
    """The stages that ran, and why the others did not."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def attempt(
        self, name: str, stage: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R | None:
        """Run a stage, and keep its result or its reason."""
        try:
            self.results[name] = result = stage(*args, **kwargs)
        except InputError as error:
            self.skipped[name] = str(error)
            return None
        return result
