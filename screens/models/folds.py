"""The folds as a picture: a line for each fit, across all the rows."""

import numpy as np
from rich.text import Text

from screens.style import ACCENT, QUIET, WARNING, line, message
from screens.widgets.lines import Lines
from workbench.models.fold_map import FoldMap

MARKS = {
    "train": ("░", ""),
    "score": ("█", ACCENT),
    "holdout": ("×", WARNING),
    "unused": (" ", ""),
}


class Folds(Lines):
    def __init__(self) -> None:
        super().__init__()
        self.found: FoldMap | None = None

    def show(self, found: FoldMap | None) -> None:
        self.found, self.display = found, found is not None
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        if (found := self.found) is None:
            return []
        folds, digits = len(found.sizes), len(f"{max(map(max, found.sizes)):,}")
        titles = f"{'train':>{digits}} {'score':>{digits}}"
        side = len(titles) // 2
        left = max(map(len, found.names)) + 1
        room = width - left - len(titles) - 1
        drawn = {role for roles in found.roles for role in roles}
        key = Text("  ").join(
            line(MARKS[role], f" {role}") for role in ("train", "score", "holdout") if role in drawn
        )
        lines = [line(" " * left, key, " " * (room + 1 - len(key)), (titles, QUIET))]
        shown = folds if folds < height else max(height - 2, 0)
        for fold in np.linspace(0, folds - 1, shown).round().astype(int):
            roles, sizes = found.roles[fold], found.sizes[fold]
            cells = (MARKS[roles[cell * len(roles) // room]] for cell in range(room))
            counts = "".join(f" {size:>{side},}" for size in sizes)
            lines.append(line((found.names[fold].ljust(left), QUIET), *cells, (counts, QUIET)))
        some = f"{shown} of {folds}" if shown < folds else ""
        return [*lines, message(f"{some} ".ljust(left) + found.order, QUIET)]
