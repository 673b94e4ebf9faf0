"""Wavelets.

Agreement is with waveslim 1.8.4 on six yeast genes at 50 times. Coverage is the worst of Haar
levels 1–3 over 4,000 simulated series; our intervals equal waveslim's chi-square ones, and are shown
beside its Gaussian ones. Denoising errors are root mean squares relative to the noise, on 36 times.
The baseline is the best for each shape, chosen in hindsight, of the universal hard and soft
thresholds, moving means of 3, 5 and 7 times, and no smoothing. One of them usually beats the
default, which has to serve every shape.

The ANOVA compares two groups of three curves at 32 times, for 6,000 genes. Its peer is ANOVA time
by time, whose effects also get the best of those moving means, which wins on smooth shapes.
Known cycling genes are ranked no better than by a cosinor's amplitude, from a stored run.

Uneven times are those of real studies. Real noise comes from 48 replicate cultures of yeast, dealt at
random to two groups of three curves (two, for nitrogen), or from dealing a study's own samples of each time to its groups;
each rate is the mean of 12 deals, and single deals vary widely, as genes share their noise. Correlated noise is simulated, and falls to 0.5 over the median step.
"Interpolated" first fills an even grid of the shortest step (at most 64 times).
"""

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

import exprlab
from exprlab import wavelet
from validation._harness import Row, data_folder, roc_auc


def measure():
    return [*_agreement(), *_coverage(), *_denoising(), *_anova(), *_uneven(), *_ranking()]


def _course(values, genes=None, times=None):
    times = pd.DataFrame({"time": np.arange(values.shape[1]) if times is None else times})
    return exprlab.Expression(pd.DataFrame(values, genes), times, scale="log2")


def _agreement():
    folder = data_folder() / "rhythms" / "reference"
    modwt, variance, denoised = (
        pd.read_csv(folder / f"waveslim_{name}.csv") for name in ("modwt", "variance", "denoise")
    )

    def wide(rows, column):
        return rows.pivot(index="gene", columns="index", values=column).to_numpy()

    data = _course(wide(denoised, "input"))
    errors = {"Transform": [], "Variance and its intervals": [], "Universal thresholds": []}
    for name, levels in (("haar", 4), ("d4", 3), ("la8", 2)):
        parts = modwt[(modwt["filter"] == name) & (modwt["level"] != "input")]
        theirs = [wide(part, "value") for _, part in parts.groupby("level", sort=False)]
        ours = wavelet.transform(data, filter=name, levels=levels).coefficients
        errors["Transform"].append(ours - theirs)
        theirs = variance[variance["filter"] == name].sort_values(["gene", "level"])
        ours = wavelet.estimate_variance(data, filter=name, levels=levels)
        errors["Variance and its intervals"].append(
            ours[["variance", "lower", "upper"]].to_numpy()
            - theirs[["variance", "eta3_lower", "eta3_upper"]].to_numpy()
        )
    for rule in ("hard", "soft"):
        ours = wavelet.denoise(data, filter="d4", levels=3, threshold=rule, boundary="wrap")
        errors["Universal thresholds"].append(ours.to_numpy() - wide(denoised, rule))
    for what, parts in errors.items():
        worst = max(np.abs(part).max() for part in parts)
        yield Row(f"{what}: largest difference", f"{worst:.0e}", "", "≤ 1e-6", worst <= 1e-6)


def _coverage():
    random = np.random.default_rng(0)
    for n_times, rho in ((18, 0), (50, 0), (18, 0.5), (50, 0.5)):
        data = _course(lfilter([1], [1, -rho], random.normal(size=(4000, 50 + n_times)))[:, 50:])
        truth = []
        for half in (1, 2, 4):
            taps, lags = np.repeat([1, -1], half) / (2 * half), np.arange(2 * half)
            truth.append(taps @ rho ** np.abs(lags[:, None] - lags) @ taps / (1 - rho**2))
        covered = []
        for interval in ("chi-square", "gaussian"):
            table = wavelet.estimate_variance(data, levels=3, interval=interval)
            lower, upper = (table[end].to_numpy().reshape(-1, 3) for end in ("lower", "upper"))
            covered.append(((lower <= truth) & (truth <= upper)).mean(axis=0).min())
        what = f"Coverage of 95% intervals, {n_times} times, autocorrelation {rho}"
        peer = f"Gaussian: {covered[1]:.1%}"
        yield Row(what, f"{covered[0]:.1%}", peer, "≥ 93%", covered[0] >= 0.93)


def _denoising():
    random, times = np.random.default_rng(1), np.arange(36)
    phases = random.random((500, 1))
    shapes = {
        "no signal": 0 * phases * times,
        "a step of 8 noise SDs": 8 * (times > 10 + 15 * phases),
        "a weak cycle (2 SDs) of 16 steps": 2 * np.sin(2 * np.pi * (times / 16 + phases)),
        "a strong cycle (10 SDs) of 9 steps": 10 * np.sin(2 * np.pi * (times / 9 + phases)),
        "a strong cycle (10 SDs) of 6 steps": 10 * np.sin(2 * np.pi * (times / 6 + phases)),
    }
    for name, truth in shapes.items():
        data = _course(random.normal(truth))
        rules = ("adaptive", "hard", "soft")
        # Every gene has the shape, which normalization would take for the samples' brightness.
        found = {x: wavelet.denoise(data, threshold=x, between="none").to_numpy() for x in rules}
        found |= _moving_means(data.matrix)
        errors = pd.Series({key: np.sqrt(np.mean((x - truth) ** 2)) for key, x in found.items()})
        ours = errors.pop("adaptive")
        peer = f"{errors.min():.2f} ({errors.idxmin()})"
        yield Row(f"Error after denoising: {name}", f"{ours:.2f}", peer)


def _moving_means(series):
    means = {f"mean of {n}": uniform_filter1d(series, n) for n in (3, 5, 7)}
    return {"unsmoothed": series} | means


def _anova():
    random, along = np.random.default_rng(2), np.arange(32) / 32
    template = exprlab.simulate.wavelet_data(n_genes=6000).data

    def compare(curves):
        data = template.with_values(curves.reshape(6000, -1), step="Simulated.")
        return wavelet.analyse(data, group="group", period=60, between="none").anova

    def white(n_times=32):
        return random.normal(size=(6000, 6, n_times))

    shapes = {
        "step": 1.0 * (along >= 0.5),
        "bump": np.exp(-0.5 * ((along - 0.4) / 0.08) ** 2),
        "sine": np.sin(2 * np.pi * along),
    }
    for name, shape in shapes.items():
        found = compare(white() + np.outer([0, 0, 0, 3, 3, 3], shape))
        ours, peer = (np.std(e[:, 0] - 3 * shape) for e in (found.effects, found.pointwise_effects))
        what = f"ANOVA effect error over the time domain's: a {name} of 3 noise SDs"
        means = _moving_means(found.pointwise_effects[:, 0])
        smoothed = pd.Series({key: np.std(x - 3 * shape) / peer for key, x in means.items()})
        best = f"{smoothed.min():.2f}× ({smoothed.idxmin()})"
        yield Row(what, f"{ours / peer:.2f}×", best, "≤ 0.7×", ours <= 0.7 * peer)
    weak = white() + np.outer([0, 0, 0, 1.5, 1.5, 1.5], shapes["bump"])
    cases = {
        "false calls at 5%, white noise": (white(), True),
        "false calls, autocorrelation 0.5": (lfilter([1], [1, -0.5], white(64))[..., 32:], True),
        "false calls, a level per curve": (white() + white(1), True),
        "false calls, 15% missing": (np.where(white() > 1.04, np.nan, white()), True),
        "false calls, heavy tails (t₃)": (random.standard_t(3, (6000, 6, 32)), False),
        "power at 5%, a bump of 1.5 SDs": (weak, False),
    }
    for name, (curves, has_goal) in cases.items():
        ours, peer = (compare(curves).table[["p_value", "time_domain_p_value"]] < 0.05).mean()
        goal = ("3.5–6.5%", 0.035 <= ours <= 0.065) if has_goal else ()
        yield Row(f"ANOVA {name}", f"{ours:.1%}", f"{peer:.1%}", *goal)


def _uneven():
    random, folder = np.random.default_rng(3), data_folder()
    studies = {
        name: exprlab.read(
            folder / f"courses/{name}.tsv.gz", samples=folder / f"courses/{name}_samples.tsv"
        )
        for name in ("fission", "influenza")
    }
    stress = {
        n: exprlab.read(folder / f"regulators/yeast_{n}.tsv.gz") for n in ("heat", "nitrogen")
    }
    counts = exprlab.read(folder / "cohorts/yeast_wt.tsv.gz").values
    counts = counts[counts.min(axis=1) > 10].iloc[::4]
    real = np.log2(counts / counts.div(counts.mean(axis=1), axis=0).median()).to_numpy()
    for name, data in (studies | stress).items():
        times = np.unique(exprlab.wavelet.transform(data).series.times)
        title = f"Times of {name} ({len(times)})"
        lags = np.abs(times[:, None] - times) / np.median(np.diff(times))
        correlated = random.multivariate_normal(0 * times, 0.5**lags, (3000, 6))
        if name in studies:
            group = "strain" if name == "fission" else "Group"
            tables = [_dealt(data, group, random) for _ in range(12)]
        else:
            n_curves = min(6, real.shape[1] // len(times))
            deals = (random.permutation(real.shape[1])[: n_curves * len(times)] for _ in range(12))
            tables = [_curves(real[:, deal], times) for deal in deals]
        rate = np.mean([_false_calls(table) for table in tables])
        what = f"{title}: ANOVA false calls at 5%"
        yield Row(f"{what}, real noise", f"{rate:.1%}", "", "≤ 7%", rate <= 0.07)
        rate = _false_calls(_curves(correlated, times))
        yield Row(f"{what}, correlated noise", f"{rate:.1%}", "", "≤ 7%", rate <= 0.07)
        noise = random.permuted(real, axis=1)[:, : len(times)]
        noise = (noise - real.mean(axis=1, keepdims=True)) / real.std(axis=1, ddof=1, keepdims=True)
        grid = np.linspace(*times[[0, -1]], min(int(np.ptp(times) / np.diff(times).min()) + 1, 64))
        filled = np.array([np.interp(grid, times, row) for row in noise])
        ours, theirs = _on_noise(noise, times), _on_noise(filled, grid)
        what = f"{title}, real noise: coverage of the finest variance; noise left by denoising"
        text = "{:.0%}; {:.2f}".format
        yield Row(what, text(*ours), f"interpolated: {text(*theirs)}", "≥ 90%", ours[0] >= 0.9)


def _curves(values, times):
    values = values.reshape(len(values), -1)
    curve = np.arange(values.shape[1]) // len(times)
    sheet = {"time": np.resize(times, len(curve)), "group": curve % 2, "curve": curve}
    data = exprlab.Expression(pd.DataFrame(values), pd.DataFrame(sheet), scale="log2")
    return data.with_roles(subject="curve", factors=["group"])


def _dealt(data, group, random):
    sheet = exprlab.wavelet.transform(data).series.data.samples[["time", group]].copy()
    sheet[group] = sheet.groupby("time")[group].transform(random.permutation)
    sheet = sheet.rename(columns={group: "group"})
    return exprlab.Expression(data.values[sheet.index], sheet, scale=data.scale)


def _false_calls(data):
    return (wavelet.analyse(data, group="group").anova.table["p_value"].dropna() < 0.05).mean()


def _on_noise(values, times):
    data = _course(values, times=times)
    table = wavelet.estimate_variance(data, levels=1, between="none")
    left = wavelet.denoise(data, between="none").to_numpy().std()
    return ((table["lower"] <= 0.5) & (table["upper"] >= 0.5)).mean(), left


def _ranking():
    folder = data_folder() / "rhythms"
    known = pd.read_csv(folder / "yeast_labels.tsv", sep="\t").query("B1 == 1")["gene"]
    stored = pd.read_csv(folder / "reference/auc.csv").query("labels == 'B1'")
    stored = stored.set_index(["data", "method"])["auc"]
    for name, short in {
        "spellman_alpha": "alpha",
        "spellman_cdc15": "cdc15",
        "kelliher2016_counts": "kelliher",
    }.items():
        result = wavelet.analyse(exprlab.read(folder / f"{name}.tsv.gz"))
        ranking = result.ranking.dropna(subset="variance")
        auc = roc_auc(ranking["variance"].to_numpy(), ranking["gene"].isin(known).to_numpy())
        yield Row(
            f"Known cycling genes (B1) in {name}: AUC, level {result.cycle_level}",
            f"{auc:.3f}",
            f"amplitude {stored[short, 'amplitude (with trend term)']:.3f}; "
            f"standard deviation {stored[short, 'standard deviation only']:.3f}",
        )
