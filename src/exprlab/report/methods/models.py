"""Phrases that the analyses of logical models share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from exprlab._data.result import Result
from exprlab.report.methods.wording import counted, listed

if TYPE_CHECKING:
    from exprlab.network.probabilistic.model import ProbabilisticNetwork

BINARIZATIONS = {
    "two-means": "the optimal split of its values into two groups (k-means)",
    "largest-gap": "the widest gap between its sorted values",
    "first-gap": "the first gap between its sorted values that was wider than average",
}
PARTIAL = "A limit on time or size was met, so the answer is partial."


def settings(values: Mapping[str, object]) -> str:
    """List genes with their values."""
    return listed(f"{gene} = {value}" for gene, value in values.items())


def held(result: Result) -> str:
    """Name the genes that were fixed."""
    fixed = result.provenance.parameters.get("fix")
    return f"The analysis held {settings(fixed)} throughout." if fixed else ""


def started(result: Result) -> str:
    """Say which states were started from."""
    start = result.provenance.parameters.get("start")
    if isinstance(start, Mapping) and start:
        return f"{settings(start)}, with any other genes at random"
    return f"the state {start}" if start else "uniformly random states"


def contexts(result: Result, any_free: bool) -> str:
    """Say how the inputs that were not fixed were treated."""
    most = result.provenance.parameters["max_contexts"]
    if not any_free:
        return ""
    drawn = f" (at most {most:,}, drawn at random if there were more)"
    return (
        "Inputs kept their values, and each combination of the free ones was analysed "
        f"separately{drawn}."
    )


def class_name(name: str) -> str:
    """Spell a class of Boolean functions."""
    plain = {"all": "unrestricted", "forcing": "canalizing", "nested": "nested canalizing"}
    return plain.get(name, f"Post class {name.replace('_or_', ' or ').replace('inf', '∞')}")


def probabilistic_model(network: "ProbabilisticNetwork") -> list[str]:
    """Describe how a network chooses its rules, and how it is perturbed."""
    choosing = sum(len(choices) > 1 for choices in network.predictors)
    rules = f"{choosing:,} of which chose independently among several rules at each step"
    if network.dependent:
        rules = f"which chose among {len(network.predictors[0]):,} whole sets of rules at each step"
    flips = (
        f"In each step, each gene{' other than the inputs' if network.spared else ''} flipped "
        f"with probability {network.perturbation:g}"
    )
    when = (
        " after the rules were applied."
        if network.perturbation_model == "noise"
        else ", and the rules were applied only if none did."
    )
    return [
        "The model was a probabilistic Boolean network (Shmulevich et al. 2002) with synchronous "
        f"updates of {counted(len(network.components), 'gene')}, "
        f"{rules if choosing else 'each with one rule'}.",
        flips + when if network.perturbation else "No random perturbation was added.",
    ]
