"""The methods of a search for attractors."""

from exprlab.network.dynamics.result import Attractors
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.models import PARTIAL, settings
from exprlab.report.methods.wording import counted

_AEON = "AEON (Beneš et al. 2022)"
_SEARCHES = {
    "exhaustive": "by following every state, which also gave their basins",
    "sat": "by a satisfiability search over paths of growing length (Dubrova and Teslenko 2011)",
    "symbolic": (
        f"by a satisfiability search for steady states, and symbolically with {_AEON} for larger "
        "ones"
    ),
}


def write(result: Attractors, draft: Draft) -> None:
    network = f"the logical network of {counted(len(result.network.components), 'gene')}"
    network += f", with {settings(result.fixed)} held," if result.fixed else ""
    opening = {
        "steady": (
            f"The steady states of {network} were counted symbolically with {_AEON} or, if that "
            "was slow, by a satisfiability search."
        ),
        "traps": f"The minimal trap spaces of {network} were found symbolically with {_AEON}.",
    }.get(result.only or "") or (
        f"The attractors of {network} under {result.update}hronous updates were found "
        f"{_SEARCHES[result.method]}."
    )
    shares = result.update == "async" and not result.only and result.has_shares
    draft.add(
        opening,
        "The probability of reaching each from a uniformly random state was found with all genes "
        "changing at equal rates."
        if shares and len(result.table) > 1
        else "",
        "" if result.complete else PARTIAL,
    )
