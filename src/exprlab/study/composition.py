"""Join the cell types' fractions to the differences between groups."""

from dataclasses import replace

from exprlab._data.expression import Expression
from exprlab._runtime.errors import InputError
from exprlab.differential import Differences
from exprlab.mixture.groups import GeneTests, with_composition, without_profiles
from exprlab.mixture.result import Unmixing
from exprlab.study.options import StudyOptions
from exprlab.study.stages import Stages


def compare_composition(table: Expression, plan: StudyOptions, stages: Stages) -> None:
    """Test the fractions by the model of ``diff``, and mark the genes that they explain."""
    differences, unmixed = stages.results.get("diff"), stages.results.get("unmix")
    if not isinstance(differences, Differences):
        return
    if unmixed is None and plan.fractions is not None and plan.signature is None:
        try:
            unmixed = without_profiles(table, plan.fractions)
        except InputError:  # The stage has given this reason already.
            return
    if not isinstance(unmixed, Unmixing):
        return
    genes = GeneTests(differences.data, differences.model, differences.table, differences.labels)
    stages.results["unmix"], verdicts = with_composition(unmixed, genes, plan.seed)
    stages.skipped.pop("unmix", None)
    marked = differences.table.rename(columns={name: f"input_{name}" for name in verdicts})
    after = list(marked).index("mean_expression") + 1
    names = [*marked.columns[:after], *verdicts, *marked.columns[after:]]
    stages.results["diff"] = replace(differences, table=marked.join(verdicts)[names])
