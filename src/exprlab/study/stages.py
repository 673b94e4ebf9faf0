"""The record of a study's stages, and those that every kind of study has."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import exprlab
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._prepare.courses import is_time_course
from exprlab._runtime.errors import InputError
from exprlab.study import cycle
from exprlab.study.options import ResponseOptions, StudyOptions

if TYPE_CHECKING:
    from exprlab.regulators import Regulators


P = ParamSpec("P")
R = TypeVar("R", bound=Result)


@dataclass
class Stages:
    """The stages that ran, and why the others did not."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    errors: dict[str, InputError] = field(default_factory=dict)

    @property
    def tried(self) -> set[str]:
        """The stages that ran, or could not."""
        return {*self.results, *self.skipped}

    def forget(self, *names: str) -> None:
        """Drop these stages, with any reason why they did not run."""
        for record in (self.results, self.skipped, self.errors):
            for name in names:
                record.pop(name, None)

    def attempt(
        self, name: str, stage: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R | None:
        """Run a stage, and keep its result or its reason."""
        try:
            result = stage(*args, **kwargs)
        except InputError as error:
            self.skipped[name], self.errors[name] = str(error), error
            return None
        # It is shown once, as a stage of its own. Later stages pass on values that had it already.
        if result.normalization is not None and not self.results.keys() & {
            "rhythm",
            "timecourse",
            "diff",
        }:
            self.results.setdefault("normalize", result.normalization)
        self.results[name] = replace(result, normalization=None)
        return result


def binding_for(plan: StudyOptions | ResponseOptions, motifs: Result | None) -> dict[str, Any]:
    """Use regulons if there are any, or else the known motifs and the new ones that were found."""
    if plan.regulons is not None:
        return {"regulons": plan.regulons}
    if plan.known is None:
        return {}
    return {"promoters": plan.promoters, "known": cycle.with_new_motifs(plan.known, motifs)}


def find_regulators(table: Expression, plan: StudyOptions, stages: Stages) -> "Regulators | None":
    """Run that stage, if the plan says what each factor may regulate."""
    if not (binding := binding_for(plan, stages.results.get("motifs"))):
        return None
    timed = is_time_course(table)
    return stages.attempt(
        "regulators",
        exprlab.regulators.find,
        table,
        group=plan.group,
        baseline=plan.baseline,
        covariates=plan.covariates,
        subject=plan.pair,
        period=plan.period if timed and not isinstance(plan.period, tuple) else None,
        between=plan.between,
        **binding,
    )


def skip_unused(plan: StudyOptions, stages: Stages) -> None:
    """Say why inputs that only a time course can use had no effect."""
    asked = {
        "rhythm": plan.period,
        "resync": plan.budding,
        "motifs": plan.promoters,
        "network": plan.genes,
    }
    for name, given in asked.items():
        if given is not None and name not in stages.results:
            stages.skipped.setdefault(name, "It needs a time course of three or more times.")
