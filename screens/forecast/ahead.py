"""Saving the forecast, and writing the next periods."""

from pathlib import Path

from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import DeployView, near
from screens.dialogs.files import PickFile, SaveAs
from screens.forecast.backtests import RacedView
from screens.style import GOOD, QUIET, WARNING, line, press
from screens.widgets.cells import Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import listed
from workbench.base.text import count
from workbench.deploy.destination import Destination, predictions_file
from workbench.tasks.forecast.forecaster import FORECAST


class ForecastView(RacedView, DeployView):
    TITLE = "Forecast"
    COVERS = ("newer history, future values",)
    HELP = """Enter saves the chosen model, fits it on all the history and writes the next periods
    of every series, each with a 90% interval.

    With a newer history it goes on from there, with no new race. That file may hold only the
    latest rows. Columns that are known ahead need a file of their values to come.

    Without the app: workbench forecast PROJECT [--history FILE] [--future FILE] [--out FILE]."""

    def build(self) -> list[Widget]:
        self.state, self.rows = Prose(), Rows(classes="ruled")
        self.files: dict[str, str | None] = {"history": None, "future": None}
        return [self.state, self.rows]

    def show(self) -> None:
        run, model, job = self.run, self.model, self.job(FORECAST)
        done = None if job else self.latest(FORECAST)
        done = done if done and (done.run, done.model) == (run.id, model) else None
        self.heading, self.rows.display = f"Forecast with {model} of run {run.id}", bool(done)
        given = [
            line((f"{key.capitalize()}  ", QUIET), near(f)) for key, f in self.files.items() if f
        ]
        if job:
            self.state.show("", "Forecasting…")
        elif done is None:
            ahead = self.store.recipe.goal.available
            self.state.show(
                self.stale,
                *given,
                "",
                press("Enter", "to save it and write the next periods."),
                press("h", "to go on from a newer history."),
                press("f", f"to give {listed(ahead)} for those periods.") if ahead else None,
            )
        else:
            wrote = f"{count(done.rows, 'forecast')} in {near(done.out)}"
            notes = (line(("! ", WARNING), (note, QUIET)) for note in done.notes)
            self.state.show(self.stale, *given, line(("Saved ", GOOD), wrote), *notes)
            numbers = len(done.header) - 4
            columns = [
                Column(n, k >= numbers, optional=k == numbers) for k, n in enumerate(done.header)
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

    def _pick(self, key: str, title: str) -> None:
        self.shell.open(
            PickFile(title, lambda path: self.files.update({key: str(path)}), self.default_file)
        )

    @action("h", "go on from a newer history", footer="newer history")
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
