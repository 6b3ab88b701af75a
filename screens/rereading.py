"""Reading the table again after an edit, which for a log builds its rows. It can be cancelled."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.problem.loading import load_table
from workbench.sources.queries import CANCELLING, require_wanted
from workbench.sources.table import Table


@dataclass(eq=False)
class Rereading:
    wake: Callable[[], None]
    share: float = 0
    cancelled: threading.Event = field(default_factory=threading.Event)

    def table(self, recipe: Recipe, project: Project, at_once: bool) -> Table:
        """On a thread of its own."""
        CANCELLING.set(self.cancelled)
        return load_table(recipe, project, progress=self._progress, at_once=at_once)

    def _progress(self, share: float) -> None:
        require_wanted()
        self.share = share
        self.wake()
