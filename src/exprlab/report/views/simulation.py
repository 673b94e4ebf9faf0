"""The report of a simulation."""

from exprlab.report.blocks import Section, Table
from exprlab.simulate.simulation import Simulation

_MUTANT = "The mutant's, less the control's."
_MEANINGS = {
    "sample": ("Sample", "The other columns are its true fractions of each type."),
    "changed": ("Changed", "Whether the gene differs between the groups."),
    "rhythmic": ("Rhythmic", "1 if the gene was given a rhythm."),
    "cycles": ("Cycles", "1 if the gene was given a rhythm."),
    "change": ("Change of rhythm", "How the mutant's rhythm compares with the control's."),
    "mean_difference": ("Difference in mean (log2)", _MUTANT),
    "amplitude_difference": ("Difference in amplitude (log2)", _MUTANT),
    "peak_time_difference": ("Difference in peak time ({time})", _MUTANT),
    "peak_time": ("Peak time ({time})", "When the rhythm is highest, or the response largest."),
    "peak_phase": ("Peak phase", "Where the gene peaks, as a share of the cycle."),
    "sharpness": ("Sharpness", "Higher values make a narrower peak."),
    "shape": ("Shape", "The form of the response over time."),
    "differs": ("Differs", "Whether only the wild type responds."),
    "effect": ("Effect", "The planted response: its form for a gene, and its size for a motif."),
    "effect_size": ("Size of the effect (log2)", "The height of the response to the treatment."),
    "higher_in": ("Higher in", "The class that the gene marks."),
    "motif": ("Motif", "The name of a planted motif."),
    "consensus": ("Consensus", "Its likeliest bases; N is any."),
    "peak_effect": ("Peak effect (log2)", "The largest change that it causes."),
    "n_genes": ("Genes", "The promoters in which it was planted."),
    "regulator": ("Regulator", "The gene that acts."),
    "target": ("Target", "The gene that is acted on."),
    "sign": ("Sign", "1 activates, −1 represses, and 0 does either."),
    "marker": ("Marker", "The gene that marks a fate."),
    "probability": ("Probability", "The share of cells that reach the fate."),
    "mutant": ("Mutant", "=0 is a knock-out, and =1 an over-expression."),
    "Growth": ("Growth", "1 if the mutant grows."),
}


def sections(result: Simulation) -> list[Section]:
    truth = result.truth
    gene = "regulator" if "regulator" in truth else "gene"
    table = Table("What an analysis should find", truth, meanings=_MEANINGS, gene=gene)
    return [Section("The truth", [table])]
