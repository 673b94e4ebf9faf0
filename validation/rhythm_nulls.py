"""The default rhythm test on real noise.

Samples of three cohorts without a time course (lymphoblastoid lines and yeast replicates as counts, leukaemias on
arrays) are drawn at random and given times, evenly over one day and over two in turn. Each run has 2,000 random genes
and the period given. Real genes share much of their noise, so one chance alignment can call hundreds at once. The peer
is the moderated cosinor (ours, which equals limma's). The prior of variances at six samples was widened on other draws
from these cohorts.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import exprlab
from validation._harness import Row, data_folder

COHORTS = ("pickrell", "yeast_wt", "all_bneg")
RUNS = 40


def null_course(cohort, n_samples, days, rng):
    genes = np.zeros(len(cohort.values), dtype=bool)
    genes[rng.permutation(len(genes))[:2000]] = True
    data = cohort.take_genes(genes).take_samples(rng.permutation(len(cohort.samples))[:n_samples])
    times = np.arange(n_samples) * 24 * days / n_samples
    return replace(data, samples=pd.DataFrame({"time": times}, index=data.samples.index))


def measure():
    cohorts = [exprlab.read(data_folder() / "cohorts" / f"{name}.tsv.gz") for name in COHORTS]
    rows, rng = [], np.random.default_rng(0)
    for n_samples in (6, 8, 12, 24):
        calls = []
        for cohort in cohorts:
            for run in range(RUNS):
                data = null_course(cohort, n_samples, 1 + run % 2, rng)
                tests = {}, {"method": "fourier", "moderated": True}
                found = [exprlab.rhythm.detect(data, period=24, **options) for options in tests]
                calls.append([len(result.rhythmic) > 0 for result in found])
        ours, peer = np.mean(calls, axis=0)
        what = f"{n_samples} samples: runs with any call, of {len(calls)}"
        rows.append(Row(what, f"{ours:.1%}", f"{peer:.1%}", "≤ 7%", ours <= 0.07))
    return rows
