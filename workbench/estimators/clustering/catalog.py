"""The clustering methods."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

from workbench.base.errors import WorkbenchError, nearest

MOST_FULL_COVARIANCE = 12  # dimensions; with more, a mixture learns no correlations


@dataclass(frozen=True)
class Clusterer:
    """`rule` says how a new row is assigned; a recipe may set the `parameters`.

    `make(params, shape, seed)` builds it for points of that shape. It is fitted on at most
    `most_points`, since some take time by the square of their number.
    """

    name: str
    line: str
    rule: str
    parameters: tuple[str, ...]
    make: Callable[[dict[str, Any], tuple[int, ...], int], Any]
    most_points: int


def kmeans(params: dict[str, Any], shape: tuple[int, ...], seed: int) -> KMeans:
    starts = {"n_init": 10 if shape[0] <= 2000 else 4}
    return KMeans(params.pop("k"), random_state=seed, **starts | params)


def mixture(params: dict[str, Any], shape: tuple[int, ...], seed: int) -> GaussianMixture:
    covariance = "full" if shape[1] <= MOST_FULL_COVARIANCE else "diag"
    # Without a floor under the variances, a component collapses onto one level of a flag.
    settings = {"covariance_type": covariance, "reg_covar": 0.01, "n_init": 2, "tol": 0.005}
    return GaussianMixture(params.pop("k"), random_state=seed, **settings | params)


# Simplest first: that is the order of the race, and how a tie is settled.
CLUSTERERS = {
    each.name: each
    for each in (
        Clusterer(
            "kmeans",
            "Round segments of similar spread; fast, and the easiest to explain.",
            "A row joins the segment whose centre is nearest.",
            ("n_init", "max_iter"),
            kmeans,
            20_000,
        ),
        Clusterer(
            "gaussian_mixture",
            "Segments that may be stretched, overlap or differ in spread.",
            "A row joins the segment under whose bell curve it is likeliest.",
            ("covariance_type", "reg_covar", "n_init", "max_iter"),
            mixture,
            5000,
        ),
        Clusterer(
            "agglomerative",
            "Merges similar rows step by step; suits segments within segments.",
            "A row joins the segment that most of its nearest known rows are in.",
            ("linkage",),
            lambda params, shape, seed: AgglomerativeClustering(params.pop("k"), **params),
            3000,
        ),
        Clusterer(
            "hdbscan",
            "Dense regions of any shape; it finds the number of segments itself.",
            "A row joins the segment that most of its nearest rows in dense regions are in.",
            ("min_cluster_size", "min_samples", "cluster_selection_method"),
            lambda params, shape, seed: HDBSCAN(algorithm="brute", copy=True, **params),
            3000,
        ),
    )
}


def clusterer_for(name: str) -> Clusterer:
    if name not in CLUSTERERS:
        hint = nearest(name, CLUSTERERS)
        raise WorkbenchError(f"There is no model `{name}` for clustering. {hint}")
    return CLUSTERERS[name]
