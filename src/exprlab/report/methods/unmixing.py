"""The methods of unmixing."""

from exprlab.mixture.result import Unmixing
from exprlab.report.methods import mixture_groups, pure_profiles
from exprlab.report.methods.pure_profiles import percent


def _fraction_methods(result: Unmixing) -> str:
    opening = "Samples were modelled as mixtures of cell types on the linear scale. "
    if result.known == "signature":
        yields = result.provenance.parameters["yields"]
        per_cell = ", divided by the RNA yield of each type" if yields else ""
        return opening + (
            f"Fractions were fitted to a signature of {len(result.profiles):,} genes by "
            f"non-negative Huber regression with a ridge penalty{per_cell}, and normalized to sum "
            "to one. The worse a sample matched the signature, the more its fit rested on relative "
            "errors and on the genes that differ most between types, above a constant background. "
            "Genes at over four times the level of their brightest type were set aside. "
            f"{percent(result)} intervals add misfit and error in each type's scale to a sandwich "
            "estimate of the variance over genes."
        )
    if len(result.measured):
        return opening + (
            "Measured fractions were refined by alternating least squares for profiles and "
            "fractions. Of the equally good solutions, the closest to the measurements was taken."
        )
    if result.known == "fractions":
        return opening + "Fractions were taken as known."
    source = "listed marker genes"
    if result.known == "nothing":
        source = "the genes at the corners of the simplex that mean-scaled genes fill"
    misfit = ", and add error in each type's scale and in the purity of its genes"
    return opening + (
        f"Each type's fractions were taken as proportional to the expression of {source}, and "
        f"scaled to sum to one. {percent(result)} intervals come from resampling those genes"
        f"{misfit if result.provenance.parameters['misfit'] else ''}."
    )


def paragraphs(result: Unmixing) -> list[str]:
    return [
        _fraction_methods(result),
        *pure_profiles.paragraphs(result),
        *mixture_groups.paragraphs(result),
    ]
