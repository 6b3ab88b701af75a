"""The start screen. It is the first frame, so it imports nothing slow."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.widget import Widget

from sample_data import SAMPLES
from screens.actions import action
from screens.style import ACCENT, QUIET, STRONG, line, styled
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.recent import recent_projects
from workbench.lessons.catalog import LESSONS

if TYPE_CHECKING:
    from screens.app import WorkbenchApp


class Start(Widget, inherit_bindings=False):
    HELP = """Open a table (a file, a folder of files or a database), a recipe or a project.
    Workbench saves every change in a project folder beside where you started it, and never
    changes the table.

    An audit scores and checks the predictions of any model, from a file that has them beside the
    actual values.

    A sample is a small table to try things on. A lesson walks you into a classic mistake, and out
    of it again."""

    def __init__(self, shell: "WorkbenchApp") -> None:
        super().__init__()
        self.shell = shell
        self.border_title = line(("Workbench", f"{STRONG} {ACCENT}"))
        self.heading = Prose()
        self.rows = Rows(menu=True)
        self._choices: list[Callable[[], None]] = []

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.rows

    def on_mount(self) -> None:
        shell = self.shell
        entries: list[tuple[str, str, str, Callable[[], None]]] = [
            ("Recent", folder.name, _short(folder.parent), partial(shell.open_project, folder))
            for folder in recent_projects()[:5]
        ]
        entries.append(
            ("Open", "a file…", "CSV, Excel, Parquet, a database or a project", shell.browse)
        )
        entries.append(
            ("Audit", "predictions…", "score and check a model made elsewhere", shell.audit)
        )
        entries += [
            ("Sample", each.name, each.line, partial(shell.open_project, each.recipe))
            for each in SAMPLES
        ]
        entries += [
            ("Lesson", name, each.title, partial(shell.open_project, None, lesson=name))
            for name, each in LESSONS.items()
        ]
        self._choices = [choice for *_, choice in entries]
        rows = [
            (styled(kind, ACCENT), name, styled(aside, QUIET)) for kind, name, aside, _ in entries
        ]
        self.rows.show(["", "", ""], rows)

    def show(self) -> None:
        opening = self.shell.opening
        self.rows.display = opening is None
        motto = "From a table to a deployed model, without fooling yourself."
        self.heading.show(f"Opening {opening.name}…" if opening else motto, "")

    @action("enter", "open this", footer="open")
    def choose(self) -> None:
        if self.rows.index is not None:
            self._choices[self.rows.index]()

    @action("o", "pick a file", footer="pick a file")
    def pick(self) -> None:
        self.shell.browse()

    @action("a", "audit a file of predictions", footer="audit")
    def pick_predictions(self) -> None:
        self.shell.audit()


def _short(folder: Path) -> str:
    home = Path.home()
    return f"~{os.sep}{folder.relative_to(home)}" if home in folder.parents else str(folder)
