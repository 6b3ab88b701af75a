"""The last pane stands beside the others on a wide terminal, and under them on a narrow one."""

from textual.widget import Widget

from screens.widgets.panel import Panel

WIDE = 140  # columns of the terminal, from which two panes are each as wide as a view at 80


class Split(Panel):
    def __init__(self, *panes: Widget) -> None:
        super().__init__()
        self.widgets = panes
        panes[-1].add_class("later")
