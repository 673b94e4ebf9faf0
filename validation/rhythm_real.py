"""The default rhythm test on real data.

Raw files and default options; calls are at q < 0.05. B1 is a set of 113 yeast genes known from
small-scale experiments to cycle, as distributed with Bioconductor's yeastCC. The default test and
its `score` were chosen on these four yeast series and this set, so they flatter it. It estimates
the period, while the peers are given it: JTK (ours, which equals MetaCycle's) as a range, and a
moderated cosinor (which equals limma's), without and with a linear trend, as the range's middle.

The default finds far more known genes than JTK in two series, but about as many as a cosinor with
a trend in three, and half as many in cdc28. It makes fewer calls in all than that cosinor, which
ignores autocorrelation. It ranks no better than the cosinor's amplitude alone. In one day of six times it
finds few clock genes or none, where the cosinor finds most. The liver designs are the wild type
of GSE34018 and cuts of Zhang et al. 2014; their 20 clock genes are model-labelled.
"""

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


def _short_designs():
    folder = data_folder() / "courses"
    clock = pd.read_csv(data_folder() / "rhythms" / "mouse_clock_genes.tsv")["gene"]
    liver = exprlab.read(folder / "zhang_liver.tsv.gz")
    hours = liver.samples["time"] - liver.samples["time"].min()
    reverb = exprlab.read(folder / "reverb.tsv.gz", samples=folder / "reverb_samples.tsv")
    designs = {
        "6 times × 2": exprlab.as_expression(reverb, where={"genotype": "wild-type"}),
        "6 times × 1": liver.take_samples(((hours % 4 == 0) & (hours < 24)).to_numpy()),
        "12 times × 1": liver.take_samples((hours % 4 == 0).to_numpy()),
    }
    for name, data in designs.items():
        texts = []
        for options in ({}, {"method": "jtk"}, {"method": "fourier", "moderated": True}):
            called = exprlab.rhythm.detect(data, period=24, **options).rhythmic["gene"]
            known = clock.isin(
                data.genes["symbol"][called] if "symbol" in data.genes else called
            ).sum()
            texts.append(f"{known} of {len(called):,}")
        what = f"Mouse liver, {name}, period given: clock genes among the calls"
        yield Row(what, texts[0], "JTK {}; cosinor {}".format(*texts[1:]))


def measure():
    period, called, apart = liver_clock()
    return [
        *_yeast(),
        *_short_designs(),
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
