"""Wrapped paragraphs."""

from rich.console import Console
from rich.text import Text

from screens.actions import action
from screens.style import ACCENT, QUIET, line, message, spread, styled
from screens.widgets.lines import Lines

LONGEST_PARAGRAPH = 4000
_WRAPPER = Console()


class Prose(Lines):
    """As tall as its text. With the class `page` it fills its room and scrolls instead."""

    def __init__(self, *paragraphs: str | Text, classes: str = "") -> None:
        super().__init__(classes)
        self._given: object = None
        self._paragraphs: list[Text] = []
        self._wrapped: tuple[int, list[Text]] = (0, [])
        self.top = 0
        self.show(*paragraphs)

    def show(self, *paragraphs: str | Text | None) -> None:
        """Each argument starts a new line; "" is an empty line, and None is left out."""
        shown = [styled(each) for each in paragraphs if each is not None]
        if (given := [(each, each.style) for each in shown]) != self._given:
            self._given, self._wrapped = given, (0, [])
            self._paragraphs = [message(each[:LONGEST_PARAGRAPH]) for each in shown]
            self.redraw()

    def _lines(self, width: int) -> list[Text]:
        if self._wrapped[0] != width:
            wrapped = [part for each in self._paragraphs for part in each.wrap(_WRAPPER, width)]
            self._wrapped = (width, wrapped)
        return self._wrapped[1]

    def natural_height(self, width: int) -> int:
        return len(self._lines(width))

    def draw(self, width: int, height: int) -> list[Text]:
        lines = self._lines(width)
        self.top = max(0, min(self.top, len(lines) - height))
        shown = lines[self.top : self.top + height]
        if shown and self.top + height < len(lines):
            cut = spread(line(shown[-1], "…"), styled("ctrl+f", ACCENT), width)
            shown[-1] = Text("↓ more", QUIET) if self.overflows else cut
        return shown

    def cut_short(self) -> list[Text]:
        hidden = len(self._wrapped[1]) > self.size.height and not self.overflows
        return self._paragraphs if hidden else []

    @property
    def overflows(self) -> bool:
        return self.has_class("page") and len(self._wrapped[1]) > self.size.height

    def wheel(self, lines: int) -> None:
        if self.overflows:
            self.top += lines
            self.redraw()

    @action("down j", "scroll down", when="overflows")
    def line_down(self) -> None:
        self.wheel(1)

    @action("up k", "scroll up", when="overflows")
    def line_up(self) -> None:
        self.wheel(-1)

    @action("pagedown", "scroll a page down", when="overflows")
    def page_down(self) -> None:
        self.wheel(self.size.height - 1)

    @action("pageup", "scroll a page up", when="overflows")
    def page_up(self) -> None:
        self.wheel(1 - self.size.height)
