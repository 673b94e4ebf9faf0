"""Cell asynchrony.

Budding series are from the Haase laboratory, and expression from Kelliher et al. 2016 and Spellman et
al. 1998; the method was developed on all of them. Budding errors are those of the fit itself.
Simulations follow the model that is fitted, so they are a best case. `simulate resync` (500 genes,
three seeds) gives errors as root mean squares against the single-cell profiles, relative to that of
the raw series; its baseline takes the first observed cycle as the profile. The wide spread is
0.13 × time, with a period of 84 and samples every 6 from 36 to 234; its errors are relative to the
first cycle's, and the damped cosinor is told the true period and spread.

Forecasts are the only measure of error on real expression: the early samples of known cycling genes
(B1) predict the later ones, with errors relative to each gene's mean. The baselines are the mean so
far (flat), the mean of the last cycle, the first cycle repeated, and a damped cosinor whose period
and damping fit the early samples best. The cdc28 series is too short to show that it repeats, so it
is given its period; the elutriation series has only one cycle.

Known phases (G1, S, G2/M and M/G1) are model-labelled, for 38 genes and 9 regulators. Order is the
share of triples from three phases that peak in the right order; chance is 50%. Uncorrected peaks are
those of `rhythm`, and uncorrected activities those of `regulators` on the table as measured.
"""

from itertools import combinations, product

import numpy as np
import pandas as pd

import exprlab
from exprlab._stats.harmonic import waves
from exprlab.asynchrony import Assay, Population, fit_population, resync
from exprlab.io import read_budding
from exprlab.simulate.resync import DRIFT, INITIAL_SPREAD, PERIOD, resync_data, single_cell_profile
from validation._harness import Row, data_folder
from validation.regulators import EXAMPLES, precision, yeast_motifs

# Each series' file, the last time that a forecast may use, and whether it is given its period.
_SERIES = {
    "Kelliher": ("kelliher2016_counts", 150, None),
    "α-factor": ("spellman_alpha", 91, None),
    "cdc15 (the example)": ("spellman_cdc15", 200, None),
    "cdc28": ("spellman_cdc28", 120, 85),
}
_GENE_PHASES = (
    "CLN1 CLN2 CLB5 CLB6 RNR1 POL30 CDC21 RAD27 MCD1 PCL1 CDC9 POL1 RFA1 SWE1 CDC45",
    "HTA1 HTA2 HTB1 HTB2 HHT1 HHT2 HHF1 HHF2",
    "CLB1 CLB2 SWI5 ACE2 CDC5 CDC20 BUD4 CHS2 HOF1",
    "SIC1 EGT2 ASH1 PCL9 PIR1 CDC6",
)
_FACTOR_PHASES = ("MBP1 SWI4 SWI6", "HCM1 FKH1 FKH2", "MCM1", "SWI5 ACE2")


def measure():
    return [*_budding(), *_simulation(), *_wide_spread(), *_forecast(), *_phases(), _halves()]


def _rms(errors, axis=None):
    return np.sqrt(np.mean(np.square(errors), axis=axis))


def _budding():
    stored = pd.read_csv(data_folder() / "rhythms/reference/budding_fits.csv")
    for name in ("alpha_2014", "elutriation_1"):
        assay = read_budding(data_folder() / "rhythms" / f"budding_{name}.tsv")
        fit = fit_population(assay, bootstrap=0)
        what = f"Budding, {name}: RMS error of the {fit.population.model} model"
        best = stored["rmse"][stored["file"] == f"budding_{name}.tsv"].min()
        yield Row(what, f"{fit.rms:.4f}", f"a separate fit {best:.4f}", "≤ 0.046", fit.rms <= 0.046)


def _simulation():
    scores = pd.DataFrame(
        score for noise in (0.02, 0.05, 0.1) for seed in range(3) for score in _scores(noise, seed)
    )
    for (source, noise), runs in scores.groupby(["source", "noise"]):
        error, first = runs["error"].mean(), runs["first"].mean()
        limit = 0.5 if source == "the true population" else 0.7
        met = error <= limit and (runs["error"] < runs["first"]).all()
        what = f"Profile error with {source}, noise {noise}"
        yield Row(what, f"{error:.2f}×", f"{first:.2f}×", f"≤ {limit}×, and below the peer", met)
    for source, runs in scores.dropna().groupby("source"):
        bands, peaks = (f"{runs[c].min():.0%}–{runs[c].max():.0%}" for c in ("covered", "timed"))
        what = f"Coverage of 95% bands, and of limits of peak times, with {source}"
        yield Row(what, f"{bands}; {peaks}", "", "peaks ≥ 90%", runs["timed"].min() >= 0.9)


def _scores(noise, seed):
    simulation = resync_data(noise=noise, seed=seed)
    data, counts = simulation.data, simulation.extra_tables["budding"]
    times = data.samples["time"].to_numpy()
    raw = data.matrix - single_cell_profile(simulation.truth, times / PERIOD)
    true = Population(PERIOD, initial_spread=INITIAL_SPREAD, drift=DRIFT)
    stages = simulation.extra_tables["dna_content"].to_numpy().T
    sources = {
        "the true population": {"population": true},
        "budding counts": {"budding": Assay.budding(times, counts["budded"], counts["cells"])},
        "DNA content": {"dna_content": Assay.dna_content(*stages)},
        "expression alone": {},
    }
    for source, options in sources.items():
        result = resync(data, bootstrap=100 * (seed == 0), **options)
        truth = single_cell_profile(simulation.truth, result.profiles.columns.to_numpy())
        inside = np.nan if seed else (result.lower <= truth) & (truth <= result.upper)
        genes = result.genes.sort_index()
        miss = PERIOD * simulation.truth["peak_phase"] - genes["peak_time"]
        nearest = genes["peak_time"] + (miss + PERIOD / 2) % PERIOD - PERIOD / 2
        yield {
            "timed": nearest.between(genes["peak_time_lower"], genes["peak_time_upper"]).mean(),
            "source": source,
            "noise": noise,
            "error": _rms(result.profiles.to_numpy() - truth) / _rms(raw),
            "first": _rms(raw[:, times < times[0] + PERIOD]) / _rms(raw),
            "covered": np.mean(np.asarray(inside)),
        }


def _wide_spread():
    random, times, period, drift = np.random.default_rng(0), np.arange(36.0, 235, 6), 84, 0.13
    truth = resync_data().truth
    speeds, weights = np.polynomial.hermite_e.hermegauss(60)
    shapes = {
        "peaks": lambda phases: single_cell_profile(truth, phases),
        "peaks on a floor": lambda phases: 0.3 + single_cell_profile(truth, phases),
        "plain waves": lambda phases: 0.5 + 0.3 * np.cos(2 * np.pi * (phases - peaks)),
    }
    peaks, design = truth[["peak_phase"]].to_numpy(), _cosinor(times, period, drift)
    for (name, profile), noise in product(shapes.items(), (0.02, 0.05, 0.1)):
        cells = [profile(times * (1 + drift * speed) / period) for speed in speeds]
        values = random.normal(np.average(cells, axis=0, weights=weights), noise)
        data = exprlab.Expression(
            pd.DataFrame(values), pd.DataFrame({"time": times}), scale="linear"
        )
        found = resync(data, bootstrap=0).profiles
        phases = found.columns.to_numpy()
        first = _rms((values - profile(times / period))[:, times < times[0] + period])
        cosinor = (_cosinor(phases, 1, 0) @ np.linalg.pinv(design) @ values.T).T
        ours, flat, damped = (
            _rms(estimate - profile(phases)) / first
            for estimate in (found.to_numpy(), values.mean(axis=1, keepdims=True), cosinor)
        )
        what = f"Wide spread, expression alone: {name}, noise {noise}"
        peer = f"first cycle 1×; flat {flat:.2f}×; damped cosinor {damped:.2f}×"
        yield Row(what, f"{ours:.2f}×", peer, "≤ 0.65×", ours <= 0.65)


def _cosinor(times, period, drift):
    return np.column_stack([np.ones(len(times)), waves(times, period, drift)])


def _read(name):
    scale = "log2" if name.startswith("spellman") else None
    path = data_folder() / f"rhythms/{name}.tsv.gz"
    return exprlab.read(path, scale=scale, annotation=EXAMPLES / "yeast_symbols.tsv")


def _known(data):
    labels = pd.read_csv(data_folder() / "rhythms/yeast_labels.tsv", sep="\t")
    return data.values.index.isin(labels.query("B1 == 1")["gene"])


def _sources(title):
    yield "expression alone", {}
    if title == "Kelliher":
        counts = read_budding(data_folder() / "rhythms/budding_alpha_2014.tsv")
        yield "budding counts", {"budding": counts}


def _forecast():
    for title, (name, last, period) in _SERIES.items():
        table = _read(name)
        values = table.values
        linear = 1e6 * values / values.sum() if table.scale == "counts" else 2**values
        linear = linear[_known(table) & (linear.notna().mean(axis=1) > 0.8)]
        data = exprlab.Expression(linear, table.samples, scale="linear")
        times = data.samples["time"].to_numpy()
        early = times <= last
        baselines = _baselines(linear.loc[:, early], times[early], times[~early])
        errors = {key: _forecast_error(x, data, early) for key, x in baselines.items()}
        peer = "; ".join(f"{key} {error:.3f}" for key, error in errors.items())
        for source, options in _sources(title):
            result = resync(data.take_samples(early), period=period, bootstrap=0, **options)
            ours = _forecast_error(result.predict(times[~early]).to_numpy(), data, early)
            limit = 0.15 if title == "Kelliher" else errors["flat"]
            what = f"{title} after {last} min, {source}: median forecast error"
            yield Row(what, f"{ours:.3f}", peer, f"≤ {limit:.3g}", ours <= limit)


def _forecast_error(forecast, data, early):
    squares = pd.DataFrame((forecast - data.matrix[:, ~early]) ** 2).mean(axis=1)
    return np.nanmedian(np.sqrt(squares) / np.nanmean(data.matrix, axis=1))


def _baselines(table, times, later):
    values = table.T.fillna(table.mean(axis=1)).to_numpy()

    def misfit(wave):
        design = _cosinor(times, *wave)
        return np.log(_rms(values - design @ np.linalg.pinv(design) @ values, axis=0)).sum()

    wave = min(product(range(50, 131), np.arange(0, 0.25, 0.01)), key=misfit)
    again = times[0] + (later - times[0]) % wave[0]
    return {
        "flat": values.mean(axis=0)[:, None],
        "last cycle's mean": values[times > times[-1] - wave[0]].mean(axis=0)[:, None],
        "first cycle": np.array([np.interp(again, times, gene) for gene in values.T]),
        "damped cosinor": (
            _cosinor(later, *wave) @ np.linalg.pinv(_cosinor(times, *wave)) @ values
        ).T,
    }


def _order(table, period, classes):
    peaks = table.drop_duplicates("symbol").set_index("symbol")["peak_time"] / period
    groups = [peaks.reindex(names.split()).dropna() for names in classes]
    triples = [triple for three in combinations(groups, 3) for triple in product(*three)]
    return np.mean([(b - a) % 1 < (c - a) % 1 for a, b, c in triples])


def _phases():
    motifs = yeast_motifs()
    chip = pd.read_csv(data_folder() / "regulators/yeast_chip.tsv", sep="\t")

    def activities(data, **options):
        found = exprlab.regulators.find(data, **motifs, **options)
        active = found.active["symbol"]
        known = active.isin(" ".join(_FACTOR_PHASES).split()).sum()
        return (
            f"{known} of {len(active)}; {_order(found.table, found.period, _FACTOR_PHASES):.0%}; "
            f"{precision(found.edges, chip, found.data.values.index):.0%}"
        )

    for title, (name, _, period) in _SERIES.items():
        data = _read(name)
        rhythms = exprlab.rhythm.detect(data, period=period)
        cycle = rhythms.summary()["period"]
        plain = _order(rhythms.table, cycle, _GENE_PHASES), activities(data, period=cycle)
        for source, options in _sources(title):
            result = resync(data, period=period, bootstrap=0, **options)
            cycle = result.population.period
            ours = _order(result.genes, cycle, _GENE_PHASES)
            what = f"{title}, {source}: order of genes' peaks"
            yield Row(what, f"{ours:.1%}", f"uncorrected {plain[0]:.1%}")
            what = f"{title}, {source}: known among active regulators; order; edges in ChIP"
            ours = activities(result.corrected, period=cycle, between="none")
            yield Row(what, ours, f"uncorrected {plain[1]}")


def _halves():
    table, (_, options) = _read(_SERIES["Kelliher"][0]), list(_sources("Kelliher"))[1]
    whole = resync(table, bootstrap=0, **options)
    data, population = whole.data.take_genes(_known(whole.data)), whole.population
    odd, even = (
        resync(data.take_samples(np.arange(first, 50, 2)), population=population, between="none")
        .genes.sort_index()
        .dropna(subset="peak_time")
        for first in (0, 1)
    )
    apart = np.abs((odd["peak_phase"] - even["peak_phase"] + 0.5) % 1 - 0.5)
    limit = np.hypot(*((half["peak_upper"] - half["peak_lower"]) / 2 for half in (odd, even)))
    what = "Kelliher's known genes: peaks from odd and even samples agree within their 95% limits"
    return Row(what, f"{(apart <= limit).mean():.0%}")
