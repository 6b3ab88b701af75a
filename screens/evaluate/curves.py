"""How a classifier ranks rows and how well it is calibrated, a class at a time."""

from textual.widget import Widget

from screens.actions import action
from screens.dialogs.choose import Choose, Option
from screens.evaluate.base import ClassByClass, HoldoutView, stepper
from screens.style import QUIET, STRONG, line
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.pages import Figure, Pages
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType
from workbench.base.text import count, number, percent, score
from workbench.evaluate.classification import CURVES, ClassCurves

PAGE_OF = {
    "ROC and PR": "ROC",
    "precision and recall": "PR",
    "Calibration": "Calibration",
    "Lift": "Lift",
}


class ClassCurvesView(ClassByClass, HoldoutView):
    TITLE = "Curves"
    COVERS = tuple(PAGE_OF)
    HELP = """How well the model ranks rows, and whether its probabilities can be believed. Of two
    classes it shows the positive one; of more, each against the rest.

    ROC plots recall, the share of the class that is found, against the false positive rate, at
    every threshold. The area under it is AUC, which is measured in each fold and averaged. PR plots
    precision, the share of the predicted positives that are right. When the class is rare, believe
    PR: ROC can look good while most predicted positives are false.

    Calibration: of the rows given a probability of 70%, 70% should be of the class. Below the
    diagonal the model predicts too high. Class weights shift the curve on purpose.

    Lift is how many times better than chance it is to act on the top of the list. Its plot is the
    cumulative gains curve. Threshold turns a length of list into a rule, and into money."""
    TASK = TaskType.CLASSIFICATION
    NOT_FOR = ("labels",)

    def build(self) -> list[Widget]:
        self.which, self.tops = Prose(), Rows(cursor=False, classes="fit")
        self.roc, self.pr, self.calibration = Figure(), Figure(), Figure()
        self.lift = Figure(self.tops)
        self.pages = Pages(
            {"ROC": self.roc, "PR": self.pr, "Calibration": self.calibration, "Lift": self.lift}
        )
        return [self.which, self.pages]

    def turn_to(self, topic: str) -> None:
        self.pages.current = PAGE_OF[topic]

    def fill(self) -> None:
        curves = self.of_rows(CURVES)
        if not curves.classes:
            raise WorkbenchError("These rows are all of one class, so there is nothing to rank.")
        position = self.chosen.class_position % len(curves.classes)
        one = curves.classes[position]
        share = one.rows / curves.rows
        self.show_pages(self.pages, *(["Calibration"] if self.limited_to == "ranks" else []))
        self.aside = self.which_rows(curves.rows)
        name = stepper(one.label, position, len(curves.classes)) if self.several else one.label
        size = f"  {count(one.rows, 'row')}, {percent(share)}"
        self.which.show(line(("Class ", QUIET), (name, STRONG), (size, QUIET)))
        self.roc.plot.show(one.roc)
        self.roc.note.show(line(f"AUC {score(one.auc)}", ("; chance is 0.5.", QUIET)))
        self.pr.plot.show(one.precision_recall)
        average = f"Average precision {score(one.average_precision)}"
        self.pr.note.show(line(average, (f"; chance is {score(share)}.", QUIET)))
        self.calibration.plot.show(one.calibration)
        self.calibration.note.show(
            f"Off by {number(round(100 * one.calibration_error, 1))} points on average. "
            f"Mean prob. {percent(one.mean_probability)}, actual {percent(share)}."
        )
        self._show_lift(one)

    def _show_lift(self, one: ClassCurves) -> None:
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
        self.tops.show(columns, rows)
        self.lift.plot.show(one.gains)

    @action("v t", "next curve: ROC, PR, calibration, lift", footer="next curve", owner="roc")
    def other_curve(self) -> None:
        self.pages.turn()

    @action("enter", "choose the class", when="several", owner="class")
    def choose_class(self) -> None:
        classes = self.of_rows(CURVES).classes
        options = [Option(k, c.label, f"AUC {score(c.auc)}") for k, c in enumerate(classes)]
        self.shell.open(
            Choose("Class", options, lambda k: setattr(self.chosen, "class_position", k))
        )
