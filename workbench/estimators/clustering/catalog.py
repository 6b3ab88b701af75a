"""The clustering methods as the user meets them. It is light to import."""

from dataclasses import dataclass

from workbench.base.errors import WorkbenchError, nearest


@dataclass(frozen=True)
class Clusterer:
    """`rule` says how a new row is assigned; a recipe may set the `parameters`."""

    name: str
    line: str
    rule: str
    parameters: tuple[str, ...]


# Simplest first: that is the order of the race, and how a tie is settled.
CLUSTERERS = {
    each.name: each
    for each in (
        Clusterer(
            "kmeans",
            "Round segments of similar spread; fast, and the easiest to explain.",
            "A row joins the segment whose centre is nearest.",
            ("n_init", "max_iter"),
        ),
        Clusterer(
            "gaussian_mixture",
            "Segments that may be stretched, overlap or differ in spread.",
            "A row joins the segment under whose bell curve it is likeliest.",
            ("covariance_type", "reg_covar", "n_init", "max_iter"),
        ),
        Clusterer(
            "agglomerative",
            "Merges similar rows step by step; suits segments within segments.",
            "A row joins the segment that most of its nearest known rows are in.",
            ("linkage",),
        ),
        Clusterer(
            "hdbscan",
            "Dense regions of any shape; it finds the number of segments itself.",
            "A row joins the segment that most of its nearest rows in dense regions are in.",
            ("min_cluster_size", "min_samples", "cluster_selection_method"),
        ),
    )
}


def clusterer_for(name: str) -> Clusterer:
    if name not in CLUSTERERS:
        hint = nearest(name, CLUSTERERS)
        raise WorkbenchError(f"There is no model `{name}` for clustering. {hint}")
    return CLUSTERERS[name]
