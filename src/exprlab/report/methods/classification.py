"""The methods of classification."""

from exprlab.network.functions.classification import Classification


def _sections_methods(result: Classification) -> str:
    return (
        "Rules were tested for membership in the forcing, nested canalizing and Post classes "
        "through their Walsh-Hadamard and zeta spectra. Counts among rules with two or more "
        "effective inputs were compared with uniformly random functions of the same number of "
        "effective inputs, and with those that also have the same bias, by a one-sided "
        "Poisson-binomial test."
    )


def paragraphs(result: Classification) -> list[str]:
    return [_sections_methods(result)]
