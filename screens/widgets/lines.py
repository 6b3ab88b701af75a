"""The base of every widget that draws: it sends the terminal only the lines that changed."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest

from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip

from screens.style import styled
from screens.widgets.panel import Panel


class Lines(Panel):
    """A subclass implements `draw`, and calls `redraw` when what it shows has changed."""

    def __init__(self, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._strips: list[Strip] = []
        self._rendered: dict[object, Strip] = {}  # the same strips, by what they show
        self.plain_lines: list[str] = []
        self._drawn_size = Size()
        self._asked_height = 0

    def draw(self, width: int, height: int) -> Sequence[Text]:
        """At most `height` lines. Longer ones are cropped."""
        raise NotImplementedError

    def click_at(self, x: int, y: int) -> None:
        """The mouse chose this cell. Whatever it does, a key does too."""

    def wheel(self, lines: int) -> None:
        """The wheel turned, by so many lines down."""

    def natural_height(self, width: int) -> int:
        """The height it takes where the stylesheet says `auto`."""
        return 1

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._asked_height = self.natural_height(max(width, 1))
        return self._asked_height

    def redraw(self) -> None:
        """During a key it waits for the end, so that many changes cost one drawing."""
        if not self.is_mounted:
            return
        if self.shell.stale is not None:
            self.shell.stale[self] = None
            return
        width, height = self.size
        automatic = self.styles.height is not None and self.styles.height.is_auto
        if (automatic and self.natural_height(max(width, 1)) != self._asked_height) or not width:
            self._drawn_size = Size()
            self.refresh(layout=True)
            return
        before = self._strips
        self._paint()
        pairs = enumerate(zip_longest(before[:height], self._strips))
        if changed := [Region(0, y, width, 1) for y, (old, new) in pairs if old != new]:
            self.refresh(*changed)

    @cached_property
    def _base_style(self) -> Style:
        """Textual works it out from every ancestor on each call, and here it never changes."""
        return self.rich_style

    def _paint(self) -> None:
        width, height = self._drawn_size = self.size
        console, base = self.app.console, self._base_style
        lines, before = self.draw(width, height)[:height], self._rendered
        looks = [(text.plain, text.style, tuple(text.spans), width, base) for text in lines]
        self._rendered = {
            look: before.get(look)
            or Strip(Text.assemble(styled(text)).render(console))
            .adjust_cell_length(width)
            .apply_style(base)
            for look, text in zip(looks, lines, strict=True)
        }
        self._strips = [self._rendered[look] for look in looks]
        self.plain_lines = [text.plain for text in lines]
        if self.shell.dialogs:
            self.shell.call_next(self.shell.shelter_dialog)

    def render_line(self, y: int) -> Strip:
        if self._drawn_size != self.size:
            self._paint()
        if y < len(self._strips):
            return self._strips[y]
        return Strip.blank(self.size.width, self._base_style)


class Drawn(Lines):
    """Lines from a function of the width and height."""

    def __init__(
        self,
        draw: Callable[[int, int], Sequence[Text]],
        classes: str = "",
        click: Callable[[int, int, int], None] = lambda x, y, height: None,
    ) -> None:
        super().__init__(classes)
        self._draw, self._click = draw, click

    def click_at(self, x: int, y: int) -> None:
        self._click(x, y, self.size.height)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        return self._draw(width, height)
