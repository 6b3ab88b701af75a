"""Driving the app with Pilot, and snapshots of what it shows as plain text."""

import asyncio
import difflib
import re
import shutil
import threading
import time
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from textual import events

from screens.app import WorkbenchApp
from screens.dialogs.database import Reading
from screens.findings.overlay import Findings
from workbench import job_process as child
from workbench.base.jobs.job import Job, JobLauncher, Progress
from workbench.base.project import Project

SIZES = [(80, 24), (120, 36)]
PATIENCE = 240
SNAPSHOTS = Path(__file__).with_name("snapshots")


class ThreadLauncher(JobLauncher):
    """Runs a job's real code on a thread, which saves starting an interpreter for each."""

    # Jobs share a process here, and a race that forks while another job is in CatBoost hangs.
    turn = threading.Lock()

    def warm_up(self):
        pass

    def start(self, project, request):
        job = ThreadJob(project, request)

        def work():
            with self.turn:
                error = child.work(job)
            child.publish(job, Progress(share=1, error=error, finished=True))

        job.clear()
        job.thread = threading.Thread(target=work, daemon=True)
        job.thread.start()
        return job


class ThreadJob(Job):
    @property
    def alive(self):
        return self.thread.is_alive()

    def kill(self):
        self.thread.join()
        self.clear()


class Driver:
    def __init__(self, app, pilot, request):
        self.app, self.pilot, self.request = app, pilot, request

    @property
    def store(self):
        return self.app.workspace.store

    @property
    def view(self):
        return self.app.workspace.view

    @property
    def text(self):
        """The screen, as a terminal would show it."""
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    async def press(self, *keys, settle=True):
        """Press keys, each once the last has had its effect. Jobs too, unless `settle` is off."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            self.app.post_message(events.Key("space" if key == " " else key, character))
            await self.settle(jobs=settle)

    async def type(self, text):
        for character in text:
            self.app.post_message(events.Key("space" if character == " " else character, character))
        await self.settle()

    async def go(self, stage, view=None):
        self.app.workspace.go(stage, view)
        await self.settle()

    async def edit(self, changes):
        self.store.edit(changes, "edit")
        await self.settle()

    def _busy(self, jobs):
        app, workspace = self.app, self.app.workspace
        # A thread wakes the app before it stops being busy, so it is asked first.
        if workspace and not (workspace.importing and workspace.importing.done()):
            return True
        if workspace and (workspace.derived.busy or (jobs and workspace.store.jobs)):
            return True
        if any(isinstance(each, Reading) for each in app.dialogs):
            return True
        return bool(app.opening or app.pending or app._woken or self._drawing())

    def _drawing(self):
        """Whether Textual has a resize, a layout or a message still to deal with."""
        app, screen = self.app, self.app.screen
        if app._batch_count or screen._compositor.size != app.size or screen._callbacks:
            return True
        widgets = screen.walk_children(with_self=True)
        queued = any(each.message_queue_size for each in (app, *widgets))
        return queued or any(each._layout_required for each in widgets)

    async def settle(self, jobs=True):
        deadline, quiet = time.monotonic() + PATIENCE, 0
        while quiet < 2 and self.app.is_running and not self.app._exit:
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0)
            quiet = 0 if self._busy(jobs) else quiet + 1
            await asyncio.sleep(0 if quiet else 0.02)

    async def until(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, self.text):
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.05)
        await self.settle(jobs=False)

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle(jobs=False)

    async def snapshot(self, name, hide=()):
        """Compare the screen at both sizes with its file. Matches of `hide` are masked."""
        frames = []
        for size in reversed(SIZES):
            await self.resize(*size)
            frames.insert(0, self.text)
        shown = "\n\n".join(frames) + "\n"
        for pattern in hide:
            shown = re.sub(pattern, lambda found: "#" * len(found[0]), shown)
        path = SNAPSHOTS / f"{name}.txt"
        if self.request.config.getoption("--update-snapshots"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(shown, encoding="utf-8")
        expected = path.read_text(encoding="utf-8")
        changes = difflib.unified_diff(expected.splitlines(), shown.splitlines(), lineterm="")
        assert shown == expected, "\n".join(changes)


@pytest.fixture
def open_app(request, tmp_path, monkeypatch):
    """`async with open_app(path or Context) as app`. A context's project is copied first.

    Jobs run on threads unless `real_jobs`, and the background checks are off unless `checks`.
    """

    @asynccontextmanager
    async def opened(source=None, real_jobs=False, checks=False, **arguments):
        if hasattr(source, "project"):
            copy = Project(tmp_path / "project")
            shutil.copytree(source.project.folder, copy.folder)
            copy.save_recipe(source.recipe)
            source = copy.folder
        if not checks:
            quiet = SimpleNamespace(
                show=lambda _: None, badge=lambda _: None, status=lambda _: None
            )
            for name, method in vars(quiet).items():
                monkeypatch.setattr(Findings, name, method)
        app = WorkbenchApp(source, strict=True, **arguments)
        if not real_jobs:
            app.launcher = ThreadLauncher()
        async with app.run_test(size=SIZES[0]) as pilot:
            driver = Driver(app, pilot, request)
            await driver.settle()
            yield driver

    return opened
