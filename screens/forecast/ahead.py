"""Saving the forecast, and writing the next periods."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import DeployView, near
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.dialogs.files import PickFile, SaveAs
from screens.forecast.backtests import RacedView
from screens.style import ACCENT, GOOD, QUIET, WARNING, line, press
from screens.widgets.cells import Column
from screens.widgets.pages import Figure
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import count
from workbench.deploy.destination import Destination, predictions_file
from workbench.tasks.forecast.forecaster import FORECAST, Forecasted
from workbench.tasks.forecast.outlook import coarser_periods, kept_apart, output_asked
from workbench.tasks.forecast.total_scores import Totals, open_totals

PER = {"period": "each period", "all": "one total over the horizon"}
COUNTS = ("step", "periods")


def _by_in_words(by: Sequence[str] | None) -> str:
    if by is None:
        return "each series"
    return f"a total for each {', '.join(by)}" if by else "the total of all series"


class ForecastView(RacedView, DeployView):
    TITLE = "Forecast"
    COVERS = ("newer history, future values", "totals by series and per month, quantiles")
    HELP = """Enter saves the chosen model, fits it on all the history and writes the next periods
    of every series, each with a 90% interval. Or it writes totals, over series and over periods,
    each with an interval of its own. The quantile 0.95 is the stock that suffices 19 times in 20.

    With a newer history it goes on from there, with no new race. That file may hold only the
    latest rows. It is checked, and the last forecast is scored against it: keep, watch or retrain.
    Columns that are known ahead need a file of their values to come.

    Without the app: workbench forecast PROJECT, whose --help lists the same choices."""

    def build(self) -> list[Widget]:
        self.state, self.rows = Prose(), Rows(classes="ruled")
        self.files: dict[str, str | None] = {"history": None, "future": None}
        self.total = Figure()
        return [self.state, self.rows, self.total]

    def show(self) -> None:
        run, model, job = self.run, self.model, self.job(FORECAST)
        done = None if job else self.latest(FORECAST)
        asked = (run.id, model, self.store.recipe.output, *self.files.values())
        if done and (done.run, done.model, done.output, done.history, done.future) != asked:
            done = None
        self.heading, self.rows.display = f"Forecast with {model} of run {run.id}", bool(done)
        self.total.display = not (job or done)
        if job:
            self.state.show("", "Forecasting…")
        elif done is None:
            panel = self.raced.panel
            start = press(
                "Enter", f"to write the next {count(panel.horizon, panel.calendar.noun)}."
            )
            self.state.show(self.stale, start, *self._choices())
            ahead = self.forecast_if_made()
            total = self.derive(open_totals, self.raced, model, ahead, [])
            self.total.note.show("", total.headline or None)
            self.total.plot.show(self.derive(Totals.chart, total, total.rows[0].row, False))
        else:
            self._show_written(done)

    def _choices(self) -> Iterator[Text]:
        goal, output = self.store.recipe.goal, self.store.recipe.output
        history, future = (near(file) if file else None for file in self.files.values())
        choices = [
            ("t", "Per", PER.get(output.per, f"a total for each {output.per}")),
            ("s", "Quantiles", ", ".join(map(str, output.quantiles)) or "none"),
            ("h", "History", history or "as in the race"),
        ]
        if goal.series:
            choices.insert(0, ("b", "By", _by_in_words(output.by)))
        if goal.available:
            choices.append(("f", "Future", future or f"no file of {listed(goal.available)}"))
        for key, name, value in choices:
            yield line((f"{key}  ", ACCENT), (f"{name:<11}", QUIET), value)

    def _show_written(self, done: Forecasted) -> None:
        said = [line(("Saved ", GOOD), f"{count(done.rows, 'forecast')} in {near(done.out)}")]
        for key, file in self.files.items():
            if file:
                said.append(line((f"{key.capitalize()} ", QUIET), near(file)))
        if decay := done.decay:
            colour = GOOD if decay.verdict == "keep" else WARNING
            said.append(line((f"{decay.verdict.capitalize()}. ", colour), decay.reason))
        found = [each.message for each in done.findings if each.check != "decay"]
        found += [note for note in done.notes if note not in self.run.notes]  # Models has those
        said += [line(("! ", WARNING), (note, QUIET)) for note in found]
        self.state.show(self.stale, *said)
        figures = done.header.index("prediction")
        spare = (*COUNTS, "partial")  # a note names each partial period too
        columns = [
            Column(name, k >= figures or name in COUNTS, optional=name in spare)
            for k, name in enumerate(done.header)
        ]
        self.rows.show(columns, done.first)

    @action("enter", "save the model and write the forecast", footer="forecast")
    def write(self) -> None:
        run, model = self.run, self.model
        self.store.project.require_writable()

        def guarded(out: Path) -> Destination:
            inputs = [Path(file) for file in self.files.values() if file]
            return predictions_file(out, self.store.project, self.store.recipe, *inputs)

        def start(out: Destination) -> None:
            files = self.files
            self.store.start(
                FORECAST,
                run=run.id,
                model=model,
                out=str(out.path),
                history=files["history"],
                future=files["future"],
            )

        name = self.file_name("forecast.csv")
        self.shell.open(SaveAs("Save the forecast as", name, guarded, start))

    @action("b", "choose the series to add up", footer="by")
    def choose_by(self) -> None:
        series = self.store.recipe.goal.series
        if not series:
            raise WorkbenchError("There is only one series.")
        fewer = [by for size in (1, 2) if size < len(series) for by in combinations(series, size)]
        options = [Option(by, _by_in_words(by)) for by in (None, (), *fewer)]
        accept = partial(self._choose, "by")
        self.shell.open(Choose("Rows for", options, accept, self.store.recipe.output.by))

    @action("t", "choose the periods to add up", footer="per")
    def choose_per(self) -> None:
        offered = ["period", *coarser_periods(self.raced.panel), "all"]
        options = [Option(per, PER.get(per, f"a total for each {per}")) for per in offered]
        accept = partial(self._choose, "per")
        self.shell.open(Choose("Rows for", options, accept, self.store.recipe.output.per))

    @action("s", "add quantiles, as for stock levels", footer="quantiles")
    def choose_quantiles(self) -> None:
        def accept(text: str) -> None:
            self._choose("quantiles", output_asked(self.store.recipe, quantiles=text).quantiles)

        now = ", ".join(map(str, self.store.recipe.output.quantiles))
        note = "Such as 0.5, 0.95. Demand stays under the quantile 0.95 in 19 cases of 20."
        self.shell.open(Ask("Quantiles", accept, now, note))

    def _choose(self, key: str, value: object) -> None:
        output, raced = self.store.recipe.edit({f"output.{key}": value}).output, self.raced
        if value not in (None, "period") and key != "quantiles":
            kept_apart(raced.panel, output, raced.test.mean)
        self.store.edit({f"output.{key}": value}, f"choose the forecast's `{key}`")

    def _pick(self, key: str, title: str) -> None:
        self.shell.open(
            PickFile(title, lambda path: self.files.update({key: str(path)}), self.default_file)
        )

    @action("h", "go on from a newer history", footer="history")
    def pick_history(self) -> None:
        self._pick("history", "A newer history")

    @action("f", "give the values of the columns that are known ahead", footer="future")
    def pick_future(self) -> None:
        self._pick("future", "The periods to come")

    @property
    def has_files(self) -> bool:
        return any(self.files.values())

    @action("x", "forget those files", footer="forget files", when="has_files")
    def forget_files(self) -> None:
        self.files = dict.fromkeys(self.files)
