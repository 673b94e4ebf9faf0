"""The methods of predictions."""

from exprlab.markers.prediction import Predictions


def _sections_methods(result: Predictions) -> str:
    model = result.model
    alignment = result.alignment
    how = "from the most probable gene set"
    if not result.provenance.parameters["best_set"]:
        how = f"by averaging over {len(model.draws):,} posterior draws of gene sets"
        if model.dense.n_genes:
            how += f", beside a ridge score over {model.dense.n_genes:,} genes"
    methods = f"'{model.column}' was predicted for each sample {how}."
    if alignment.aligned:
        methods += (
            f" In {alignment.shifted.sum():,} samples from another platform, each gene was first "
            "given the mean and spread of training samples with the same estimated outcomes."
        )
    return methods


def paragraphs(result: Predictions) -> list[str]:
    return [_sections_methods(result)]
