"""The confusion matrix, and each class's precision and recall."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.evaluate.base import HoldoutView, last_subject
from screens.style import GOOD, QUIET, STRONG, fitted, line, styled
from screens.widgets.cells import GAP, Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType
from workbench.base.text import number, percent
from workbench.evaluate.classification import CONFUSION, Confusion
from workbench.store import Store

FEW_CLASSES = 5  # so many fit with the matrix and the list of classes both showing
LABEL_WIDTH = 16
CORNER = "actual ↓ pred. →"


class Matrix(Rows):
    """The columns that fit, from `first` on. Copied or saved, it is whole."""

    def __init__(self) -> None:
        super().__init__(on_move=self._keep_diagonal)
        self.confusion: Confusion | None = None
        self.first, self.fitting = 0, 1
        self._filled: object = None

    def show_matrix(self, confusion: Confusion) -> None:
        self.confusion = confusion
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        if self.confusion and self._filled != (self.confusion, self.first, width):
            self._fill(self.confusion, width)
        return super().draw(width, height)

    def _fill(self, confusion: Confusion, width: int) -> None:
        labels = [styled(each.label) for each in confusion.classes]
        left = min(max(len(CORNER), *(label.cell_len for label in labels)), LABEL_WIDTH)
        digits = max(len(number(max(map(max, confusion.counts)))), len(str(len(labels))))
        widest = (width - left - 1) // len(labels) - GAP
        # Names head the columns where there is room; otherwise the rows' numbers do.
        numbered = widest < max(digits, min(5, max(label.cell_len for label in labels)))
        titles = [_short(label, max(widest, digits)) for label in labels]
        names = [_short(label, left) for label in labels]
        fitted_before, self.fitting = self.fitting, len(labels)
        if numbered:
            titles = [str(k + 1) for k in range(len(labels))]
            names = [
                f"{k:>{len(titles[-1])}} {name}" for k, name in zip(titles, names, strict=True)
            ]
            self.fitting = max((width - left - len(titles[-1]) - 2) // (digits + GAP), 1)
        if self.fitting != fitted_before:
            self._keep_diagonal()
        self.first = max(min(self.first, len(labels) - self.fitting), 0)
        self._filled = (confusion, self.first, width)
        shown = range(len(labels))[self.first : self.first + self.fitting]
        columns = [Column(CORNER), *(Column(titles[k], True) for k in shown)]
        rows = [
            [name, *(_count(counts[k], k == actual) for k in shown)]
            for actual, (name, counts) in enumerate(zip(names, confusion.counts, strict=True))
        ]
        self.show(columns, rows)

    def _keep_diagonal(self) -> None:
        """Scroll so that the cursor's class is in sight as a column too."""
        row = self.index or 0
        self.first = min(max(self.first, row - self.fitting + 1), row)

    def as_text(self, separator: str) -> str:
        whole = Rows()
        if self.confusion:
            labels = [each.label for each in self.confusion.classes]
            pairs = zip(labels, self.confusion.counts, strict=True)
            whole.show(["actual", *labels], [[label, *counts] for label, counts in pairs])
        return whole.as_text(separator)

    @property
    def wide(self) -> bool:
        return self.fitting < len(self.rows)

    @action("right l", "more columns to the right", footer="scroll", when="wide")
    def scroll_on(self) -> None:
        self.first += max(self.fitting // 2, 1)

    @action("left h", "more columns to the left", when="wide")
    def scroll_back(self) -> None:
        self.first -= max(self.fitting // 2, 1)


def _short(label: Text, width: int) -> str:
    return fitted(label, width).plain.rstrip()


def _count(rows: int, right: bool) -> Cell:
    return styled(f"{rows:,}", f"{STRONG} {GOOD}") if right else rows or styled("·", QUIET)


class ConfusionView(HoldoutView):
    TITLE = "Confusion"
    HELP = """The confusion matrix, with each class's recall and precision.

    A row for each actual class, and a column for each predicted one. The diagonal is
    right; everything else is a mistake.

    Recall is the share of a class that was found. Precision is the share of the rows predicted as a
    class that really have it. Confused with names the wrong class that it is most often predicted
    as. With many classes the list comes first, weakest on top, and t shows the matrix."""
    TASK = TaskType.CLASSIFICATION

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        known = last_subject(store)
        return known is not None and len(known.classes) > 2  # Summary has all of a smaller matrix

    def build(self) -> list[Widget]:
        self.notes, self.matrix, self.rows = Prose(), Matrix(), Rows(classes="ruled")
        self.turned = False
        return [self.notes, self.matrix, self.rows]

    def fill(self) -> None:
        confusion = self.of_rows(CONFUSION)
        if self.limited_to == "ranks" and confusion.threshold is None:
            raise WorkbenchError(
                "A raw score predicts no class by itself.\nKeep a cutoff in Threshold."
            )
        classes = confusion.classes
        total = sum(each.rows for each in classes)
        right = sum(row[k] for k, row in enumerate(confusion.counts))
        self.aside = self.which_rows(total)
        few = len(classes) <= FEW_CLASSES
        self.matrix.display = few != self.turned
        self.rows.display = few or not self.turned
        self.matrix.styles.height = len(classes) + 2 if few else "1fr"
        self.matrix.has_cursor, self.rows.has_cursor = not few, not self.matrix.display
        rule = (f", predicting {self.decision(confusion)}.", QUIET)
        self.notes.show(line(f"Accuracy {percent(right / total)}", rule))
        self.matrix.show_matrix(confusion)
        columns = [
            Column("Class"),
            Column("Rows", True),
            Column("Recall", True, percent),
            Column("Precision", True, percent),
            Column("F1", True, percent, optional=True),
            Column("Confused with"),
        ]
        ordered = classes if few else sorted(classes, key=lambda c: c.f1 if c.rows else 2)
        rows: list[list[Cell]] = [
            [
                c.label,
                c.rows,
                c.recall,
                c.precision,
                c.f1,
                f"{c.mistaken_rows:,} {c.mistaken_for}" if c.mistaken_rows else "",
            ]
            for c in ordered
        ]
        self.rows.show(columns, rows, [each.label for each in ordered])

    @action("t", "switch between the matrix and the list of classes", footer="matrix or list")
    def turn(self) -> None:
        self.turned = not self.turned
