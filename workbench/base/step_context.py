"""The roles that the goal gives to columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from workbench.base.columns import is_hidden
from workbench.base.splits import Scheme
from workbench.base.task_type import TaskType


@dataclass(frozen=True)
class StepContext:
    """What steps know of the goal. `ignored` columns can be named, but no model sees them.

    Nor does it see what steps would make of the `unavailable` ones.
    """

    target: str | None = None
    task: TaskType = TaskType.REGRESSION
    scheme: Scheme = field(default_factory=Scheme)
    ignored: tuple[str, ...] = ()
    unavailable: tuple[str, ...] = ()
    label_delay: int = 0  # periods before a row's own whose targets are not yet known
    weight: str | None = None
    exposure: str | None = None
    rising: tuple[str, ...] = ()  # the columns of `goal.monotone`, by direction
    falling: tuple[str, ...] = ()
    target_is_derived: bool = False  # by a step, since the table lacks it
    summaries: tuple[str, ...] = ()  # of related tables; each must beat the probes to stay
    baseline_columns: tuple[str, ...] = ()  # of a log: its last window, recency, frequency, spend

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, task=TaskType(state["task"]))  # which a saved model holds as text

    @property
    def amounts(self) -> list[str]:
        """The columns that say how much a row counts."""
        return list(dict.fromkeys(name for name in (self.weight, self.exposure) if name))

    @property
    def directions(self) -> dict[str, int]:
        return dict.fromkeys(self.rising, 1) | dict.fromkeys(self.falling, -1)

    def features(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that a model may see."""
        barred = {self.target, *self.ignored}
        return [name for name in names if name not in barred and not is_hidden(name)]
