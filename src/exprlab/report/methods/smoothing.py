"""The methods of smoothing a series with a network."""

from exprlab.network.probabilistic.smoothing import Smoothing
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import BINARIZATIONS, held, probabilistic_model


def write(result: Smoothing, draft: Draft) -> None:
    options, data = result.provenance.parameters, result.data
    source = (
        "" if options["error"] is not None else ", estimated from the likelihood under a weak prior"
    )
    binarized = data is not None and data.scale != "boolean"
    step = (
        f"a time of {options['step']:g}"
        if options["step"]
        else "the shortest interval of the series"
    )
    draft.add(
        *probabilistic_model(result.network),
        held(result),
        f"Each gene was binarized at {BINARIZATIONS[options['binarize']]}." if binarized else "",
        "The data were taken as readings of the network’s states, each wrong independently with "
        f"probability {result.error:.3g}{source}, and one update as {step}.",
        "Each gene’s probability of being on in each sample was computed exactly by the "
        "forward–backward algorithm, from a uniform initial distribution.",
    )
