"""From a row's effects to the arm that it should get."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.recipe import Goal
from workbench.base.text import number
from workbench.base.values import Result
from workbench.deploy.inference import COLUMN_SEPARATOR


@dataclass(frozen=True)
class Policy:
    """`arms` starts with the control. `costs` are the others', over the control's, in the units of
    the outcome. `sign` is -1 if a lower outcome is better.
    """

    treatment: str
    arms: list[Any]
    costs: list[float]
    sign: int

    @property
    def outputs(self) -> list[str]:
        each_arm = [f"effect_{arm}" for arm in self.arms[1:]] if len(self.arms) > 2 else []
        return ["prediction", "action", "gain", *each_arm]

    def gains(self, effects: np.ndarray) -> np.ndarray:
        """For each row and each arm but the control: how much better it does, less its cost."""
        return np.asarray(self.sign * effects - np.array(self.costs))

    def actions(self, effects: np.ndarray) -> np.ndarray:
        """Positions in `arms`. A row is treated only for a gain above zero."""
        gains = self.gains(effects)
        return np.where(gains.max(axis=1) > 0, gains.argmax(axis=1) + 1, 0)

    def answers(
        self, responses: np.ndarray, flagged: np.ndarray, columns: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The `outputs`, of which `prediction` and `gain` are for the row's best arm but the
        control. A row without overlap joins those `flagged` as out of domain in some `columns`.
        """
        responses = responses.reshape(-1, len(self.arms))  # a file with no rows gives no columns
        effects, lacks_overlap = responses[:, :-1], responses[:, -1] > 0.5
        gains = self.gains(effects)
        best = np.arange(len(effects)), gains.argmax(axis=1)
        arms = np.array(self.arms, object if isinstance(self.arms[0], str) else None)
        values = [effects[best], arms[self.actions(effects)], gains[best], *effects.T]
        named = np.where(flagged, columns + COLUMN_SEPARATOR, columns) + self.treatment
        return dict(zip(self.outputs, values, strict=False)) | {
            "out_of_domain": flagged | lacks_overlap,
            "out_of_domain_columns": np.where(lacks_overlap, named, columns),
        }

    @property
    def terms(self) -> str:
        """What it takes for granted."""
        costs = [number(each) for each in self.costs]
        if len(set(costs)) > 1:
            costs = [f"{cost} for `{arm}`" for cost, arm in zip(costs, self.arms[1:], strict=True)]
        better = "Higher" if self.sign > 0 else "Lower"
        return f"{better} is better, and treating a row costs {', '.join(dict.fromkeys(costs))}."

    def summary(self, actions: Mapping[Any, int]) -> str:
        """Of so many rows for each arm."""
        given = ", ".join(f"{actions[arm]:,} `{arm}`" for arm in self.arms[::-1] if arm in actions)
        return f"Actions: {given or 'none'}. {self.terms}"


class Arms(Result):
    """The levels of a treatment, the control first, and what is known of the outcome.

    `values` are the `names` as numbers, if the column holds numbers. `better` is the direction
    that the outcome's name suggests.
    """

    treatment: str
    names: list[str]
    values: list[int | float | str]
    is_rate: bool
    better: Literal["higher", "lower"]

    def policy(self, goal: Goal) -> Policy:
        """At the goal's cost and direction, which need no refit."""
        costs = self._costs(goal.cost or 0.0)
        if self.is_rate and max(costs) >= 1:
            raise WorkbenchError(
                f"The cost is in the outcome's units, and no effect on the rate of `{goal.target}` "
                f"can reach {number(max(costs))}. Divide it by what one `{goal.target}` is worth: "
                "2 to treat, against 50, is a cost of 0.04."
            )
        sign = 1 if (goal.better or self.better) == "higher" else -1
        return Policy(self.treatment, self.values, [each - costs[0] for each in costs[1:]], sign)

    def _costs(self, given: float | Mapping[str, float]) -> list[float]:
        if not isinstance(given, Mapping):
            return [0.0, *(given for _ in self.names[1:])]
        for name in given:
            if name not in self.names:
                hint = nearest(name, self.names)
                raise WorkbenchError(f"`{self.treatment}` has no arm `{name}` to cost. {hint}")
        if unpriced := [name for name in self.names[1:] if name not in given]:
            raise WorkbenchError(f"Give a cost for {listed(unpriced)} too, even if it is 0.")
        return [given.get(name, 0.0) for name in self.names]
