"""The methods of power."""

from exprlab.study.power import Power


def _sections_methods(result: Power) -> str:
    return (
        "For each design, {n_genes:,} genes were simulated over {cycles:g} cycles with independent "
        "normal noise of standard deviation {noise_sd:g}; a share of {rhythmic:g} had a cosine "
        "rhythm of amplitude {amplitude:g}. They were tested by the default rhythm test."
    ).format(**result.provenance.parameters)


def paragraphs(result: Power) -> list[str]:
    return [_sections_methods(result)]
