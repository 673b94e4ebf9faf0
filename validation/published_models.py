"""Published models, mutant screens and fates.

The models are 13 from the Biodivine Boolean Models collection, with biodivine-aeon's counts of
steady states in the `.bnet` files. One, bbm147, has constants in its GINsim and SBML files where
its `.bnet` has inputs; its reference there is the `.bnet` with those values held. The bladder cancer
model (bbm183) has both stimuli and the growth inhibitors on. Random models have 7 genes, and are
compared with powers of the dense transition matrix. MaBoSS and exprlab make 20,000 runs each.
"""

import numpy as np
import pandas as pd

from exprlab.io import read_network
from exprlab.network import attractors, fates, rank_interventions, screen
from validation._harness import Row, data_folder
from validation._model_peers import (
    STIMULATED,
    aeon_attractors,
    bladder_path,
    held_by,
    maboss_simulation,
    maboss_steady_states,
)
from validation._plain_networks import matched_fates, plain_fates, small_network

CONSTANTS_OF_147 = {
    "v_Cdc14": 1,
    "v_Tem1": 1,
    "v_SeparaseEsp1_b1": 1,
    "v_SeparaseEsp1_b2": 0,
    "v_PP2ACdc55_b1": 1,
}


def measure() -> list[Row]:
    return [*_formats(), *_contexts(), _mutants(), *_small_models(), *_maboss()]


def _count(path, fix=None):
    return attractors(read_network(path), only="steady", fix=fix).summary()["n_attractors"]


def _formats():
    folder, same, others = data_folder() / "models", [], []
    for row in pd.read_csv(folder / "index.tsv", sep="\t").itertuples():
        for path in sorted((folder / row.model).iterdir()):
            if row.model == "bbm147" and path.suffix in (".zginml", ".sbml"):
                held = _count(path.with_name("model.bnet"), CONSTANTS_OF_147)
                others.append(_count(path) == held)
            else:
                same.append(_count(path) == row.steady_states)
    for what, found in {
        "Files in five formats with aeon's number of steady states": same,
        "bbm147's two original files, against its `.bnet` with their constants": others,
    }.items():
        yield Row(what, f"{sum(found)} of {len(found)}", goal="all", met=all(found))


def _contexts():
    network = read_network(bladder_path("model.zginml"))
    fix = {gene.removeprefix("v_"): value for gene, value in STIMULATED.items()}
    table = screen(network, "Proliferation", fix=fix, genes=["RBL2"]).table
    screened = table.query("mutant != 'RBL2=1'")["Proliferation"].to_numpy()
    table = rank_interventions(network, {"Proliferation": 1}, fix=fix, genes=["RBL2"]).table
    rows = table.query("intervention == 'knock-out'")
    ranked = np.c_[rows["goal_probability"] - rows["change"], rows["goal_probability"]].ravel()
    for name, (a, b, c, d) in {"screen": screened, "intervene": ranked}.items():
        yield Row(
            f"`network {name}`: proliferation after RBL2's knock-out, without and with DNA damage",
            f"{a:.0%} → {b:.0%}; {c:.0%} → {d:.0%}",
            goal="rises without damage only",
            met=b - a > 0.2 and d - c < 0.02,
        )


def _mutants():
    network, text, equal = read_network(bladder_path()), bladder_path().read_text(), []
    listed = screen(network, "v_Proliferation", fix=STIMULATED).attractors
    for (mutant, damage), ours in listed.groupby(["mutant", "v_DNAdamage"]):
        held = STIMULATED | {"v_DNAdamage": damage} | held_by(mutant)
        graph, found = aeon_attractors(text, held)
        on = [graph.mk_subspace({gene: True}) for gene in network.genes]
        # Each gene is always off (0), varies (1) or is always on (2).
        theirs = [[(not x.intersect(g).is_empty()) + x.is_subset(g) for g in on] for x in found]
        means = ours[list(network.genes)].to_numpy()
        equal.append(sorted(theirs) == sorted(((means > 0) * 1 + (means == 1)).tolist()))
    return Row(
        "Single mutants of bbm183, by context, with aeon's attractors and frozen genes",
        f"{sum(equal)} of {len(equal)}",
        goal="all",
        met=all(equal),
    )


def _small_models():
    errors, held = [], []
    for seed in range(200):
        network = small_network(seed, 7)
        expected, exact = plain_fates(network, {}), fates(network)
        chances = np.array([chance for chance, _ in expected])
        errors.append(np.abs(exact.table["probability"][matched_fates(exact, expected)] - chances))
        if len(expected) > 1:
            found = fates(network, method="simulate", runs=2000, seed=seed)
            rows = found.table.reindex(matched_fates(found, expected))
            held += ((rows["lower"] <= chances) & (chances <= rows["upper"])).tolist()
    worst, share = max(map(max, errors)), np.mean(held)
    yield Row(
        "Largest error of exact fates, 200 random models",
        f"{worst:.0e}",
        "",
        "< 1e-7",
        worst < 1e-7,
    )
    what = f"Simulated 95% intervals that hold, of {len(held)} for models with several fates"
    yield Row(what, f"{share:.1%}", goal="≥ 90%", met=share >= 0.9)


def _maboss():
    network, start, runs = read_network(bladder_path()), STIMULATED | {"v_DNAdamage": 0}, 20_000
    shown = ["v_Proliferation", "v_Growth_Arrest", "v_Apoptosis_b1", "v_RB1", "v_RAS"]
    ours = fates(network, start=start, runs=runs, duration=10)
    result = maboss_simulation(network, start, runs, shown, duration=60).run()
    steady = maboss_steady_states(result, network.genes)
    theirs = [steady[tuple(state)] for state in ours.states.iloc[:, 1:].to_numpy(int)]
    yield _agreement("fates", ours.table["probability"].to_numpy(), np.array(theirs), runs)
    # MaBoSS averages over windows of 0.2, so it is compared with their middles.
    values, _, names, _ = result.get_nodes_probtraj()
    course = ours.timecourse.pivot(index="time", columns="gene", values="probability")
    yield _agreement("genes over time", course[names].to_numpy()[1::2], values[:50], runs)


def _agreement(what, ours, theirs, runs):
    mean = (ours + theirs) / 2
    errors = (np.abs(ours - theirs) / np.sqrt(2 * (mean * (1 - mean) + 1 / runs) / runs)).max()
    return Row(
        f"Largest difference from MaBoSS in bbm183's {what} ({ours.size} values)",
        f"{np.abs(ours - theirs).max():.3f}, or {errors:.1f} standard errors",
        goal="< 4 standard errors",
        met=errors < 4,
    )
