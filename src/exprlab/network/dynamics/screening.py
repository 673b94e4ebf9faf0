"""Every knock-out and over-expression of a model, against chosen phenotypes."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import blocks, generator, run_tasks
from exprlab.network.dynamics.fates import kinds
from exprlab.network.dynamics.found import MAX_LISTED_VALUES
from exprlab.network.dynamics.graph import Ends, StateGraph
from exprlab.network.model.boolean import BooleanNetwork, require_network
from exprlab.network.model.contexts import Contexts, briefly
from exprlab.network.options import ScreenOptions

if TYPE_CHECKING:
    from exprlab.network.dynamics.landscape import Simulator

WILD_TYPE = "wild type"
MAX_MUTANTS = 1_000_000
"""Counted once for each context."""
CLEAR_CHANGE = 0.05
"""By convention, a smaller change is not named among the findings."""

_EXACT_STATES = 2**10
"""Beyond this a simulation is quicker, and a screen makes thousands."""
_MUTANTS_PER_TASK = 32
_DETAILS = ("margin", "attractors", "steady_states", "status")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Screen(Result):
    """The long-run probability of each phenotype in each mutant.

    Attributes
    ----------
    network
        The model, with any fixed genes constant.
    phenotypes
        The columns of ``table`` that hold probabilities.
    table
        ``mutant``, a column per phenotype, the widest 95% ``margin`` among them, the numbers of
        ``attractors`` and ``steady_states``, and a ``status``. With free inputs there is a row for
        each ``context``. The wild type comes first.
    attractors
        ``mutant``, each attractor's ``kind`` and ``probability``, then each gene's mean level.
    complete
        Whether every mutant was analysed, with all its attractors, in every context.
    """

    command = "network screen"

    network: BooleanNetwork
    phenotypes: Sequence[str]
    table: pd.DataFrame
    attractors: pd.DataFrame
    complete: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"screen": self.table, "attractors": self.attractors}

    def by_context(self) -> dict[str, pd.DataFrame]:
        """Return the rows of each context by mutant. Without free inputs, its name is empty."""
        names = self.table.get("context", pd.Series("", self.table.index))
        return {
            str(x): rows.set_index("mutant") for x, rows in self.table.groupby(names, sort=False)
        }

    def summary(self) -> dict[str, Any]:
        return {
            "complete": self.complete,
            "n_mutants": self.table["mutant"].nunique() - 1,
            "n_contexts": len(self.by_context()),
            "phenotypes": list(self.phenotypes),
        }

    def own_findings(self) -> list[str]:
        contexts = self.by_context()
        where = f", in {len(contexts):,} contexts that differ" * (len(contexts) > 1)
        lines = [
            f"{'' if self.complete else 'This answer is partial. '}"
            f"{self.summary()['n_mutants']:,} mutants were screened{where}."
        ]
        pairs = list(product(contexts, self.phenotypes))
        for context, phenotype in pairs[:8]:
            setting = f"With {briefly(context)}, " if len(contexts) > 1 else ""
            lines.append(setting + _effects(contexts[context], phenotype))
        return lines + ["The table has the other contexts and phenotypes."] * (len(pairs) > 8)


def _effects(rows: pd.DataFrame, phenotype: str) -> str:
    """Say what raises and lowers a phenotype, apart from mutants of its own gene."""
    values, margins = rows[phenotype], rows["margin"]
    if np.isnan(wild := values.iloc[0]):
        return f"{phenotype} was not analysed in the wild type."
    own = {phenotype, phenotype.rpartition(":")[0]}
    other = [own.isdisjoint(x.rpartition("=")[0] for x in name.split(",")) for name in rows.index]
    change = (values - wild)[other]
    clear = change[change.abs() > np.maximum(margins + margins.iloc[0], CLEAR_CHANGE)[other]]
    parts = []
    for verb, moved in (("raised", clear[clear > 0]), ("lowered", -clear[clear < 0])):
        if len(moved):
            best = str(moved.round(9).idxmax())
            parts.append(f"{verb} in {len(moved):,} (most in {best}: {values[best]:.0%})")
    effects = f"Among mutants of other genes it is {' and '.join(parts) or 'changed in none'}."
    return f"{phenotype} has a probability of {wild:.0%} in the wild type. {effects}"


class _Question(NamedTuple):
    network: BooleanNetwork
    fixed: dict[int, bool]
    simulator: "Simulator | None"
    readouts: list[int]
    runs: int
    most_listed: int
    deadline: float
    seed: int


class _Outcome(NamedTuple):
    """One mutant in one context. ``ends`` may have lost its least likely attractors."""

    values: Floats
    details: tuple[float, float, float, str]
    ends: Ends | None = None


@documented_by(ScreenOptions)
def screen(
    network: BooleanNetwork,
    phenotype: str | Sequence[str],
    *,
    fix: Mapping[str, int] | None = None,
    double: bool = False,
    genes: Sequence[str] | None = None,
    runs: int | None = None,
    max_contexts: int = 64,
    time_limit: float = 600.0,
    seed: int = 0,
) -> Screen:
    """Hold each gene, or each pair, off and fully on, and find how often the phenotypes are on.

    Cells start at random and update asynchronously, as in `fates`. A phenotype's probability is
    its share of time within each attractor, weighted by the chance of ending there. Attractors are
    searched for in full, so that even one which no run reaches is counted.

    Parameters
    ----------
    network
        The model.

    Examples
    --------
    >>> network = BooleanNetwork.from_rules({"brake": "1", "growth": "!brake"})
    >>> screen(network, "growth", genes=["brake"]).table[["mutant", "growth"]].to_numpy().tolist()
    [['wild type', 0.0], ['brake=0', 1.0], ['brake=1', 0.0]]
    """
    options = ScreenOptions.of(locals())
    require_network(network)
    fixed, readouts = network.values_of(fix), _readouts(network, options.phenotype)
    contexts = Contexts.of(network, fixed, most=max_contexts, seed=seed)
    mutants = _mutants(network, fixed, options, len(contexts.settings))
    settings = contexts.values
    held = [fixed | context | change for change in mutants.values() for context in settings]
    simulator = None
    if network.count_states(held[0]) > _EXACT_STATES:
        from exprlab.network.dynamics.landscape import Simulator

        simulator = Simulator.of(network)
    runs, n_genes = runs or (1000 if double else 10_000), len(network.genes)
    if simulator and runs * n_genes > 4 * MAX_LISTED_VALUES:
        raise InputError(
            f"{flag('runs')} may be {4 * MAX_LISTED_VALUES // n_genes:,} for this model."
        )
    most_listed = MAX_LISTED_VALUES // (4 * len(held) * n_genes)
    positions, deadline = [*readouts.values()], time.time() + time_limit
    question = _Question(network, fixed, simulator, positions, runs, most_listed, deadline, seed)
    tasks = [held[part] for part in blocks(len(held), _MUTANTS_PER_TASK)]
    found = run_tasks(_analyse, tasks, shared=(question,), seed=seed, label="Screening")
    outcomes = [outcome for part in found for outcome in part]

    table = _screen_table(list(mutants), list(readouts), contexts, outcomes)
    warnings = contexts.warnings + _warnings(outcomes)
    cut = any(x.ends and len(x.ends.names) < x.details[1] for x in outcomes)
    steps = [f"Only the likeliest {most_listed:,} attractors of a mutant are listed."] * cut
    model = network.fix(fix or {})
    record = model.provenance.add(steps=contexts.steps + steps, warnings=warnings)
    return Screen(
        provenance=record.with_options(
            options,
            fix=network.described(fixed),
            runs=runs if simulator else None,
            genes=options.genes,
        ),
        network=model,
        phenotypes=list(readouts),
        table=table,
        attractors=_attractor_table(network, list(mutants), contexts, outcomes),
        complete=not warnings,
    )


def _readouts(network: BooleanNetwork, phenotypes: Sequence[str]) -> dict[str, int]:
    """Return each column's gene. A multi-valued one gets a column for each level."""
    found: dict[str, int] = {}
    for gene in map(network.named, phenotypes):
        first, *higher = network.components.get(gene) or [network.positions[gene]]
        found |= {gene: first} | {network.genes[position]: position for position in higher}
    if not found:
        raise InputError(f"Name the genes that stand for phenotypes with {flag('phenotype')}.")
    if taken := found.keys() & {"mutant", "context", *_DETAILS}:
        raise InputError(f"The table has a column '{min(taken)}' of its own. Rename that gene.")
    return found


def _mutants(
    network: BooleanNetwork, fixed: Mapping[int, bool], options: ScreenOptions, n_contexts: int
) -> dict[str, dict[int, bool]]:
    """Return the values that each mutant holds, by name: the wild type, singles, then doubles."""
    genes = network.changeable(options.genes, fixed)
    count = (1 + 2 * len(genes) + 4 * math.comb(len(genes), 2) * options.double) * n_contexts
    if count > MAX_MUTANTS:
        raise InputError(
            f"That makes {count:,} mutants in all contexts, and a screen takes {MAX_MUTANTS:,}. "
            f"List fewer {flag('genes')}, or hold inputs with {flag('fix')}."
        )
    ways = [
        [(f"{x}={level}", network.values_of({x: level})) for level in (0, network.levels.get(x, 1))]
        for x in genes
    ]
    mutants = {WILD_TYPE: dict[int, bool]()} | dict(way for pair in ways for way in pair)
    for first, second in combinations(ways if options.double else [], 2):
        mutants |= {f"{a},{b}": one | other for (a, one), (b, other) in product(first, second)}
    return mutants


def _analyse(
    question: _Question, mutants: list[dict[int, bool]], rng: np.random.Generator
) -> list[_Outcome]:
    # All mutants begin from the same states, which makes their differences more precise.
    n_starts = question.runs if question.simulator else 0
    starts = question.network.random_states(generator((question.seed, 8)), n_starts, question.fixed)
    outcomes = []
    for held in mutants:
        found = _ends(question, held, starts, rng) if time.time() < question.deadline else None
        if found is None:
            missing = np.full(len(question.readouts), np.nan)
            outcomes.append(_Outcome(missing, (np.nan, np.nan, np.nan, "not analysed")))
        else:
            outcomes.append(_outcome(question, *found))
    return outcomes


def _ends(
    question: _Question, held: dict[int, bool], starts: np.ndarray, rng: np.random.Generator
) -> tuple[Ends, bool] | None:
    """Return a mutant's attractors, and whether these are known to be all."""
    if question.simulator is None:
        graph = StateGraph.from_values(question.network, held, held, _EXACT_STATES)
        solution = graph and graph.ends()
        return (solution[0], True) if solution else None
    from exprlab.network.dynamics.landscape import Landscape

    landscape = Landscape(question.simulator, held, rng)
    landscape.find_all()
    states = starts.astype(np.int8)
    states[:, list(held)] = list(held.values())
    found = landscape.locate(states, question.deadline)
    return landscape.ends(found, max(question.runs, 500)), landscape.complete


def _outcome(question: _Question, ends: Ends, all_found: bool) -> _Outcome:
    on = ends.activity[:, question.readouts]
    values, margin = (ends.probability @ on).clip(0, 1), 0.0
    if ends.runs:
        margins = ends.probability @ ends.spread[:, question.readouts]
        if len(on) > 1 or not all_found:
            # The added 2 / runs covers an attractor that is too rare to have been reached.
            variance = ends.probability @ (on - values) ** 2
            margins += 1.96 * np.sqrt(variance / ends.runs) + 2 / ends.runs
        margin = float(margins.max())
    status = "ok" if all_found else "may have more attractors"
    if not ends.proven.all() or ends.probability.sum() < 1 - 1e-5:
        status = "approximate"
    kept = np.argsort(-ends.probability, kind="stable")[: question.most_listed]
    listed = Ends(
        [b""] * len(kept),
        ends.steady[kept],
        ends.activity[kept],
        np.zeros(0),
        ends.probability[kept],
        ends.runs,
        ends.proven[kept],
    )
    return _Outcome(values, (margin, len(on), ends.steady.sum(), status), listed)


def _warnings(outcomes: list[_Outcome]) -> list[str]:
    reasons = {
        "not analysed": f"were not analysed, and are NA. Raise {flag('time_limit')}",
        "may have more attractors": "were too large to search in full, and have only the "
        "attractors that runs reached",
        "approximate": "have runs that reached no attractor, or an oscillation that is known only "
        "by its trap space",
    }
    counts = Counter(outcome.details[-1] for outcome in outcomes)
    return [
        f"This answer is partial: {counts[status]:,} of {len(outcomes):,} mutants {reason}."
        for status, reason in reasons.items()
        if counts[status]
    ]


def _screen_table(
    mutants: list[str], phenotypes: list[str], contexts: Contexts, outcomes: list[_Outcome]
) -> pd.DataFrame:
    n = len(contexts.settings)
    table = pd.DataFrame([x.values for x in outcomes], columns=phenotypes)
    table = table.join(pd.DataFrame([x.details for x in outcomes], columns=_DETAILS))
    table.insert(0, "mutant", np.repeat(mutants, n))
    counts = ["attractors", "steady_states"]
    answers = table[[*phenotypes, *counts]].to_numpy(float)
    margins = table[["margin"]].to_numpy(float) * (np.arange(answers.shape[1]) < len(phenotypes))
    groups = contexts.merged(
        *(np.array([x[i::n].ravel() for i in range(n)]) for x in (answers, margins))
    )
    table = table.astype(dict.fromkeys(counts, "Int64"))
    return contexts.stacked({label: table.iloc[i::n] for label, i in groups.items()})


def _attractor_table(
    network: BooleanNetwork, mutants: list[str], contexts: Contexts, outcomes: list[_Outcome]
) -> pd.DataFrame:
    """List the attractors. The columns of the inputs tell the context."""
    names = np.repeat(mutants, len(contexts.settings))
    pairs = [(name, x.ends) for name, x in zip(names, outcomes, strict=True) if x.ends]
    rows = [(name, *row) for name, x in pairs for row in zip(kinds(x), x.probability, strict=True)]
    activity = np.concatenate([np.zeros((0, len(network.genes))), *(x.activity for _, x in pairs)])
    table = pd.DataFrame(rows, columns=["mutant", "kind", "probability"])
    return pd.concat([table, network.level_table(activity)], axis=1)
