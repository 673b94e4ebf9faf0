"""The methods of measures of order."""

from exprlab.network.order.measures import SETTLING_STEPS, WATCHED_STEPS
from exprlab.network.order.result import Order
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import class_name, held
from exprlab.report.methods.wording import counted, listed


def write(result: Order, draft: Draft) -> None:
    options = result.provenance.parameters
    repeats = f"{options['repeats']:,} {'networks' if 'classes' in options else 'repeats'}"
    draft.add(
        "The spread of small differences was measured under synchronous updates, in "
        f"{_subject(result)}.",
        held(result),
        "Derrida curves (Derrida and Pomeau 1986) gave the mean Hamming distance one step after "
        "flipping genes of a uniformly random state.",
        "Damage to 1% of the genes, or at least one, was followed for "
        f"{counted(options['steps'], 'step')}.",
        f"The 95% t intervals were taken over {repeats}, each with 64 pairs of states.",
    )
    if result.lattices:
        draft.add(
            f"Percolation was measured on {options['lattices']:,} toroidal lattices of "
            f"{options['side']} × {options['side']} cells, with the same rules placed at random.",
            f"Cells that did not change in {WATCHED_STEPS} steps, after {SETTLING_STEPS} steps of "
            "settling, counted as frozen, and as spanning if a 4-connected cluster of them "
            "joined opposite sides.",
        )


def _subject(result: Order) -> str:
    options = result.provenance.parameters
    if "classes" not in options:
        return "the Boolean model"
    inputs = counted(options["n_inputs"] or min(4, options["n_genes"]), "input")
    if options["scale_free"] is not None:
        inputs = f"1 to 12 inputs (a power law with exponent {options['scale_free']:g})"
    names = (
        class_name(name) + (f" with bias {options['bias']:g}" if name == "all" else "")
        for name in options["classes"]
    )
    return (
        f"random Boolean networks of {options['n_genes']:,} genes with {inputs} each, whose rules "
        f"were {listed(names, 'or')}"
    )
