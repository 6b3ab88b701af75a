"""One screen, whose keys go in order to the dialog or the page on top."""

import asyncio
import contextlib
import traceback
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Protocol

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container
from textual.errors import NoWidget
from textual.filter import LineFilter
from textual.widget import Widget

from screens.actions import Bound, available, key_name
from screens.ascii import Ascii
from screens.dialogs.dialog import Dialog
from screens.footer import footer_line
from screens.in_full import InFull
from screens.keymap import Keymap
from screens.style import failed, line, message, spread
from screens.widgets.lines import Drawn, Lines
from screens.widgets.panel import Panel
from screens.widgets.prose import Prose
from screens.widgets.split import WIDE
from workbench.base.errors import NO_MEMORY, WorkbenchError
from workbench.base.files import write_text
from workbench.base.recent import state_folder

LOW = 24  # lines of a terminal in which the status cannot take a second one from the view


class Page(Protocol):
    def show(self) -> None: ...


class Shell(App[None], inherit_bindings=False):
    """With `strict`, as in tests, a bug ends the app. Otherwise it is reported and survived."""

    CSS_PATH = "workbench.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]

    def __init__(self, ascii_only: bool, strict: bool) -> None:
        super().__init__(ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self.ascii, self.strict = Ascii(ascii_only), strict
        self.keymap = Keymap.load()
        self.dialogs: list[Dialog] = []
        self.pending: list[Awaitable[Any]] = []  # mounts to finish before the next key
        self.afterwards: list[Callable[[], None]] = []  # and what to do once they have
        self.stale: dict[Lines, None] | None = None  # during a key, the widgets to draw after it
        self.last_key = ""
        self._said: Text | None = None
        self._woken = False
        self._status = Prose(classes="status")
        self._footer = Drawn(lambda width, _: [footer_line(self.actions(), width)], "footer")

    def page(self) -> Page:
        """What lies under the dialogs."""
        raise NotImplementedError

    def page_owners(self) -> list[Any]:
        """Whose actions work while no dialog is open, the most particular first."""
        raise NotImplementedError

    def status(self) -> tuple[Text, Text] | None:
        """The two ends of the status line, while nothing has just been said."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._footer

    def on_mount(self) -> None:
        self._event_loop = asyncio.get_running_loop()
        if self.keymap.fault:
            self.say(self.keymap.fault, error=True)
        self.wake()

    def on_resize(self) -> None:
        self.call_after_refresh(self.wake)

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = super().get_line_filters()
        return [*filters, self.ascii] if self.ascii.enabled else filters

    def owners(self) -> list[Any]:
        front = with_children(self.dialogs[-1]) if self.dialogs else self.page_owners()
        return [*front, InFull(self)]

    def panels(self) -> list[Panel]:
        """Those that are showing, and that no dialog covers."""
        front = with_children(self.dialogs[-1] if self.dialogs else self.screen)
        return [each for each in front if isinstance(each, Panel)]

    def actions(self) -> list[Bound]:
        return available(self.owners(), self.keymap.keys)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            await self._press(event)
        elif isinstance(event, events.Paste) and not event.is_forwarded:
            for character in next(iter(event.text.splitlines()), ""):
                self.attempt(partial(self._captured, events.Key(character, character)))
            await self._settle()
        elif isinstance(event, events.MouseDown | events.MouseScrollDown | events.MouseScrollUp):
            self._said = None
            self.attempt(partial(self.point, event))
            await self._settle()
        elif not isinstance(event, events.MouseEvent):
            await super().on_event(event)

    def point(self, event: events.MouseEvent) -> None:
        """A click or a turn of the wheel, for the widget under it, unless a dialog is open."""
        with contextlib.suppress(NoWidget):
            widget = self.screen.get_widget_at(event.screen_x, event.screen_y)[0]
            if isinstance(widget, Lines) and (not self.dialogs or widget in self.owners()):
                if isinstance(event, events.MouseDown):
                    widget.click_at(*(event.screen_offset - widget.content_region.offset))
                else:
                    widget.wheel(1 if isinstance(event, events.MouseScrollDown) else -1)

    async def _press(self, event: events.Key) -> None:
        self.last_key, self._said = key_name(event), None
        self.stale = self.stale or {}
        self.attempt(lambda: self._act(event))
        await self._settle()

    def _captured(self, event: events.Key) -> bool:
        """Text being typed takes its keys before any action does."""
        return any(each.capture(event) for each in self.owners() if hasattr(each, "capture"))

    def _act(self, event: events.Key) -> None:
        if self._captured(event):
            return
        if bound := next((b for b in self.actions() if self.last_key in b.action.keys), None):
            bound()

    def attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
        except WorkbenchError as error:
            self.say(str(error).replace("\n", " "), error=True)
        except Exception as error:
            self.say(self.report_bug(error), error=True)

    def wake(self) -> None:
        """Redraw soon. Safe from any thread, and many calls make one redraw."""
        if not self._woken:
            self._woken = True
            with contextlib.suppress(RuntimeError):  # the app has already ended
                self._event_loop.call_soon_threadsafe(self.call_later, self._awake)

    async def _awake(self) -> None:
        if self._woken:
            await self._settle()

    async def _settle(self) -> None:
        """Finish what a key began, and bring the screen up to date."""
        with self.batch_update():
            while True:
                while self.pending:
                    await self.pending.pop(0)
                self._woken, self.stale = False, self.stale or {}
                for part in (self.page(), *self.dialogs):
                    self.attempt(part.show)
                stale, self.stale = self.stale or {}, None
                for widget in stale:
                    self.attempt(widget.redraw)
                if self.afterwards and not self.pending:
                    self.attempt(self.afterwards.pop(0))
                elif not self.pending:
                    break
            self.shelter_dialog()
            self.show_status()
            self._footer.redraw()

    def shelter_dialog(self) -> None:
        """Hide what lies under a dialog that has double-width characters, as in Chinese.

        Textual cuts each line at the edge of every widget, and so loses any that straddles one.
        """
        if not self.screen_stack:  # the app has ended since this was asked for
            return
        front = self.dialogs[-1] if self.dialogs else None
        needed = front is not None and any(map(has_double_width, with_children(front)))
        for widget in (*self.screen.children, *self.dialogs):
            if isinstance(widget, Panel) and widget not in (self._status, self._footer):
                widget.visible = widget is front or not needed

    def say(self, words: str, error: bool = False) -> None:
        """A line that stays until the next key."""
        self._said = failed(words) if error else line(words)
        self.show_status()

    def show_status(self) -> None:
        ends = self.status()
        if self._said or not ends:
            self._status.show(self._said or "")
        elif ends[0].cell_len + ends[1].cell_len > self.size.width and self.size.height > LOW:
            self._status.show(line(ends[0], "  ", ends[1]))
        else:
            self._status.show(spread(message(ends[0]), ends[1], self.size.width - 2))

    def report_bug(self, error: Exception) -> str:
        if isinstance(error, MemoryError):
            return NO_MEMORY
        if self.strict:
            raise error
        log = state_folder() / "error.log"
        with contextlib.suppress(WorkbenchError):
            write_text(log, "".join(traceback.format_exception(error)), durable=False)
        return f"A bug in Workbench ({type(error).__name__}). Your work is saved. Details: {log}"

    def _fatal_error(self) -> None:
        # Textual's own traceback prints local variables, which here are the user's data.
        self.panic(Text(traceback.format_exc()))

    def open(self, dialog: Dialog) -> None:
        self.dialogs.append(dialog)
        self.pending.append(self.screen.mount(Container(dialog, classes="veil")))
        self.wake()

    def close(self, dialog: Dialog) -> None:
        if dialog in self.dialogs:
            self.dialogs.remove(dialog)
        if isinstance(dialog.parent, Widget):
            self.pending.append(dialog.parent.remove())
        self.wake()


def with_children(widget: Widget) -> list[Any]:
    """A widget and, if it is showing, those of its descendants that are."""
    shown = [child for child in widget.children if child.display] if widget.display else []
    return [widget, *(each for child in shown for each in with_children(child))]


def has_double_width(widget: Widget) -> bool:
    texts = [widget.border_title or "", getattr(widget, "value", "")]
    if isinstance(widget, Lines):
        texts += widget.plain_lines
    return any(cell_len(text) > len(text) for text in texts)
