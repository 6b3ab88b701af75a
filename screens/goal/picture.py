"""The target's distribution, which stands beside the goal on a wide terminal."""

from rich.text import Text

from screens.background import Waiting
from screens.view import View
from screens.widgets.lines import Lines
from workbench.base.chart import Bars, Figure

TALLEST = 24  # lines


class TargetPicture(Lines):
    """It imports late, since the first screen does without plots and SciPy."""

    def __init__(self) -> None:
        super().__init__()
        self.figure: Figure | None = None
        self.display = False

    def show_target(self, view: View) -> None:
        table, target = view.store.table, view.store.recipe.goal.target
        self.display = view.wide and target in table.formats
        if not self.display or view.workspace.only_goal:
            return
        from workbench.data.distribution import describe

        try:
            figure = view.derive(describe, table, target).figure
        except Waiting:
            figure = None
        if figure is not self.figure:
            self.figure = figure
            self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        if self.figure is None:
            return []
        from screens.widgets.plot import draw_bars, draw_chart

        if isinstance(self.figure, Bars):
            return draw_bars(self.figure, width, height)
        return draw_chart(self.figure, width, min(height, TALLEST))
