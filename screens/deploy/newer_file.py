"""What the views of a newer file share: the last comparison, and the keys to make another."""

from pathlib import Path

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.deploy.retrain import RetrainView
from screens.deploy.saved import SavedModelView, near
from screens.dialogs.dialog import Message
from screens.dialogs.files import PickFile
from screens.style import ERROR, GOOD, QUIET, STRONG, WARNING, line, press
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.text import count, score
from workbench.deploy.monitor.drift import DRIFT, Drift

COLOURS = {"keep": GOOD, "watch": WARNING, "retrain": ERROR}


def verdict_line(drift: Drift) -> Text:
    verdict = drift.decay.verdict
    word = (f"{verdict.capitalize()}.", f"{STRONG} {COLOURS[verdict]}")
    return line(word, f" {drift.decay.reason}")


class NewerFileView(SavedModelView):
    def build(self) -> list[Widget]:
        self.state = Prose()
        self.drift: Drift | None = None
        return [self.state]

    def compared(self, purpose: str) -> Drift | None:
        """The last comparison. Without one, the view says what Enter is for."""
        caution, job = self.caution(), self.job(DRIFT)
        drift = self.drift = None if job else self.latest(DRIFT)
        self.heading, self.aside = self.TITLE, ""
        if drift is None:
            self.state.show(caution, "", "Comparing…" if job else press("Enter", purpose))
            return None
        self.heading = f"{self.TITLE}: {Path(drift.file).name}"
        sampled = f"{drift.compared:,} of " if drift.compared < drift.rows else ""
        self.aside = sampled + count(drift.rows, "row")
        return drift

    @action("enter", "compare a file", footer="compare a file", when="has_model")
    def pick(self) -> None:
        def start(file: Path) -> None:
            self.store.start(DRIFT, file=str(file))

        title = f"A file to compare with the rows of {self.card.model}"
        self.shell.open(PickFile(title, start, self.default_file))

    @action("r", "retrain on this file", footer="retrain", when="drift")
    def retrain(self) -> None:
        if drift := self.drift:
            if not drift.labelled:
                raise WorkbenchError(f"{Path(drift.file).name} has no labels to learn from.")
            self.workspace.go_to(RetrainView).train(Path(drift.file))

    @action("d", "all the scores, and what was found", footer="details", when="drift")
    def details(self) -> None:
        if drift := self.drift:
            said = [words for each in drift.findings for words in (each.message, each.why, "")]
            scores = [_score(drift, name) for name in drift.scores]
            unscored = [] if scores else ["The file has no labels to score."]
            self.shell.open(Message(near(drift.file), *said, *scores, *unscored, *drift.notes))


def _score(drift: Drift, name: str) -> Text:
    found = (score(drift.scores[name]), STRONG)
    expected = f" on {count(drift.labelled, 'row')}; {score(drift.expected.get(name))} out of fold"
    return line(f"{METRICS[name].label} ", found, (expected, QUIET))
