"""The app: one screen, whose keys go in order to the dialog or the view on top."""

import asyncio
import contextlib
import os
import sys
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container
from textual.filter import LineFilter
from textual.widget import Widget

from screens.actions import Bound, action, available, key_name
from screens.ascii import Ascii
from screens.dialogs.choose import Choose, Option
from screens.dialogs.dialog import Dialog, Message
from screens.dialogs.files import PickFile
from screens.footer import footer_line, help_page
from screens.opening import Opening
from screens.start import Start
from screens.style import ERROR, line, spread
from screens.widgets.lines import Drawn
from screens.widgets.prose import Prose
from workbench.errors import SourceMissingError, WorkbenchError
from workbench.files import write_text
from workbench.recent import remember, state_folder

if TYPE_CHECKING:
    from screens.workspace import Workspace
    from workbench.jobs.job import Starter
    from workbench.store import Store


class WorkbenchApp(App[None], inherit_bindings=False):
    """With `strict`, as in tests, a bug ends the app. Otherwise it is reported and survived."""

    CSS_PATH = "workbench.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    ALLOW_SELECT = False

    def __init__(
        self,
        path: Path | None = None,
        options: Mapping[str, Any] | None = None,
        ascii_only: bool = False,
        lesson: str | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self.ascii, self.strict = Ascii(ascii_only), strict
        self.workspace: Workspace | None = None
        self.opening = Opening(path, options or {}, lesson) if path or lesson else None
        self.dialogs: list[Dialog] = []
        self.pending: list[Awaitable[Any]] = []  # mounts to finish before the next key
        self.afterwards: list[Callable[[], None]] = []  # and what to do once they have
        self.last_key = ""
        self._said: Text | None = None
        self._woken = False
        self._start = Start(self)
        self._status = Prose(classes="status")
        self._footer = Drawn(lambda width, _: [footer_line(self.actions(), width)], "footer")

    def compose(self) -> ComposeResult:
        yield self._start
        yield self._status
        yield self._footer

    def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        self.wake()
        self.call_after_refresh(self._begin_opening)

    def _begin_opening(self) -> None:
        if self.opening and self.opening.store is None:
            self.opening.begin(lambda: self.starter, self.wake)

    def on_resize(self) -> None:
        self.call_after_refresh(self.wake)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *[self.ascii] * self.ascii.enabled]

    @cached_property
    def starter(self) -> "Starter":
        from workbench.jobs.job import Starter

        return Starter()

    def owners(self) -> list[Any]:
        """Whose actions work now, the most particular first."""
        if self.dialogs:
            return _with_children(self.dialogs[-1])
        if workspace := self.workspace:
            parts = [*workspace.overlays, workspace.navigation]
            return [*_with_children(workspace.view), *parts, self]
        return [self] if self.opening else [*_with_children(self._start), self]

    def actions(self) -> list[Bound]:
        return available(self.owners())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            await self._press(event)
        elif isinstance(event, events.Paste) and not event.is_forwarded:
            for character in next(iter(event.text.splitlines()), ""):
                self.attempt(partial(self._captured, events.Key(character, character)))
            await self._settle()
        else:
            await super().on_event(event)

    async def _press(self, event: events.Key) -> None:
        key = self.last_key = key_name(event)
        self._said = None
        if self.opening and not self.dialogs and key not in ("q", "ctrl+q"):
            if key in ("escape", "ctrl+c"):
                self.opening.abandon()
                self.opening = None
            else:
                self.opening.typed_ahead.append(event)
        elif self.dialogs and key in ("ctrl+c", "ctrl+q"):
            self.attempt(self.dialogs[-1].back if key == "ctrl+c" else self.leave)
        else:
            self.attempt(lambda: self._act(event))
        await self._settle()

    def _captured(self, event: events.Key) -> bool:
        """Text being typed takes its keys before any action does."""
        return any(each.capture(event) for each in self.owners() if hasattr(each, "capture"))

    def _act(self, event: events.Key) -> None:
        if not self._captured(event):
            for bound in [each for each in self.actions() if self.last_key in each.action.keys][:1]:
                bound()

    def attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
        except WorkbenchError as error:
            self.say(str(error).replace("\n", " "), error=True)
        except Exception as error:
            self.say(self.report_bug(error), error=True)

    def wake(self) -> None:
        """Redraw soon. Safe from any thread, and many calls make one redraw."""
        if not self._woken:
            self._woken = True
            with contextlib.suppress(RuntimeError):  # the app has already ended
                self._event_loop.call_soon_threadsafe(self.call_later, self._awake)

    async def _awake(self) -> None:
        if self._woken:
            await self._settle()
        opening = self.opening
        if opening and opening.store and opening.store.done():
            self.opening = None
            self.attempt(partial(self._arrive, opening, opening.store))
            await self._settle()
            for event in opening.typed_ahead if self.workspace else []:
                await self._press(event)

    async def _settle(self) -> None:
        """Finish what a key began, and bring the screen up to date."""
        with self.batch_update():
            while True:
                while self.pending:
                    await self.pending.pop(0)
                self._woken = False
                for part in (self.workspace or self._start, *self.dialogs):
                    self.attempt(part.show)
                if self.afterwards and not self.pending:
                    self.attempt(self.afterwards.pop(0))
                elif not self.pending:
                    break
            self.show_status()
            self._footer.redraw()

    def say(self, message: str, error: bool = False) -> None:
        """A line that stays until the next key."""
        self._said = line(("✗ ", ERROR), message) if error else line(message)
        self.show_status()

    def show_status(self) -> None:
        ends = self.workspace.status() if self.workspace else None
        self._status.show(self._said or (spread(*ends, self.size.width - 2) if ends else ""))

    def report_bug(self, error: Exception) -> str:
        if self.strict:
            raise error
        log = state_folder() / "error.log"
        with contextlib.suppress(WorkbenchError):
            write_text(log, "".join(traceback.format_exception(error)), durable=False)
        return f"A bug in Workbench ({type(error).__name__}). Your work is saved. Details: {log}"

    def _fatal_error(self) -> None:
        # Textual's own traceback prints local variables, which here are the user's data.
        self.panic(Text(traceback.format_exc()))

    def open(self, dialog: Dialog) -> None:
        self.dialogs.append(dialog)
        self.pending.append(self.screen.mount(Container(dialog, classes="veil")))
        self.wake()

    def close(self, dialog: Dialog) -> None:
        if dialog in self.dialogs:
            self.dialogs.remove(dialog)
        if isinstance(dialog.parent, Widget):
            self.pending.append(dialog.parent.remove())
        self.wake()

    def open_project(
        self, path: Path | None, options: Mapping[str, Any] | None = None, lesson: str | None = None
    ) -> None:
        self._close_project(leave_running=True)
        self.opening = Opening(path, options or {}, lesson)
        self._begin_opening()

    def _arrive(self, opening: Opening, opened: Future["Store"]) -> None:
        try:
            store = opened.result()
        except SourceMissingError as error:
            self.say(str(error), error=True)
            self.open(PickFile("Where is the table now?", partial(self._relink, opening.path)))
            return
        from screens.workspace import Workspace

        if not opening.lesson:
            remember(store.project.folder)
        self.workspace, self._start.display = Workspace(store, opening.lesson), False
        self.pending.append(self.screen.mount(self.workspace, before=0))

    def _relink(self, project: Path | None, table: Path) -> None:
        self.open_project(project, {"path": str(table)})

    def _close_project(self, leave_running: bool) -> None:
        if self.workspace:
            self.workspace.store.close(leave_running)
            self.pending.append(self.workspace.remove())
            self.workspace, self._start.display = None, True
            self._start.on_mount()

    @action(": ctrl+p", "list every action", footer="commands")
    def palette(self) -> None:
        here = [Option(b, b.action.label, " ".join(b.action.key_names)) for b in self.actions()]
        elsewhere = self.workspace.navigation.elsewhere() if self.workspace else []
        self.open(Choose("Commands", [*here, *elsewhere], self.afterwards.append))

    @action("? f1", "help for this view", footer="help")
    def explain(self) -> None:
        view = self.workspace.view if self.workspace else None
        about = view.HELP if view else Start.HELP
        self.open(Message(view.TITLE if view else "Workbench", *help_page(about, self.actions())))

    @action("ctrl+o", "open another table or project")
    def browse(self) -> None:
        self.open(PickFile("Open a table or project", self.open_project, projects=True))

    @action("", "close the project and go to the start screen", when="workspace")
    def to_start(self) -> None:
        self._close_project(leave_running=True)

    @action("", "draw in plain ASCII, or stop doing so")
    def switch_ascii(self) -> None:
        self.ascii.enabled = not self.ascii.enabled
        for widget in self.screen.walk_children(Widget):
            widget.refresh()

    @action("q ctrl+q", "quit", footer="quit")
    def leave(self) -> None:
        jobs = self.workspace.store.jobs.values() if self.workspace else []
        if asked := [job.request.title for job in jobs if not job.request.automatic]:
            options = [
                Option(True, "Leave it running and quit", "reopen the project to catch up"),
                Option(False, "Stop it and quit", "what has finished is kept"),
            ]
            self.open(Choose(f"Still at work: {asked[-1]}", options, self._quit))
        else:
            self._quit(False)

    def _quit(self, leave_running: bool) -> None:
        if self.workspace:
            self.workspace.store.close(leave_running)
        self.exit()

    def on_unmount(self) -> None:
        if self.workspace:
            self.workspace.store.close(leave_running=True)
        if "starter" in vars(self):
            self.starter.close()


def _with_children(widget: Widget) -> list[Any]:
    """A widget and, if it is showing, those of its descendants that are."""
    shown = [child for child in widget.children if child.display] if widget.display else []
    return [widget, *(each for child in shown for each in _with_children(child))]


def run_app(**arguments: Any) -> None:
    sys.setswitchinterval(0.002)  # a busy thread must hand the interpreter back quickly
    app = WorkbenchApp(**arguments)
    app.run(mouse=False)  # which leaves the terminal's own text selection working
    sys.stdout.flush()
    os._exit(app.return_code or 0)  # a thread inside pandas cannot be joined or safely outlived
