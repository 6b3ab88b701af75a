"""How each column moves the prediction: as a coefficient, or as a curve."""

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose, Option
from screens.dialogs.files import SaveAs
from screens.evaluate.base import ClassByClass, ModelView, aligned, stepper
from screens.style import GOOD, OF_THE_MODEL, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import CSV_FILE
from workbench.base.text import count, number
from workbench.deploy.destination import Destination
from workbench.evaluate.coefficients import COEFFICIENTS, Equation
from workbench.evaluate.dependence import DEPENDENCE
from workbench.export.coefficients import COEFFICIENT_TABLE
from workbench.models.candidates import linear_model
from workbench.store import Store


class CoefficientsView(ClassByClass):
    TITLE = "Coefficients"
    HELP = """How far a linear model's prediction moves when a term rises by one standard deviation
    and the others stay still. That puts all terms on one scale. "Per unit" is for a rise of
    one in the term's own units. For classes both are in log odds, and
    for a log target on that scale.

    ± is half the 95% interval, by the jackknife over the folds. Columns that go together share
    their effect, and may even take opposite signs. A coefficient is not a cause.

    If the chosen model is not linear, this shows the run's best linear model. These are means over
    the folds. x writes that model, fitted on all rows, as a table from which its predictions can be
    rebuilt: a row's lines add up to a score, and the last line says what that predicts."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        run = store.run
        return bool(run and run.best and linear_model(run, run.chosen(store.recipe)))

    def build(self) -> list[Widget]:
        self.summary, self.rows, self.notes = Prose(), Rows(), Prose()
        self._listed: Equation | None = None
        self._writing: dict[str, str] = {}
        return [self.summary, self.rows, self.notes]

    def fill(self) -> None:
        if (model := linear_model(self.run, self.model)) is None:
            raise Waiting("This run has no linear model.\nPress 4, then m to add one to the race.")
        found = self.need(COEFFICIENTS, run=self.run.id, model=model)
        position = self.chosen.class_position % len(found.equations)
        equation = found.equations[position]
        if model != self.model:
            self.heading = f"{self.TITLE}: {model}, not {self.model}"
        left_out = equation.left_out
        self.aside = f"{count(left_out, 'smaller term')} left out" if left_out else ""
        label = equation.label
        of = stepper(label, position, len(found.equations)) if self.several else label
        of_class = line(" of ", (of, STRONG)) if self.run.classes else ""
        self.summary.show(line(f"In {found.scale}", of_class))
        if equation is not self._listed:
            self._listed = equation
            values = [0.0, *(term.standardised for term in equation.terms)]
            high, low = max(values), min(values)
            rows: list[list[Cell]] = [
                [t.term, Bar(t.standardised, high, low), t.standardised, t.margin, t.per_unit]
                for t in equation.terms
            ]
            rows.append(["(intercept)", None, None, None, equation.intercept])
            columns = [
                Column("Term"),
                Column(optional=True),
                *(Column(title, True, aligned(1), title == "±") for title in ("Per SD", "±")),
                Column("Per unit", True, lambda value: number(value, 3)),
            ]
            self.rows.show(columns, rows, empty="The model has no terms.")
        term = next(iter(equation.terms[self.rows.index or 0 :]), None)
        whole = f"{term.term}: {number(term.per_unit, 3)} a unit. " if term else ""
        whole += f"Intercept: {number(equation.intercept, 4)}."
        why = styled(f"No interval: {found.no_interval}.", QUIET) if found.no_interval else None
        written = self._writing and self.store.slot(COEFFICIENT_TABLE, **self._writing).value
        self.notes.show(
            styled(whole, QUIET), why, styled(written.summary, GOOD) if written else None
        )

    @action("x", "write a table that rebuilds the predictions", footer="export table")
    def export(self) -> None:
        run, model = self.run.id, self.model

        def start(out: Destination) -> None:
            self._writing = {"run": run, "model": model, "out": str(out.path)}
            self.store.start(COEFFICIENT_TABLE, **self._writing)

        name = self.file_name("coefficients.csv")
        self.shell.open(SaveAs("Save the coefficients as", name, CSV_FILE, start))


class DependenceView(ModelView):
    TITLE = "Dependence"
    HELP = """Partial dependence: give some rows each value of one column in turn, leave their other
    columns alone, and plot the mean prediction. The columns that move it most come first.

    It shows what the model does, not what would happen in the world. Where columns go together it
    asks about rows that could not exist. A flat line can hide an interaction, in which rows move in
    opposite ways; the view says so when they do."""

    def build(self) -> list[Widget]:
        self.which, self.plot, self.notes = Prose(), Plot(), Prose()
        self.column: str | None = None
        return [self.which, self.plot, self.notes, Prose(OF_THE_MODEL)]

    def _columns(self) -> list[str]:
        first = self.of_model(DEPENDENCE)
        if not first.columns:
            raise WorkbenchError("The model reads no column of numbers, dates or categories.")
        return list(dict.fromkeys([*(curve.column for curve in first.curves), *first.columns]))

    def _position(self, columns: list[str]) -> int:
        return columns.index(self.column) if self.column in columns else 0

    def fill(self) -> None:
        columns, first = self._columns(), self.of_model(DEPENDENCE)
        position = self._position(columns)
        self.aside = f"mean over {count(first.rows, 'row')}, out of fold"
        self.which.show(line((stepper(columns[position], position, len(columns)), STRONG)))
        try:
            later = position >= len(first.curves)
            found = self.of_model(DEPENDENCE, column=columns[position]) if later else first
        except Waiting as waiting:
            self.plot.show(None, str(waiting).replace("\n", " "))
            self.notes.show()
            return
        curve = found.curves[0 if later else position]
        self.plot.show(curve.figure)
        uneven = " Single rows move far more: it acts together with another column."
        swing = styled(f"It moves the mean by up to {number(curve.swing, 3)}.", QUIET)
        self.notes.show(line(swing, (uneven, WARNING)) if curve.uneven else swing)

    def _go(self, column: str) -> None:
        """Leaving a column that is still being worked out ends its job."""
        if self.workspace.awaited:
            self.store.cancel(self.workspace.awaited)
            self.store.forget_errors()
        self.column = column

    def _step(self, step: int) -> None:
        columns = self._columns()
        self._go(columns[(self._position(columns) + step) % len(columns)])

    @action("right l down j", "next column", footer="column")
    def next_column(self) -> None:
        self._step(1)

    @action("left h up k", "previous column")
    def previous_column(self) -> None:
        self._step(-1)

    @action("enter /", "choose the column", footer="choose")
    def choose_column(self) -> None:
        swings = {each.column: number(each.swing, 3) for each in self.of_model(DEPENDENCE).curves}
        options = [Option(name, name, swings.get(name, "")) for name in self._columns()]
        self.shell.open(Choose("Column", options, self._go, self.column))
