"""Clusters.

Planted tables have 2 to 8 clusters of unequal size, with random profiles. Agreement is the adjusted
Rand index, with the genes in no cluster as one more class. The peer is scikit-learn's k-means on the
same points, with the number that has the best silhouette; it cannot answer "none". The thresholds
were chosen on other draws of such tables, and with Golub's samples in view.
"""

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from threadpoolctl import threadpool_limits

import exprlab
from exprlab._stats.clustering import cluster_profiles, cluster_samples
from validation._harness import Row, data_folder

_RUNS = 10


def measure():
    rng, folder = np.random.default_rng(21), data_folder()
    planted = {
        "600 genes × 12 samples": (cluster_profiles, lambda: _genes(rng, 600, 12, 1.0)),
        "1,000 genes × 24, of which 70% noise": (
            cluster_profiles,
            lambda: _genes(rng, 1000, 24, 0.3),
        ),
        "Samples, 4 to 12 in a cluster": (cluster_samples, lambda: _samples(rng)),
    }
    rows = [row for what, pair in planted.items() for row in _recovered(what, *pair)]
    return [*rows, *_structureless(rng, folder), *_real(folder)]


def _genes(rng, n_genes, n_samples, share):
    count = rng.integers(2, 9)
    truth = rng.choice(count, n_genes, p=rng.dirichlet([8] * count))
    truth[rng.random(n_genes) > share] = -1
    profiles = np.vstack([rng.normal(size=(count, n_samples)), np.zeros(n_samples)])
    values = profiles[truth] * rng.uniform(0.7, 1.3, (n_genes, 1))
    values += rng.normal(0, 0.5, values.shape)
    shapes = values - values.mean(axis=1, keepdims=True)
    return values, truth, shapes / shapes.std(axis=1, keepdims=True)


def _samples(rng):
    count = rng.integers(2, 9)
    truth = np.repeat(np.arange(count), rng.integers(4, 13, count))
    means = rng.normal(0, 1.5, (1000, count)) * (rng.random((1000, 1)) < 0.2)
    values = means[:, truth] + rng.normal(size=(1000, len(truth)))
    return values, truth, values.T


@threadpool_limits.wrap(1)
def _by_silhouette(points):
    counts = range(2, min(11, len(points)))
    fits = [KMeans(count, n_init=2, random_state=0).fit_predict(points) for count in counts]
    return max(fits, key=lambda labels: silhouette_score(points, labels))


def _recovered(what, method, draw):
    scores = []
    for _ in range(_RUNS):
        values, truth, points = draw()
        peer = _by_silhouette(points)
        # The peer may give the noise a cluster of its own.
        allowed = {truth.max(), len(np.unique(truth)) - 1}
        ours = method(values).labels
        agreement = [adjusted_rand_score(truth, labels) for labels in (ours, peer)]
        scores.append([*agreement, ours.max() == truth.max(), peer.max() in allowed])
    rand, peer_rand, right, peer_right = np.mean(scores, axis=0)
    yield Row(f"{what}: agreement", f"{rand:.2f}", f"{peer_rand:.2f}", "≥ 0.9", rand >= 0.9)
    what = f"{what}: number found, of {_RUNS} tables"
    yield Row(what, f"{right:.0%}", f"{peer_right:.0%}", "≥ 90%", right >= 0.9)


def _structureless(rng, folder):
    logs = pd.read_csv(folder / "cohorts" / "all_bneg.tsv.gz", sep="\t", index_col=0).to_numpy()
    tables = {
        "Normal noise": lambda n: rng.normal(size=(600, n)),
        "Real arrays, each gene shuffled": lambda n: rng.permuted(rng.choice(logs, 600), axis=1)[
            :, :n
        ],
        "Two normal factors": lambda n: (
            rng.normal(size=(600, 2)) @ rng.normal(size=(2, n)) + rng.normal(size=(600, n))
        ),
    }
    for what, draw in tables.items():
        drawn = [draw(rng.choice([6, 12, 24, 40])) for _ in range(_RUNS)]
        for kind, method in (("genes", cluster_profiles), ("samples", cluster_samples)):
            none = np.mean([method(values).labels.max() < 0 for values in drawn])
            label = f"{what}: no clusters of {kind}, of {len(drawn)} tables"
            yield Row(label, f"{none:.0%}", "0%", "≥ 90%", none >= 0.9)


def _real(folder):
    golub = folder / "selection"
    data = exprlab.read(golub / "golub_expression.tsv.gz", samples=golub / "golub_samples.tsv")
    found, truth = exprlab.cluster.find(data), data.samples["class"].to_numpy()
    logs = found.data.values
    points = logs.loc[logs.std(axis=1).nlargest(2000).index].T
    ours, peer = (
        pd.crosstab(labels, truth)
        for labels in (found.samples["cluster"].fillna(0).to_numpy(int), _by_silhouette(points))
    )
    texts = [f"{table.max(axis=1).sum()}, in {len(table)} clusters" for table in (ours, peer)]
    what = "Golub's 72 samples: in a cluster of their own leukaemia"
    yield Row(what, *texts, "≥ 65", ours.max(axis=1).sum() >= 65)
    for name in ("all_bneg", "pickrell"):
        summary = exprlab.cluster.find(
            exprlab.read(folder / "cohorts" / f"{name}.tsv.gz")
        ).summary()
        counts = f"{summary['n_sample_clusters']} of samples, {summary['n_gene_clusters']} of genes"
        yield Row(f"Clusters in one real population, `{name}`", counts)
