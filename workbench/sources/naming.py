"""The columns that the user names, as the table spells them."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from workbench.base.errors import WorkbenchError, listed
from workbench.base.recipe import Recipe
from workbench.sources.formats import folded
from workbench.sources.layout import clean_name

# The recipe's keys that name columns: one, a list of them, or the keys of a table.
NAMING_KEYS = {
    "data": ("kinds",),
    "goal": (
        *("target", "group", "entity", "time", "weight", "exposure"),
        *("series", "available", "unavailable", "monotone"),
    ),
    "audit": ("predictions", "holds", "classes", "cutoffs"),
}


def spelt(name: str, columns: Collection[str]) -> str:
    """The column that differs from `name` only in letter case or spacing. If none does, `name`."""
    for candidate in (name, clean_name(name)):
        if candidate in columns:
            return candidate
    alike = [column for column in columns if folded(column) == folded(clean_name(name))]
    if len(alike) > 1:
        raise WorkbenchError(f"`{name}` could be any of {listed(alike)}. Write it as one is spelt.")
    return alike[0] if alike else name


def names_columns(recipe: Recipe) -> bool:
    return bool(_named(recipe))


def with_spelling(recipe: Recipe, columns: Collection[str]) -> Recipe:
    """The recipe with its columns spelt as these are, or as its own steps name them."""
    known = {*columns, *(step.plain()["name"] for step in recipe.steps if step.op == "derive")}
    return with_names(recipe, lambda name: spelt(name, known))


def with_names(recipe: Recipe, new_name: Callable[[str], str | None]) -> Recipe:
    """The recipe with each column of its goal under a new name. Without one, it is left out."""

    def renamed(value: Any) -> Any:
        if isinstance(value, str):
            return new_name(value)
        if isinstance(value, Mapping):
            return {new: each for name, each in value.items() if (new := new_name(name))}
        return [new for name in value if (new := new_name(name))]

    return recipe.edit({key: renamed(value) for key, value in _named(recipe).items()})


def _named(recipe: Recipe) -> dict[str, Any]:
    plain = recipe.plain()
    named = {
        f"{table}.{key}": plain.get(table, {}).get(key)
        for table, keys in NAMING_KEYS.items()
        for key in keys
    }
    named["by_group"] = plain.get("by_group")
    payoff = plain.get("goal", {}).get("payoff", {})
    named |= {f"goal.payoff.{key}": v for key, v in payoff.items() if isinstance(v, str)}
    return {key: value for key, value in named.items() if value}
