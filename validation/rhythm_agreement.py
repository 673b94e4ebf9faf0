"""Rhythm tests beside R.

Spellman's alpha series and two liver series, against stored output of GeneCycle 1.1.6, MetaCycle 1.2.1,
limma 3.54.1, qvalue 2.30.0, `lm` and `MASS::rlm`. Differences are the largest over genes, relative for p-values.
"""

import numpy as np
import pandas as pd

import exprlab
from exprlab._stats.fdr import adjust
from exprlab.rhythm import detect
from validation._harness import Row, data_folder


def _reference(name):
    return pd.read_csv(data_folder() / "rhythms" / "reference" / name, index_col=0)


def _run(series, reference, scale=None, **options):
    data = exprlab.read(data_folder() / "rhythms" / f"{series}.tsv.gz")
    data = data.take_genes(data.values.index.isin(reference.index))
    if scale:
        data = data.with_values(data.matrix, scale=scale, step="Taken as it is.")
    return detect(data, between="none", **options)  # The peers got the values as they are.


def _table(series, reference, **options):
    return _run(series, reference, **options).table.set_index("gene").loc[reference.index]


def _gap(ours, theirs, relative=False):
    """The largest difference where R has an answer. NaN of ours there would show as NaN."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    known = ~np.isnan(theirs)
    return float(np.max(np.abs(ours - theirs)[known] / (theirs[known] if relative else 1)))


def spectral_gaps():
    spectra, g = _reference("genecycle_alpha_spectrum.csv"), _reference("genecycle_alpha.csv.gz")
    options = {"method": "spectrum", "permutations": 100}
    result = _run("spellman_alpha", g, **options)
    known = _table("spellman_alpha", g, period=63, **options)
    fisher = _table("spellman_alpha", g, method="fisher")
    return {
        "Rank spectrum": _gap(result.spectrum.set_index("gene").loc[spectra.index], spectra),
        "g, unknown period": _gap(result.table.set_index("gene").g.loc[g.index], g.g_max),
        "g, known period": _gap(known.g, g.g_k4),
        "Fisher's p": _gap(fisher.p_value, g.fisher_p, relative=True),
    }


def regression_gaps():
    lm, limma = _reference("fourier_alpha.csv"), _reference("limma_cosinor_alpha.csv")
    lomb = _reference("lombscargle_alpha.csv")
    ours = _table("spellman_alpha", lm, method="fourier", period=63)
    moderated = _table("spellman_alpha", limma, method="fourier", period=63, moderated=True)
    power = _table("spellman_alpha", lomb, method="lomb-scargle", period=(56, 70))
    shared = ["amplitude", "peak_time", "pve"]
    return {
        "Fourier amplitude, peak time, PVE": _gap(ours[shared], lm[shared]),
        "Fourier p": _gap(ours.p_value, lm.p, relative=True),
        "Moderated Fourier p": _gap(moderated.p_value, limma.p, relative=True),
        "Lomb–Scargle power": _gap(power.power, lomb.PeakSPD),
        "Lomb–Scargle period": _gap(power.period, lomb.Period),
    }


def jtk_gaps():
    cases = {
        "alpha": ("spellman_alpha", {"period": (56, 70)}),
        "hughes2h": ("hughes2009_liver_2h", {"period": (20, 28)}),
        "menet": ("menet2012_liver", {"period": 24, "scale": "log2"}),
    }
    gaps = {}
    for name, (series, options) in cases.items():
        theirs = _reference(f"jtk_{name}.csv")
        ours = _table(series, theirs, method="jtk", **options).query("status == 'ok'")
        gaps[f"JTK p, {name}"] = _gap(ours.p_value, theirs["ADJ.P"][ours.index], relative=True)
    return gaps


def fdr_gaps():
    theirs = _reference("fdr_alpha.csv")
    columns = {"bh": "BH", "by": "BY", "storey": "q_lambda05"}
    return {
        f"FDR, {method}": _gap(adjust(theirs.p.to_numpy(), method), theirs[column], relative=True)
        for method, column in columns.items()
    }


def robust_regression_correlation():
    theirs = _reference("fourier_alpha.csv")
    ours = _table("spellman_alpha", theirs, method="regression", period=63, permutations=100)
    angle = 2 * np.pi * ours.peak_time / 63
    coefficients = np.r_[ours.amplitude * np.sin(angle), ours.amplitude * np.cos(angle)]
    return np.corrcoef(coefficients, np.r_[theirs.mm_sin, theirs.mm_cos])[0, 1]


def jtk_same_wave():
    theirs = _reference("jtk_alpha.csv")
    ours = _table("spellman_alpha", theirs, method="jtk", period=(56, 70))
    columns = ours[["period", "jtk_lag", "jtk_amplitude"]]
    return np.isclose(columns, theirs[["PER", "LAG", "AMP"]], atol=1e-6).all(axis=1).mean()


def measure():
    gaps = spectral_gaps() | regression_gaps() | jtk_gaps() | fdr_gaps()
    return [
        *(Row(what, f"{gap:.0e}", goal="≤ 1e-6", met=gap <= 1e-6) for what, gap in gaps.items()),
        Row("JTK period, lag and amplitude all equal, alpha", f"{jtk_same_wave():.1%} of genes"),
        Row(
            "Robust regression: correlation with MM coefficients",
            f"{robust_regression_correlation():.3f}",
        ),
    ]
