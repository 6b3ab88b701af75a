"""The model in a few sentences and a picture."""

from dataclasses import replace

from rich.text import Text
from textual.widget import Widget

from screens.background import Waiting
from screens.evaluate.base import HoldoutView
from screens.evaluate.confusion import FEW_CLASSES, Matrix
from screens.findings.overlay import Findings
from screens.style import ACCENT, QUIET, STRONG, WARNING, line, styled
from screens.widgets.pages import Pane
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.split import Split
from workbench.base.chart import Bars
from workbench.evaluate.classification import CONFUSION, CURVES
from workbench.evaluate.permutation_importance import PERMUTATION
from workbench.evaluate.regression import FIT
from workbench.evaluate.scores import HOLDOUT, SCORES, Scores
from workbench.evaluate.slices import SLICES
from workbench.export.report.summary import GAIN, Summary
from workbench.store import Store

LINES_FOR_A_CURVE = 30  # of the terminal


class SummaryView(HoldoutView):
    TITLE = "Summary"
    HELP = """How good the model is, against what, on which columns it rests and where it is
    weakest. The report opens on the same sentences.

    Out of fold, every training row is predicted by a model that did not see it. The holdout was set
    aside before anything was tried; reveal it when you have settled on a model. Brackets hold the
    95% interval. "Clearly" means that the interval of the difference, row by row, rules out a tie.

    The other views have the detail: Scores, Columns for what it rests on, and Weak spots. What a
    model rests on need not be a cause."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return True

    def build(self) -> list[Widget]:
        self.text, self.matrix, self.plot = Prose(), Matrix(), Plot()
        self.rule, self.bars, self.slices = Prose(), Plot(), Plot(classes="ruled")
        self.columns = Pane(self.bars, self.slices)
        self.picture = Pane(self.matrix, self.rule, self.plot)
        below = Split(self.picture, self.columns)
        below.add_class("ruled")
        return [self.text, below]

    def fill(self) -> None:
        scores = self.of_model(HOLDOUT if self.on_holdout else SCORES)
        self.aside = self.which_rows(scores.rows)
        rows = "holdout" if self.on_holdout else "folds" if self.has_run else "file"
        findings = next(each for each in self.workspace.overlays if isinstance(each, Findings))
        summary = Summary(self.goal, self.subject.classes, rows, scores, findings=findings.standing)
        self.matrix.display = self.rule.display = self.plot.display = False
        pending = None
        try:  # one job after another, the quickest first
            self._show_picture(scores)
            summary = replace(summary, gain=self.of_rows(GAIN))
            summary = replace(summary, weak_slices=self.of_model(SLICES).slices)
            if self.has_run:
                summary = replace(summary, importance=self.of_model(PERMUTATION))
            if self._has_curve(scores):
                self.plot.show(next((each.gains for each in self.of_rows(CURVES).classes), None))
                self.plot.display = True
        except Waiting as waiting:
            pending = styled(str(waiting).partition("\n")[0], QUIET)
        doubt = summary.doubt and line((summary.doubt, WARNING), " ", ("!", ACCENT), " shows why.")
        first = [styled(summary.how_good, STRONG), styled(summary.against_what)]
        then = [styled(each) for each in (summary.rests_on, summary.weakest) if each]
        if not (self.subject.classes or self.wide):  # a plot needs every line that it can get
            first, then = ([Text(" ").join(some)] for some in (first, then))
        self.text.show(*filter(None, [*first, *then, pending, doubt]))
        self._show_columns(summary)

    def _show_picture(self, scores: Scores) -> None:
        classes = len(self.subject.classes)
        self.picture.styles.height = "1fr"
        if not classes:
            chart = self.of_rows(FIT).actual
            labels = {"y_label": "actual, by predicted →", "x_label": ""}
            self.plot.show(chart if self.wide else chart.model_copy(update=labels))
            self.plot.display = True
            return
        is_few = classes <= FEW_CLASSES
        if "accuracy" in scores.scores:
            confusion = self.of_rows(CONFUSION)
            self.matrix.show_matrix(confusion)
            self.matrix.display, self.matrix.has_cursor = True, not is_few
            self.matrix.styles.height = classes + 1 if is_few else "1fr"
            self.rule.show(styled(f"Predicting {self.decision(confusion)}.", QUIET))
            self.rule.display = confusion.threshold is not None
        if is_few and not (self.wide or self._has_curve(scores)):
            self.picture.styles.height = classes + 1 + self.rule.display

    def _has_curve(self, scores: Scores) -> bool:
        """The gains curve fills a tall terminal, and stands in where there is no matrix."""
        has_room = self.app.size.height >= LINES_FOR_A_CURVE or "accuracy" not in scores.scores
        return has_room and len(self.subject.classes) == 2 and self.limited_to != "labels"

    def _show_columns(self, summary: Summary) -> None:
        """Beside the picture, or in the room that a small matrix leaves."""
        has_room = self.wide or 0 < len(self.subject.classes) <= FEW_CLASSES
        ranking, gain = summary.importance, summary.gain
        self.bars.display = self.slices.display = False
        if has_room and ranking and ranking.weights and gain and gain.is_useful:
            label = f"{ranking.measure} when a column is shuffled, out of fold"
            self.bars.show(ranking.bars().model_copy(update={"value_label": label}))
            self.bars.display = True
        if self.wide and (weak := [each for each in summary.weak_slices or () if each.sure]):
            rules, ratios = [each.rule for each in weak], [each.ratio for each in weak]
            label = "error in the weakest slices, as a multiple of the rest's"
            self.slices.show(Bars(labels=rules, values=ratios, value_label=label))
            self.slices.display = True
        self.columns.display = self.bars.display or self.slices.display
