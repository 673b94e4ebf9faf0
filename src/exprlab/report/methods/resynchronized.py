"""The methods of resynchronized."""

from exprlab.asynchrony import PopulationFit, Resynchronized


def _population_methods(fit: PopulationFit | None) -> str:
    if fit is None:
        return "The cells' distribution over the cycle at each time was supplied as a table."
    values = ", ".join(
        f"{name.replace('_', ' ')} {round(value, 3):.3g}"
        for name, value in fit.population.parameters.items()
    )
    branching = ", with daughters delayed after each division" * (fit.population.model != "drift")
    origin = f"estimated from {fit.source} data" if fit.estimates else "supplied"
    return (
        "The cells' positions in the cycle were modelled as normal, with a variance that grows "
        f"with time{branching}. The parameters were {origin} ({values})."
    )


def _sections_methods(result: Resynchronized) -> str:
    draws = result.provenance.parameters["bootstrap"]
    methods = (
        "On the linear scale, each gene's samples were modelled as averages of one single-cell "
        f"profile ({result.profiles.shape[1]} phase bins) over the population. Profiles were "
        "estimated by non-negative least squares with a penalty on "
    )
    if result.provenance.parameters["smoothing"] is None:
        methods += (
            "roughness, beside a slow response that does not repeat (a random walk). Each gene's "
            "penalties were chosen by empirical Bayes."
        )
    else:
        methods += "second differences."
    if draws:
        methods += (
            f" 95% bands come from {draws} bootstrap draws of the noise, of the detail that the "
            "penalty suppresses and of any estimated population parameters."
        )
    return methods


def paragraphs(result: Resynchronized) -> list[str]:
    return [_population_methods(result.fit), _sections_methods(result)]
