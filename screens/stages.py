"""The table in which a task lists its stages and their views."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module

from rich.text import Text

from screens.view import View
from workbench.store import Store


@dataclass(frozen=True)
class Faces:
    """Views that share one entry in the list. `v` turns from one to the next."""

    title: str
    views: Sequence[type[View]]


@dataclass(frozen=True)
class Stage:
    """It gets its tick once it has been visited and is `done`."""

    name: str
    entries: Sequence[type[View] | Faces]
    done: Callable[[Store], bool] = lambda store: True
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or self.name.capitalize()

    @cached_property
    def _faces(self) -> list[Faces]:
        return [e if isinstance(e, Faces) else Faces(e.TITLE, [e]) for e in self.entries]

    @cached_property
    def views(self) -> list[type[View]]:
        return [view for entry in self._faces for view in entry.views]

    def offered(self, store: Store) -> list[type[View]]:
        """The views that can be opened, whether or not they are listed."""
        return [view for view in self.views if view.applies(store)] or [self.views[0]]

    def listed(self, store: Store, opened: Container[type[View]] = ()) -> list[Faces]:
        """The list of views. One that is not listed by itself is there once it is `opened`."""
        offered = self.offered(store)
        shown = [view for view in offered if view in opened or view.is_listed(store)] or offered[:1]
        entries = (Faces(e.title, [v for v in e.views if v in shown]) for e in self._faces)
        return [entry for entry in entries if entry.views]


@dataclass(frozen=True)
class TaskScreens:
    stages: Sequence[Stage]
    headline: Callable[[Store], Text] = lambda store: Text()  # the header's score, without a run
    help: Mapping[type[View], str] = field(default_factory=dict)  # in place of a view's own


@cache
def import_everything() -> Mapping[str, TaskScreens]:
    """Every task's screens, and all else that the first screen does without, such as scikit-learn.

    It is one call, since libraries that two threads import at once can be left half made.
    """
    import_module("screens.findings.listing")
    import_module("screens.guide")
    screens: Mapping[str, TaskScreens] = import_module("screens.catalog").SCREENS
    return screens


def is_raced(store: Store) -> bool:
    return store.run is not None and store.run.finished and store.is_fresh(store.run)


def has_model(store: Store) -> bool:
    return bool(store.run and store.run.best and store.is_fresh(store.run))
