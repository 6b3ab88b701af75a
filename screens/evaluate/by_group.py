"""The model's score, errors and calibration in each group of a column."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose, column_options
from screens.evaluate.base import HoldoutView, stepper
from screens.style import GOOD, QUIET, STRONG, line
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.metrics import METRICS
from workbench.base.text import number, percent, score
from workbench.evaluate.by_group import BY_GROUP, GroupFigures, grouping_columns

TITLES = {
    "called positive": "Pred. +",
    "false positive rate": "FPR",
    "false negative rate": "FNR",
    "error rate": "Error",
    "confidence": "Conf.",
}
LISTED = 3  # figures in the table; the rest are below it


class ByGroupView(HoldoutView):
    TITLE = "By group"
    COVERS = ("fairness, error rates and calibration by column",)
    HELP = """The model within each group of one column, which may be a column that no model sees,
    such as sex or region. Numbers are cut into fifths. Below the table are the 95% intervals of the
    group under the cursor: a gap between groups means little while they overlap.

    Pred. + is the share of rows predicted positive. The false positive rate (FPR) is that share
    among the negative rows, and the false negative rate (FNR) the share of positive rows that are
    missed. With more classes, Conf. is the mean probability of the predicted class. The calibration
    gap is predicted minus actual, and zero for a calibrated model. Groups with different actual
    rates cannot be level on all of these at once.

    Press a to put this column's table in the report."""

    def build(self) -> list[Widget]:
        self.which, self.rows, self.detail = Prose(), Rows(), Prose(classes="ruled")
        self.picked: str | None = None
        return [self.which, self.rows, self.detail]

    @property
    def columns(self) -> list[str]:
        recipe = self.store.recipe
        usual = self.derive(grouping_columns, self.store.table, recipe.goal, recipe.steps)
        others = [name for name in self.store.table.kinds if name != recipe.goal.target]
        models = audit.models if (audit := self.audit) else []
        predictions = {name for model in models for name in model.columns}
        return sorted(dict.fromkeys([*usual, *others]), key=lambda name: name in predictions)

    @property
    def column(self) -> str:
        wanted = [self.picked, *self.store.recipe.by_group]
        return next((name for name in wanted if name and name in self.columns), self.columns[0])

    def fill(self) -> None:
        columns, name = self.columns, self.column
        reported = "  ✓ in the report" if name in self.store.recipe.by_group else ""
        self.which.show(
            line((stepper(name, columns.index(name), len(columns)), STRONG), (reported, GOOD))
        )
        try:
            found = self.of_model(BY_GROUP, column=name, holdout=self.on_holdout)
        except Waiting as waiting:
            self.rows.show([""], [], empty=str(waiting).replace("\n", " "))
            self.detail.show()
            return
        self.aside = self.which_rows(found.groups[0].rows)
        listed, label = list(found.groups[0].figures)[:LISTED], METRICS[found.metric].label
        written = percent if self.subject.classes else lambda value: number(value, 3)
        figures = [Column(TITLES.get(n, n.split()[-1].capitalize()), True, written) for n in listed]
        rows: list[list[Cell]] = [
            [each.label, each.rows, each.score.value, *(each.figures[n].value for n in listed)]
            for each in found.groups
        ]
        self.rows.show(["Group", Column("Rows", True), Column(label, True, score), *figures], rows)
        if self.rows.index is not None:
            self.detail.show(*self._intervals(found.groups[self.rows.index], label))

    def _intervals(self, group: GroupFigures, label: str) -> list[Text]:
        lines = []
        for name, found in {label: group.score, **group.figures}.items():
            written = percent if self.subject.classes and name != label else score
            span = f"{written(found.low)} to {written(found.high)}"
            span = span if found.has_interval else "no interval: too few rows"
            title = "predicted positive" if name == "called positive" else name
            lines.append(
                line((title.ljust(20), QUIET), written(found.value).rjust(8), (f"  {span}", QUIET))
            )
        return lines

    def _go(self, name: str) -> None:
        self.picked = name
        self.rows.first_row()

    def _step(self, step: int) -> None:
        columns = self.columns
        self._go(columns[(columns.index(self.column) + step) % len(columns)])

    @action("right l", "next column")
    def next_column(self) -> None:
        self._step(1)

    @action("left h", "previous column")
    def previous_column(self) -> None:
        self._step(-1)

    @action("enter", "choose the column", footer="column")
    def choose_column(self) -> None:
        options = column_options(self.store.table.kinds, self.columns)
        self.shell.open(Choose("Group by", options, self._go, self.column))

    @action("a", "put this column in the report, or take it out", footer="in report")
    def report(self) -> None:
        name, listed = self.column, self.store.recipe.by_group
        self.picked = name
        kept = [each for each in listed if each != name] if name in listed else [*listed, name]
        self.store.edit(
            {"by_group": kept},
            f"report by {name}" if len(kept) > len(listed) else f"leave {name} out of the report",
        )
