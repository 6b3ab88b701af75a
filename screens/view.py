"""What a stage is made of, and what can stand beside every stage."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from rich.text import Text
from textual.widget import Widget

from screens.background import Waiting
from screens.widgets.panel import Panel
from screens.widgets.split import WIDE
from workbench.base.text import percent
from workbench.models.run import Run
from workbench.problem.analysis import Analysis, P, R
from workbench.problem.problem import Problem
from workbench.store import Slice, Store
from workbench.tasks.catalog import RACE

if TYPE_CHECKING:
    from screens.workspace import Workspace

T = TypeVar("T")


class Part(Panel):
    """A piece of the workspace. It makes its widgets in `build`, and fills them in `show`."""

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__()
        self.workspace = workspace
        self.store = workspace.store
        self.widgets = self.build()

    def build(self) -> list[Widget]:
        """Make the widgets and any other state, once. Returns the widgets from top to bottom."""
        return []

    def show(self) -> None:
        """Bring the widgets up to date. Called after every key and every change it watches."""

    def derive(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(*arguments)` from a thread, remembered. Raises `Waiting` until it is known."""
        return self.workspace.derived.get(function, arguments)

    @property
    def problem(self) -> Problem:
        """The current recipe's rows, folds and classes. May raise `Waiting`."""
        return self.workspace.problem()

    def need(self, analysis: Analysis[P, R], /, *args: P.args, **arguments: P.kwargs) -> R:
        """The fresh result. Until there is one, this starts its job and raises `Waiting`."""
        slot = self.store.slot(analysis, *args, **arguments)
        if slot.value is not None:
            return slot.value
        if slot.error:
            raise Waiting(f"{slot.error}\nPress R to try again.")
        job = slot.job or self.store.start_automatic(analysis, *args, **arguments)
        self.workspace.awaited = job
        share = f" {percent(round(job.progress.share, 1))}" if job.progress.share >= 0.05 else ""
        raise Waiting(f"{analysis.title}…{share}\nKeys still work; ctrl+c cancels.")

    @property
    def run(self) -> Run:
        """The run to show, which may be stale. Raises `Waiting` until there is one."""
        if self.store.slot(RACE).job:
            raise Waiting("The race is still running.\nPress 4 to watch it, or ctrl+c to stop it.")
        if (run := self.store.run) is None or run.best is None:
            raise Waiting("There is no model yet.\nPress 4 for Models, then Enter to race.")
        if not self.store.task.owns(run):
            raise Waiting("The last race was for another task.\nPress 4 for Models, then Enter.")
        return run


class View(Part):
    """One entry in a stage's list. `HELP` says how to read it.

    `show` may raise `Waiting` or any `WorkbenchError`, whose message then stands in for the view.
    It may set `heading` and `aside`, which go in the frame.
    """

    TITLE: ClassVar[str]  # at most 13 cells
    HELP: ClassVar[str]
    COVERS: ClassVar[tuple[str, ...]] = ()  # its topics and settings, which lead to it as well
    WATCHES: ClassVar[tuple[Slice, ...]] = ("recipe", "table", "results", "runs")

    heading: str | Text = ""
    aside: str | Text = ""

    @classmethod
    def applies(cls, store: Store) -> bool:
        """Whether it can be opened. Asked often, so it must be instant."""
        return True

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        """Whether it is in the list before the user has asked for it. As instant as `applies`."""
        return True

    def turn_to(self, topic: str) -> None:
        """The user came for this one of `COVERS`."""

    @property
    def help_text(self) -> str:
        return self.workspace.screens.help.get(type(self), self.HELP)

    @property
    def wide(self) -> bool:
        """Whether a `Split` has its panes side by side."""
        return self.app.size.width >= WIDE

    def file_name(self, ending: str) -> str:
        """A name to suggest for a file that is made from the table."""
        return f"{self.store.table.path.name.split('.')[0]}-{ending}"

    def on_resize(self) -> None:
        self.shell.wake()  # `show` may go by the size, which a view learns only after it


class Overlay(Part):
    """Lives under the view at every stage, and its actions work everywhere."""

    def badge(self) -> Text | None:
        """For the top right corner; at most 10 cells."""
        return None

    def status(self) -> tuple[Text, Text] | None:
        """The two ends of the status line, when nothing else needs it."""
        return None
