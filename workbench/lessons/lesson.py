"""What a lesson is made of, and the scratch project that it is taught in."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import Formatter
from typing import Any

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Stage
from workbench.base.ownership import STATE
from workbench.base.project import Project, anchored
from workbench.base.recipe import FORMAT, Recipe, parse_recipe
from workbench.base.values import Result
from workbench.problem.analysis import Analysis
from workbench.problem.context import Context

Changes = dict[str, Any]


@dataclass(frozen=True)
class Page:
    """One step on a real screen. `text` is a format string over the lesson's figures.

    `changes` are recipe keys that hold from this page on, or a function of the figures that gives
    them. `task` is true of a recipe once the user has done what the page asks, which turns it.
    """

    stage: Stage
    view: str
    text: str
    changes: Changes | Callable[[Any], Changes] = field(default_factory=dict)
    race: bool = False
    task: Callable[[Recipe], bool] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # attributes of the view
    resizes: bool = False  # the arrow keys change the number of rows

    def words(self, figures: Result | None) -> str:
        """The text, with an ellipsis for each figure until they have been computed."""
        if figures is not None:
            return self.text.format(**dict(figures))
        parts = Formatter().parse(self.text)
        return "".join(words + ("" if name is None else "…") for words, name, _, _ in parts)


@dataclass(frozen=True)
class Lesson:
    """`tables` makes the files by name, the main one first; `adopt` takes the user's own file."""

    figures: Analysis[..., Any]
    tables: Callable[[], dict[str, pd.DataFrame]]
    start: Changes
    pages: list[Page]
    adopt: Callable[[Path], tuple[dict[str, pd.DataFrame], Changes]] | None = None
    sizes: tuple[int, ...] = ()  # rows, for a page that `resizes`; the last is the whole table

    def recipe_on(self, page: int, recipe: Recipe, figures: Result | None) -> Recipe | None:
        """The recipe with what pages up to this one set; None if that waits for the figures."""
        if figures is None and any(callable(each.changes) for each in self.pages[: page + 1]):
            return None
        changes: Changes = {}
        for position, each in enumerate(self.pages):
            own = each.changes
            if callable(own):
                own = own(figures) if figures else {}
            later = {key: self.start.get(key) for key in own if key not in changes}
            changes |= own if position <= page else later
        return anchored(recipe.edit(changes), Path(recipe.data.path).parent)


def set_up(lesson: Lesson, folder: Path, data: Path | None = None) -> Recipe:
    """Make `folder` a new project for the lesson, in place of whatever an earlier one left."""
    changes: Changes = {}
    if data is None:
        tables = lesson.tables()
    elif lesson.adopt is None:
        raise WorkbenchError("This lesson needs its own generated table, so it takes no --data.")
    else:
        tables, changes = lesson.adopt(data)
    project = Project(folder)
    with project.lock("a lesson"):
        for old in (folder / name for name in STATE if name != "lock"):
            if old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)
            else:
                project.delete(old)
        for name, frame in tables.items():
            project.write_text(folder / name, frame.to_csv(index=False), durable=False)
        recipe = parse_recipe(
            {"format": FORMAT, "data": {"path": str(folder / next(iter(tables)))}}
        )
        recipe = recipe.edit(lesson.start | changes)
        project.save_recipe(recipe)
    return recipe


def restarted(context: Context, changes: Changes) -> Context:
    """The lesson's table under a recipe of just these keys, whatever the user has edited since."""
    data = context.recipe.edit({"data.test": None}).plain()["data"]
    context.table  # noqa: B018 - read once, before the context is copied
    return context.with_recipe(parse_recipe({"format": FORMAT, "data": data}).edit(changes))
