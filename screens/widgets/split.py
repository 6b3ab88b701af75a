"""Panes that stand side by side on a wide terminal, and one above another on a narrow one."""

from textual.widget import Widget

from screens.widgets.panel import Panel

WIDE = 140  # columns of the terminal, from which two panes are each as wide as a view at 80


class Split(Panel):
    def __init__(self, *panes: Widget) -> None:
        super().__init__()
        self.widgets = panes
        for pane in panes[1:]:
            pane.add_class("later")
