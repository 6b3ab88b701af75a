"""Compare groups in a frame or a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.api.findings import Rows, as_source, column_name, goal_changes
from workbench.base.columns import level_text
from workbench.base.text import safe
from workbench.checks.readout import READOUT, Readout
from workbench.data.compare.facts import grounds, segments_verdict
from workbench.data.compare.question import asking
from workbench.opening import context_of

FIGURES = ("difference", "low", "high", "p_value", "lift", "unadjusted", "robustness")
MOST_NAMED = 10


class Compared:
    """`difference`, `low` and `high` are of the value and group with the strongest evidence."""

    def __init__(self, readout: Readout) -> None:
        self._readout, self.findings = readout, readout.findings
        headline = readout.headline.headline
        self.difference, self.low, self.high = headline.difference, headline.low, headline.high

    @property
    def table(self) -> pd.DataFrame:
        """A row for each value and group."""
        return pd.DataFrame(
            {"value": found.value, "group": each.group.name}
            | {name: getattr(each, name) for name in (*FIGURES, "rows_gained", "segments_p")}
            | {"verdict": found.verdict(each)}
            for found, each in self._readout.pairs
        )

    @property
    def segments(self) -> pd.DataFrame:
        """A row for each value, group and segment."""
        return pd.DataFrame(
            {"value": found.value, "group": each.group.name, **dict(segment)}
            for found, each in self._readout.pairs
            for segment in each.segments
        )

    def __repr__(self) -> str:
        lines = list(self._readout.scope)
        for found, each in self._readout.pairs:
            lines += [f"{found.measure}: {found.verdict(each)}", *grounds(found, each, MOST_NAMED)]
            if each.segments:
                lines.append(segments_verdict(found, each))
        return "\n".join(map(safe, [*lines, *self.findings]))


def compare(
    source: Rows,
    value: str | Sequence[str] | None = None,
    by: str | None = None,
    *,
    reference: object = None,
    matters: str | float | Sequence[str] | None = None,
    split: str | None = None,
    where: str | None = None,
    within: str | None = None,
    assigned: str | None = None,
    adjust: str | Sequence[str] | None = None,
    trim: bool | None = None,
    sequential: bool | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Compared:
    """What `workbench compare` finds in a frame, a table, a recipe or a project.

    Each argument is the flag of its name. `settings` changes dotted keys of the recipe.
    """
    changes = goal_changes(settings, group=group, time=time, weight=weight)
    context = context_of(as_source(source, "compare"), changes)
    asked = {
        "values": _names(value, "value"),
        "by": column_name(by, "by"),
        "reference": None if reference is None else level_text(reference),
        "matters": str(matters) if isinstance(matters, int | float) else matters,
        "split": split,
        "where": where,
        "within": column_name(within, "within"),
        "assigned": assigned,
        "adjust": _names(adjust, "adjust"),
        "trim": trim,
        "sequential": sequential,
    }
    given = {key: each for key, each in asked.items() if each is not None}
    return Compared(READOUT.compute(context.with_recipe(asking(context.recipe, given))))


def _names(given: object, argument: str) -> list[str | None] | None:
    if given is None:
        return None
    names = given if isinstance(given, list | tuple | pd.Index) else [given]
    return [column_name(name, argument) for name in names]
