"""The app: the start screen or one open project, and the actions that need neither."""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual.app import ComposeResult
from textual.events import Key, MouseEvent
from textual.widget import Widget

from screens.actions import action
from screens.dialogs.choose import Choose, Option
from screens.dialogs.database import Reading, fetch_rows, pick_rows
from screens.dialogs.dialog import Message
from screens.dialogs.files import PickFile, SaveAs
from screens.footer import help_page
from screens.opening import Opening
from screens.shell import Page, Shell, with_children
from screens.start import Start
from workbench.base.address import Origin, database_kind, origin_of
from workbench.base.errors import QueryNotRunError, SourceMissingError, WorkbenchError
from workbench.base.file_kinds import CSV_FILE
from workbench.base.recent import remember
from workbench.base.text import count
from workbench.deploy.destination import Destination

if TYPE_CHECKING:
    from screens.workspace import Workspace
    from workbench.base.jobs.job import JobLauncher
    from workbench.sources.snapshot import Fetch
    from workbench.store import Store


class WorkbenchApp(Shell, inherit_bindings=False):
    def __init__(
        self,
        path: str | Path | None = None,
        options: Mapping[str, Any] | None = None,
        ascii_only: bool = False,
        lesson: str | None = None,
        strict: bool = False,
    ) -> None:
        super().__init__(ascii_only, strict)
        self.workspace: Workspace | None = None
        self.opening: Opening | None = None
        self._database: Callable[[], None] | None = None
        if path and database_kind(path):
            self._database = partial(self.open_project, path, options)
        elif path or lesson:
            self.opening = Opening(Path(path) if path else None, options or {}, lesson)
        self._start = Start(self)

    def compose(self) -> ComposeResult:
        yield self._start
        yield from super().compose()

    def on_mount(self) -> None:
        self.call_after_refresh(self._database or self._begin_opening)

    def _begin_opening(self) -> None:
        if self.opening and self.opening.store is None:
            self.opening.begin(lambda: self.launcher, self.wake)

    @cached_property
    def launcher(self) -> "JobLauncher":
        from workbench.base.jobs.job import JobLauncher  # not for the start screen

        return JobLauncher()

    def page(self) -> Page:
        return self.workspace or self._start

    def page_owners(self) -> list[Any]:
        if workspace := self.workspace:
            parts = [*workspace.overlays, workspace.navigation]
            return [*with_children(workspace.view), *parts, self]
        return [self] if self.opening else [*with_children(self._start), self]

    def point(self, event: MouseEvent) -> None:
        if self.workspace:
            self.workspace.finish_importing()
        super().point(event)

    def status(self) -> tuple[Text, Text] | None:
        return self.workspace.status() if self.workspace else None

    def _act(self, event: Key) -> None:
        key = self.last_key
        if self.workspace and key not in ("up", "down", "j", "k", "q", "ctrl+q"):
            self.workspace.finish_importing()
        if self.opening and not self.dialogs and key not in ("q", "ctrl+q"):
            if key in ("escape", "ctrl+c"):
                self.opening.abandon()
                self.opening = None
            else:
                self.opening.typed_ahead.append(event)
        elif self.dialogs and key == "ctrl+c":
            self.dialogs[-1].back()
        elif self.dialogs and key == "ctrl+q":
            self.leave()
        else:
            super()._act(event)

    async def _awake(self) -> None:
        await super()._awake()
        opening = self.opening
        if opening and opening.store and opening.store.done():
            self.opening = None
            self.attempt(partial(self._arrive, opening, opening.store))
            await self._settle()
            for event in opening.typed_ahead if self.workspace else []:
                await self._press(event)

    def open_project(
        self,
        path: str | Path | None,
        options: Mapping[str, Any] | None = None,
        lesson: str | None = None,
        task: str | None = None,
    ) -> None:
        if path and database_kind(path):
            self._open_database(path, dict(options or {}), task)
            return
        self._close_project(leave_running=True)
        self.opening = Opening(Path(path) if path else None, options or {}, lesson, task)
        self._begin_opening()

    def _open_database(
        self, address: str | Path, options: dict[str, Any], task: str | None
    ) -> None:
        """A project that has a snapshot of the same rows is opened as it is."""

        def open_rows(origin: Origin) -> None:
            def find(fetch: "Fetch") -> tuple[Path, dict[str, Any]]:
                from workbench.opening import project_of_query  # not for the start screen

                folder = project_of_query(origin, task)
                return (
                    (folder, options) if folder else (fetch.run(), options | origin.recipe_keys())
                )

            self.open(
                Reading(
                    origin, find, lambda found: self.open_project(found[0], found[1], task=task)
                )
            )

        origin = origin_of(address, options.pop("table", None), options.pop("query", None))
        if origin.table or origin.query:
            open_rows(origin)
        else:
            pick_rows(self, origin, open_rows)
        self.wake()

    def _ask_to_query(self, opening: Opening, origin: Origin, table: str) -> None:
        def reopen(path: Path) -> None:
            keys = origin.recipe_keys() | {"path": str(path)}
            keys = {f"{table}.{key}".removeprefix("data."): value for key, value in keys.items()}
            self.open_project(opening.path, {**opening.options, **keys}, task=opening.task)

        options = [Option(False, "Leave it"), Option(True, "Run it", "on a read-only connection")]
        note = f"It would read from {origin.label}: {origin.query or origin.table or 'its table'}"
        title = "No snapshot holds this project's rows"
        self.open(
            Choose(
                title,
                options,
                lambda yes: fetch_rows(self, origin, reopen) if yes else None,
                note=note,
            )
        )

    def _arrive(self, opening: Opening, opened: Future["Store"]) -> None:
        try:
            store = opened.result()
        except SourceMissingError as error:
            self.say(f"The table is no longer at {error.path}.", error=True)
            self._ask_for_table(opening, error.path.name)
            return
        except QueryNotRunError as error:
            self._ask_to_query(opening, error.origin, error.table)
            return
        except WorkbenchError:
            if picked := opening.options.get("path"):
                self._ask_for_table(opening, Path(picked).name)
            raise
        from screens.workspace import Workspace  # not for the start screen

        if not opening.lesson:
            remember(store.project.folder)
        self.workspace, self._start.display = Workspace(store, opening.lesson), False
        self.pending.append(self.screen.mount(self.workspace, before=0))
        if store.read_only:
            self.say(f"Open for viewing only. {store.read_only}")
        elif (
            "path" in opening.options
            and store.run
            and store.table.digest not in ("", store.run.digest)
        ):
            self.say(f"{store.table.path.name} is not the table that run {store.run.id} used.")

    def _ask_for_table(self, opening: Opening, name: str) -> None:
        """With the cursor on a file of that name, if one is in or beside the project."""

        def reopen(table: Path) -> None:
            self.open_project(opening.path, {**opening.options, "path": str(table)})

        opened = (opening.path or Path()).resolve()
        near = [folder / name for folder in (opened, opened.parent, Path.cwd())]
        self.open(
            PickFile("Where is the table now?", reopen, next(filter(Path.exists, near), None))
        )

    def save_table(self, csv: str, rows: int) -> None:
        def write(out: Destination) -> None:
            out.write_text(csv)
            self.say(f"Saved {count(rows, 'row')} to {out.path}.")

        self.open(SaveAs("Save this table", "table.csv", CSV_FILE, write))

    def _close_project(self, leave_running: bool) -> None:
        if self.workspace:
            self.workspace.store.close(leave_running)
            self.pending.append(self.workspace.remove())
            self.workspace, self._start.display = None, True
            self._start.on_mount()

    @action(": ctrl+p", "list every action", footer="commands")
    def palette(self) -> None:
        here = [
            Option(b, b.action.label, " ".join(b.action.key_names), f"In keys.toml: {b.action.id}")
            for b in self.actions()
        ]
        others = self.workspace.elsewhere() if self.workspace else []
        self.open(Choose("Commands", [*here, *others], self.afterwards.append))

    @action("? f1", "help for this view", footer="help")
    def explain(self) -> None:
        view = self.workspace.view if self.workspace else None
        about = view.help_text if view else Start.HELP
        self.open(Message(view.TITLE if view else "Workbench", *help_page(about, self.actions())))

    @action("ctrl+o", "open another table, project or SQL database")
    def browse(self) -> None:
        self.open(PickFile("Open a table or project", self.open_project, projects=True))

    @action("", "audit a file of predictions made elsewhere")
    def audit(self) -> None:
        title = "The file with actual values and predictions"
        self.open(PickFile(title, partial(self.open_project, task="audit"), projects=True))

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
        store = self.workspace.store if self.workspace else None
        jobs = [job for job in store.jobs.values() if not job.request.automatic] if store else []
        if not (store and jobs):
            self._quit(False)
            return
        options = []
        if not store.read_only:
            options += [Option(True, "Leave it running and quit", "reopen the project to catch up")]
        if not all(job.other_host for job in jobs):
            options += [Option(False, "Stop it and quit", "what has finished is kept")]
        away = [f"“{job.request.title}” is {job.whereabouts}" for job in jobs if job.other_host]
        note = f"{away[-1]}, and can be stopped only there." if away else ""
        self.open(
            Choose(f"Still at work: {jobs[-1].request.title}", options, self._quit, note=note)
        )

    def _quit(self, leave_running: bool) -> None:
        if self.workspace:
            self.workspace.store.close(leave_running)
        self.exit()

    def on_unmount(self) -> None:
        if self.workspace:
            self.workspace.store.close(leave_running=True)
        if "launcher" in vars(self):
            self.launcher.close()


def run_app(**arguments: Any) -> None:
    sys.setswitchinterval(0.002)  # a busy thread must hand the interpreter back quickly
    app = WorkbenchApp(**arguments)
    app.run(mouse=app.keymap.mouse)
    sys.stdout.flush()
    if snapshots := sys.modules.get("workbench.sources.snapshot"):
        snapshots.discard_fetched()
    os._exit(app.return_code or 0)  # a thread inside pandas cannot be joined or safely outlived
