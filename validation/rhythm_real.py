"""The default rhythm test on real data.

Raw files and default options; calls are at q < 0.05. B1 is a set of 113 yeast genes known from
small-scale experiments to cycle, as distributed with Bioconductor's yeastCC. The default test and
its `score` were chosen on these four yeast series and this set, so they flatter it. It estimates
the period, while the peers are given it: JTK (ours, which equals MetaCycle's) as a range, and a
moderated cosinor (which equals limma's), without and with a linear trend, as the range's middle.

The default calls more known genes than those peers in alpha and cdc15, and fewer in cdc28 and Kelliher's series, whose
noise is autocorrelated, which the peers ignore. It ranks no better than the cosinor's amplitude alone.

The short liver designs are the wild type of GSE34018, whose 17 clock genes are model-labelled, and cuts of Zhang et al.
2014. There a call is confirmed if the left-over samples give p < 0.05 by a plain cosinor, and a peak within 4 h. The
test's weights, the share of ranks in it, its variance trend and its allowance for peaked waves were chosen on these too. The malaria parasites
(P. vivax) are one cycle from each of two donors; peaks are alike within 6 h, after the donors' mean shift. The limit on
autocorrelation within one cycle was chosen on them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import exprlab
from validation._harness import Row, data_folder, roc_auc

YEAST = {
    "spellman_alpha": (0.90, (56, 70)),
    "spellman_cdc15": (0.90, (100, 130)),
    "spellman_cdc28": (0.87, (80, 100)),
    "kelliher2016_counts": (0.92, (60, 80)),
}
CLOCK = (
    "Arntl Npas2 Clock Per1 Per2 Per3 Cry1 Cry2 Nr1d1 Nr1d2 Rorc Dbp Tef Hlf Nfil3 Ciart Bhlhe41"
)
TESTS = ({}, {"method": "jtk"}, {"method": "fourier", "moderated": True})


def detect(name, **options):
    return exprlab.rhythm.detect(
        exprlab.read(data_folder() / "rhythms" / f"{name}.tsv.gz"), **options
    )


def b1_figures(result, order="score"):
    """Return the AUC, the B1 genes in the top 300, and those at q < 0.05."""
    labels = pd.read_csv(data_folder() / "rhythms" / "yeast_labels.tsv", sep="\t")
    table = result.table.query("status == 'ok'").sort_values(order, ascending=False, kind="stable")
    known = table.gene.isin(labels.gene[labels.B1 == 1]).to_numpy()
    return (
        roc_auc(table[order].to_numpy(), known),
        known[:300].sum(),
        known[table.q_value < 0.05].sum(),
    )


def liver_clock():
    """Return the period, whether Dbp and Clock are called, and the hours between their peaks."""
    result = detect("hughes2009_liver_2h")
    probes = pd.read_csv(data_folder() / "rhythms" / "hughes2009_probes.tsv.gz", sep="\t")
    best = result.table.merge(probes.rename(columns={"gene": "symbol", "probe": "gene"}))
    best = best.drop_duplicates("symbol").set_index("symbol").loc[["Dbp", "Clock"]]
    apart = (best.peak_time["Dbp"] - best.peak_time["Clock"]) % result.shared_period
    return result.shared_period, (best.q_value < 0.05).all(), apart


def _yeast():
    margins = []
    for name, (goal, periods) in YEAST.items():
        cosinor = {"method": "fourier", "moderated": True, "period": np.mean(periods)}
        results = {
            "ours": detect(name),
            "JTK": detect(name, method="jtk", period=periods),
            "cosinor": detect(name, trend=False, **cosinor),
            "with a trend": detect(name, trend=True, **cosinor),
        }
        figures = {key: b1_figures(result) for key, result in results.items()}
        calls = {key: f"{x[2]} of {len(results[key].rhythmic):,}" for key, x in figures.items()}
        auc, top, called = figures.pop("ours")
        margins.append([called, *(x[2] for x in figures.values())])
        yield Row(
            f"{name} (period {results['ours'].shared_period:g}): B1 genes among the calls",
            calls.pop("ours"),
            "; ".join(f"{key} {text}" for key, text in calls.items()),
            *(("≥ 70, and in the top 300", min(top, called) >= 70) if "alpha" in name else ()),
        )
        strongest = max(figures.values())
        amplitude = b1_figures(results["with a trend"], "amplitude")
        yield Row(
            f"{name}: B1 AUC, and B1 genes in the top 300",
            f"{auc:.3f}, {top}",
            "best of those tests {:.3f}, {}; ".format(*strongest)
            + "amplitude alone {:.3f}, {}".format(*amplitude),
            f"AUC ≥ {goal}",
            auc >= goal,
        )
    ours, *peers = np.transpose(margins)
    ratios = ours / np.max(peers, axis=0)
    yield Row(
        "B1 genes called, over those of each series' best peer: median and range",
        f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})",
    )


def wild_type_liver():
    folder = data_folder() / "courses"
    both = exprlab.read(folder / "reverb.tsv.gz", samples=folder / "reverb_samples.tsv")
    return exprlab.as_expression(both, where={"genotype": "wild-type"})


def clock_calls(data, **options):
    """Return the number of clock genes that are called, and of all genes."""
    result = exprlab.rhythm.detect(data, period=24, **options)
    return len(set(CLOCK.split()) & set(result.names(result.rhythmic))), len(result.rhythmic)


def _liver_cuts():
    liver = exprlab.read(data_folder() / "courses" / "zhang_liver.tsv.gz")
    hours = (liver.samples["time"] - liver.samples["time"].min()).to_numpy()
    counts = []
    # The step, the hours that are kept, and the hours after which times count as replicates.
    for name, step, span, fold in (
        ("6 × 1", 4, 24, 48),
        ("8 × 1", 6, 48, 48),
        ("4 × 2", 6, 48, 24),
        ("6 × 2", 4, 48, 24),
        ("12 × 1", 4, 48, 48),
    ):
        kept = (hours % step == 0) & (hours < span)
        timed = replace(liver, samples=liver.samples.assign(time=hours % fold))
        rest = exprlab.rhythm.detect(timed.take_samples(~kept), period=24, method="fourier").table
        figures = []
        for options in TESTS:
            called = exprlab.rhythm.detect(timed.take_samples(kept), period=24, **options).rhythmic
            again = rest.loc[called.index]
            near = np.abs((again.peak_time - called.peak_time + 12) % 24 - 12) <= 4
            figures.append(((near & (again.p_value < 0.05)).sum(), len(called)))
        counts.append([confirmed for confirmed, _ in figures])
        ours, *peers = ("{:,} of {:,}".format(*figure) for figure in figures)
        yield Row(
            f"Mouse liver cut to {name}: confirmed calls",
            ours,
            "JTK {}; cosinor {}".format(*peers),
            "≥ 0.8× the cosinor's",
            counts[-1][0] >= 0.8 * counts[-1][2],
        )
    ours, jtk, cosinor = np.sum(counts, axis=0)
    yield Row(
        "Their sum",
        f"{ours:,}",
        f"JTK {jtk:,}; cosinor {cosinor:,}",
        "≥ the cosinor's, and 2× JTK's",
        ours >= max(cosinor, 2 * jtk),
    )


def _one_cycle():
    liver = wild_type_liver()
    ours, *peers = (clock_calls(liver, **options) for options in TESTS)
    yield Row(
        "Mouse liver, 6 times × 2: clock genes among the calls",
        "{} of {:,}".format(*ours),
        "JTK {} of {:,}; cosinor {} of {:,}".format(*peers[0], *peers[1]),
        "≥ 12",
        ours[0] >= 12,
    )
    donors = [exprlab.read(data_folder() / f"courses/vivax_{n}.tsv.gz") for n in ("08", "09")]
    texts, met = [], []
    for options in TESTS:
        tables = [exprlab.rhythm.detect(d, period=48, **options).table for d in donors]
        first, second = (table.set_index("gene") for table in tables)
        parts = []
        for own, other in ((first, second), (second, first)):
            peaks = own.peak_time[own.q_value < 0.05]
            turns = np.exp(2j * np.pi * (peaks - other.peak_time).dropna().to_numpy() / 48)
            alike = np.mean(np.abs(np.angle(turns / turns.mean())) <= 2 * np.pi * 6 / 48)
            parts.append(f"{len(peaks):,} ({alike:.0%})")
            met.append(len(peaks) >= 2500 and alike >= 0.8)
        texts.append(", ".join(parts))
    yield Row(
        "Malaria, two donors: calls, and the share that peak alike in the other",
        texts[0],
        "JTK {}; cosinor {}".format(*texts[1:]),
        "≥ 2,500 (80%)",
        all(met[:2]),
    )


def responses():
    """Return courses that respond once: to influenza in three groups of mice, and to stress."""
    folder = data_folder()
    lungs = exprlab.read(
        folder / "courses/influenza.tsv.gz", samples=folder / "courses/influenza_samples.tsv"
    )
    courses = {group: exprlab.as_expression(lungs, where={"Group": group}) for group in "CKM"}
    stresses = ("yeast_heat", "yeast_nitrogen")
    return courses | {name: exprlab.read(folder / f"regulators/{name}.tsv.gz") for name in stresses}


def _patterns():
    found = [exprlab.rhythm.detect(data) for data in responses().values()]
    right = sum(result.pattern == "response" and result.rhythmic.empty for result in found)
    what = "Influenza (three groups), heat and nitrogen stress: responses with no rhythmic gene"
    return Row(what, f"{right} of {len(found)}", goal="all", met=right == len(found))


def measure():
    period, called, apart = liver_clock()
    return [
        *_yeast(),
        *_one_cycle(),
        *_liver_cuts(),
        _patterns(),
        Row(
            "Mouse liver every 2 h: period", f"{period:g} h", goal="23–25 h", met=23 <= period <= 25
        ),
        Row(
            "Dbp and Clock called; hours between their peaks",
            f"{'yes' if called else 'no'}; {apart:.1f}",
            goal="9–15",
            met=bool(called and 9 <= apart <= 15),
        ),
    ]
