"""The methods of predictions from a saved model."""

from exprlab.markers.prediction import Predictions
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.markers import describe_preprocessing
from exprlab.report.methods.wording import counted, quoted


def write(result: Predictions, draft: Draft) -> None:
    model, alignment = result.model, result.alignment
    how = "from its most probable set of genes"
    if not result.provenance.parameters["best_set"]:
        how = f"by averaging over {len(model.draws):,} posterior draws of sets of genes"
        if model.dense.n_genes:
            how += f", beside a ridge regression score over {model.dense.n_genes:,} genes"
    draft.add(
        f"A previously trained Bayesian variable selection model predicted {quoted(model.column)} "
        f"in each sample, {how}.",
        describe_preprocessing(model.preprocessing),
        f"In {counted(int(alignment.shifted.sum()), 'sample')} that appeared to come from another "
        "platform, each gene was first given the mean and spread of training samples with the "
        "same estimated outcomes."
        if alignment.aligned
        else "",
    )
