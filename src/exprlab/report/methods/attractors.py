"""The methods of attractors."""

from exprlab.network.dynamics.result import Attractors

_SEARCHES = {
    "exhaustive": "by following every state, which also gave their basins",
    "sat": "by SAT search over paths of growing length (after Dubrova and Teslenko, 2011)",
    "symbolic": "as terminal strongly connected components, with biodivine-aeon",
}


def _sections_methods(result: Attractors) -> str:
    fixed = ", ".join(f"{gene} fixed at {value}" for gene, value in result.fixed.items())
    subject = {"steady": "Steady states", "traps": "Minimal trap spaces"}.get(result.only or "")
    update = "" if subject else f" under {result.update}hronous updates"
    return (
        f"{subject or 'Attractors'} of a logical network of {len(result.network.components):,} "
        f"genes{update}{f', with {fixed},' if fixed else ''} were found "
        f"{'symbolically' if subject else _SEARCHES[result.method]}."
        f"{'' if result.complete else ' The list is not complete.'}"
    )


def paragraphs(result: Attractors) -> list[str]:
    return [_sections_methods(result)]
