"""Exporting the script and the report."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult

from screens.actions import action
from screens.deploy.saved import SavedModelView, near
from screens.dialogs.files import SaveAs
from screens.style import GOOD, QUIET, line, styled
from screens.widgets.cells import Cell
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.deploy.destination import check_destination
from workbench.deploy.results import REPORT, SCRIPT

if TYPE_CHECKING:
    from screens.workspace import Workspace

EXPORTS = {
    "Report": (
        REPORT,
        "report.html",
        "One HTML file with the goal, data, steps, leaderboard, plots, findings and limits, for "
        "someone who will never open a terminal. It needs no network, and prints well.",
    ),
    "Script": (
        SCRIPT,
        "model.py",
        "One Python file that trains the saved model again without Workbench, and predicts the "
        "same.",
    ),
}


class ExportView(SavedModelView):
    TITLE = "Export"
    HELP = """The report reveals nothing new: it shows the holdout only if you already have.

    The script has every choice of the search written into it, and its library versions pinned in
    its header. Both files hold column names and category names, but no whole rows."""

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__(workspace)
        self.warning = Prose()
        self.rows = Rows(menu=True, classes="fit")
        self.hint = Prose(classes="hint")

    def compose(self) -> ComposeResult:
        yield self.warning
        yield self.rows
        yield self.hint

    def show(self) -> None:
        self.warning.show(self.caution())
        rows: list[list[Cell]] = []
        for name, (analysis, _, _) in EXPORTS.items():
            done, state = self.latest(analysis), styled("not written yet", QUIET)
            if self.job(analysis):
                state = styled("writing…")
            elif done and Path(done.out).exists():
                older = " (an earlier model)" * (done.stamp != self.card.stamp)
                state = line(("✓ ", GOOD), near(done.out), (older, QUIET))
            rows.append([name, state])
        self.rows.show(["", ""], rows, list(EXPORTS))
        about = EXPORTS[str(self.rows.key)][2] if self.rows.key else None
        script = self.latest(SCRIPT) if self.rows.key == "Script" else None
        files = [near(script.out), near(self.store.table.path)] if script else []
        self.hint.show(about, "", shlex.join(["python", *files, "NEW", "OUT"]) if files else None)

    @property
    def chosen(self) -> str | None:
        return str(self.rows.key) if self.has_model and self.rows.key else None

    @action("enter", "write this file", footer="write", when="chosen")
    def write(self) -> None:
        analysis, ending, _ = EXPORTS[str(self.chosen)]

        def start(out: Path) -> None:
            check_destination(out, self.store.project, self.store.recipe)
            self.store.start(analysis, out=str(out))

        name = f"{self.store.table.path.name.split('.')[0]}-{ending}"
        self.shell.open(SaveAs(f"Save the {str(self.chosen).lower()} as", name, start))
