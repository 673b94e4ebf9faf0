"""Cell asynchrony.

Budding series are from the Haase laboratory, and expression from Kelliher et al. 2016; the method was
developed on both. Budding errors are those of the fit itself. The simulation is `simulate resync`
with 500 genes, over three seeds. It follows the model that is fitted, so it is a best case. Its
errors are root mean squares against the single-cell profiles, relative to that of the raw series;
the baseline takes the first observed cycle as the profile.

The forecast is the only measure of error on real expression: samples to 150 minutes predict the later
ones, with errors relative to each gene's mean. The baselines are each gene's mean so far, its mean
over the last 70 minutes, and an undamped sinusoid of the best period. With budding counts exprlab
is a little better than a flat line. From expression alone it is not.
"""

import numpy as np
import pandas as pd

import exprlab
from exprlab.asynchrony import Assay, Population, fit_population, resync
from exprlab.io import read_budding
from exprlab.simulate.resync import DRIFT, INITIAL_SPREAD, PERIOD, resync_data, single_cell_profile
from validation._harness import Row, data_folder

_MARKERS = {"CLN2": "YPL256C", "HTB2": "YBL002W", "CLB2": "YPR119W", "SIC1": "YLR079W"}
_CYCLE = 70  # Minutes, roughly, in Kelliher's culture.


def measure():
    return [*_budding(), *_simulation(), *_forecast()]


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
    for source, covered in scores.dropna().groupby("source")["covered"]:
        ours = f"{covered.min():.0%}–{covered.max():.0%}"
        yield Row(f"Coverage of 95% bands with {source}, over the noise levels", ours)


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
        yield {
            "source": source,
            "noise": noise,
            "error": _rms(result.profiles.to_numpy() - truth) / _rms(raw),
            "first": _rms(raw[:, times < times[0] + PERIOD]) / _rms(raw),
            "covered": np.mean(np.asarray(inside)),
        }


def _forecast():
    folder = data_folder() / "rhythms"
    known = pd.read_csv(folder / "yeast_labels.tsv", sep="\t").query("B1 == 1")["gene"]
    counts = exprlab.read(folder / "kelliher2016_counts.tsv.gz")
    data = exprlab.Expression(
        1e6 * counts.values / counts.values.sum(), counts.samples, scale="linear"
    )
    data = data.take_genes(data.values.index.isin(known))
    times = data.samples["time"].to_numpy()
    early, budding = times <= 150, read_budding(folder / "budding_alpha_2014.tsv")

    def error(forecast):
        return np.median(_rms((forecast - data.matrix)[:, ~early], 1) / data.matrix.mean(axis=1))

    def wave_forecast(period):
        angles = 2 * np.pi * times / period
        design = np.column_stack([np.ones(len(times)), np.sin(angles), np.cos(angles)])
        return (design @ np.linalg.lstsq(design[early], data.matrix[:, early].T)[0]).T

    sinusoid = min(error(wave_forecast(period)) for period in range(60, 86))
    flat, recent = (
        error(data.matrix[:, used].mean(axis=1, keepdims=True))
        for used in (early, early & (times > 150 - _CYCLE))
    )
    peer = f"flat line {flat:.3f}; at the last cycle's mean {recent:.3f}; sinusoid {sinusoid:.3f}"
    for source, options in (("budding counts", {"budding": budding}), ("expression alone", {})):
        result = resync(data.take_samples(early), bootstrap=0, **options)
        ours = error(result.predict(times).to_numpy())
        what = f"Known cycling genes to 150 min, {source}: median forecast error"
        limit = 0.16 if options else 0.19
        yield Row(what, f"{ours:.3f}", peer, f"≤ {limit}", ours <= limit)
        peaks = result.genes.set_index("gene")["peak_phase"][list(_MARKERS.values())]
        order = [list(_MARKERS)[i] for i in np.argsort((peaks - peaks.iloc[0]).to_numpy() % 1)]
        what = f"Order of peaks (known: {', '.join(_MARKERS)}), {source}"
        yield Row(what, ", ".join(order), goal="as known", met=order == list(_MARKERS))
