"""``exprlab network convert``."""

from pathlib import Path

from exprlab._runtime.errors import InputError
from exprlab.network.options import FixOptions, PerturbationOptions


def command(
    model: Path,
    out: Path,
    /,
    *,
    most_likely: bool = False,
    dependent: bool = False,
    within_slice: bool = False,
    force: bool = False,
    quiet: bool = False,
    options: PerturbationOptions,
    held: FixOptions,
) -> None:
    """Convert between Boolean, probabilistic Boolean and dynamic Bayesian networks.

    Parameters
    ----------
    model
        A .pbn or .bif file, or any model that 'network attractors' reads.
    out
        The new file: .bnet, .pbn, .sbml, .graphml, or .bif for a two-slice Bayesian network.
    most_likely
        Keep only each gene's likeliest rule, as .bnet and .sbml need.
    dependent
        Write a choice among whole networks, one for each combination of rules.
    within_slice
        In a .bif, use edges within the second slice instead of hidden nodes; for up to 9 genes.
    force
        Replace the file if it exists.
    quiet
        Print nothing but warnings and errors.
    """
    from exprlab.cli.terminal import Terminal
    from exprlab.io.networks.models import read_pbn, write_network
    from exprlab.network.probabilistic.conditions import describe_network, describe_perturbation
    from exprlab.network.probabilistic.dbn import to_dbn
    from exprlab.network.probabilistic.model import as_probabilistic

    if within_slice and out.suffix.lower() != ".bif":
        raise InputError("--within-slice applies only to a .bif file.")
    if dependent and (most_likely or out.suffix.lower() not in (".pbn", ".bif")):
        raise InputError("--dependent applies only to a .pbn or .bif file, without --most-likely.")
    network = read_pbn(model).fix(held.fix)
    network = as_probabilistic(network.most_likely()) if most_likely else network
    network = network.as_dependent() if dependent else network
    network = network.perturbed(options.perturbation, options.perturbation_model)
    if options.perturbation_model and not network.perturbation:
        raise InputError("--perturbation-model needs a --perturbation above 0 to be written.")
    write_network(to_dbn(network, within_slice=True) if within_slice else network, out, force=force)
    terminal = Terminal(quiet=quiet)
    terminal.say(f"Wrote {out}", style="bold")
    steps = [describe_network(network), describe_perturbation(network)]
    terminal.record(network.provenance.add(steps=steps))
