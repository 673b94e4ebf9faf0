"""The methods of motifs."""

from exprlab.motif.result import Motifs


def _methods(result: Motifs) -> str:
    text = (
        "Words of 5 to 8 bases, spaced pairs and any known matrices "
        f"({result.n_examined:,} candidates, all counted in the prior) were sought on both "
        f"strands of {result.n_genes:,} promoters. Enrichment in a gene set was weighed by a "
        "hypergeometric Bayes factor, matching GC share and length and counting a site in "
        "shared DNA once. Likely words were refined into weight matrices from the sites in excess "
        "in responding genes, and shifted copies were merged. Sites were weighted by a learned, "
        "piecewise linear function of their distance from the gene."
    )
    if result.groups is None:
        text += (
            f" Candidates were selected by MCMC in a regression of the normal scores of "
            f"{result.subject} on promoter scores, GC share and length, under Zellner's g-prior. "
            "A motif's probability is the larger of its inclusion probability and its probability "
            "of enrichment in the top or bottom 10 to 300 genes."
        )
    if result.held_out:
        text += (
            f" Held-out R² comes from running all of discovery on {result.held_out.n_training:,} "
            f"training genes and predicting {len(result.held_out.predictions):,} others."
        )
    return text


def paragraphs(result: Motifs) -> list[str]:
    return [
        _methods(result),
        *(
            []
            if result.activity is None
            else [
                (
                    "Motif activities are the least-squares coefficients "
                    "of each sample's log2 values, "
                    "centred by gene and series, on the likely motifs' scores, GC share and length."
                )
            ]
        ),
    ]
