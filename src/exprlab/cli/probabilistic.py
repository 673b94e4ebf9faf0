"""What the commands for probabilistic networks share."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from exprlab._runtime.errors import InputError
from exprlab._runtime.options import split_list, split_pair

if TYPE_CHECKING:
    from exprlab.cli.session import Session
    from exprlab.network.probabilistic.model import ProbabilisticNetwork

Assignments: TypeAlias = Annotated[
    tuple[str, ...], Parameter(metavar="GENE=0,GENE=1", show_default=False)
]


@Parameter(name="*", group=Group("Perturbation", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Perturbing:
    """How genes are perturbed.

    Parameters
    ----------
    perturbation
        Each gene's chance of flipping in a step. By default the model's own. For analyses, a
        model without any noise gets 0.01, or 0.2 / n for flip beyond 20 genes.
    perturbation_model
        flip (the default): if any gene flips, the flips are the whole step. noise: genes flip
        after the rules are applied.
    """

    perturbation: float | None = None
    perturbation_model: Literal["flip", "noise"] | None = None


DEFAULT_PERTURBING = Perturbing()


def read_model(run: "Session", path: Path) -> "ProbabilisticNetwork":
    """Read a model, and show what was understood."""
    from exprlab._runtime.errors import preview
    from exprlab.io.networks.models import read_pbn

    network = read_pbn(path)
    lines = {
        "Genes": f"{len(network.genes):,} ({preview(network.genes)})",
        "Rules": f"{sum(map(len, network.predictors)):,}",
    }
    run.terminal.labelled(str(path), lines)
    run.terminal.record(network.provenance)
    return network


def assigned(option: str, texts: Iterable[str]) -> dict[str, int]:
    """Read ``A=1,B=0``, perhaps from an option that was repeated."""
    values: dict[str, int] = {}
    for gene, text in (split_pair(option, item) for each in texts for item in split_list(each)):
        if text not in ("0", "1"):
            raise InputError(f"--{option}: {gene} can be set to 0 or 1, not to '{text}'.")
        if values.setdefault(gene, int(text)) != int(text):
            raise InputError(f"--{option}: {gene} is set to both 0 and 1. Choose one.")
    return values
