"""Opening a project behind the start screen. The slow imports happen here, on a thread."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.events import Key

from screens.background import in_thread

if TYPE_CHECKING:
    from workbench.base.jobs.job import JobLauncher
    from workbench.store import Store


@dataclass
class Opening:
    """`typed_ahead` holds the keys pressed meanwhile, which are then played in order."""

    path: Path | None
    options: Mapping[str, Any]
    lesson: str | None
    task: str | None = None
    typed_ahead: list[Key] = field(default_factory=list)
    store: Future["Store"] | None = None

    @property
    def name(self) -> str:
        return f"the lesson {self.lesson}" if self.lesson else self.path.name if self.path else ""

    def begin(self, launcher: Callable[[], "JobLauncher"], then: Callable[[], None]) -> None:
        self.store = in_thread(lambda: self._open(launcher()), then)

    def _open(self, launcher: "JobLauncher") -> "Store":
        from screens.first_screen import opens_early
        from screens.stages import import_everything
        from workbench.opening import open_store

        path = self.path
        if self.lesson:
            from screens.guide import prepare

            path = prepare(self.lesson, path)
        assert path is not None
        store = open_store(path, launcher, self.options, self.task)
        import_module("screens.workspace")
        if not opens_early(store, self.lesson):
            import_everything()
        return store

    def abandon(self) -> None:
        """A thread cannot be stopped, so let go of the project when it arrives."""

        def let_go(arrived: Future["Store"]) -> None:
            if arrived.exception() is None:
                arrived.result().close(leave_running=True)

        if self.store:
            self.store.add_done_callback(let_go)
