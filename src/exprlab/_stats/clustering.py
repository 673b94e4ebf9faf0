"""Clusters that can be found again: Ward's tree refined by k-means, and judged by resampling.

Any cloud of points can be cut into k parts. A number of clusters is accepted only if each cluster
is stable, which means that points left out of the fit return to it; and if the clusters are tighter
than the parts of one normal cloud of the same shape, since a long cloud is cut in the same place
every time. The largest such number is chosen, and there may be none.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np
from scipy.cluster.hierarchy import cophenet, fcluster, leaves_list, linkage
from scipy.linalg import eigh
from scipy.spatial.distance import squareform
from scipy.special import betainc, stdtr

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import generator, run_tasks
from exprlab._stats.projection import centred, unit_rows
from exprlab._stats.ranks import evenly

Draw: TypeAlias = Callable[[Floats, np.random.Generator], Floats]

MOST_CLUSTERS = 12
"""A convention: each further number of clusters that is tried costs a fit to every resample."""
STABLE = 0.8
"""A convention: on average, a cluster's members return to it four times in five."""
VARIABLE_GENES = 2000
"""The genes that shape the clusters. Scaling makes the noise of the others look like a profile."""
_P_LIMIT = 0.02
"""Below 0.05, since several numbers of clusters may be tried."""
_MAX_POINTS, _MAX_AXES = 1000, 50
"""A tree's cost grows with the square of its points. Further axes hold little but noise."""
_FEWEST_GENES, _FEWEST_SAMPLES = 5, 2
_LEAST_SHARE = 0.02
"""A cluster with fewer members, or a smaller share of the genes, does not count as one."""
_ROUNDS, _STEPS, _NULL_TABLES = 10, 15, 10
"""Rounds of resampling, steps of a fit, and null tables. Conventions: time against precision."""


@dataclass(frozen=True)
class Clustering:
    """Clusters of the rows of a matrix, numbered from 0.

    Attributes
    ----------
    labels
        Each row's cluster, or -1 for none.
    stability
        The share of resampled fits that put the row in its cluster; NaN without one.
    order
        The rows in an order for drawing: by cluster, with like rows together.
    by_count
        For 2, 3… clusters, the stability of the least stable. Empty if the number was given.
    """

    labels: Ints
    stability: Floats
    order: Ints
    by_count: Floats


def cluster_profiles(
    values: Floats, count: int | None = None, *, selected: bool = False, seed: int = 0
) -> Clustering:
    """Cluster genes × samples by the shape of their profiles, that is, by correlation.

    Gaps take their gene's mean. Without a ``count``, genes that fit no cluster better than noise
    would are left out. Clusters are numbered by the column in which they peak.

    Stray values give each sample a crowd of genes, so clusters must be tighter than those of
    shuffled profiles. A factor that touches every gene by a normal amount gives two opposite
    crowds, so they must also beat a normal cloud, unless the genes were ``selected`` for changing.
    """
    profiles = centred(values)
    shapes, df = unit_rows(profiles), values.shape[1] - 1
    variable = shapes[_most_variable(profiles)]
    axes = _principal_axes(variable)
    points, dense = shapes @ axes, _in_company(variable, seed)
    if dense.sum() < _FEWEST_GENES * (count or 2):
        if count is None:
            return _no_clusters(shapes, np.empty(0))
        dense[:] = True
    core = unit_rows(_at_most(variable[dense], _MAX_POINTS) @ axes)
    fits = _Fits.of(core, count, on_sphere=True, seed=seed)
    fewest = max(_FEWEST_GENES, int(_LEAST_SHARE * len(core)))
    by_count = fits.by_count(fewest) if count is None else np.empty(0)
    chosen = count or _largest_accepted(fits, by_count, fewest, seed)
    nulls = [(_shuffled, variable), (_normal_like, unit_rows(variable @ axes))][
        : 1 if selected else 2
    ]
    if chosen is None or not (
        count or all(_crowded(*null, int(dense.sum()), chosen, seed) for null in nulls)
    ):
        return _no_clusters(shapes, by_count)

    nearest = fits.assign(points, chosen)
    stability = (fits.reassign(points, chosen) == nearest).mean(axis=0)
    fit = np.einsum("ij,ij->i", points, fits.centres[chosen][nearest])
    fitting = np.ones(len(fit), dtype=bool) if count else _beyond_noise(fit, df, chosen)
    peaks = (fits.centres[chosen] @ axes.T).argmax(axis=1)
    labels = _renumbered(np.where(fitting, nearest, -1), peaks)
    order = np.lexsort((-fit, labels % (chosen + 1)))
    return Clustering(labels, np.where(fitting, stability, np.nan), order, by_count)


def cluster_samples(values: Floats, count: int | None = None, *, seed: int = 0) -> Clustering:
    """Cluster the columns of genes × samples by Euclidean distance over the most variable genes.

    Without a ``count``, a sample that is far from all others is in no cluster. The largest cluster
    comes first.
    """
    profiles = centred(values)
    points = profiles[_most_variable(profiles)].T
    points = points @ _principal_axes(points)
    if count is None and len(points) < 2 * _FEWEST_SAMPLES:
        return _no_clusters(points, np.empty(0))
    core = evenly(len(points), _MAX_POINTS)
    fits = _Fits.of(points[core], count, on_sphere=False, seed=seed)
    by_count = fits.by_count(_FEWEST_SAMPLES) if count is None else np.empty(0)
    chosen = count or _largest_accepted(fits, by_count, _FEWEST_SAMPLES, seed)
    if chosen is None:
        return _no_clusters(points, by_count)

    nearest = fits.assign(points, chosen)
    stability = (fits.reassign(points, chosen) == nearest).mean(axis=0)
    stability[core] = fits.held_out_stability(chosen)
    sizes = np.bincount(nearest, minlength=chosen)
    fitting = sizes[nearest] >= (1 if count else _FEWEST_SAMPLES)
    labels = _renumbered(np.where(fitting, nearest, -1), -sizes)
    order = _leaf_order(points)
    order = order[np.argsort(labels[order] % (chosen + 1), kind="stable")]
    return Clustering(labels, np.where(fitting, stability, np.nan), order, by_count)


def adjusted_rand(first: Ints, second: Ints) -> float:
    """Return the agreement of two sets of labels: 1 if they are alike, and about 0 by chance.

    >>> adjusted_rand(np.array([0, 0, 1, 1]), np.array([5, 5, 2, 2]))
    1.0
    """

    def pairs(*labels: Ints) -> float:
        sizes = np.unique(np.array(labels), axis=1, return_counts=True)[1]
        return float(sizes @ (sizes - 1) / 2)

    one, other = pairs(first), pairs(second)
    chance = one * other / max(len(first) * (len(first) - 1) / 2, 1)
    return (pairs(first, second) - chance) / ((one + other) / 2 - chance or 1)


@dataclass(frozen=True)
class _Fits:
    """The centres for each number of clusters: of all points, and without each ``held_out`` lot."""

    points: Floats
    on_sphere: bool
    centres: dict[int, Floats]
    held_out: list[Ints]
    refits: list[dict[int, Floats]]

    @classmethod
    def of(cls, points: Floats, count: int | None, *, on_sphere: bool, seed: int) -> "_Fits":
        n, rng = len(points), generator(seed)
        counts = [count] if count else list(range(2, min(MOST_CLUSTERS, n // 2 + 1) + 1))
        # Halves are the hardest test, but among few points they would lack whole clusters.
        folds = min(max(200 // n, 2), n)
        rounds = range(_ROUNDS if folds < n else 1)
        lots = [lot for _ in rounds for lot in np.array_split(rng.permutation(n), folds)]
        parts = [points, *(np.delete(points, lot, axis=0) for lot in lots)]
        centres, *refits = run_tasks(
            _centres, parts, shared=(counts, on_sphere), label="Resampling clusters"
        )
        return cls(points, on_sphere, centres, lots, refits)

    def assign(self, points: Floats, count: int) -> Ints:
        return _nearest(points, self.centres[count])

    def reassign(self, points: Floats, count: int) -> Ints:
        """Return refits × points of clusters. A refit's cluster is the one it mostly overlaps."""
        labels, rows = self.assign(self.points, count), []
        for refit in self.refits:
            pairs = _nearest(self.points, refit[count]) * count + labels
            overlap = np.bincount(pairs, minlength=count * count).reshape(count, count)
            rows.append(overlap.argmax(axis=1)[_nearest(points, refit[count])])
        return np.array(rows)

    def held_out_stability(self, count: int) -> Floats:
        returned = self.reassign(self.points, count) == self.assign(self.points, count)
        out = np.zeros(returned.shape, dtype=bool)
        for row, lot in zip(out, self.held_out, strict=True):
            row[lot] = True
        shares: Floats = (returned & out).sum(axis=0) / out.sum(axis=0)
        return shares

    def by_count(self, fewest: int) -> Floats:
        """Return the stability of the least stable cluster, or 0 without two that are not tiny."""
        least = []
        for count in self.centres:
            labels = self.assign(self.points, count)
            sizes = np.bincount(labels)
            sums = np.bincount(labels, self.held_out_stability(count))[sizes >= fewest]
            least.append((sums / sizes[sizes >= fewest]).min() if len(sums) > 1 else 0.0)
        return np.array(least)


def _centres(counts: list[int], on_sphere: bool, points: Floats) -> dict[int, Floats]:
    """Cut Ward's tree into each number of clusters, and refine them by Lloyd's k-means."""
    found = {}
    for count, labels in zip(counts, _cuts(linkage(points, "ward"), counts), strict=True):
        for _ in range(_STEPS):
            members = labels == np.flatnonzero(np.bincount(labels))[:, None]
            centres = members @ points / members.sum(axis=1, keepdims=True)
            centres = unit_rows(centres) if on_sphere else centres
            labels, before = _nearest(points, centres), labels
            if (labels == before).all():
                break
        found[count] = centres
    return found


def _cuts(tree: Floats, counts: list[int]) -> list[Ints]:
    """Cut a tree as ``fcluster`` does, but call it once: its checks cost more than a cut.

    It numbers clusters along the leaves, so a coarser cut joins runs of the finest one's.
    """
    if len(counts) > 1 and counts[-1] > len(tree):  # A cluster for each point is numbered apart.
        return _cuts(tree, counts[:-1]) + _cuts(tree, counts[-1:])
    finest = fcluster(tree, counts[-1], "maxclust").astype(np.int64) - 1
    if len(counts) == 1:
        return [finest]
    firsts = np.unique(finest, return_index=True)[1]
    heights = squareform(cophenet(tree))[firsts[:-1], firsts[1:]]
    limits = np.append(np.sort(heights)[::-1], np.full(counts[-1], -1))
    return [np.append(0, np.cumsum(heights > limits[count - 1]))[finest] for count in counts]


def _nearest(points: Floats, centres: Floats) -> Ints:
    nearest: Ints = (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
    return nearest


def _largest_accepted(fits: _Fits, by_count: Floats, fewest: int, seed: int) -> int | None:
    """Return the most clusters that are stable, and whose closest pair is not one cloud."""
    counts = (np.flatnonzero(by_count >= STABLE) + 2).tolist()
    stable = {count: fits.assign(fits.points, count) for count in counts}
    large = {k: np.flatnonzero(np.bincount(labels) >= fewest) for k, labels in stable.items()}
    for count in sorted(stable, key=lambda k: -len(large[k])):
        labels = stable[count]
        if fits.on_sphere:  # Leaving out the tiny clusters between two would open a gap there.
            labels = large[count][_nearest(fits.points, fits.centres[count][large[count]])]
        pairs = [np.isin(labels, pair) for pair in combinations(large[count], 2)]
        closest = min(pairs, key=lambda pair: _separation(fits.points[pair], labels[pair]))
        if _two_clouds(fits.points[closest], labels[closest], seed):
            return int(count)
    return None


def _separation(points: Floats, labels: Ints) -> float:
    """Return the share of variance between two clusters, along the line through their centres."""
    side = labels == labels[0]
    along = points @ (points[side].mean(axis=0) - points[~side].mean(axis=0))
    return float(np.corrcoef(along, side)[0, 1] ** 2)


def _two_clouds(points: Floats, labels: Ints, seed: int) -> bool:
    """Test a split against the best splits of normal clouds with the same principal variances."""
    points, side, rng = points - points.mean(axis=0), labels == labels[0], generator(seed)
    n, lengths = len(points), np.linalg.svd(points, compute_uv=False)[: len(points) - 1]
    observed = np.square(points[side].sum(axis=0)).sum() * n / (side.sum() * (~side).sum())
    draws = rng.normal(size=(min(max(20_000 // n, 99), 499), n, len(lengths)))
    clouds = np.linalg.qr(draws - draws.mean(axis=1, keepdims=True))[0] * lengths
    # Start from the best cut along each of the first axes, and refine by k-means.
    best, counts = np.zeros(len(clouds)), np.arange(1, n)
    for axis in range(min(3, len(lengths))):
        order = clouds[..., axis].argsort(axis=1)
        sums = np.take_along_axis(clouds, order[..., None], axis=1).cumsum(axis=1)[:, :-1]
        cuts = (np.square(sums).sum(axis=2) / (counts * (n - counts))).argmax(axis=1)
        sides = order.argsort(axis=1) <= cuts[:, None]
        for _ in range(_STEPS // 3):
            size, total = sides.sum(axis=1).clip(1, n - 1), (sides[:, None] @ clouds)[:, 0]
            square = np.square(total).sum(axis=1)
            best = np.maximum(best, square * n / (size * (n - size)))
            middle = square * (1 / size - 1 / (n - size)) / 2
            sides = (clouds @ total[..., None])[..., 0] > middle[:, None]
    return bool((1 + (best >= observed).sum()) / (1 + len(best)) <= _P_LIMIT)


def _company(shapes: Floats) -> Floats:
    """Return each profile's correlation with the furthest of its few nearest neighbours."""
    single, place = shapes.astype(np.float32), -min(_FEWEST_GENES, len(shapes))
    return np.partition(single @ single.T, place, axis=1)[:, place].astype(float)


def _in_company(shapes: Floats, seed: int) -> Bools:
    """Find the profiles whose neighbours are closer than those of as many profiles of noise."""
    noise = np.sort(_company(unit_rows(centred(generator(seed).normal(size=shapes.shape)))))
    return _likelier_real(1 - np.searchsorted(noise, _company(shapes)) / len(noise))


def _beyond_noise(correlations: Floats, df: int, count: int) -> Bools:
    """Find the profiles that follow the best of some centres more closely than noise would."""
    half = max(df - 1, 1) / 2
    return _likelier_real(1 - betainc(half, half, (1 + correlations.clip(-1, 1)) / 2) ** count)


def _likelier_real(p_values: Floats) -> Bools:
    """Keep the p-values with a local false discovery rate below one half."""
    ordered = np.sort(p_values)
    nulls = min(2 * int((p_values > 0.5).sum()), len(p_values))
    gain = np.arange(1, len(ordered) + 1) - 2 * nulls * ordered
    return p_values <= (ordered[gain.argmax()] if gain.max() > 0 else -1)


def _crowded(draw: Draw, shapes: Floats, n_dense: int, count: int, seed: int) -> bool:
    """Test whether profiles crowd more than in tables without clusters that are drawn from them."""
    shared, label = (draw, shapes, n_dense, count), "Comparing with tables without clusters"
    tables = range(_NULL_TABLES)
    null = np.array(run_tasks(_null_gaps, tables, shared=shared, seed=seed, label=label))
    error = null.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(null)) + 1e-12
    t = (_gaps(shapes, n_dense, count) - null.mean(axis=0)) / error
    return bool(len(t) * stdtr(len(null) - 1, t.min()) <= _P_LIMIT)


def _gaps(shapes: Floats, n_dense: int, count: int) -> Floats:
    """Return how far the most crowded profiles lie from their neighbours, and from centres."""
    company = _company(shapes)
    densest = np.argsort(-company, kind="stable")[:n_dense]
    core = _at_most(shapes[densest], _MAX_POINTS // 2)
    spread = 1 - (core @ _centres([count], True, core)[count].T).max(axis=1).mean()
    return np.array(
        [np.log(np.maximum(gap, 1e-6)).mean() for gap in (1 - company[densest], spread)]
    )


def _null_gaps(
    draw: Draw, shapes: Floats, n_dense: int, count: int, _: int, rng: np.random.Generator
) -> Floats:
    return _gaps(draw(shapes, rng), n_dense, count)


def _shuffled(shapes: Floats, rng: np.random.Generator) -> Floats:
    return rng.permuted(shapes, axis=1)


def _normal_like(shapes: Floats, rng: np.random.Generator) -> Floats:
    """Draw the shapes of a normal cloud, with the same variance along each principal axis."""
    variances, drawn = np.square(shapes).mean(axis=0), rng.normal(size=shapes.shape)
    for _ in range(2 * _STEPS):  # Scaling to unit length evens out the variances again.
        drawn = unit_rows(
            drawn * np.sqrt(variances / np.maximum(np.square(drawn).mean(axis=0), 1e-30))
        )
    return drawn


def _no_clusters(points: Floats, by_count: Floats) -> Clustering:
    n = len(points)
    return Clustering(np.full(n, -1), np.full(n, np.nan), _leaf_order(points), by_count)


def _leaf_order(points: Floats) -> Ints:
    """Order points by Ward's tree of some of them, with each beside the nearest of those."""
    leaves = _at_most(points, _MAX_POINTS)
    if len(leaves) < 2:
        return np.arange(len(points))
    leaves = leaves[leaves_list(linkage(leaves, "ward"))]
    parts = np.array_split(points, -(-len(points) // _MAX_POINTS))
    return np.argsort(np.concatenate([_nearest(part, leaves) for part in parts]), kind="stable")


def _renumbered(labels: Ints, keys: Ints) -> Ints:
    """Number the clusters that have members, in the order of their keys."""
    used = np.unique(labels[labels >= 0])
    numbers = np.full(len(keys) + 1, -1)
    numbers[used[np.argsort(keys[used], kind="stable")]] = np.arange(len(used))
    return numbers[labels]


def _most_variable(profiles: Floats) -> Ints:
    spread = np.einsum("ij,ij->i", profiles, profiles)
    return np.argsort(-spread, kind="stable")[:VARIABLE_GENES]


def _principal_axes(points: Floats) -> Floats:
    """Find the leading axes from the smaller product, then their exact sizes by a narrow SVD."""
    n, wide = min(points.shape), len(points) < points.shape[1]
    product = points @ points.T if wide else points.T @ points
    span = eigh(product, subset_by_index=(max(n - _MAX_AXES, 0), n - 1))[1]
    span = np.linalg.qr(points.T @ span)[0] if wide else span
    _, sizes, turns = np.linalg.svd(points @ span, full_matrices=False)
    axes = span @ turns[sizes >= 1e-9 * sizes[0]].T
    signed: Floats = axes * np.where(np.power(points @ axes, 3).sum(axis=0) < 0, -1, 1)
    return signed


def _at_most(rows: Floats, count: int) -> Floats:
    return rows[evenly(len(rows), count)]
