"""The default rhythm test on real data.

Raw files, default options, no period given. B1 is a set of 113 yeast genes known from small-scale experiments to
cycle, as distributed with Bioconductor's yeastCC. AUC is that of `score`, over the tested genes. The JTK figures are
from our JTK, which equals MetaCycle's, given a period range around the known cycle.
"""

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


def b1_figures(result):
    """Return the AUC, the B1 genes in the top 300, and those at q < 0.05."""
    labels = pd.read_csv(data_folder() / "rhythms" / "yeast_labels.tsv", sep="\t")
    table = result.table.query("status == 'ok'")
    known = table.gene.isin(labels.gene[labels.B1 == 1]).to_numpy()
    return (
        roc_auc(table.score.to_numpy(), known),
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


def measure():
    rows = []
    for name, (goal, periods) in YEAST.items():
        result = detect(name)
        (auc, top, called), jtk = (
            b1_figures(result),
            b1_figures(detect(name, method="jtk", period=periods)),
        )
        what = f"{name} (period {result.shared_period:g}, {len(result.rhythmic)} calls)"
        rows.append(
            Row(f"B1 AUC, {what}", f"{auc:.3f}", f"JTK {jtk[0]:.3f}", f"≥ {goal}", auc >= goal)
        )
        goals = ("≥ 70", min(top, called) >= 70) if name == "spellman_alpha" else ()
        what = f"B1 genes in the top 300 and at q < 0.05, {name}"
        rows.append(Row(what, f"{top}, {called}", f"JTK {jtk[1]}, {jtk[2]}", *goals))
    period, called, apart = liver_clock()
    return [
        *rows,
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
