"""What segments are called."""

from collections.abc import Iterable

from workbench.base.recipe import Recipe


def segment_names(recipe: Recipe, numbers: Iterable[int]) -> list[str]:
    """What the segments with these numbers are called."""
    return [recipe.clustering.names.get(str(n)) or f"Segment {n}" for n in numbers]
