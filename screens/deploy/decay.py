"""The saved model's score on a new file, and whether to keep it."""

from textual.widget import Widget

from screens.deploy.newer_file import NewerFileView, verdict_line
from screens.deploy.saved import show_estimates
from screens.style import QUIET, styled
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows


class DecayView(NewerFileView):
    TITLE = "Decay"
    COVERS = ("monitor, score by period",)
    HELP = """The saved model's score on a new file, against the expected one, out of fold.
    Both are uncertain, so the interval of their change decides. Rows that the model learnt from are
    left out.

    Retrain: the score is worse beyond chance, and by enough to matter. Watch: it may be worse, or
    the rows cannot tell. Keep: the rows rule out a large loss. Without labels the verdict goes by
    the drift of what the model relies on, and is never to retrain.

    With a time or date column, the plot has the score of each period, named after its start."""

    def build(self) -> list[Widget]:
        self.rows = Rows(cursor=False, classes="fit ruled")
        self.plot = Plot(classes="ruled")
        self.notes = Prose(classes="ruled page")
        return [*super().build(), self.rows, self.plot, self.notes]

    def show(self) -> None:
        drift = self.compared("to score the saved model on a newer file.")
        self.rows.display = bool(drift and drift.decay.figures)
        self.plot.display = bool(drift and drift.decay.figure)
        self.notes.display = bool(drift and drift.notes and not drift.decay.figure)
        if drift is None:
            return
        self.state.show(self.caution(drift.stamp), verdict_line(drift))
        if drift.decay.figures:
            show_estimates(self.rows, drift.decay.metric, drift.decay.figures)
        self.plot.show(drift.decay.figure)
        self.notes.show(*(styled(note, QUIET) for note in drift.notes))
