"""Gene sets.

Samples of one population get random labels. The sets are 1,580 GO processes for Pickrell's counts.
For the leukaemia arrays they are 800 random sets and 200 of co-expressed genes. To plant a change,
half of the genes in each of five random sets lose half their reads in one group.
No peer is run here. Calls are at q < 0.05. The test's
form and its two caps were chosen on these two data sets, which flatters it.

For peak times, `simulate rhythm` has 2,000 genes, and every 20 of those without a rhythm share a
noise factor. The baseline is the nine hypergeometric tests alone.
Limit: with such noise, a set was called in one run in ten, which 30 runs cannot tell from 5%.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import hypergeom

import exprlab
from exprlab._stats.fdr import adjust
from validation._harness import Row, data_folder

_RUNS, _NULL_RUNS, _USUAL_SIZE = 30, 100, 15


def measure():
    folder = data_folder() / "cohorts"
    counts = pd.read_csv(folder / "pickrell.tsv.gz", sep="\t", index_col=0)
    symbols = pd.read_csv(folder / "human_symbols.tsv.gz", sep="\t").drop_duplicates("gene")
    counts = counts.rename(symbols.set_index("gene")["symbol"].dropna()).groupby(level=0).sum()
    sets = exprlab.io.read_gene_sets(folder / "go_bp.gmt.gz").members
    return [*_nulls(counts, sets), *_arrays(folder), *_planted(counts, sets), *_peak_times()]


def _compare(table, first, sets, scale="counts"):
    groups = np.where(np.arange(table.shape[1]) < first, "control", "case")
    data = exprlab.Expression(table, pd.DataFrame({"group": groups}, table.columns), scale=scale)
    return exprlab.differential.compare(data, group="group", gene_sets=sets)


def _called(result):
    return set(result.gene_sets.table.query("q_value < 0.05")["set"])


def _any_row(what, calls, peer="", limit=0.07):
    share = np.mean([bool(called) for called in calls])
    return Row(
        f"{what}: any set, of {len(calls)} runs",
        f"{share:.0%}",
        peer,
        f"≤ {limit:.0%}",
        share <= limit,
    )


def _nulls(counts, sets):
    rng = np.random.default_rng(11)
    for first, second in ((3, 3), (5, 5)):
        draws = (counts.sample(first + second, axis=1, random_state=rng) for _ in range(_NULL_RUNS))
        calls = [_called(_compare(table, first, sets)) for table in draws]
        yield _any_row(f"Pickrell, random labels, {first} against {second}", calls)


def _arrays(folder):
    rng = np.random.default_rng(12)
    logs = pd.read_csv(folder / "all_bneg.tsv.gz", sep="\t", index_col=0)
    shapes = logs.sub(logs.mean(axis=1), axis=0).div(logs.std(axis=1), axis=0)
    sizes = rng.integers(15, 100, 1000)
    sets = {f"random{k}": rng.choice(logs.index, size, False) for k, size in enumerate(sizes[:800])}
    for seed, size in zip(rng.choice(logs.index, 200, False), sizes[800:], strict=True):
        sets[seed] = (shapes @ shapes.loc[seed]).nlargest(size).index
    draws = (logs.sample(10, axis=1, random_state=rng) for _ in range(_NULL_RUNS))
    calls = [_called(_compare(table, 5, sets, "log2")) for table in draws]
    yield _any_row("Leukaemia arrays, random labels, 5 against 5", calls)


def _planted(counts, sets):
    rng, runs, truths = np.random.default_rng(13), [], []
    for _ in range(_RUNS):
        table = counts.sample(10, axis=1, random_state=rng)
        expressed = set(table.index[(table >= 10).sum(axis=1) >= 5])
        present = {name: sorted(expressed.intersection(genes)) for name, genes in sets.items()}
        chosen = rng.choice([name for name, genes in present.items() if len(genes) >= 5], 5, False)
        for name in chosen:
            genes = rng.choice(present[name], -(-len(present[name]) // 2), False)
            group = table.columns[:5] if rng.random() < 0.5 else table.columns[5:]
            table.loc[genes, group] = rng.binomial(table.loc[genes, group], 0.5)
        runs.append((table, _compare(table, 5, sets)))
        truths.append({name: len(present[name]) for name in chosen})
    calls = [_called(result) for _, result in runs]
    for least in (5, _USUAL_SIZE):
        planted = [(k, name) for k, run in enumerate(truths) for name in run if run[name] >= least]
        ours = np.mean([name in calls[k] for k, name in planted])
        what = f"Planted sets of {least} or more expressed genes, 5 against 5: found, of {len(planted)}"
        yield Row(what, f"{ours:.0%}", "", "≥ 80%", ours >= 0.8)
    tables = [result.gene_sets.table for _, result in runs]
    shown = np.mean([table["represented_by"].nunique() for table in tables])
    called = np.mean([*map(len, calls)])
    yield Row(
        "Findings shown for those five sets", f"{shown:.1f}", f"Without grouping: {called:.1f}"
    )


def _peak_times():
    rng = np.random.default_rng(14)
    for rho in (0.5,):
        ours, plain, found = [], [], []
        for seed in range(_RUNS):
            simulated = exprlab.simulate.rhythm_data(rhythmic=0.2, seed=seed)
            genes, values = simulated.truth["gene"], simulated.data.matrix.copy()
            factors = lfilter([1], [1, -rho], rng.normal(0, 0.4, (80, 50)))[:, -values.shape[1] :]
            values[400:] += np.repeat(factors, 20, axis=0)
            data = simulated.data.with_values(values, step="Modules were added.")
            rhythms = exprlab.rhythm.detect(data, period=24)
            sets = {f"module{k}": list(genes[400 + 20 * k :][:20]) for k in range(80)}
            morning = simulated.truth.query("peak_time < 4")["gene"]
            true = {"morning": [*morning[:15], *rng.choice(genes[400:], 15, False)]}
            table = exprlab.rhythm.enrich(rhythms, sets | true).table.set_index("set")
            found.append(table["q_value"]["morning"] < 0.05)
            ours.append((table["q_value"].drop("morning") < 0.05).any())
            marked = (table["expected"] / table["size"] * len(genes)).round()
            tails = 9 * hypergeom.sf(table["observed"] - 1, len(genes), marked, table["size"])
            plain.append((adjust(tails.clip(max=1)) < 0.05)[table.index != "morning"].any())
        what = f"Peak times, modules with autocorrelation {rho:g}"
        yield _any_row(what, ours, f"{np.mean(plain):.0%}", limit=0.1)
        yield Row(
            f"{what}: a set of 30, half of it peaking together, found", f"{np.mean(found):.0%}"
        )
