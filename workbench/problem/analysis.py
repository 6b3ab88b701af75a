"""An analysis: a function from a recipe and its table to a result, too slow to wait for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from workbench.base.recipe import Recipe, digest
from workbench.base.values import Result

if TYPE_CHECKING:
    from workbench.problem.context import Context

P = ParamSpec("P")
R = TypeVar("R", bound=Result)
Needs = tuple[str, ...] | Callable[[Recipe], tuple[str, ...]]

# The parts of a recipe that results usually depend on. The table counts as part of all of them.
PROBLEM = (
    *("goal.target", "goal.task", "goal.metric", "goal.positive", "goal.transform"),
    *("goal.group", "goal.time", "goal.unavailable", "validation", "steps"),
    *("goal.weight", "goal.exposure", "goal.monotone", "goal.power", "goal.quantile"),
    *("goal.active", "goal.treatment", "goal.control", "goal.assigned"),
)


@dataclass(frozen=True)
class Analysis(Generic[P, R]):
    """Made by `@analysis`. `needs` lists the dotted recipe keys that it reads: an edit elsewhere
    leaves its result fresh.
    """

    name: str
    title: str
    needs: Needs
    compute: Callable[Concatenate["Context", P], R]

    @property
    def result(self) -> type[R]:
        written = self.compute.__annotations__["return"]
        kind: type[R] = self.compute.__globals__[written] if isinstance(written, str) else written
        return kind

    @property
    def function(self) -> str:
        """Where a job's process finds this analysis."""
        return f"{self.compute.__module__}:{self.compute.__name__}"

    def key(self, recipe: Recipe, source: str, arguments: dict[str, Any]) -> str:
        """The name of the result for this recipe, this table (`source`) and these arguments."""
        needs = self.needs(recipe) if callable(self.needs) else self.needs
        return f"{self.topic(arguments)}-{digest([source, recipe.fingerprint(needs)])}"

    def topic(self, arguments: dict[str, Any]) -> str:
        """What stays the same in a key when the recipe changes."""
        return f"{self.name}-{digest(arguments)[:8]}"


def analysis(
    name: str, title: str, needs: Needs = PROBLEM
) -> Callable[[Callable[Concatenate["Context", P], R]], Analysis[P, R]]:
    """Declare a function of a `Context` and of keyword arguments, which must be JSON values."""
    return lambda compute: Analysis(name, title, needs, compute)
