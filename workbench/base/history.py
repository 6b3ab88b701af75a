"""Undo and redo: the recipes before and after the current one, kept with the project."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project, anchored
from workbench.base.recipe import Recipe, parse_recipe

MOST_EDITS = 200

Edit = tuple[str, dict[str, Any]]  # what was done, and the recipe on the other side of it


def _without_secrets(plain: dict[str, Any]) -> dict[str, Any]:
    """An earlier version may have left a password in a URL, which reading a recipe takes out."""
    with contextlib.suppress(WorkbenchError):
        return parse_recipe(plain).plain() if "://" in json.dumps(plain) else plain
    return plain


@dataclass
class History:
    project: Project
    past: list[Edit] = field(default_factory=list)
    future: list[Edit] = field(default_factory=list)

    @classmethod
    def load(cls, project: Project) -> "History":
        """An unreadable history is an empty one: the recipe itself is what matters."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads((project.folder / "history.json").read_bytes())
            past, future = (
                [(a, _without_secrets(b)) for a, b in saved[key]] for key in ("past", "future")
            )
            return cls(project, past, future)
        return cls(project)

    def save(self) -> None:
        with self.saving():
            pass

    @contextlib.contextmanager
    def saving(self) -> Iterator[None]:
        """It is written at once, and takes the place of the old one if the block succeeds."""
        saved = {"past": self.past[-MOST_EDITS:], "future": self.future}
        with self.project.replacing(self.project.folder / "history.json", durable=False) as new:
            new.write_text(json.dumps(saved), encoding="utf-8")
            yield

    def relinked(self, old: str, new: str) -> "History":
        """With the table's new place in every recipe, so that undo does not lose it again."""

        def moved(edit: Edit) -> Edit:
            with contextlib.suppress(WorkbenchError):
                if (recipe := self.recipe_of(edit)).data.path == old:
                    return self.entry(edit[0], recipe.edit({"data.path": new}))
            return edit

        return History(self.project, list(map(moved, self.past)), list(map(moved, self.future)))

    def entry(self, label: str, recipe: Recipe) -> Edit:
        return label, self.project.portable(recipe).plain()

    def recipe_of(self, edit: Edit) -> Recipe:
        return anchored(parse_recipe(edit[1]), self.project.folder)
