"""A new file against the training rows."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult

from screens.actions import action
from screens.deploy.saved import SavedModelView, near, press
from screens.dialogs.dialog import Message
from screens.dialogs.files import PickFile
from screens.style import GOOD, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.metrics import METRICS
from workbench.base.text import count, percent, score
from workbench.deploy.results import DRIFT, Drift

if TYPE_CHECKING:
    from screens.workspace import Workspace

THREE_DECIMALS = "{:.3f}".format


class DriftView(SavedModelView):
    TITLE = "Drift"
    HELP = """How far each column of a new file has moved from the rows that the model learnt from.

    PSI compares the shares of rows in ten bins: under 0.1 is stable, and over 0.25 a major shift.
    KS is the widest gap between the two cumulative distributions, from 0 to 1. A column has
    "drifted" when its PSI is both sizeable and beyond chance, allowing for the groups or the time
    of the training rows. Dates move on, so they never count.

    The first row compares the predictions with those for the training rows. If the file has the
    target, it is scored too, which settles whether the drift matters."""

    DEFAULT_CSS = "DriftView Rows { height: 2fr; } DriftView Plot { height: 3fr; }"

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.state = Prose()
        self.rows = Rows()
        self.plot = Plot(classes="ruled")
        self.drift: Drift | None = None

    def compose(self) -> ComposeResult:
        yield self.state
        yield self.rows
        yield self.plot

    def show(self) -> None:
        caution, job = self.caution(), self.job(DRIFT)
        drift = self.drift = None if job else self.latest(DRIFT)
        self.rows.display = self.plot.display = drift is not None
        self.heading, self.aside = "Drift", ""
        if drift is None:
            invitation = press("Enter", "to compare a new file with the training rows.")
            self.state.show(caution, "", "Comparing…" if job else invitation)
            return
        self.heading = f"Drift: {Path(drift.file).name}"
        sampled = f"{drift.compared:,} of " * (drift.compared < drift.rows)
        self.aside = sampled + count(drift.rows, "row")
        self.state.show(self.caution(drift.stamp), *_verdict(drift))
        shifts = [drift.prediction, *drift.columns]
        names = [styled(each.name, STRONG * (each is drift.prediction)) for each in shifts]
        rows: list[list[Cell]] = [
            [name, each.psi, each.ks, styled("drifted" * each.drifted, WARNING)]
            for name, each in zip(names, shifts, strict=True)
        ]
        measures = [Column(name, True, THREE_DECIMALS) for name in ("PSI", "KS")]
        self.rows.show(["Column", *measures, ""], rows)
        figure = None if self.rows.index is None else shifts[self.rows.index].figure
        self.plot.show(figure, "Only the columns that moved most are drawn.")

    @action("enter", "compare a file", footer="compare a file", when="has_model")
    def pick(self) -> None:
        def start(file: Path) -> None:
            self.store.start(DRIFT, file=str(file))

        title = f"A file to compare with the rows of {self.card.model}"
        self.shell.open(PickFile(title, start, self.default_file))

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


def _verdict(drift: Drift) -> list[Text]:
    drifted = sum(each.drifted for each in drift.columns)
    moved = (f"{count(drifted, 'column')} drifted.", WARNING) if drifted else ("No drift.", GOOD)
    first = line(moved, f" {percent(drift.out_of_domain)} of rows are out of domain.")
    if drift.is_training_file:
        return [first, styled("This is the training file, so its scores flatter.", QUIET)]
    return [first, *(_score(drift, name) for name in list(drift.scores)[:1])]
