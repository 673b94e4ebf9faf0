"""The methods of a plan for a rhythm experiment."""

from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, listed, percent
from exprlab.study.power import Power


def write(result: Power, draft: Draft) -> None:
    options = result.provenance.parameters
    times, replicates = (listed(sorted(set(options[n])), "or") for n in ("times", "replicates"))
    cycles = f"{options['cycles']:g} cycle{'' if options['cycles'] == 1 else 's'}"
    draft.add(
        f"The power to detect rhythms was estimated by simulation, for designs with {times} "
        f"evenly spaced times over {cycles} and {replicates} sample{'s' * (replicates != '1')} at "
        "each.",
        f"Each design had {options['n_genes']:,} genes with independent normal noise of standard "
        f"deviation {options['noise_sd']:g} (log2), and {percent(options['rhythmic'])} of them "
        f"had a cosine rhythm of amplitude {options['amplitude']:g}.",
        "Each gene’s rhythm and noise were then both multiplied by a random factor, so that "
        "genes differed in variance.",
        "Genes were tested by exprlab’s default rhythm test at the true period, and power was "
        f"the share of the rhythmic genes with q < 0.05 by {BH}, weighted towards genes with "
        "larger residual variance.",
    )
