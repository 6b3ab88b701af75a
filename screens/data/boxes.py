"""A plot widget that also draws box plots, one box to a line."""

from rich.text import Text

from screens.style import ACCENT, QUIET, STRONG, fitted, line, styled
from screens.widgets.plot import Plot
from workbench.base.chart import Figure
from workbench.data.pair_plot import Box, Boxes


class BoxPlot(Plot):
    def __init__(self, classes: str = "") -> None:
        super().__init__(classes)
        self.boxes: Boxes | None = None

    def show(self, figure: Figure | Boxes | None, empty: str = "") -> None:
        was, self.boxes = self.boxes, figure if isinstance(figure, Boxes) else None
        super().show(None if isinstance(figure, Boxes) else figure, empty)
        if self.boxes is not was:
            self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        return draw_boxes(self.boxes, width, height) if self.boxes else super().draw(width, height)


def draw_boxes(figure: Boxes, width: int, height: int) -> list[Text]:
    """Where not all fit, those with the most rows do."""
    room = max(height - 2, 1)
    largest = sorted(figure.boxes, key=lambda box: -box.rows)[:room]
    shown = [box for box in figure.boxes if box in largest]
    counts = [f" ({box.rows:,})" for box in shown]
    names = min(max(styled(box.label).cell_len for box in shown), width // 4)
    left = names + max(map(len, counts)) + 1
    across = max(width - left, 2)
    hidden = len(figure.boxes) - len(shown)
    title = f"{figure.value_label}; {hidden} more not drawn" if hidden else figure.value_label
    lines = [fitted(styled(title, QUIET), width, right=True)]
    for box, rows in zip(shown, counts, strict=True):
        label = fitted(line(fitted(styled(box.label), names), (rows, QUIET)), left)
        lines.append(line(label, _box(box, figure.ticks[0][0], figure.ticks[-1][0], across)))
    return [*lines, line(" " * left, (_axis([label for _, label in figure.ticks], across), QUIET))]


def _box(box: Box, low: float, high: float, width: int) -> Text:
    shares = ((mark / 2 - low / 2) / (high / 2 - low / 2 or 1) for mark in box.marks)
    start, q1, median, q3, end = (round(share * (width - 1)) for share in shares)
    return line(
        " " * start,
        ("├" + "─" * width)[: q1 - start],
        ("▒" * (median - q1), ACCENT),
        ("█", STRONG),
        ("▒" * (q3 - median), ACCENT),
        "─" * (end - q3 - 1) + "┤" if end > q3 else "",
    )


def _axis(labels: list[str], width: int) -> str:
    first, last = labels[0], labels[-1] if len(labels) > 1 else ""
    middle = labels[1] if len(labels) > 2 and sum(map(len, labels)) + 6 < width else ""
    start = first.ljust((width - len(middle)) // 2) + middle
    return start + last.rjust(width - len(start))
