"""Comparing columns between groups."""

from dataclasses import dataclass, field, replace
from typing import Any

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.data.readout import ContrastRows, Overlaid, PlotIfRoom, conclusions, doubts
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, column_options
from screens.style import fact_lines
from screens.view import View
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Finding
from workbench.checks.readout import Question, Readout, read_out
from workbench.data.compare.allocation import group_names, read_split
from workbench.data.compare.comparison import (
    Comparison,
    Contrast,
    contrast_facts,
)
from workbench.data.compare.groups import read_threshold, suggest_columns
from workbench.data.training_rows import training_rows
from workbench.problem.problem import Problem
from workbench.sources.sampling import uniform_frame
from workbench.sources.table import Table


@dataclass(frozen=True)
class Choice:
    """A column that is not given is suggested. `all_rows` takes the holdout in."""

    values: tuple[str, ...] = ()
    by: str | None = None
    reference: str | None = None
    split: str | None = None
    thresholds: dict[str | None, str] = field(default_factory=dict)  # what matters, by value
    all_rows: bool = False


def _read_out(table: Table, problem: Problem | None, asked: Question) -> Readout:
    rows, notes = training_rows(table, problem)
    return read_out(uniform_frame(table), asked, notes, rows)


class CompareView(View):
    TITLE = "Compare"
    HELP = """Each group against a reference group. With enough rows any difference is significant,
    so read the p-value last: first ask how large the difference is, and how large it could be.

    The lift is the difference as a share of the reference. Detectable is the minimum detectable
    effect: the smallest true difference that this many rows would find four times in five. Cohen's
    d is the difference in pooled standard deviations, and h its match for rates: 0.2 is called
    small, 0.5 medium and 0.8 large. That does not say what a difference is worth; your own smallest
    difference that matters does. KS is the widest gap between the two cumulative distributions,
    from 0 to 1. A PSI under 0.1 is customarily little change, and one over 0.25 a major one.

    Mark several values with space: p-values and intervals are corrected for all their tests. They
    also allow for the goal's group and time columns. When the target is one of the columns, the
    holdout is left out until you ask for all rows."""
    COVERS = ("experiment", "A/B test", "lift", "planned split")
    DEFAULT_CSS = "CompareView Rows.fit { max-height: 28%; }"

    def build(self) -> list[Widget]:
        self.choice = Choice()
        self.readout: Readout | None = None
        self.findings: list[Finding] = []
        self.groups = ContrastRows(classes="fit")
        self.figures, self.plot = Prose(), PlotIfRoom()
        return [self.groups, self.figures, self.plot]

    def choose(self, **changes: Any) -> None:
        """Set any field of `Choice`, or one `value` and what `matters` in it."""
        if value := changes.pop("value", None):
            changes["values"] = (value,)
        if "matters" in changes:
            matters = changes.pop("matters")
            changes["thresholds"] = {value: matters} if matters else {}
        if changes.get("by", self.choice.by) != self.choice.by:
            changes = {"reference": None, "split": None, **changes}
        self.choice = replace(self.choice, **changes)
        self.shell.wake()

    def _columns(self) -> tuple[tuple[str, ...], str | None]:
        table, choice = self.store.table, self.choice
        values = tuple(name for name in choice.values if name in table.formats)
        given = values[0] if values else None, choice.by if choice.by in table.formats else None
        value, by = self.derive(suggest_columns, table, self.store.recipe.goal.target, *given)
        return tuple(name for name in values or (value,) if name and name != by), by

    def show(self) -> None:
        values, by = self._columns()
        choice, goal = self.choice, self.store.recipe.goal
        self.findings, self.readout = [], None
        if not values or by is None:
            raise WorkbenchError(
                "No two columns suggest themselves.\n"
                "Press v for the column to compare, and b for the one that names the groups."
            )
        guarded = goal.target in (*values, by) and self.store.task.has_target
        try:
            problem = self.problem if guarded and not choice.all_rows else None
        except Waiting:
            raise
        except WorkbenchError as error:
            raise WorkbenchError(f"{error}\nPress a to compare on all rows.") from error
        asked = Question(
            values, by, choice.reference, choice.thresholds, choice.split, goal.group, goal.time
        )
        readout = self.readout = self.derive(_read_out, self.store.table, problem, asked)
        self.findings = readout.findings
        self.groups.show_readout(readout)
        found, contrast = self.comparison, self.contrast
        self.heading = f"{found.measure}, by {by}"
        held_out = problem is not None and len(problem.X) < len(self.store.table.frame)
        rows = "training rows; a for all" if held_out else "all rows"
        self.aside = f"{rows}; {found.left_out:,} left out" if found.left_out else rows
        facts = contrast_facts(found, contrast)
        if len(values) > 1:  # the shapes make room, and stand under the enlarged plot
            means = (
                f"{found.amount(x.mean)} in {x.name}" for x in (found.reference, contrast.group)
            )
            facts = facts[:-1]
            if found.scale != "mix":
                facts.insert(0, ("Groups", ", ".join(means)))
        self.figures.show(*doubts(readout), *fact_lines(facts), *conclusions(found, contrast))
        self.plot.show(contrast.figure)

    @property
    def answered(self) -> list[str]:
        """The keys of the background checks' findings that were judged here by the user's plan."""
        choice, by = self.choice, self.choice.by or ""
        asked = [["small-effect", *sorted([value, by])] for value in choice.thresholds if value]
        if choice.split:
            asked.append(["sample-ratio", by])
        return [":".join(each) for each in asked]

    @property
    def comparison(self) -> Comparison:
        """The value under the cursor."""
        return self._under_cursor()[0]

    @property
    def contrast(self) -> Contrast:
        return self._under_cursor()[1]

    def _under_cursor(self) -> tuple[Comparison, Contrast]:
        readout = self._shown()
        references = 1 if len(readout.comparisons) == 1 else 0
        return readout.pairs[max((self.groups.index or 0) - references, 0)]

    def _shown(self) -> Readout:
        if self.readout is None:
            raise WorkbenchError("Choose two columns first: v for the value, b for the groups.")
        return self.readout

    @action("v", "choose the columns to compare", footer="values")
    def choose_values(self) -> None:
        values, by = self._columns()

        def accept(names: list[str]) -> None:
            if not names:
                raise WorkbenchError("Nothing matches what you typed.")
            kept = {name: x for name, x in self.choice.thresholds.items() if name in names}
            self.choose(values=tuple(names), by=None if by in names else by, thresholds=kept)

        options = column_options(self.store.table.kinds, self.store.table.measured)
        marked = values if len(values) > 1 else ()
        dialog = ChooseMany("Compare", options, accept, marked, "Space marks several.")
        dialog.rows.select(next((k for k, x in enumerate(options) if x.value in values), 0))
        self.shell.open(dialog)

    @action("b", "choose the column that names the groups", footer="by")
    def choose_by(self) -> None:
        values, by = self._columns()
        kinds = self.store.table.kinds
        names = sorted(
            self.store.table.measured, key=lambda n: kinds[n] not in ("categorical", "boolean")
        )

        def accept(name: str) -> None:
            self.choose(values=tuple(each for each in values if each != name), by=name)

        self.shell.open(Choose("Between the groups of", column_options(kinds, names), accept, by))

    def _keep(self, **changes: Any) -> None:
        """Settle the suggested columns too, since the change is about them."""
        values, by = self._columns()
        self.choose(values=values, by=by)
        self.choose(**changes)

    @action("m", "give the smallest difference that matters", footer="matters")
    def choose_matters(self) -> None:
        found = self.comparison
        others = dict(self.choice.thresholds)
        given = others.pop(found.value, "")

        def accept(typed: str) -> None:
            if typed:
                read_threshold(typed, found.value, found.scale, found.reference)
            self._keep(thresholds=others | ({found.value: typed} if typed else {}))

        unit = "Points, such as 1%" if found.scale == "rate" else "Such as 5, or 2% of the mean"
        note = f"For `{found.value}`. {unit}. Leave it empty for none."
        self.shell.open(Ask("Smallest difference that matters", accept, given, note))

    @action("r", "choose the reference group", footer="reference")
    def choose_reference(self) -> None:
        found = self.comparison
        names = [found.reference.name, *(each.group.name for each in found.contrasts)]
        self.shell.open(Choose("Reference group", names, lambda name: self._keep(reference=name)))

    @action("s", "give the planned split between the groups", footer="split")
    def choose_split(self) -> None:
        by = self.comparison.by
        arms = group_names(self.store.table.frame[by])

        def accept(typed: str) -> None:
            if typed:
                read_split(typed, by, arms)
            self._keep(split=typed or None)

        example = "2" + ":1" * (len(arms) - 1)
        note = f"The shares of {listed(arms)}, such as {example}. Leave it empty for even ones."
        self.shell.open(Ask("Planned split", accept, self.choice.split or "", note))

    @action("a", "use all rows, or only the training rows")
    def switch_rows(self) -> None:
        values, by = self._columns()
        if self.store.recipe.goal.target not in (*values, by):
            raise WorkbenchError("No column here is the target, so all rows are in use.")
        self.choose(all_rows=not self.choice.all_rows)
        if self.choice.all_rows:
            self.shell.say("This includes the holdout. Do not choose features by it.")

    @action("enter", "enlarge the plot", footer="plot")
    def enlarge(self) -> None:
        self.shell.open(Overlaid(self._shown(), self.comparison, self.contrast))
