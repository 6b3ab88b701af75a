"""An open project: the current view, kept in step with the store."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from screens import header, palette
from screens.actions import ACTIONS
from screens.background import REMEMBERED, Derived, Waiting, in_thread
from screens.dialogs.choose import Option
from screens.findings.overlay import Findings
from screens.first_screen import FIRST_SCREENS, opens_early
from screens.navigation import Navigation
from screens.place import Place
from screens.rereading import Rereading
from screens.stages import Faces, Stage, TaskScreens, import_everything
from screens.style import ACCENT, QUIET, STRONG, WARNING, bar, line, message, styled
from screens.view import Overlay, View
from screens.widgets.lines import Drawn
from screens.widgets.panel import Panel
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.job import Job
from workbench.problem.analysis import PROBLEM
from workbench.problem.loading import sample_key
from workbench.problem.problem import Problem, build_problem
from workbench.store import EVERYTHING, Slice, Store
from workbench.tasks.catalog import RACE

V = TypeVar("V", bound=View)
POLL_SECONDS = 0.1
LARGE_CELLS = 5_000_000
DRAWING_SECONDS = 0.08  # for the first view to be drawn, before the other stages are imported
IMPORT_SECONDS = 0.5  # they are imported by then, even if the first view is not ready


class Workspace(Panel):
    def __init__(self, store: Store, lesson: str | None = None) -> None:
        super().__init__()
        self.store, self.lesson = store, lesson
        self.place = Place.load(store.project)
        store.suggested = store.suggested or self.place.suggested
        self.derived = Derived(self.shell.wake)
        self._opened_early = opens_early(store, lesson) and self.place.stage == "goal"
        self.importing: Future[object] | None = None  # the other stages, once Goal is on screen
        self.awaited: Job | None = None  # the job that the view is waiting for
        self._passed: list[Job] = []  # and those that views have waited for since the last race
        self.rereading: Rereading | None = None
        self.zoomed = False
        self.once_shown: Callable[[], None] | None = None  # what the palette came to a view for
        self._views: dict[type[View], View] = {}
        self._shown: set[View] = set()
        self._problem: tuple[Problem, Problem] | None = None
        self._titles = (Text(), Text())
        self._top = Drawn(self._draw_top, "top", partial(header.click_stage, self))
        self._list = Drawn(
            partial(header.view_list, self), "views", partial(header.click_view, self)
        )
        self._list.border_title = "Views"
        self._list.border_subtitle = line(("tab", ACCENT), " next")
        self._notice = Prose(classes="notice")
        self._frame = Vertical(self._notice, classes="frame")
        self.view: View = self._view(self._last_view(self.stage))
        self.overlays: list[Overlay] = [Findings(self)]
        if lesson:
            from screens.guide import Guide  # not for the first screen

            self.overlays.insert(0, Guide(self))
        self.navigation = Navigation(self)

    @property
    def only_goal(self) -> bool:
        """Whether Goal is on screen ahead of the other stages."""
        return self._opened_early and not (self.importing and self.importing.done())

    @property
    def screens(self) -> TaskScreens:
        return (FIRST_SCREENS if self.only_goal else import_everything())[self.store.task.name]

    @property
    def stages(self) -> dict[str, Stage]:
        return {stage.name: stage for stage in self.screens.stages}

    @property
    def stage(self) -> Stage:
        return self.stages.get(self.place.stage, self.stages["goal"])

    def compose(self) -> ComposeResult:
        yield self._top
        yield Horizontal(self._list, self._frame)
        yield from self.overlays

    def on_mount(self) -> None:
        self._poller = self.set_interval(POLL_SECONDS, self._poll, pause=True)
        for each in EVERYTHING:
            self.store.subscribe([each], partial(self._changed, each))
        self.go(self.place.stage)
        self.set_timer(IMPORT_SECONDS, self._import_the_rest)

    def _import_the_rest(self) -> Future[object]:
        shell = self.shell
        shell.launcher.warm_up()  # no sooner, or it would take the processor from the first screen

        def imported() -> None:
            if fault := shell.keymap.unknown(ACTIONS):
                shell.afterwards.append(partial(shell.say, fault, True))
            shell.wake()

        self.importing = self.importing or in_thread(import_everything, imported)
        return self.importing

    def finish_importing(self) -> None:
        self._import_the_rest().result()

    def _draw_top(self, width: int, height: int) -> list[Text]:
        return [header.stage_tabs(self, width), header.project_line(self, width)]

    def _view(self, kind: type[V]) -> V:
        if kind not in self._views:
            self._views[kind] = kind(self)
        return cast(V, self._views[kind])

    def _last_view(self, stage: Stage) -> type[View]:
        offered, title = stage.offered(self.store), self.place.views.get(stage.name)
        named = [view for view in offered if title == view.TITLE]
        covering = [view for view in offered if title in view.COVERS]
        return [*named, *covering, stage.listed(self.store)[0].views[0]][0]

    @property
    def listed(self) -> list[Faces]:
        return self.stage.listed(self.store, self._views)

    @property
    def unlisted(self) -> list[type[View]]:
        """The stage's views that wait to be asked for."""
        listed = [view for entry in self.listed for view in entry.views]
        return [view for view in self.stage.offered(self.store) if view not in listed]

    @property
    def entry(self) -> Faces:
        """The current view's entry in the list."""
        listed = self.listed
        return next((each for each in listed if type(self.view) in each.views), listed[0])

    def go(self, stage: str, view: str | None = None) -> View:
        """Show a stage, at its last view or the one with this title or topic."""
        if self.only_goal and stage != "goal":
            self.finish_importing()
        if view:
            self.place.views[stage] = view
        self.place.stage = cast(Any, stage)
        self.view.display, self.once_shown = False, None
        self.view = self._view(self._last_view(self.stage))
        if view and view in self.view.COVERS:
            self.view.turn_to(view)
        self.place.views[stage] = self.view.TITLE
        self.place.save(self.store.project)
        if self.view.parent is None:
            self.shell.pending.append(self._frame.mount(self.view))
        self.shell.wake()
        return self.view

    def go_to(self, kind: type[V]) -> V:
        stage = next(each for each in self.stages.values() if kind in each.views)
        self.go(stage.name, kind.TITLE)
        return self._view(kind)

    def elsewhere(self) -> list[Option]:
        return palette.elsewhere(self)

    def problem(self) -> Problem:
        if self.only_goal:
            raise Waiting("Working…", keep=True)
        table, recipe = self.store.table, self.store.recipe
        key = (table, recipe.fingerprint([*PROBLEM, "goal.payoff"]))
        remembered = REMEMBERED if table.frame.size < LARGE_CELLS else 1  # each keeps its table
        built = self.derived.get(build_problem, (table, recipe), key, remembered)
        if not self._problem or self._problem[0] is not built or self._problem[1].recipe != recipe:
            self._problem = (built, replace(built, recipe=recipe))
        return self._problem[1]

    def _changed(self, what: Slice) -> None:
        if self.store.jobs:
            self._poller.resume()
        if what != "jobs" or what in self.view.WATCHES or self.awaited:
            self.shell.wake()
        else:
            self.shell.show_status()

    def _poll(self) -> None:
        for job in self.store.poll():
            if job.progress.error and not job.request.automatic:
                self.shell.say(job.progress.error, error=True)
        if not self.store.jobs:
            self._poller.pause()

    def show(self) -> None:
        """Bring everything on screen up to date."""
        if self.store.jobs:
            self._poller.resume()
        if type(self.view) not in self.stage.offered(self.store):
            self.go(self.place.stage)
        if self.place.suggested != self.store.suggested:
            self.place.suggested = self.store.suggested
            self.place.save(self.store.project)
        self._show_view()
        self._make_way_for_race()
        for overlay in self.overlays:
            try:
                overlay.show()
            except Waiting:
                continue
        several = len(self.stage.offered(self.store)) > 1
        self._list.display = several and not self.zoomed
        self._top.redraw()
        self._list.redraw()

    def _make_way_for_race(self) -> None:
        """As a race begins, stop the jobs of the views that the user only passed through."""
        if self.store.key(RACE) not in self.store.jobs:
            if self.awaited and self.awaited not in self._passed:
                self._passed.append(self.awaited)
        elif self._passed:
            self.store.abandon(job for job in self._passed if job is not self.awaited)
            self._passed = []

    def _show_view(self) -> None:
        view, self.awaited, notice, aside = self.view, None, "", None
        if not view.is_mounted:
            return
        working = False
        try:
            self._keep_table_current()
            view.show()
            self._shown.add(view)
            if not self.importing:
                self.set_timer(DRAWING_SECONDS, self._import_the_rest)
        except WorkbenchError as error:
            working = isinstance(error, Waiting) and error.keep
            keep = working and view in self._shown
            notice, aside = ("", "working…") if keep else (str(error), "")
        except Exception as error:
            notice, aside = self.shell.report_bug(error), ""
        if self.once_shown and not working:
            self.shell.afterwards.append(self.once_shown)
            self.once_shown = None
        if notice:
            self._shown.discard(view)
        first, *rest = notice.split("\n")
        self._notice.show(first, *(styled(each, QUIET) for each in rest))
        self._notice.display, view.display = bool(notice), not notice
        heading = view.heading if view.heading and not notice else view.TITLE
        titles = (message(heading, STRONG), message(view.aside if aside is None else aside))
        if titles != self._titles:
            self._frame.border_title, self._frame.border_subtitle = self._titles = titles

    def cut_short(self) -> list[Text]:
        return [each for each in self._titles if each.cell_len > self._frame.size.width - 2]

    def _keep_table_current(self) -> None:
        """After an edit to how the file is read, read it again; or take the edit back."""
        store = self.store
        if store.table_is_current and self.rereading:
            self._stop_rereading()  # its edit was taken back
        if store.table_is_current:
            return
        analysis, arguments = store.completion
        if store.is_read_as_told and not (slot := store.slot(analysis, **arguments)).value:
            if not (slot.job or slot.error):
                store.start_automatic(analysis, **arguments)
            return
        recipe, path = store.recipe, Path(store.recipe.data.path)
        key = (recipe.data, sample_key(recipe), store.is_read_as_told, arguments)
        self.rereading = self.rereading or Rereading(self.shell.wake)
        try:
            table = self.derived.get(
                self.rereading.table, (recipe, store.project, not store.is_read_as_told), key
            )
        except Waiting:
            raise Waiting(f"Reading {path.name} again…", keep=True) from None
        except WorkbenchError as error:
            store.undo()
            self.shell.say(f"{error} The change was taken back.", error=True)
        else:
            store.set_table(table)
        self._stop_rereading()

    def _stop_rereading(self) -> None:
        if self.rereading:
            self.rereading.cancelled.set()
        self.rereading = None
        self.derived.forget()

    def cancel_rereading(self) -> None:
        self.store.undo()
        self._stop_rereading()
        self.shell.say("Cancelled. The change was taken back.")

    def status(self) -> tuple[Text, Text] | None:
        """The newest job that the user asked for, or else what an overlay has to say."""
        if self.rereading and not self.store.is_read_as_told:
            meter = _meter(self.rereading.share, "Making the rows")
            return meter, line(("ctrl+c", ACCENT), " cancels")
        if asked := [job for job in self.store.jobs.values() if not job.request.automatic]:
            progress = asked[-1].progress
            meter = _meter(progress.share, f"{asked[-1].request.title}: ")
            left = line(meter, (progress.message, QUIET))
            host = asked[-1].other_host
            return left, line(f"on {host}") if host else line(("ctrl+c", ACCENT), " stops")
        if self.store.lacks_sample or self.store.lacks_related:
            analysis, arguments = self.store.completion
            if (slot := self.store.slot(analysis, **arguments)).error:
                return styled(slot.error, WARNING), line(("R", ACCENT), " retries")
            return _meter(slot.job.progress.share if slot.job else 1, analysis.title), Text()
        if self.store.project.was_moved:
            return styled("The project was moved or deleted.", WARNING), line("ctrl+o opens it")
        said = next(filter(None, (overlay.status() for overlay in self.overlays)), None)
        if not said and self.store.faults:
            return styled(self.store.faults[0], WARNING), Text()
        return said


def _meter(share: float, title: str) -> Text:
    return line("▕", (bar(share, 8).ljust(8), ACCENT), "▏", title)
