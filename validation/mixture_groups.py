"""Unmixing: groups.

The data are those of the section on unmixing. Random labels should give no call at a 5% false
discovery rate, except in about one run in twenty.

The tests within types were developed on rat3, with other labellings, and on simulations; rat2 and
the blood had no say. The tests of fractions and the rule for composition have no constant that was
fitted to data. The blood's fractions are those of the five pairs, the same with shares under 2% set
to zero, and the flow cytometry. For power, the commonest type is doubled in one group. For
composition, rat3 is split by its share of brain, with noise so that the groups overlap, and every
20th gene is doubled in one group; any other gene that differs does so by composition alone. It
is split likewise by each tissue that the signature lacks, and then no gene changes within a type.
`other` follows the lung poorly, so many genes that the lung changes are not explained.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import exprlab
from exprlab import Expression
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._prepare.question import Question
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import LinearModel
from exprlab.mixture import unmix
from exprlab.mixture.composition import EXPLAINED, NOT_EXPLAINED
from exprlab.mixture.differences import compare_within_types
from exprlab.mixture.fraction_tests import compare_fractions
from exprlab.simulate import unmix_data
from validation._harness import Row, data_folder
from validation.mixture import Experiment, experiment
from validation.mixture_profiles import best_labels, with_errors


def spiked(rat: Experiment) -> tuple[Expression, pd.Index]:
    """Double every 20th gene in the brain of every second mixture."""
    values, second = 2**rat.mixtures.values, np.arange(len(rat.fractions)) % 2 == 1
    genes = values.index[19::20]
    gain = np.outer(rat.signature.values.loc[genes, "Brain"], rat.fractions["Brain"] * second)
    values.loc[genes] += gain
    groups = pd.DataFrame({"group": second.astype(int)}, values.columns)
    return Expression(values, groups, scale="linear"), genes


def _interaction_calls(data: Expression, fractions: pd.DataFrame, cell_type: str) -> pd.Index:
    """Return the genes that least squares calls for one type, by its interaction with the group."""
    second = data.samples[["group"]].to_numpy() == 1
    design = np.hstack([fractions, fractions * second])
    effects, residuals, rank, _ = np.linalg.lstsq(design, data.matrix.T)
    term, df = fractions.shape[1] + fractions.columns.get_loc(cell_type), len(design) - rank
    t = effects[term] / np.sqrt(residuals / df * np.linalg.inv(design.T @ design)[term, term])
    return data.values.index[stats.false_discovery_control(2 * stats.t.sf(np.abs(t), df)) < 0.05]


def _differences(folder: Path) -> list[Row]:
    rat = experiment(folder, "rat3")
    data, genes = spiked(rat)
    tests = unmix(data, fractions=rat.fractions, group="group").differences
    called = tests[tests["q_value"] < 0.05]
    true = called["gene"][called["type"] == "Brain"].isin(genes)
    found, false = int(true.sum()), 1 - true.mean()
    plain = _interaction_calls(data, rat.fractions, "Brain").isin(genes)
    return [
        Row(
            f"rat3, {len(genes)} genes doubled in Brain",
            f"{found} found; {false:.1%} of calls false",
            f"least squares: {plain.sum()}; {1 - plain.mean():.1%}",
            "≥ 560; < 5%",
            found >= 560 and false < 0.05,
        ),
        Row("Calls in the two unchanged types", f"{(called['type'] != 'Brain').sum()}"),
    ]


def null_calls(data: Expression, runs: int, *, moderated: bool = True, **known) -> list[int]:
    """Count the calls within types, for each of some random labellings."""
    result, rng, counts = unmix(data, **known), np.random.default_rng(1), []
    needs = Needs(scale="linear", normalized=False, question=Question(group="group"))
    while len(counts) < runs:
        labels = rng.permutation(len(data.samples)) % 2
        sheet = pd.DataFrame({"group": labels}, data.values.columns)
        ready = prepare(Expression(data.values, sheet, scale=data.scale), needs)
        try:
            tested = compare_within_types(result, result.fractions, ready, moderated=moderated)
        except exprlab.InputError:  # A group has too few different compositions.
            continue
        counts.append(int((tested.differences["q_value"] < 0.05).sum()))
    return counts


def _random_labels(folder: Path) -> list[Row]:
    rat3, rat2, rows = experiment(folder, "rat3"), experiment(folder, "rat2"), []
    blood = exprlab.read(folder / "blood/newman_pbmc/mix.tsv.gz", scale="linear")
    flow = pd.read_csv(folder / "blood/newman_pbmc/flow.tsv", sep="\t", index_col=0)
    cases = {
        "rat3, known fractions": (rat3.mixtures, {"fractions": rat3.fractions}),
        "rat3, `--types 3`": (rat3.mixtures, {"types": 3}),
        "rat2": (rat2.mixtures, {"fractions": rat2.fractions}),
        "Newman's blood, 4 lineages by flow": (
            blood,
            {"fractions": flow.T.groupby(flow.columns.str[0]).sum().T},
        ),
    }
    for name, (data, known) in cases.items():
        ours, plain = (null_calls(data, 30, moderated=m, **known) for m in (True, False))
        hits, what = (
            np.count_nonzero(ours),
            f"Within types, random labels: runs with a call; {name}",
        )
        peer = f"`--plain-test`: {np.count_nonzero(plain)} (most calls: {max(plain):,})"
        rows.append(Row(what, f"{hits} of 30 (most calls: {max(ours):,})", peer, "≤ 3", hits <= 3))
    return rows


def _discovered_types(folder: Path) -> list[Row]:
    rat = experiment(folder, "rat3")
    data, genes = spiked(rat)
    result = unmix(data, types=3, group="group")
    called = result.differences.query("q_value < 0.05")
    types = called["type"].map(best_labels(result.fractions, rat.fractions))
    real = called["gene"].isin(genes) & (types == "Brain")
    true = []
    for seed in range(10):
        simulation = unmix_data(n_samples=40, changed=0.05, seed=seed)
        tests = unmix(simulation.data, types=3, group="group").differences
        changed = simulation.extra_tables["changed"]["gene"]
        true += list(tests.query("q_value < 0.05")["gene"].isin(changed))
    return [
        Row(
            f"{name}, `--types 3`",
            f"{np.sum(calls)} found; {1 - np.mean(calls):.1%} of calls false",
            "",
            f"≥ {least}; < 5%",
            np.sum(calls) >= least and np.mean(calls) > 0.95,
        )
        for name, calls, least in (
            ("The same genes", real, 560),
            ("10 simulations, 1,000 genes doubled in one type", true, 500),
        )
    ]


def two_groups(labels: np.ndarray) -> LinearModel:
    design = np.column_stack([np.ones(len(labels)), labels])
    return LinearModel(design=design, contrasts=np.array([[0.0, 1]]), groups=labels)


def _p_values(fractions: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Return ours, the t test's on arcsine roots and Wilcoxon's, for the types that vary."""
    fractions = fractions.loc[:, fractions.std() > 1e-9]
    ours = compare_fractions(fractions, two_groups(labels), ["b vs a"], 0).set_index("type")
    sides = [np.arcsin(np.sqrt(fractions[labels == k].to_numpy())) for k in (0, 1)]
    peers = stats.ttest_ind(*sides).pvalue, stats.mannwhitneyu(*sides).pvalue
    return np.array([ours.loc[fractions.columns, "p_value"], *peers])


def _blood_fractions(folder: Path) -> list[pd.DataFrame]:
    folder = folder / "blood"
    pairs = pd.read_csv(folder / "peer_scores.tsv", sep="\t")[["data", "signature"]]
    tables = [
        unmix(
            exprlab.read(folder / name / "mix.tsv.gz", scale="linear"),
            signature=exprlab.read(folder / f"signature_{signature}.tsv.gz", scale="linear"),
        ).fractions
        for name, signature in pairs.drop_duplicates().to_numpy()
    ]
    tables += [table.mask(table < 0.02, 0) for table in tables]
    flow = (folder / name / "flow.tsv" for name in pairs["data"].unique())
    return tables + [pd.read_csv(path, sep="\t", index_col=0) for path in flow]


def _fraction_tests(folder: Path) -> list[Row]:
    tables, rng, rows = _blood_fractions(folder), np.random.default_rng(0), []
    zeros = np.mean(np.concatenate([(table == 0).to_numpy().ravel() for table in tables]))
    for first, second in ((3, 3), (3, 9), (6, 6)):
        labels, null, power = np.repeat([0, 1], [first, second]), [], []
        for table in tables * 30:
            drawn = table.iloc[rng.permutation(len(table))[: len(labels)]]
            null.append([adjust(p).min() < 0.05 for p in _p_values(drawn, labels)])
            if len(null) % 5 < 2:
                drawn = drawn[drawn.mean().sort_values(ascending=False).index].copy()
                drawn.iloc[labels == 1, 0] *= 2
                drawn = drawn.div(drawn.sum(axis="columns"), axis="index")
                power.append([adjust(p)[0] < 0.05 for p in _p_values(drawn, labels)])
        rates = np.mean(null, axis=0)
        ours, t, ranks = map("{:.1%}; {:.0%}".format, rates, np.mean(power, axis=0))
        what = (
            f"Fractions of blood ({zeros:.0%} zeros), {first} against {second}: random labels with "
            "a call; power"
        )
        rows.append(Row(what, ours, f"t test {t}. Wilcoxon {ranks}", "≤ 7%", rates[0] <= 0.07))
    return rows


def composition_calls(rat: Experiment, fractions: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the genes that differ between groups of unlike composition, and which were doubled."""
    brain = rat.fractions["Brain"] + np.random.default_rng(seed).normal(0, 0.08, len(fractions))
    values, second = 2**rat.mixtures.values, brain > brain.median()
    values.iloc[19::20] *= 1 + second.to_numpy()
    data = Expression(values, second.astype(int).to_frame("group"), scale="linear")
    genes = unmix(data, fractions=fractions, group="group").composition
    return genes.assign(doubled=genes["gene"].isin(values.index[19::20]))


def _composition(folder: Path) -> list[Row]:
    rat, rows = experiment(folder, "rat3"), []
    sources = {
        "known fractions": rat.fractions,
        "fractions with errors of 0.05": with_errors(rat.fractions, 0, 0.05),
    }
    for name, fractions in sources.items():
        genes = pd.concat([composition_calls(rat, fractions, seed) for seed in range(3)])
        shares = pd.crosstab(genes["doubled"], genes["composition"], normalize="index")
        texts = [f"{row[EXPLAINED]:.1%}, {row[NOT_EXPLAINED]:.1%}" for _, row in shares.iterrows()]
        rows.append(
            Row(
                f"Genes called explained, and not explained; {name}",
                f"by composition alone: {texts[0]}; doubled: {texts[1]}",
                "",
                "≤ 5% of the doubled are explained",
                shares.loc[True, EXPLAINED] <= 0.05,
            )
        )
    return rows


def _unknown_part(folder: Path) -> list[Row]:
    rat, rng, results = experiment(folder, "rat3"), np.random.default_rng(0), []
    for name, shares in rat.fractions.items():
        noisy = shares + rng.normal(0, 0.1, len(shares))
        groups = (noisy > noisy.median()).astype(int).to_frame("group")
        signature = rat.signature.take_samples(rat.signature.values.columns != name)
        data = Expression(rat.mixtures.values, groups, scale="log2")
        results.append(unmix(data, signature=signature, group="group"))
    verdicts = pd.concat([result.composition["composition"] for result in results])
    wrong = (verdicts == NOT_EXPLAINED).mean()
    calls = sum(sum(result.summary()["n_differences"].values()) for result in results)
    return [
        Row(
            "Groups that differ in a tissue that the signature lacks: genes called explained, and "
            "not explained; calls within types",
            f"{(verdicts == EXPLAINED).mean():.1%}, {wrong:.1%}; {calls:,}",
            "",
            "≤ 5% are not explained",
            wrong <= 0.05,
        )
    ]


def measure() -> list[Row]:
    folder = data_folder()
    return [
        *_fraction_tests(folder),
        *_composition(folder),
        *_unknown_part(folder),
        *_random_labels(folder),
        *_differences(folder),
        *_discovered_types(folder),
    ]
