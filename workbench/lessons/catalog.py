"""The lessons by name. The start screen lists them, so each is loaded only when it is opened."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from workbench.base.errors import WorkbenchError, nearest

if TYPE_CHECKING:
    from workbench.lessons.lesson import Lesson


@dataclass(frozen=True)
class Listing:
    """A lesson is named after the check that catches its mistake."""

    name: str
    title: str


LESSONS = {
    each.name: each
    for each in (
        Listing("hidden-signal", "No correlation does not mean no signal"),
        Listing("extrapolation", "A forest cannot see past its data"),
        Listing("small-effect", "Significant is not the same as large"),
        Listing("biased-importance", "Built-in importance favours noise"),
        Listing("confounded", "A difference is not an effect"),
    )
}


def listing_for(name: str) -> Listing:
    if name not in LESSONS:
        raise WorkbenchError(f"There is no lesson `{name}`. {nearest(name, LESSONS)}")
    return LESSONS[name]


def load_lesson(name: str) -> "Lesson":
    module = import_module(f"workbench.lessons.{listing_for(name).name.replace('-', '_')}")
    lesson: Lesson = module.LESSON
    return lesson
