"""Comparing a column between groups."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual.app import ComposeResult

from screens.actions import action
from screens.background import Waiting
from screens.data.facts import fact_lines
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, STRONG, WARNING, line, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.analyses.exploring.compare import read_threshold, suggest_columns
from workbench.analyses.exploring.comparison import Comparison, Contrast, contrast_facts, p_text
from workbench.analyses.exploring.links import compare_columns
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.checks.small_effect import small_effect

if TYPE_CHECKING:
    from screens.workspace import Workspace


@dataclass(frozen=True)
class Choice:
    """A column left at None is suggested. `all_rows` takes the holdout in."""

    value: str | None = None
    by: str | None = None
    reference: str | None = None
    matters: str | None = None
    all_rows: bool = False


class CompareView(View):
    TITLE = "Compare"
    HELP = """Each group against a reference group. With enough rows any difference is significant,
    so read the p-value last: first ask how large the difference is, and how large it could be.

    Cohen's d is the difference in pooled standard deviations, and h its match for rates: 0.2 is
    small, 0.5 medium and 0.8 large. Better than a convention is your own smallest difference that
    matters. KS is the widest gap between the two cumulative distributions, from 0 to 1. A PSI
    under 0.1 is customarily little change, and one over 0.25 a major one.

    With several groups, p-values and intervals are corrected for the number of tests. When the
    target is one of the two columns, the holdout is left out until you ask for all rows."""
    DEFAULT_CSS = "CompareView Rows.fit { max-height: 28%; }"

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.choice = Choice()
        self.comparison: Comparison | None = None
        self.findings: list[Finding] = []
        self.groups = Rows(classes="fit")
        self.figures, self.plot = Prose(), Plot()

    def compose(self) -> ComposeResult:
        yield self.groups
        yield self.figures
        yield self.plot

    def choose(self, **changes: Any) -> None:
        """Set any field of `Choice`. What belonged to a replaced column goes with it."""
        belonging = {"value": "matters", "by": "reference"}
        replaced = [key for key in belonging if key in changes]
        lapsed = [belonging[k] for k in replaced if changes[k] != getattr(self.choice, k)]
        changes = {**dict.fromkeys(lapsed), **changes}
        self.choice = replace(self.choice, **changes)
        self.shell.wake()

    def compare(self, value: str, by: str) -> None:
        self.choose(value=value, by=by)

    def _columns(self) -> tuple[str | None, str | None]:
        table, choice = self.store.table, self.choice
        value, by = (name if name in table.formats else None for name in (choice.value, choice.by))
        return self.derive(suggest_columns, table, self.store.recipe.goal.target, value, by)

    def show(self) -> None:
        value, by = self._columns()
        choice, goal = self.choice, self.store.recipe.goal
        self.findings, self.comparison = [], None
        if value is None or by is None:
            raise WorkbenchError(
                "No two columns suggest themselves.\n"
                "Press v for the column to compare, and b for the one that names the groups."
            )
        guarded = goal.target in (value, by) and goal.supervised
        try:
            problem = self.problem if guarded and not choice.all_rows else None
        except Waiting:
            raise
        except WorkbenchError as error:
            raise WorkbenchError(f"{error}\nPress a to compare on all rows.") from error
        found = self.comparison = self.derive(
            compare_columns, self.store.table, problem, value, by, choice.reference, choice.matters
        )
        self.findings = small_effect(found)
        self.heading = f"{found.measure}, by {by}"
        held_out = problem is not None and len(problem.X) < len(self.store.table.frame)
        rows = "training rows; a for all" if held_out else "all rows"
        self.aside = rows + f"; {found.left_out:,} left out" * bool(found.left_out)
        self._list_groups(found)
        contrast = self.contrast
        flagged = self.findings and found.is_small(contrast)
        self.figures.show(
            *fact_lines(contrast_facts(found, contrast)),
            line(
                ("! small-effect: " if flagged else "", WARNING), (found.verdict(contrast), STRONG)
            ),
        )
        self.plot.show(contrast.figure)

    def _list_groups(self, found: Comparison) -> None:
        several, base = len(found.contrasts) > 1, found.reference
        rows: list[list[Cell]] = [
            [each.group.name, each.group.rows, each.group.mean, _outcome(each) if several else ""]
            for each in found.contrasts
        ]
        rows.insert(0, [base.name, base.rows, base.mean, styled("reference", QUIET)])
        keys = [(found.by, row[0]) for row in rows]
        fresh = self.groups.key not in keys
        columns = [Column(), Column("", True, "{:,} rows".format), Column("", True, found.amount)]
        self.groups.has_cursor = several
        self.groups.show([*columns, Column()], rows, keys)
        if fresh or not self.groups.index:
            self.groups.select((found.by, found.contrasts[0].group.name))

    @property
    def contrast(self) -> Contrast:
        """The one under the cursor."""
        return self._shown().contrasts[max((self.groups.index or 0) - 1, 0)]

    def _shown(self) -> Comparison:
        if self.comparison is None:
            raise WorkbenchError("Choose two columns first: v for the value, b for the groups.")
        return self.comparison

    def _choose_column(self, key: str, title: str) -> None:
        value, by = self._columns()
        own, other = (value, by) if key == "value" else (by, value)
        kinds = self.store.table.kinds
        names = list(self.store.table.measured)
        if key == "by":
            names.sort(key=lambda name: kinds[name] not in ("categorical", "boolean"))

        def accept(name: str) -> None:
            kept = None if name == other else other
            self.choose(**{"value": kept, "by": kept, key: name})

        self.shell.open(Choose(title, [Option(n, n, kinds[n]) for n in names], accept, own))

    @action("v", "choose the column to compare", footer="value")
    def choose_value(self) -> None:
        self._choose_column("value", "Compare")

    @action("b", "choose the column that names the groups", footer="by")
    def choose_by(self) -> None:
        self._choose_column("by", "Between the groups of")

    @action("m", "give the smallest difference that matters", footer="matters")
    def choose_matters(self) -> None:
        found = self._shown()

        def accept(typed: str) -> None:
            if typed:
                read_threshold(typed, found.scale, found.reference)
            self.choose(value=found.value, by=found.by, reference=found.reference.name)
            self.choose(matters=typed or None)

        unit = "Points, such as 1%" if found.scale == "rate" else "Such as 5, or 2% of the mean"
        note = f"{unit}. Leave it empty to judge by convention."
        title = "Smallest difference that matters"
        self.shell.open(Ask(title, accept, self.choice.matters or "", note))

    @action("r", "choose the reference group", footer="reference")
    def choose_reference(self) -> None:
        found = self._shown()
        names = [found.reference.name, *(each.group.name for each in found.contrasts)]
        accept = lambda name: self.choose(by=found.by, reference=name)  # noqa: E731
        self.shell.open(Choose("Reference group", names, accept))

    @action("a", "use all rows, or only the training rows")
    def switch_rows(self) -> None:
        if self.store.recipe.goal.target not in self._columns():
            raise WorkbenchError("Neither column is the target, so all rows are in use.")
        self.choose(all_rows=not self.choice.all_rows)
        if self.choice.all_rows:
            self.shell.say("This includes the holdout. Do not choose features by it.")

    @action("enter", "enlarge the plot", footer="plot")
    def enlarge(self) -> None:
        self.shell.open(Overlaid(self._shown(), self.contrast))


class Overlaid(Dialog):
    def __init__(self, comparison: Comparison, contrast: Contrast) -> None:
        super().__init__(f"{comparison.value} by {comparison.by}", classes="large")
        self.plot = Plot()
        self.plot.show(contrast.figure)
        self.notes = Prose(
            comparison.verdict(contrast), *(styled(n, QUIET) for n in comparison.notes)
        )

    def compose(self) -> ComposeResult:
        yield self.plot
        yield self.notes

    @action("enter q", "close")
    def done(self) -> None:
        self.back()


def _outcome(contrast: Contrast) -> Text:
    style = "" if contrast.significant else QUIET
    return styled(f"{contrast.magnitude}, {p_text(contrast.p_value)}", style)
