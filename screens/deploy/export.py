"""The ways to hand a model over: the report, the script, the fitted model and the server."""

import os
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import near, saved_card
from screens.deploy.serve import ServeView, without_the_app
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.dialogs.files import SaveAs, complete_path
from screens.style import GOOD, QUIET, WARNING, line, press, styled
from screens.widgets.cells import Cell
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.file_kinds import HTML_FILE, ONNX_FILE, PYTHON_FILE
from workbench.deploy.destination import Destination
from workbench.export.folder.export import FOLDER, ExportedFolder
from workbench.export.folder.place import check_folder
from workbench.export.onnx.export import ONNX
from workbench.export.script.export import SCRIPT
from workbench.problem.analysis import Analysis
from workbench.tasks.analyses import REPORT

SERVER = "Server"
KINDS = {".html": HTML_FILE, ".py": PYTHON_FILE, ".onnx": ONNX_FILE}


class Export(NamedTuple):
    kind: str  # as in a task's `exports`
    analysis: Analysis[..., Any]
    ending: str  # of the suggested name
    about: str


EXPORTS = {
    "Report": Export(
        "report",
        REPORT,
        "report.html",
        "One HTML file with the goal, data, steps, leaderboard, plots, findings and limits, for "
        "someone who will never open a terminal. It needs no network, and prints well.",
    ),
    "Script": Export(
        "script",
        SCRIPT,
        "model.py",
        "One Python file that trains the saved model again without Workbench, and predicts the "
        "same.",
    ),
    "Model folder": Export(
        "model",
        FOLDER,
        "model",
        "The fitted model, for an engineer who will not install Workbench: predict.py, pinned "
        "requirements, the input schema, examples and a Dockerfile.",
    ),
    "ONNX graph": Export(
        "onnx",
        ONNX,
        "model.onnx",
        "The fitted model and its preparation as one graph, for onnxruntime in any language. Not "
        "every model converts.",
    ),
}


class ExportView(ServeView):
    TITLE = "Export"
    COVERS = ("Serve",)
    HELP = """The ways to hand the saved model over.

    The report reveals nothing new: it shows the holdout only if you already have.

    The script has every choice of the search written into it, and its library versions pinned in
    its header. Every export holds column names and category names.

    The model folder is already fitted, and is tried against the saved model before it appears. Some
    models, such as knn, svm and gaussian_process, predict from training rows that they keep. Their
    folder is written only after you have been told, and press y.

    The server takes {"rows": [{…}]} at POST /predict, and answers {"predictions": [{…}]}. GET
    /health says that it is up, and /docs lists the columns. It serves the model and the threshold
    that it started with. From another machine, reach it through `ssh -L 8000:127.0.0.1:8000`."""

    def build(self) -> list[Widget]:
        self.warning = Prose()
        self.rows = Rows(menu=True, classes="fit")
        self.hint = Prose(classes="ruled page")
        self._wanted: str | None = None
        return [self.warning, self.rows, self.hint]

    def turn_to(self, topic: str) -> None:
        self._wanted = SERVER

    def show(self) -> None:
        self.warning.show(self.caution())
        rows: list[list[Cell]] = []
        names = [name for name, each in EXPORTS.items() if each.kind in self.store.task.exports]
        for name in names:
            analysis = EXPORTS[name].analysis
            done, state = self.latest(analysis), styled("not written yet", QUIET)
            if self.job(analysis):
                state = styled("writing…")
            elif analysis is FOLDER and self.held_back:
                state = styled("not written: it would hold training data", WARNING)
            elif done and getattr(done, "written", True) and Path(done.out).exists():
                older = "" if done.stamp == self.saved.stamp else " (an earlier model)"
                state = line(("✓ ", GOOD), near(done.out), (older, QUIET))
            rows.append([name, state])
        self.rows.show(["", ""], [*rows, [SERVER, self.server_state()]], [*names, SERVER])
        if self._wanted:
            self.rows.select(self._wanted)
            self._wanted = None
        if self.on_server:
            self.hint.show(*self.about_server())
        else:
            self.hint.show(*self._about(self.chosen) if self.chosen else ())

    def _about(self, name: str) -> list[str | Text]:
        kind, analysis, ending, about = EXPORTS[name]
        words = ["export", near(self.store.project.folder), f"--{kind}", self.file_name(ending)]
        unwritten: list[str | Text] = [
            about,
            "",
            *without_the_app(shlex.join(["workbench", *words])),
        ]
        if not (done := self.latest(analysis)):
            return unwritten
        if analysis is FOLDER and self.held_back:
            choice = press("y", "to write it all the same, or choose another model in Models.")
            return [choice, "", *done.kept]
        if not (getattr(done, "written", True) and Path(done.out).exists()):
            return unwritten
        out = near(done.out)
        if analysis is SCRIPT:
            return [
                about,
                "",
                shlex.join(["python", out, near(self.store.table.path), "NEW", "OUT"]),
            ]
        said = done.summary.replace(done.out, out)
        if analysis is FOLDER:
            command = shlex.join(["python", f"{out}/predict.py", "NEW", "OUT"])
            kept = [styled("It holds training data.", WARNING), *done.kept] if done.kept else []
            return [said, "", command, "", *kept]
        return [about, "", said] if analysis is ONNX else [about]

    @property
    def held_back(self) -> ExportedFolder | None:
        """The saved model's folder, if it waits for the user to accept the rows that it keeps."""
        done, card = self.latest(FOLDER), saved_card(self.store)
        waits = done and card and not done.written and done.stamp == card.stamp
        return done if waits and not self.job(FOLDER) else None

    @property
    def may_accept(self) -> bool:
        return self.chosen == "Model folder" and self.held_back is not None

    @property
    def chosen(self) -> str | None:
        return str(self.rows.key) if self.has_model and self.rows.key in EXPORTS else None

    @property
    def on_server(self) -> bool:
        return self.has_model and self.rows.key == SERVER

    @action("enter", "write this export", footer="write", when="chosen")
    def write(self) -> None:
        _, analysis, ending, _ = EXPORTS[str(self.chosen)]

        def start(out: Destination) -> None:
            self.store.start(analysis, out=str(out.path))

        name = self.file_name(ending)
        if analysis is FOLDER:
            title, note = "Save the model folder as", f"In {Path.cwd()}"
            self.shell.open(Ask(title, self._folder_named, name, note, complete_path))
        else:
            what = self.chosen if analysis is ONNX else str(self.chosen).lower()
            self.shell.open(SaveAs(f"Save the {what} as", name, KINDS[Path(name).suffix], start))

    def _folder_named(self, typed: str) -> None:
        out = Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111
        check_folder(out, self.store.project)

        def start(agreed: bool) -> None:
            if agreed:
                self.store.start(FOLDER, out=str(out))

        if out.exists() and any(out.iterdir()):
            options = [Option(False, "Keep it"), Option(True, "Replace it")]
            self.shell.open(Choose(f"{out.name} is an earlier export", options, start))
        else:
            start(True)

    @action(
        "y", "write the folder with its training data", footer="write anyway", when="may_accept"
    )
    def accept_rows(self) -> None:
        if held := self.held_back:
            self.store.start(FOLDER, out=held.out, with_rows=True)
