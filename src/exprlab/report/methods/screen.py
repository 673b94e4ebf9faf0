"""The methods of screen."""

from exprlab.network.dynamics.screening import Screen


def _sections_methods(result: Screen) -> str:
    runs = result.provenance.parameters["runs"]
    return (
        f"In a logical model of {len(result.network.components):,} genes, each gene"
        f"{' and each pair' if result.provenance.parameters['double'] else ''} was held off and at "
        "its highest level. The long-run probability of each phenotype, from a random start and "
        "under asynchronous updates at equal rates, was "
        f"{f'estimated from {runs:,} runs a mutant' if runs else 'solved exactly'}."
    )


def paragraphs(result: Screen) -> list[str]:
    return [_sections_methods(result)]
