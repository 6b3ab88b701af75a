"""What segments are called. It is light to import."""

from workbench.base.recipe import Recipe

# A change to any of these gives other segments.
SEGMENTING = (
    *("steps", "goal.target", "goal.group", "validation.seed", "clustering.k", "clustering.scale"),
    *("models.names", "models.params", "models.use", "models.run"),
)


def segment_names(recipe: Recipe, k: int) -> list[str]:
    """What each of `k` segments is called. The recipe numbers them from 1."""
    return [recipe.clustering.names.get(str(n)) or f"Segment {n}" for n in range(1, k + 1)]


def without_stale_names(old: Recipe, new: Recipe) -> Recipe:
    """`new`, less the names it took over from `old` if its segments are other ones."""
    inherited = old.clustering.names and old.clustering.names == new.clustering.names
    if inherited and old.fingerprint(SEGMENTING) != new.fingerprint(SEGMENTING):
        return new.edit({"clustering.names": None})
    return new
