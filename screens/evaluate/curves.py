"""How a classifier ranks rows and how well it is calibrated, a class at a time."""

from typing import ClassVar

from textual.widget import Widget

from screens.actions import action
from screens.dialogs.choose import Choose, Option
from screens.evaluate.base import ClassByClass, HoldoutView, stepper
from screens.style import QUIET, STRONG, line
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType
from workbench.base.text import count, number, percent, score
from workbench.evaluate.classification import CURVES, ClassCurves
from workbench.evaluate.scored_rows import Limit


class ClassView(ClassByClass, HoldoutView):
    """Of two classes it shows the positive one; of more, each against the rest."""

    TASK = TaskType.CLASSIFICATION
    NOT_FOR: ClassVar[tuple[Limit, ...]] = ("labels",)

    def build(self) -> list[Widget]:
        self.which, self.plot, self.notes = Prose(), Plot(), Prose()
        self.scored_rows = 0
        return [self.which, self.plot, self.notes]

    def curves(self) -> ClassCurves:
        curves = self.of_rows(CURVES)
        if not curves.classes:
            raise WorkbenchError("These rows are all of one class, so there is nothing to rank.")
        position = self.chosen.class_position % len(curves.classes)
        one, self.scored_rows = curves.classes[position], curves.rows
        self.aside = self.which_rows(curves.rows)
        name = stepper(one.label, position, len(curves.classes)) if self.several else one.label
        share = f"  {count(one.rows, 'row')}, {percent(one.rows / curves.rows)}"
        self.which.show(line(("Class ", QUIET), (name, STRONG), (share, QUIET)))
        return one

    @action("enter", "choose the class", when="several")
    def choose_class(self) -> None:
        classes = self.of_rows(CURVES).classes
        options = [Option(k, c.label, f"AUC {score(c.auc)}") for k, c in enumerate(classes)]
        self.shell.open(
            Choose("Class", options, lambda k: setattr(self.chosen, "class_position", k))
        )


class RocView(ClassView):
    TITLE = "ROC and PR"
    HELP = """Each point on a curve is one threshold. ROC plots recall, the share of the class that
    is found, against the false positive rate, the share of the other rows that are predicted as
    it. The area under it is AUC, and the diagonal is chance.

    Precision is the share of the predicted positives that are right. When the class is rare,
    believe precision–recall: ROC can look good while most predicted positives are false."""

    precision = False

    def fill(self) -> None:
        one = self.curves()
        self.plot.show(one.precision_recall if self.precision else one.roc)
        if self.precision:
            self.heading = f"Precision–recall: {self.model}"
            note = f"Average precision {score(one.average_precision)}"
            chance = score(one.rows / self.scored_rows)
        else:
            self.heading, note, chance = f"ROC: {self.model}", f"AUC {score(one.auc)}", "0.5"
        self.notes.show(line(note, (f" over all rows together; chance is {chance}.", QUIET)))

    @action("t", "switch between ROC and precision–recall", footer="ROC or PR")
    def other_curve(self) -> None:
        self.precision = not self.precision


class CalibrationView(ClassView):
    TITLE = "Calibration"
    HELP = """Of the rows given a probability of 70%, 70% should turn out to be of the class. Each x
    is a group of rows with similar probabilities; on the diagonal, the model is calibrated.

    Below the diagonal the model predicts too high, and above it too low. Class weights shift the
    curve on purpose. It matters when the probability itself is used, as in pricing a risk."""
    NOT_FOR = ("labels", "ranks")

    def fill(self) -> None:
        one = self.curves()
        self.plot.show(one.calibration)
        self.notes.show(
            f"Off by {number(round(100 * one.calibration_error, 1))} points on average. "
            f"Mean prob. {percent(one.mean_probability)}, "
            f"actual {percent(one.rows / self.scored_rows)}."
        )


class LiftView(ClassView):
    TITLE = "Lift"
    HELP = """Sort the rows by probability and act on the top of the list. Lift is how many times
    better that is than picking at random, Precision the share of the list that is of the class,
    and Recall the share of the whole class reached.

    The plot is the cumulative gains curve: recall for every length of list. Threshold turns a
    length into a rule, and into money."""

    def build(self) -> list[Widget]:
        super().build()
        self.rows = Rows(cursor=False, classes="fit")
        return [self.which, self.rows, self.plot]

    def fill(self) -> None:
        one = self.curves()
        columns = [
            Column("Top", True, lambda share: f"{share:.0%}"),
            Column("Rows", True),
            Column("Precision", True, percent),
            Column("Recall", True, percent),
            Column("Lift", True, lambda lift: f"{lift:.1f}×"),
            Column(),
        ]
        most = max(gain.lift for gain in one.tops)
        rows: list[list[Cell]] = [
            [g.share, g.rows, g.precision, g.found, g.lift, Bar(g.lift, most)] for g in one.tops
        ]
        self.rows.show(columns, rows)
        self.plot.show(one.gains)
