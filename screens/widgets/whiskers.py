"""Estimates and their intervals, drawn on one scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from rich.text import Text

from screens.style import ACCENT, fitted, line, styled
from screens.widgets.lines import Lines
from workbench.base.text import score
from workbench.base.uncertainty import Estimate


@dataclass(frozen=True)
class Scale:
    """From `low` to `high`, across `room` cells."""

    low: float
    high: float
    room: int

    @classmethod
    def of(cls, estimates: Iterable[Estimate], room: int) -> Self:
        ends = [end for each in estimates for end in (each.low, each.value, each.high)]
        known = list(filter(math.isfinite, ends))
        return cls(min(known, default=0), max(known, default=0), max(room, 2))

    def cell(self, value: float) -> int:
        span = self.high - self.low
        return round((value - self.low) / span * (self.room - 1)) if span else self.room // 2

    def whisker(self, found: Estimate, goal: float | None = None, dot: str = "●") -> Text:
        marks = [" "] * self.room
        if math.isfinite(found.low + found.high):
            first, last = self.cell(found.low), self.cell(found.high)
            marks[first : last + 1] = "─" * (last + 1 - first)
            marks[first], marks[last] = "├", "┤"
        if goal is not None and math.isfinite(goal):
            marks[self.cell(goal)] = "│" if marks[self.cell(goal)] == " " else "┼"
        if math.isfinite(found.value):
            marks[self.cell(found.value)] = dot
        return Text("".join(marks), ACCENT)


class Whiskers(Lines):
    """Named estimates, with the goal as a line through them."""

    def __init__(self) -> None:
        super().__init__()
        self.styles.height = "auto"
        self.estimates: dict[str, Estimate] = {}
        self.goal: float | None = None

    def show(self, estimates: dict[str, Estimate], goal: float | None = None) -> None:
        self.estimates = estimates if goal is None else estimates | {"goal": Estimate(value=goal)}
        self.goal = goal
        self.redraw()

    def natural_height(self, width: int) -> int:
        return len(self.estimates)

    def draw(self, width: int, height: int) -> list[Text]:
        values = {label: score(found.value) for label, found in self.estimates.items()}
        left, right = (max(map(len, each), default=0) for each in (values, values.values()))
        scale = Scale.of(self.estimates.values(), width - left - right - 4)
        return [
            line(
                fitted(styled(label), left),
                f" {values[label]:>{right}}   ",
                scale.whisker(found, self.goal, "▲" if label == "goal" else "●"),
            )
            for label, found in self.estimates.items()
        ]
