"""Every command, at ten times the size.

Each command runs as a whole process, with its report, on seeded simulated data; its Python function runs on the same data,
in memory and on one thread. A cell gives the CPU seconds at the size named, and then how many times the time and the peak memory
grow with ten times the genes, or the samples. A function's memory is what it allocates. The last rows are shapes with few genes and very many samples.
`python -m benchmarks.commands diff "network infer"` prints chosen cases.
"""

import argparse
import signal
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

import exprlab
from benchmarks._timing import CURRENT, cpu_seconds, process_cost
from exprlab import io, network, simulate
from exprlab.rhythm.options import Method
from validation._harness import Row

COLUMNS = ("Genes × samples", "Command", "Function")
MOST_GROWTH = 15
CPU_LIMIT = 60
"""Seconds after which a command is stopped. Its function is then not tried."""
SEED = 11
"""Not the default, which the examples and most tests use."""


@dataclass(frozen=True)
class Case:
    """A command, and the same work as a call.

    ``make(genes, samples)`` writes the inputs into the current folder. ``call()`` reads them, and
    returns the function with its arguments. ``faster`` says why the method must grow faster than
    its input along an axis, which frees that axis of the goal.
    """

    name: str
    arguments: str
    make: Callable[[int, int], object]
    call: Callable[[], Callable[[], object]]
    genes: int
    samples: int = 0
    only: str | None = None
    faster: tuple[str, str] = ("", "")

    def sizes(self) -> dict[str, tuple[int, int]]:
        larger = {"genes": (10 * self.genes, self.samples)}
        if self.samples:
            larger["samples"] = (self.genes, 10 * self.samples)
        return {self.only: larger[self.only]} if self.only else larger

    def words(self, genes: int) -> list[str]:
        out = "" if "convert" in self.name else "--out out"
        return f"{self.name} {self.arguments.format(genes=genes)} {out}".split()


def _write(simulation, **changes):
    if changes:
        simulation = replace(simulation, data=replace(simulation.data, **changes))
    exprlab.report.write(simulation, "in", report=False)
    return simulation


def _counts(genes, samples):
    return _write(simulate.diff_data(n_genes=genes, n_replicates=samples // 2, seed=SEED))


def _pairs(genes, samples):
    made = simulate.diff_data(n_genes=genes, n_replicates=samples // 2, seed=SEED)
    donors = [f"donor{number % (samples // 2)}" for number in range(samples)]
    _write(made, samples=made.data.samples[["group"]].assign(donor=donors))


def _types(genes, samples):
    _write(simulate.cluster_data(n_genes=genes, n_replicates=samples // 3, seed=SEED))


def _gaps(genes, samples):
    made = simulate.cluster_data(n_genes=genes, n_replicates=samples // 3 + 1, seed=SEED)
    values = made.data.values.iloc[:, :samples]
    lost = np.random.default_rng(SEED).random(values.shape) < 0.05
    _write(made, values=values.mask(lost), samples=made.data.samples[:samples])


def _classes(genes, samples):
    _write(simulate.markers_data(n_genes=genes, n_samples=samples, seed=SEED))


def _marker_model(genes, samples):
    _classes(genes, samples)
    markers = exprlab.markers.select(_table(), group="class", budget=90_000)
    exprlab.report.write(markers, "fit", report=False)


def _earlier_result(genes, samples):
    _counts(genes, samples)
    process_cost(*CURRENT, "diff", *f"{TABLE} --group group --no-report --out first".split())


def _cycles(genes, samples):
    """Two days, however many the times."""
    times = np.arange(samples) * 48 / samples
    _write(simulate.rhythm_data(n_genes=genes, times=times, autocorrelation=0.2, seed=SEED))


def _ragged(genes, samples):
    """Uneven times, about two hours apart, and scattered gaps."""
    random = np.random.default_rng(SEED)
    times = np.cumsum(random.uniform(1, 3, samples)).round(2)
    made = simulate.rhythm_data(n_genes=genes, times=times, autocorrelation=0.2, seed=SEED)
    _write(made, values=made.data.values.mask(random.random((genes, samples)) < 0.05))


def _conditions(genes, samples):
    _write(simulate.compare_data(n_genes=genes, n_replicates=samples // 12, seed=SEED))


def _responses(genes, samples):
    _write(simulate.timecourse_data(n_genes=genes, n_replicates=samples // 14, seed=SEED))


def _curves(genes, samples):
    _write(simulate.wavelet_data(n_genes=genes, n_times=samples // 6, seed=SEED))


def _replicated(made, samples):
    """Repeat a time course, with fresh noise, until it has so many samples."""
    values, sheet = made.data.values, made.data.samples
    copies, which = np.divmod(np.arange(samples), len(sheet))
    names = [f"{sheet.index[i]}_rep{copy + 1}" for copy, i in zip(copies, which, strict=True)]
    noise = np.random.default_rng(SEED).lognormal(0, 0.02, (len(values), samples))
    values = values.iloc[:, which].set_axis(names, axis="columns") * noise
    _write(made, values=values, samples=sheet.iloc[which].set_axis(names))


def _culture(genes, samples):
    _replicated(simulate.resync_data(n_genes=genes, seed=SEED), samples)


def _targets(genes, samples):
    _replicated(simulate.regulators_data(n_genes=genes, seed=SEED), samples)


def _promoters(genes, _):
    _write(simulate.motifs_data(n_genes=genes, seed=SEED))


def _mixtures(genes, samples):
    made = simulate.unmix_data(n_genes=genes, n_samples=samples, seed=SEED)
    _write(made)
    true = made.truth.set_index(made.truth.columns[0])
    measured = true * np.random.default_rng(SEED).lognormal(0, 0.2, true.shape)
    measured.div(measured.sum(axis="columns"), axis="index").to_csv("measured.tsv", sep="\t")


def _series(genes, samples):
    _write(simulate.network_data(n_genes=genes, n_series=samples // 10, n_times=10, seed=SEED))


def _readings(genes, samples):
    _write(simulate.pbn_data(n_genes=genes, n_series=samples // 10, n_times=10, seed=SEED))


def _rules(genes, _):
    model = network.random_network("nested", n_genes=genes, n_inputs=3, seed=SEED)
    io.write_network(model, "model.bnet")


def _noisy_rules(genes, _):
    model = simulate.random_pbn(n_genes=genes, n_inputs=3, seed=SEED).perturbed(0.01, "noise")
    io.write_network(model, "model.pbn")


def _pathway(genes, _):
    _write(simulate.screen_data(n_genes=genes, seed=SEED))


def _table(**options):
    sheet = Path("in/samples.tsv")
    return exprlab.read("in/expression.tsv", samples=sheet if sheet.exists() else None, **options)


def _on(read, function, *more, **options):
    """Put off the reading of a function's inputs, among them any option that is a function."""
    return lambda: partial(
        function,
        read(),
        *(value() if callable(value) else value for value in more),
        **{key: value() if callable(value) else value for key, value in options.items()},
    )


def _inspected(data):
    """Assess the samples too, which `io.inspect` leaves until they are asked for."""
    return io.inspect(data).quality


def _simulation():
    return partial(simulate.diff_data, n_genes=int(Path("genes").read_text()))


TABLE = "in/expression.tsv --samples in/samples.tsv"
_on_table = partial(_on, _table)
_on_rules = partial(_on, partial(io.read_network, "model.bnet"))
_on_noisy_rules = partial(_on, partial(io.read_pbn, "model.pbn"))
_PROMOTERS = partial(io.read_promoters, "in/promoters.fa")
_SEARCHES = {
    "jtk": ("samples", "it has a template for each step of the period"),
    "lomb-scargle": ("samples", "it tries four frequencies for each sample"),
}

# fmt: off
CASES = [
    Case("cluster", TABLE, _types, _on_table(exprlab.study.find_clusters), 2000, 24),
    Case("convert", "in/expression.tsv out.tsv", _types, _on_table(io.write, "copy.tsv", force=True), 5000, 24),
    Case("diff", f"{TABLE} --group group", _counts, _on_table(exprlab.differential.compare, group="group"), 6000, 20),
    Case("inspect", TABLE, _counts, _on_table(_inspected), 6000, 20),
    Case("markers", f"{TABLE} --group class", _classes, _on_table(exprlab.markers.select, group="class"), 300, 50),
    Case("motifs", "in/expression.tsv --promoters in/promoters.fa --column 30min", _promoters, _on_table(exprlab.motif.find, _PROMOTERS, column="30min"), 600),
    Case("network attractors", "model.bnet", _rules, _on_rules(network.attractors), 12, faster=("genes", "the states double with each gene")),
    Case("network classify", "model.bnet", _rules, _on_rules(network.classify), 200),
    Case("network convert", "model.pbn out.bif", _noisy_rules, _on_noisy_rules(network.to_dbn), 200),
    Case("network fates", "model.bnet", _rules, _on_rules(network.fates), 20),
    Case("network infer", TABLE, _series, _on_table(network.infer), 10, 60, faster=("genes", "each gene is tried with sets of the others")),
    Case("network intervene", "model.pbn --goal G1=1", _noisy_rules, _on_noisy_rules(network.rank_interventions, {"G1": 1}), 4, faster=("genes", "the whole network is run for each gene's mutants")),
    Case("network order", "model.bnet", _rules, _on_rules(network.measure_order), 100),
    Case("network screen", "in/network.bnet --phenotype Growth", _pathway, _on(partial(io.read_network, "in/network.bnet"), network.screen, "Growth"), 12, faster=("genes", "the whole network is run for each gene's mutants")),
    Case("network smooth", f"in/network.pbn {TABLE}", _readings, _on(partial(io.read_pbn, "in/network.pbn"), network.smooth, _table), 10, 200, only="samples"),
    Case("network steady", "model.pbn", _noisy_rules, _on_noisy_rules(network.steady_state), 100),
    Case("normalize", TABLE, _counts, _on_table(exprlab.normalize.normalize), 6000, 20),
    Case("predict", "fit/model.json in/expression.tsv", _marker_model, _on(partial(io.read_marker_model, "fit/model.json"), exprlab.markers.predict, _table), 1000, 100),
    Case("regulators", f"{TABLE} --promoters in/promoters.fa --known in/known.meme", _targets, _on_table(exprlab.regulators.find, promoters=_PROMOTERS, known=partial(io.read_motifs, "in/known.meme")), 2000, 12),
    Case("rerun", "first/run.json", _earlier_result, _on(lambda: "first/run.json", exprlab.report.verify), 6000, 20),
    Case("resync", f"{TABLE} --scale linear --between none --budding in/budding.tsv", _culture, _on(partial(_table, scale="linear"), exprlab.asynchrony.resync, between="none", budding=partial(io.read_budding, "in/budding.tsv")), 200, 30),
    Case("rhythm", TABLE, _cycles, _on_table(exprlab.rhythm.detect), 4000, 24),
    Case("rhythm --compare condition", f"{TABLE} --period 24", _conditions, _on_table(exprlab.rhythm.compare, by="condition", period=24), 3000, 24),
    Case("run", TABLE, _cycles, _on_table(exprlab.study.run), 4000, 24),
    Case("simulate", "diff --n-genes {genes}", lambda genes, _: Path("genes").write_text(str(genes)), _simulation, 20_000),
    Case("timecourse", f"{TABLE} --group strain", _responses, _on_table(exprlab.study.find_responses, group="strain"), 3000, 28),
    Case("unmix", "in/expression.tsv --signature in/signature.tsv", _mixtures, _on_table(exprlab.mixture.unmix, signature=partial(exprlab.read, "in/signature.tsv")), 3000, 24),
    Case("wavelet", f"{TABLE} --group group", _curves, _on_table(exprlab.wavelet.analyse, group="group"), 1000, 96),
    Case("words", "in/promoters.fa", _promoters, _on(partial(io.read_sequences, "in/promoters.fa"), exprlab.motif.count_words), 2000),
    Case("normalize --impute auto", TABLE, _gaps, _on_table(exprlab.normalize.normalize, impute="auto"), 300, 500, only="samples"),
    Case("unmix --types auto", "in/expression.tsv", _mixtures, _on_table(exprlab.mixture.unmix, types="auto"), 300, 250, only="samples"),
    Case("unmix --refine", "in/expression.tsv --fractions measured.tsv", _mixtures, _on_table(exprlab.mixture.unmix, refine=True, fractions=partial(io.read_fractions, "measured.tsv")), 300, 250, only="samples"),
    *(Case(f"rhythm --method {name}", TABLE, _cycles, _on_table(exprlab.rhythm.detect, method=name), 100, 200, only="samples", faster=_SEARCHES.get(name, ("", ""))) for name in get_args(Method)),
    Case("rhythm --period 24", TABLE, _ragged, _on_table(exprlab.rhythm.detect, period=24), 100, 200, only="samples"),
    Case("rhythm --period 20:28", TABLE, _ragged, _on_table(exprlab.rhythm.detect, period=(20, 28)), 100, 200, only="samples"),
    Case("wavelet --period 24", TABLE, _ragged, _on_table(exprlab.wavelet.analyse, period=24), 100, 200, only="samples"),
    Case("normalize --impute knn", TABLE, _gaps, _on_table(exprlab.normalize.normalize, impute="knn"), 300, 500, only="samples"),
    Case("wavelet --filter haar", TABLE, _cycles, _on_table(exprlab.wavelet.analyse), 100, 200, only="samples", faster=("samples", "more times leave more periods to search")),
    Case("diff --pair donor", f"{TABLE} --group group", _pairs, _on_table(exprlab.differential.compare, group="group", pair="donor"), 300, 500, only="samples"),
]
# fmt: on


@contextmanager
def inputs(make: Callable[[int, int], object], genes: int, samples: int) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make(genes, samples)
        yield


def _command(words: list[str], limit: int) -> np.ndarray:
    """Return CPU seconds and peak bytes, which are infinite for a command that was stopped."""
    try:
        cost = process_cost(*CURRENT, *words, cpu_limit=limit)
    except TimeoutError:
        return np.full(2, np.inf)
    return np.array([cost.cpu_seconds, cost.peak_bytes])


def _function(call: Callable[[], object], repeats: int) -> np.ndarray:
    tracemalloc.start()
    cpu_seconds(call, repeats=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([cpu_seconds(call, repeats=repeats), peak])


def _warm_up(call: Callable[[], object], limit: int) -> None:
    """Import and compile what a function and its command need."""

    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, limit)
    with suppress(TimeoutError):
        cpu_seconds(call, repeats=1)
    signal.setitimer(signal.ITIMER_PROF, 0)


def _costs(case: Case, genes: int, samples: int, limit: int) -> np.ndarray:
    """Return the command's cost above the function's."""
    small = (genes, samples) == (case.genes, case.samples)
    with inputs(case.make, genes, samples):
        if small:
            _warm_up(case.call(), limit)
        command = _command(case.words(genes), limit)
        stopped = np.isinf(command[0])
        return np.array([command, command if stopped else _function(case.call(), 1 + small)])


def growth_row(case: Case, limit: int = CPU_LIMIT) -> Row:
    small = _costs(case, case.genes, case.samples, limit)
    free, reason = case.faster
    what = f"`{case.name}`, {case.genes:,}" + f" × {case.samples:,}" * bool(case.samples)
    if np.isinf(small[0, 0]):
        return Row(what, f"over {limit} s", "", f"≤ {limit} s", met=False)
    growth = {axis: _costs(case, *size, limit) / small for axis, size in case.sizes().items()}

    def cell(side: int) -> str:
        parts = [f"{small[side, 0]:.2f} s"]
        for axis, ratios in growth.items():
            shown = "{:.1f}×, {:.1f}×".format(*ratios[side])
            parts.append(f"{axis} {f'over {limit} s' if np.isinf(ratios[0, 0]) else shown}")
        return "; ".join(parts)

    met = all((ratios <= MOST_GROWTH).all() for axis, ratios in growth.items() if axis != free)
    return Row(what + f" ({reason})" * bool(reason), cell(0), cell(1), f"≤ {MOST_GROWTH}×", met)


def workbook_row(limit: int = CPU_LIMIT) -> Row:
    with inputs(_types, 3000, 600):
        words, data = f"normalize {TABLE} --between none --out out --force".split(), _table()
        commands = [_command(words + more, limit)[0] for more in (["--xlsx"], [])]
        writes = [partial(io.write, data, f"copy.{kind}", force=True) for kind in ("xlsx", "tsv")]
        functions = [cpu_seconds(write, repeats=1) for write in writes]
    cells = ("{:.2f} s; as TSV {:.2f} s".format(*seconds) for seconds in (commands, functions))
    return Row("`normalize --xlsx` and `io.write`, 3,000 × 600", *cells)


ROWS = {case.name: partial(growth_row, case) for case in CASES} | {"xlsx": workbook_row}


def measure() -> list[Row]:
    return [row() for row in ROWS.values()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands")
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--limit", type=int, default=CPU_LIMIT, help="CPU seconds for a command")
    options = parser.parse_args()
    if unknown := set(options.names) - set(ROWS):
        parser.error(f"no such case: {', '.join(unknown)}")
    missed = False
    for name in options.names or ROWS:
        row = ROWS[name](options.limit)
        print(row.markdown(), "MISSED" * row.missed, flush=True)
        missed |= row.missed
    sys.exit(missed)


if __name__ == "__main__":
    main()
