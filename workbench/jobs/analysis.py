"""An analysis: a function from a recipe and its table to a result, too slow to wait for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from workbench.recipe import Recipe, digest
from workbench.values import Result

if TYPE_CHECKING:
    from workbench.jobs.context import Context

R = TypeVar("R", bound=Result)

# The parts of a recipe that results usually depend on. The table counts as part of all of them.
PROBLEM = (
    *("goal.target", "goal.task", "goal.metric", "goal.positive", "goal.transform"),
    *("goal.group", "goal.time", "validation", "steps"),
)
RACE = (
    *PROBLEM,
    *("models.names", "models.budget", "models.params", "models.class_weight"),
    *("tuning", "clustering.k", "clustering.scale"),
)


@dataclass(frozen=True)
class Analysis(Generic[R]):
    """Declared beside its result type, in a module that is light to import.

    `function` is "module:name", and is imported only where the work is done. It takes a `Context`
    and the keyword arguments of the request, which must be JSON values. `needs` lists the dotted
    recipe keys it reads: an edit elsewhere leaves the result fresh.
    """

    name: str
    title: str
    result: type[R]
    function: str
    needs: tuple[str, ...] | Callable[[Recipe], tuple[str, ...]] = PROBLEM

    def key(self, recipe: Recipe, source: str, arguments: dict[str, Any]) -> str:
        """The name of the result for this recipe, this table (`source`) and these arguments."""
        needs = self.needs(recipe) if callable(self.needs) else self.needs
        return f"{self.topic(arguments)}-{digest([source, recipe.fingerprint(needs)])}"

    def topic(self, arguments: dict[str, Any]) -> str:
        """What stays the same in a key when the recipe changes."""
        return f"{self.name}-{digest(arguments)[:8]}"

    def compute(self, context: "Context", **arguments: Any) -> R:
        from pkgutil import resolve_name

        result: R = resolve_name(self.function)(context, **arguments)
        return result
