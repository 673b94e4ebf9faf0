"""Network inference and attractors.

Times are CPU seconds on one thread, without compilation. Best-Fit data has 100 transitions, and
both programs list all tied sets; the library call skips surrogates. At 200 genes BoolNet searches
for a tenth of the genes, and its time is multiplied by ten. The trees are scikit-learn's random
forests as in dynGENIE3, 200 trees that try every gene, timed on a tenth of the genes likewise. That
is their most accurate setting and their slowest; plain correlation takes almost no time. For
B. subtilis they are timed on 20 genes, in a quick setting: 100 trees that try √n factors, a tenth of
GENIE3's number. Whole commands include start-up, reading and the report, and are what a user waits for.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import exprlab
from benchmarks._timing import command_cost, cpu_seconds, r_version, run_r
from exprlab.io import read_list, read_network
from exprlab.network import attractors, infer
from exprlab.network.inference.courses import courses_of
from exprlab.network.inference.knowledge import constraints_of, prior_log_odds
from exprlab.network.inference.options import InferOptions
from exprlab.network.inference.ranking import rank_edges
from exprlab.simulate import network_data
from validation._harness import Row, data_folder

BEST_FIT = """
table <- read.csv(args[1]); genes <- names(table)[-(1:2)]
series <- lapply(split(table[genes], table$series), function(x) t(as.matrix(x)))
# Requiring three regulators leaves nothing to search for that gene.
skipped <- tail(genes, -length(genes) / as.numeric(args[2]))
given <- if (length(skipped)) sapply(skipped, function(gene) genes[1:3], simplify = FALSE)
cat(cpu(reconstructNetwork(series, "bestfit", maxK = 3, requiredDependencies = given)))
"""
ATTRACTORS = """
for (path in args[-1]) {
  net <- suppressWarnings(loadNetwork(path)); net$fixed[] <- -1
  cat(cpu(getAttractors(net, method = args[1], returnTable = FALSE)), "")
}
"""


def measure() -> list[Row]:
    folder = data_folder() / "networks"
    return [
        *best_fit(folder),
        *ranking(folder),
        *genome(),
        *many_genes(),
        *attractor_searches(folder),
    ]


def ratio_row(what, ours, theirs, peer, goal=None):
    ratio = theirs / ours
    cells = f"{ours:.3g} s ({ratio:.0f}× faster)", f"{peer}: {theirs:.3g} s"
    return Row(what, *cells, f"≥ {goal}×" if goal else "", goal and ratio >= goal)


def best_fit(folder):
    peer, small, large = (
        r_version("BoolNet"),
        *(folder / f"bestfit/noisy_n{n}.csv" for n in (100, 200)),
    )
    data = exprlab.read(small)
    ours = cpu_seconds(lambda: infer(data, method="best-fit", surrogates=0), repeats=5)
    theirs = float(run_r("BoolNet", BEST_FIT, small, 1))
    yield ratio_row("Best-Fit, 3 inputs, 100 genes, library call", ours, theirs, peer, 100)
    theirs = 10 * float(run_r("BoolNet", BEST_FIT, large, 10))
    for name, options in {"without": ("--surrogates", 0), "with": ()}.items():
        cost = command_cost("network", "infer", large, "--jobs", 1, *options)
        what = f"Best-Fit, 3 inputs, 200 genes, whole command {name} surrogates"
        yield ratio_row(what, cost.cpu_seconds, theirs, peer, 30)


def ranking(folder):
    from sklearn.ensemble import RandomForestRegressor

    data = exprlab.read(folder / "dream4/size100_net1_timeseries.csv")
    series = data.samples["series"].to_numpy()
    starts = np.flatnonzero(series[1:] == series[:-1])
    before, after = data.matrix[:, starts], data.matrix[:, starts + 1]

    def trees():
        for gene in range(10):
            response = (after[gene] - before[gene]) / 50 + 0.02 * before[gene]
            RandomForestRegressor(200, max_features=None, random_state=0).fit(before.T, response)

    ours, theirs = cpu_seconds(lambda: infer(data)), 10 * cpu_seconds(trees, repeats=1)
    yield ratio_row("DREAM4 size 100, default options with all controls", ours, theirs, "trees", 5)


def genome():
    from sklearn.ensemble import RandomForestRegressor

    folder = data_folder() / "regulators"
    table, listing = folder / "bsub.tsv.gz", folder / "bsub_factors.txt"
    options, values = InferOptions(regulators=read_list(listing)), exprlab.read(table).values

    def trees():
        for gene in values.index[:20]:
            factors = values[values.index.isin(options.regulators) & (values.index != gene)]
            forest = RandomForestRegressor(100, max_features="sqrt", random_state=0)
            forest.fit(factors.to_numpy().T, values.loc[gene])

    def ranked(data):
        courses = courses_of(data, options, for_ranking=True)[1]
        known = constraints_of(courses, options)[0]
        odds = prior_log_odds(courses, known, None)[0]
        return rank_edges(courses.take(known.active), known.places, odds, max_inputs=3, seed=0)

    theirs = cpu_seconds(trees, repeats=1) * len(values) / 20
    for name, sheet in {"with": folder / "bsub_samples.tsv", "without": None}.items():
        data, what = exprlab.read(table, samples=sheet), f"B. subtilis {name} times"
        ours = cpu_seconds(lambda data=data: ranked(data), repeats=1)
        yield ratio_row(f"{what}, preparing and ranking", ours, theirs, "trees", 100)
        files = table, "--regulators", listing, *(("--samples", sheet) if sheet else ())
        cost = command_cost("network", "infer", *files, "--jobs", 1)
        yield Row(f"{what}, whole command with all controls", described(cost))


def simulated_cost(n_genes, *options, boolean):
    simulation = network_data(n_genes=n_genes, n_series=20, n_times=6, boolean=boolean)
    with tempfile.TemporaryDirectory() as scratch:
        demo = exprlab.report.write(simulation, Path(scratch, "demo"), report=False)
        files = demo / "expression.tsv", "--samples", demo / "samples.tsv"
        return command_cost("network", "infer", *files, "--jobs", 1, *options)


def described(cost):
    return f"{cost.cpu_seconds:.1f} s, {cost.peak_bytes / 1e6:.0f} MB"


def many_genes():
    cost = simulated_cost(1000, "--max-inputs", 2, boolean=True)
    yield Row(
        "Best-Fit, 2 inputs, 100 transitions, 1,000 genes, whole command",
        described(cost),
        goal="≤ 10 s, 1 GB",
        met=cost.cpu_seconds <= 10 and cost.peak_bytes <= 1e9,
    )


def search_times(paths, ours, theirs):
    networks = [read_network(path) for path in paths]
    mine = [cpu_seconds(lambda x=x: attractors(x, method=ours), repeats=3) for x in networks]
    return mine, list(map(float, run_r("BoolNet", ATTRACTORS, theirs, *paths).split()))


def attractor_searches(folder):
    sizes = (22, 24, 25)
    paths = [folder / f"random_nk/nk_n{n}_k3.bnet" for n in sizes]
    for n, *times in zip(sizes, *search_times(paths, "exhaustive", "exhaustive"), strict=True):
        yield ratio_row(f"Exhaustive attractor search, {n} genes", *times, "BoolNet", 8)
    references = (json.loads(x.read_text()) for x in sorted(folder.glob("reference/sync/bbm*")))
    paths = [folder / "models" / x["model"] for x in references if x["method"] != "exhaustive"]
    totals = map(sum, search_times(paths, "sat", "sat.exhaustive"))
    what = f"SAT search, total over {len(paths)} published models of 28 to 101 genes"
    yield ratio_row(what, *totals, "BoolNet", 1)
