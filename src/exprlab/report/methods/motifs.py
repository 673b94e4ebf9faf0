"""The methods of a search for motifs."""

from exprlab.motif.enrichment import SET_SIZES
from exprlab.motif.result import LIKELY, Motifs
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import counted, quoted


def write(result: Motifs, draft: Draft) -> None:
    options = result.provenance.parameters
    length = f", within {options['length']:,} bases of the gene" if options.get("length") else ""
    draft.add(
        f"Motifs {_target(result)} were sought on both strands of "
        f"{counted(result.n_genes, 'promoter')}{length}.",
        "Those clusters were found among the standardized profiles by Ward’s method (Ward 1963) "
        "refined by k-means."
        if options.get("clusters")
        else "",
        "The candidates were words of 5 to 8 bases, spaced pairs of words and any known matrices "
        f"({result.n_examined:,} in all), and the prior probability was shared among all of them.",
        "Enrichment in a set of genes was weighed by a hypergeometric Bayes factor, against "
        "promoters of similar GC content and length, and a site in DNA that promoters shared was "
        "counted once.",
        "Probable words were refined into weight matrices from the sites that the responding "
        "genes had in excess, and shifted copies were merged.",
        "A promoter’s score for a motif added up its sites, weighted by strength and by a "
        "piecewise linear function of their distance from the gene, which was learned from the "
        "data.",
        *(_regression(result) if result.groups is None else []),
        f"Motifs with a posterior probability above {LIKELY} were called.",
        "Their activities in each sample were the least-squares coefficients of its log2 values, "
        "centred by gene within any series, on their promoter scores, GC content and length."
        if result.activity is not None
        else "",
    )


def _target(result: Motifs) -> str:
    if result.groups is None:
        subject = (
            "a value for each gene"
            if result.subject == "the values"
            else f"each gene’s value for {quoted(result.subject)}"
        )
        return f"that explained {subject}"
    sizes = result.groups["group"].value_counts()
    if len(sizes) == 1:
        return f"that were enriched in a set of {counted(sizes.iloc[0], 'gene')}"
    names = quoted(*sizes.sort_index().index)
    return f"that were enriched in any of {len(sizes)} groups of genes ({names})"


def _regression(result: Motifs) -> list[str]:
    sentences = [
        "Candidates were selected by Markov chain Monte Carlo in a regression of the values’ "
        "normal scores on promoter scores, GC content and length, under a g-prior (Zellner 1986).",
        "A motif’s probability was the larger of its probability of inclusion and that of "
        f"enrichment among the top or bottom {SET_SIZES[0]} to {SET_SIZES[-1]} genes.",
    ]
    if held := result.held_out:
        sentences.append(
            f"Predictive R² was measured by running the whole search on {held.n_training:,} "
            f"training genes and predicting {len(held.predictions):,} others."
        )
    return sentences
