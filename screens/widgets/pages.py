"""Pictures of one thing: one at a time, or all at once on a terminal that has room for them."""

from rich.text import Text
from textual.widget import Widget

from screens.style import ACCENT, QUIET, STRONG, line
from screens.widgets.panel import Panel
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.split import WIDE

LINES_FOR_A_ROW = 17  # of the terminal, for each row of two panes


class Pane(Panel):
    """Widgets from top to bottom."""

    DEFAULT_CSS = "Pane { height: 1fr; width: 1fr; }"

    def __init__(self, *widgets: Widget) -> None:
        super().__init__()
        self.widgets = widgets


class Figure(Pane):
    """A plot, with what to read from it and any other widgets above it."""

    def __init__(self, *between: Widget) -> None:
        self.note, self.plot = Prose(), Plot()
        super().__init__(self.note, *between, self.plot)


class Pages(Panel):
    DEFAULT_CSS = """
    Pages { height: 1fr; }
    Pages.together { layout: grid; grid-size: 2; grid-gutter: 0 3; grid-rows: 1fr; }
    Pages.together > Pane { border-top: solid ansi_bright_black; border-title-color: ansi_default; }
    """

    def __init__(self, panes: dict[str, Pane]) -> None:
        super().__init__()
        self.panes, self.widgets = panes, list(panes.values())
        self.titles = list(panes)  # of those that have something to show
        self.current = self.titles[0]
        for title, pane in panes.items():
            pane.border_title = Text(title, STRONG)

    def turn(self) -> None:
        self.current = self.titles[(self.titles.index(self.current) + 1) % len(self.titles)]

    def show(self, *without: str) -> Text:
        """Returns their titles for the frame, with the current one marked."""
        self.titles = [title for title in self.panes if title not in without]
        if self.current not in self.titles:
            self.current = self.titles[0]
        width, height = self.app.size
        rows = (len(self.titles) + 1) // 2
        together = width >= WIDE and len(self.titles) > 1 and height >= rows * LINES_FOR_A_ROW
        self.set_class(together, "together")
        for title, pane in self.panes.items():
            pane.display = title in self.titles if together else title == self.current
        if together:
            return Text()
        marked = (
            line((f"[{title}]", ACCENT) if title == self.current else (title, QUIET))
            for title in self.titles
        )
        return Text(" ").join(marked)
