"""A newer file against the training rows: what has drifted, and whether the score has decayed."""

from pathlib import Path

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.deploy.retrain import RetrainView
from screens.deploy.saved import SavedModelView, near, show_estimates
from screens.dialogs.dialog import Message
from screens.dialogs.files import PickFile
from screens.style import ERROR, GOOD, QUIET, STRONG, WARNING, line, press, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.pages import Pages, Pane
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.whiskers import Whiskers
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.text import count, percent, score
from workbench.deploy.monitor.drift import DRIFT, Drift
from workbench.store import Store

THREE_DECIMALS = "{:.3f}".format
DRIFTED = styled("drifted", WARNING)
COLOURS = {"keep": GOOD, "watch": WARNING, "retrain": ERROR}


class DriftView(SavedModelView):
    TITLE = "Drift"
    COVERS = ("Decay", "monitor, score by period")
    HELP = """Compares a newer file with the training rows, and says whether to retrain.

    Retrain: the score is worse beyond chance, and by enough to matter. Watch: it may be worse, or
    the rows cannot tell. Keep: the rows rule out a large loss. Without labels the verdict goes by
    the drift of what the model relies on, and is never to retrain.

    Drift: PSI compares the shares of rows in ten bins; under 0.1 is stable, and over 0.25 a major
    shift. KS is the widest gap between the two cumulative distributions. A column has "drifted"
    when its PSI is both sizeable and beyond chance, allowing for groups and time. Dates never
    count. Reliance is how far shuffling the column moves the predictions, where 100% is as far as
    shuffling whole rows does. The first row compares the predictions themselves.

    Decay: if the file has the target, its score stands against the expected one, out of fold, and
    the interval of their change decides. Rows that the model learnt from are left out. With a time
    or date column, the plot has the score of each period, named after its start."""
    DEFAULT_CSS = "DriftView Rows { height: 2fr; } DriftView Plot { height: 3fr; }"

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return store.project.newest_key(DRIFT.name) is not None

    def build(self) -> list[Widget]:
        self.state, self.moved, self.notes = Prose(), Prose(), Prose()
        self.rows, self.plot = Rows(), Plot(classes="ruled")
        self.scores, self.periods = Rows(cursor=False, classes="fit"), Plot()
        self.whiskers = Whiskers()
        columns = Pane(self.moved, self.rows, self.plot)
        decay = Pane(self.scores, self.whiskers, self.notes, self.periods)
        self.pages = Pages({"Drift": columns, "Decay": decay})
        self.drift: Drift | None = None
        return [self.state, self.pages]

    def turn_to(self, topic: str) -> None:
        self.pages.current = "Decay"

    def show(self) -> None:
        caution, job = self.caution(), self.job(DRIFT)
        drift = self.drift = None if job else self.latest(DRIFT)
        self.heading, self.aside, self.pages.display = self.TITLE, "", drift is not None
        if drift is None:
            start = press("Enter", "to compare a newer file with the training rows.")
            self.state.show(caution, "", "Comparing…" if job else start)
            return
        name, titles = Path(drift.file).name, self.pages.show()
        self.heading = line(titles or "Drift and decay", f" of {name}")
        sampled = f"{drift.compared:,} of " if drift.compared < drift.rows else ""
        self.aside = sampled + count(drift.rows, "row")
        verdict = drift.decay.verdict
        word = (f"{verdict.capitalize()}.", f"{STRONG} {COLOURS[verdict]}")
        self.state.show(self.caution(drift.stamp), line(word, f" {drift.decay.reason}"))
        self._show_columns(drift)
        self.scores.display = bool(drift.decay.figures)
        if drift.decay.figures:
            show_estimates(self.scores, drift.decay.metric, drift.decay.figures)
        both = list(drift.decay.figures.items())[:2]  # and not their change, on another scale
        self.whiskers.show({} if drift.decay.figure else dict(both))
        self.periods.show(drift.decay.figure)
        notes = [] if drift.decay.figure else drift.notes
        self.notes.show(*_unscored(drift), *(styled(note, QUIET) for note in notes))

    def _show_columns(self, drift: Drift) -> None:
        self.moved.show(_moved(drift))
        shifts = [drift.prediction, *drift.columns]
        names = [styled(drift.prediction.name, STRONG), *(styled(c.name) for c in drift.columns)]
        rows: list[list[Cell]] = [
            [name, each.psi, each.ks, each.reliance, DRIFTED if each.drifted else ""]
            for name, each in zip(names, shifts, strict=True)
        ]
        measures = [Column(name, True, THREE_DECIMALS, name == "KS") for name in ("PSI", "KS")]
        self.rows.show(["Column", *measures, Column("Reliance", True, "{:.0%}".format), ""], rows)
        figure = None if self.rows.index is None else shifts[self.rows.index].figure
        self.plot.show(figure, "Only the columns that moved most are drawn.")

    @action("v t", "switch between drift and decay", footer="drift or decay", when="drift")
    def turn(self) -> None:
        self.pages.turn()

    @action(
        "enter", "compare a file", footer="compare a file", when="has_model", owner="newer_file"
    )
    def pick(self) -> None:
        def start(file: Path) -> None:
            self.store.start(DRIFT, file=str(file))

        title = f"A file to compare with the rows of {self.card.model}"
        self.shell.open(PickFile(title, start, self.default_file))

    @action("r", "retrain on this file", footer="retrain", when="drift", owner="newer_file")
    def retrain(self) -> None:
        if drift := self.drift:
            if not drift.labelled:
                raise WorkbenchError(f"{Path(drift.file).name} has no labels to learn from.")
            self.workspace.go_to(RetrainView).train(Path(drift.file))

    @action(
        "d",
        "all the scores, and what was found",
        footer="details",
        when="drift",
        owner="newer_file",
    )
    def details(self) -> None:
        if drift := self.drift:
            said = [words for each in drift.findings for words in (each.message, each.why, "")]
            scores = [_score(drift, name) for name in drift.scores]
            self.shell.open(
                Message(near(drift.file), *said, *scores, *_unscored(drift), *drift.notes)
            )


def _score(drift: Drift, name: str) -> Text:
    found = (score(drift.scores[name]), STRONG)
    expected = f" on {count(drift.labelled, 'row')}; {score(drift.expected.get(name))} out of fold"
    return line(f"{METRICS[name].label} ", found, (expected, QUIET))


def _unscored(drift: Drift) -> list[str]:
    return [] if drift.scores else ["The file has no labels to score."]


def _moved(drift: Drift) -> Text:
    drifted = sum(each.drifted for each in drift.columns)
    moved = (f"{count(drifted, 'column')} drifted.", WARNING) if drifted else ("No drift.", GOOD)
    return line(moved, f" {percent(drift.out_of_domain)} of rows are out of domain.")
