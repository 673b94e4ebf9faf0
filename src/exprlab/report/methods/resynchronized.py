"""The methods of a correction for cell asynchrony."""

from exprlab._data.status import OK
from exprlab.asynchrony.population import PopulationFit
from exprlab.asynchrony.result import Resynchronized
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import counted, listed, sampling, untested


def write(result: Resynchronized, draft: Draft) -> None:
    options = result.provenance.parameters
    penalty = (
        "roughness, beside a slow response that did not repeat (a random walk); each gene’s "
        "penalties were chosen by empirical Bayes"
        if options["smoothing"] is None
        else f"second differences, of weight {options['smoothing']:g}"
    )
    draft.add(
        f"The profiles of {counted(int((result.genes['status'] == OK).sum()), 'gene')}, over "
        f"{sampling(result)}, were corrected for the cells’ loss of synchrony.",
        untested(result.genes["status"], "corrected"),
        *_population(result.fit, result.data.time_unit),
        "On the linear scale, each gene’s samples were modelled as population averages of one "
        f"single-cell profile of {result.profiles.shape[1]} phases.",
        f"Profiles were estimated by non-negative least squares with a penalty on {penalty}.",
        f"Their 95% bands came from {options['bootstrap']:,} bootstrap draws of the noise, of the "
        "detail that the penalty suppressed and of any estimated parameters of the population."
        if options["bootstrap"]
        else "",
    )


def _population(fit: PopulationFit | None, unit: str | None) -> list[str]:
    if fit is None:
        return ["The cells’ distribution over the cycle at each time was taken as known."]
    values = {
        name: f"{name.replace('_', ' ')} {round(value, 3):.4g}"
        + (f" {unit}" if unit and name != "drift" else "")
        for name, value in fit.population.parameters.items()
    }
    # Expression only bounds the initial spread, and a value within that bound is assumed.
    found = set(fit.estimates) - ({"initial_spread"} if fit.source == "expression" else set())
    estimated = [text for name, text in values.items() if name in found]
    fixed = [text for name, text in values.items() if name not in found]
    source = (
        "the damping of the most rhythmic genes"
        if fit.source == "expression"
        else f"the {fit.source} data, by maximum likelihood"
    )
    branching = ", and daughter cells as delayed after division" * (fit.population.model != "drift")
    return [
        "The cells’ positions in the cycle were modelled as normal, with a variance that grew "
        f"with time{branching}.",
        f"Parameters were estimated from {source}: {listed(estimated)}." if estimated else "",
        f"The model assumed {listed(fixed)}." if fixed else "",
    ]
