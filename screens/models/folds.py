"""The folds as a picture: a line for each fit, across all the rows."""

from rich.text import Text

from screens.style import ACCENT, QUIET, WARNING, line, message, styled
from screens.widgets.lines import Lines
from workbench.base.text import count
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
        left = len(f"Fold {folds} ")
        room = width - left - len(titles) - 1
        drawn = {role for roles in found.roles for role in roles}
        key = Text("  ").join(
            line(MARKS[role], f" {role}") for role in ("train", "score", "holdout") if role in drawn
        )
        lines = [line(" " * left, key, " " * (room + 1 - len(key)), (titles, QUIET))]
        shown = folds if folds < height else max(height - 2, 0)
        for fold, (roles, sizes) in enumerate(zip(found.roles, found.sizes[:shown], strict=False)):
            cells = (MARKS[roles[cell * len(roles) // room]] for cell in range(room))
            counts = "".join(f" {size:>{side},}" for size in sizes)
            lines.append(line((f"Fold {fold + 1}".ljust(left), QUIET), *cells, (counts, QUIET)))
        if shown < folds:
            return [*lines, styled(f"and {count(folds - shown, 'more fold')}", QUIET)]
        return [*lines, message(" " * left + found.order, QUIET)]
