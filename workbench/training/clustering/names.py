"""What segments are called. It is light to import."""

from workbench.base.recipe import Recipe


def segment_names(recipe: Recipe, k: int) -> list[str]:
    """What each of `k` segments is called. The recipe numbers them from 1."""
    return [recipe.clustering.names.get(str(n)) or f"Segment {n}" for n in range(1, k + 1)]
