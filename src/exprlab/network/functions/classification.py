"""The function classes of a model's rules, and their enrichment over chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, preview
from exprlab._runtime.parallel import generator, run_tasks
from exprlab.network.functions.membership import MAX_INPUTS, activities, classify_functions
from exprlab.network.functions.names import FunctionClass
from exprlab.network.functions.sampling import MAX_LISTED_INPUTS, listed
from exprlab.network.model.rule import Rule
from exprlab.network.probabilistic.model import NetworkLike, as_probabilistic

CLASSES = ("forcing", "nested", "A2", "a2", "A2_or_a2", "Ainf", "ainf", "Ainf_or_ainf")
_SAMPLED_BITS = 1 << 20
"""Trades precision for time: 10,000 random rules up to 6 inputs, fewer beyond, none past 20."""

_PROPERTIES = ["forcing", "nested", "post_A", "post_a", "sensitivity", "forcing_inputs", "bias"]
_ENRICHMENT = ["class", "rules", "observed", "expected", "ratio", "p_value"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Classification(Result):
    """The classes of a model's rules.

    Attributes
    ----------
    functions
        A row per rule: ``gene``, the columns of `classify_functions`, the number of ``inputs``
        and of ``unused_inputs``, the rule's ``probability``, and ``status``.
    activities
        ``regulator``, ``target``, ``activity`` and the rule's ``probability``.
    enrichment
        For each ``class``: how many of the ``rules`` with two or more effective inputs are
        ``observed`` in it; the number ``expected`` of random functions, the ``ratio`` and a
        ``p_value``; and the same for functions of each rule's own bias.
    """

    command = "network classify"

    functions: pd.DataFrame
    activities: pd.DataFrame
    enrichment: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "functions": self.functions,
            "enrichment": self.enrichment,
            "activities": self.activities,
        }

    def summary(self) -> dict[str, Any]:
        tested = self.functions[self.functions["status"] == OK]
        counts = dict(zip(CLASSES, memberships(tested).sum(axis=0).tolist(), strict=True))
        weights = tested["probability"]
        mean = float(tested["sensitivity"] @ weights / weights.sum())
        return {"n_rules": len(self.functions), "members": counts, "mean_sensitivity": mean}

    def own_findings(self) -> list[str]:
        figures = self.summary()
        members, mean = figures["members"], figures["mean_sensitivity"]
        lines = [
            f"Of {figures['n_rules']:,} rules, {members['forcing']:,} are forcing, "
            f"{members['nested']:,} nested canalizing, and {members['A2_or_a2']:,} in the Post "
            "classes A² or a².",
            f"The mean sensitivity is {mean:.2f}: the number of genes that one flip changes in the "
            "next step. Below 1 flips tend to die out, and above 1 to spread.",
        ]
        names = {"nested": "Nested canalizing rules", "A2_or_a2": "Rules in A² or a²"}
        for row in self.enrichment[self.enrichment["class"].isin(names)].to_dict("records"):
            lines.append(
                f"{names[row['class']]}: {row['observed']:,} of the {row['rules']:,} with two or "
                f"more inputs, against {row['expected']:.1f} by chance (p = {row['p_value']:.2g}) "
                f"and {row['expected_same_bias']:.1f} at their own bias "
                f"(p = {row['p_value_same_bias']:.2g})."
            )
        return lines


class _Tested(NamedTuple):
    """A rule as written, and as a function of the inputs that matter."""

    properties: Floats
    activities: Floats
    members: Bools
    n_used: int = 0
    ones: int = 0


def classify(
    network: NetworkLike, *, fix: Mapping[str, int] | None = None, seed: int = 0
) -> Classification:
    """Test each rule of a model for the forcing, nested canalizing and Post classes.

    Enrichment compares the rules with random functions of as many effective inputs, and with
    those that also have as many true rows: a rule that is rarely on is often forcing for that
    reason alone. Chance is enumerated for up to 4 inputs, and sampled with ``seed`` beyond.
    Genes in ``fix`` leave the model, and their values enter the rules of the others.

    Examples
    --------
    >>> from exprlab.network import BooleanNetwork
    >>> network = BooleanNetwork.from_rules({"A": "A & !B", "B": "A & !B | B & !A"})
    >>> classify(network).functions[["gene", "forcing", "nested", "post_A", "sensitivity"]]
      gene  forcing  nested  post_A  sensitivity
    0    A        1       1     inf          1.0
    1    B        0       0     1.0          2.0
    """
    model = as_probabilistic(network).fix(fix)
    model.require_two_levels("Classifying rules")
    model = model.without(model.values_of(fix))
    pairs = zip(model.genes, model.predictors, strict=True)
    rows = [(gene, rule, weight) for gene, choices in pairs for rule, weight in choices]
    if all(len(rule.inputs) > MAX_INPUTS for _, rule, _ in rows):
        raise InputError(f"Every rule has over {MAX_INPUTS} inputs, so none can be tested.")
    # Rules that differ only in their genes' names are one function.
    distinct = {(len(rule.inputs), rule.program): rule for _, rule, _ in rows}
    found = run_tasks(_test, list(distinct.values()), label="Testing rules")
    by_form = dict(zip(distinct, found, strict=True))
    tested = [by_form[len(rule.inputs), rule.program] for _, rule, _ in rows]

    functions = pd.DataFrame([each.properties for each in tested], columns=_PROPERTIES)
    wide = functions["forcing"].isna()
    functions = functions.astype(
        dict.fromkeys(["forcing", "nested", "forcing_inputs"], "Int64" if wide.any() else int)
    )
    functions.insert(0, "gene", [gene for gene, _, _ in rows])
    functions = functions.assign(
        inputs=[len(rule.inputs) for _, rule, _ in rows],
        unused_inputs=[int((each.activities == 0).sum()) for each in tested],
        probability=[weight for _, _, weight in rows],
        status=np.where(wide, f"more than {MAX_INPUTS} inputs", OK),
    )
    edges = [
        (name, gene, activity, weight)
        for (gene, rule, weight), each in zip(rows, tested, strict=True)
        for name, activity in zip(rule.inputs, each.activities, strict=True)
    ]
    return Classification(
        provenance=model.provenance.add(
            warnings=_warnings(functions), parameters={"fix": dict(fix or {})}, seed=seed
        ),
        functions=functions,
        activities=pd.DataFrame(edges, columns=["regulator", "target", "activity", "probability"]),
        enrichment=_enrichment([each for each in tested if each.n_used >= 2], seed),
    )


def _test(rule: Rule) -> _Tested:
    if len(rule.inputs) > MAX_INPUTS:
        nothing = np.zeros(len(CLASSES), dtype=bool)
        return _Tested(
            np.full(len(_PROPERTIES), np.nan), np.full(len(rule.inputs), np.nan), nothing
        )
    written, active = classify_functions(rule.table), activities(rule.table)[0]
    used = rule.table.reshape((2,) * len(active))[tuple(slice(None) if a else 0 for a in active)]
    members = memberships(written if active.all() else classify_functions(used.ravel()))[0]
    properties = written[_PROPERTIES].to_numpy(dtype=float)[0]
    return _Tested(properties, active, members, used.ndim, int(used.sum()))


def _enrichment(rules: list[_Tested], seed: int) -> pd.DataFrame:
    if not rules:
        return pd.DataFrame(columns=_ENRICHMENT)
    observed = np.sum([rule.members for rule in rules], axis=0)
    table = pd.DataFrame({"class": CLASSES, "rules": len(rules), "observed": observed})
    for suffix in ("", "_same_bias"):
        kinds = [(rule.n_used, rule.ones if suffix else None) for rule in rules]
        distinct = list(dict.fromkeys(kinds))
        found = run_tasks(_chances, distinct, shared=(seed,), label="Drawing random rules")
        shares, cautious = np.array([found[distinct.index(kind)] for kind in kinds]).transpose(
            1, 2, 0
        )
        expected = shares.sum(axis=1)
        table[f"expected{suffix}"] = expected
        table[f"ratio{suffix}"] = observed / np.where(expected > 0, expected, np.nan)
        table[f"p_value{suffix}"] = list(map(tail_probability, cautious, observed))
    return table


def _chances(seed: int, kind: tuple[int, int | None]) -> tuple[Floats, Floats]:
    return chances(*kind, seed)


def _warnings(functions: pd.DataFrame) -> list[str]:
    warnings = []
    if idle := preview(functions["gene"][functions["unused_inputs"] > 0].unique()):
        warnings.append(
            f"The rules of {idle} name inputs that never matter, so as written they are not "
            "nested canalizing. The enrichment leaves such inputs out."
        )
    if wide := preview(functions["gene"][functions["status"] != OK].unique()):
        warnings.append(f"The rules of {wide} have over {MAX_INPUTS} inputs, and were not tested.")
    return warnings


def memberships(properties: pd.DataFrame) -> Bools:
    """Turn the columns of `classify_functions` into functions × `CLASSES`."""
    upper, lower = properties["post_A"], properties["post_a"]
    posts = [
        side >= least for least in (2, np.inf) for side in (upper, lower, np.fmax(upper, lower))
    ]
    return np.column_stack([properties["forcing"] == 1, properties["nested"] == 1, *posts])


def chances(n_inputs: int, ones: int | None, seed: int) -> tuple[Floats, Floats]:
    """Return each class's share of the functions that use all their inputs, and a cautious one.

    With ``ones``, only functions with that many true rows count. Few inputs are enumerated. More
    are sampled, and then the cautious share, which p-values use, counts one more member.
    """
    if n_inputs <= MAX_LISTED_INPUTS:
        members, weights = _enumerated(n_inputs)
        share = members[slice(None) if ones is None else weights == ones].mean(axis=0)
        return share, share
    n_rows, rng = 1 << n_inputs, generator((seed, n_inputs, ones or 0))
    size = min(_SAMPLED_BITS >> n_inputs, 10_000)
    if size == 0:
        # Too wide to sample. A lone true or false row is the one common case of membership.
        lone = ones in (1, n_rows - 1)
        return np.full(len(CLASSES), float(lone)), np.ones(len(CLASSES))
    if ones is None:
        tables = rng.integers(2, size=(size, n_rows), dtype=bool)
    else:
        tables = rng.permuted(np.tile(np.arange(n_rows) < ones, (size, 1)), axis=1)
    members = memberships(classify_functions(_using_all(tables)))
    hits = members.sum(axis=0)
    return hits / max(len(members), 1), (hits + 1) / (len(members) + 1)


def tail_probability(probabilities: Floats, observed: int) -> float:
    """Return the chance of at least ``observed`` successes in independent, unequal trials."""
    counts = np.ones(1)
    for probability in probabilities:
        counts = np.convolve(counts, [1 - probability, probability])
    return min(float(counts[observed:].sum()), 1.0)


@cache
def _enumerated(n_inputs: int) -> tuple[Bools, np.ndarray]:
    tables = _using_all(listed(FunctionClass("all"), n_inputs))
    return memberships(classify_functions(tables)), tables.sum(axis=1)


def _using_all(tables: Bools) -> Bools:
    return np.asarray(tables[(activities(tables) > 0).all(axis=1)])
