"""Trying one method at one setting, and choosing among the settings tried."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_samples

from workbench.base import text
from workbench.base.errors import WorkbenchError, nearest
from workbench.base.recipe import Recipe
from workbench.estimators.clustering.catalog import CLUSTERERS, clusterer_for
from workbench.estimators.clustering.partition import Partition
from workbench.tasks.segments.solutions import Solution

MOST_SWEPT = 12  # segments; `clustering.k` may ask for more
SCORED_ROWS = 2000  # the silhouette takes time by the square of the rows
RESAMPLES = 4
RESAMPLE_SHARE = 0.6
NEARLY_AS_GOOD = 0.005  # of silhouette: not worth another segment
DENSE_SHARES = (0.1, 0.05, 0.02)  # HDBSCAN's smallest segment, as shares of the rows


@dataclass(eq=False)
class Cloud:
    """The points that workers share, in random order. The last of them are scored."""

    points: np.ndarray
    seed: int

    @property
    def scored(self) -> np.ndarray:
        return self.points[-SCORED_ROWS:]

    @cached_property
    def distances(self) -> np.ndarray:
        return pairwise_distances(self.scored - self.scored.mean(axis=0))


def settings_to_try(recipe: Recipe, model: str, cloud: Cloud) -> list[dict[str, Any]]:
    """The parameters of each solution in a model's sweep, the most wanted first."""
    given, known = recipe.models.params.get(model, {}), clusterer_for(model).parameters
    for key in given:
        if key not in known:
            sets_k = key in ("k", "n_clusters", "n_components")
            hint = "Set `clustering.k` instead." if sets_k else nearest(key, known)
            raise WorkbenchError(f"`{model}` has no parameter `{key}`. {hint}")
    rows, wanted = len(cloud.points), recipe.clustering.k
    if model == "hdbscan":
        sizes = [
            max(3, round(share * min(rows, CLUSTERERS[model].most_points)))
            for share in DENSE_SHARES
        ]
        options = [
            {"min_cluster_size": size, "min_samples": min(size, neighbours)} | given
            for size in sizes
            for neighbours in (10, 3)
        ]
        return [each for n, each in enumerate(options) if each not in options[:n]]
    distinct = len(np.unique(cloud.scored, axis=0))
    most = min(distinct, rows - 1)
    if wanted and wanted > most:
        raise WorkbenchError(
            f"`clustering.k` is {wanted}, and {text.count(distinct, 'different row')} "
            f"can make at most {most} segments."
        )
    swept = range(2, max(min(MOST_SWEPT, most, rows // 3), 2) + 1)
    return [{"k": k} | given for k in dict.fromkeys([wanted or 2, *swept])]


def solve(cloud: Cloud, model: str, params: dict[str, Any]) -> Solution:
    """The task that workers run."""
    started = time.monotonic()
    partition = Partition(model, params, cloud.seed).fit(cloud.points)
    labels = partition.predict(cloud.scored)
    if len(np.unique(labels)) < 2:
        raise WorkbenchError("It put nearly every row in one segment.")
    widths = silhouette_samples(cloud.distances, labels, metric="precomputed")
    margin = 1.96 * widths.std() / np.sqrt(len(widths))
    before = time.perf_counter()
    partition.predict(cloud.points[:1])
    latency = 1000 * (time.perf_counter() - before)
    sizes = np.bincount(labels, minlength=partition.k_) / len(labels)
    return Solution(
        model=model,
        params=params,
        sizes=sorted(sizes.tolist(), reverse=True),
        silhouette=widths.mean(),
        low=max(widths.mean() - margin, -1),
        high=min(widths.mean() + margin, 1),
        stability=_stability(cloud, model, params, labels),
        stray_share=partition.stray_share_,
        seconds=time.monotonic() - started,
        latency_ms=latency,
    )


def _stability(cloud: Cloud, model: str, params: dict[str, Any], labels: np.ndarray) -> float:
    """How well fits on random parts of the rows agree with `labels`: 1 fully, 0 by chance."""
    rng = np.random.default_rng(cloud.seed)
    size = round(RESAMPLE_SHARE * min(len(cloud.points), CLUSTERERS[model].most_points, 5000))
    if "min_cluster_size" in params:
        smallest = max(2, round(RESAMPLE_SHARE * params["min_cluster_size"]))
        params = params | {"min_cluster_size": smallest}
    agreements = []
    for attempt in range(1, RESAMPLES + 1):
        some = cloud.points[rng.permutation(len(cloud.points))[:size]]
        try:
            other = Partition(model, params, cloud.seed + attempt).fit(some)
            agreements.append(adjusted_rand_score(labels, other.predict(cloud.scored)))
        except ValueError:  # these rows gave no segments at all
            agreements.append(0.0)
    return float(np.mean(agreements))


def choose(solutions: list[Solution]) -> Solution:
    """The best silhouette among the sound solutions; of near equals, the fewest segments."""
    balanced = [each for each in solutions if not each.lopsided] or solutions
    sound = [each for each in balanced if not each.flaw] or balanced
    best = max(each.silhouette for each in sound)
    near = [each for each in sound if each.silhouette >= best - NEARLY_AS_GOOD]
    return min(near, key=lambda each: (each.k, -each.silhouette, each.stray_share))


def one_for_each_k(solutions: list[Solution]) -> list[Solution]:
    """Several of HDBSCAN's settings may find the same number of segments."""
    return [
        choose([each for each in solutions if each.k == k])
        for k in sorted({each.k for each in solutions})
    ]
