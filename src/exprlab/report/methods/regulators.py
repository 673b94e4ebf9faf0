"""The methods of regulators."""

from exprlab.regulators.result import Regulators


def _methods(result: Regulators) -> str:
    loadings = (
        "the affinities of their promoters for each factor's weight matrices, adjusted for GC share"
        if result.matrices
        else "their weights in each factor's regulon"
    )
    against = (
        "a χ² test against unrelated genes"
        if result.test == "variation"
        else "an F test, against the larger of the variance expected of random genes and the "
        "factor's moderated residual variance"
    )
    return (
        f"Activities of {len(result.table):,} transcription factors were estimated in each sample "
        f"by ridge regression of the scaled expression of {result.n_genes:,} genes on {loadings}. "
        f"Whether they {result.behaviour} was tested by {against}, with Benjamini–Hochberg "
        "correction. The log odds of an edge added the evidence for binding to the agreement of "
        "the gene with the activity, estimated without that gene."
    )


def paragraphs(result: Regulators) -> list[str]:
    return [_methods(result)]
