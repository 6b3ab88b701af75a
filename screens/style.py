"""The few styles there are, in the terminal's own colours, so that they suit light and dark."""

import re
from collections.abc import Sequence

from rich.text import Text

from workbench.base.text import safe

ACCENT = "cyan"
WARNING = "magenta"
ERROR = "red"
GOOD = "green"
QUIET = "dim"
STRONG = "bold"
CURSOR = "reverse"
VERBATIM = "none"  # no look of its own: it marks text whose backticks are the user's

NAME = re.compile("`([^`]+)`")

OF_THE_MODEL = Text("This describes the model, not what acting would do.", QUIET)


def styled(value: object, style: str = "") -> Text:
    """Any value as text that is shown and never obeyed. A `Text` keeps its styles."""
    if isinstance(value, Text):
        return Text(safe(value.plain), style or value.style, spans=list(value.spans))
    return Text(safe(value), style)


def line(*parts: object) -> Text:
    """Parts joined into one line. Each is a value, or a pair of a value and its style."""
    joined = Text()
    for part in parts:
        joined.append_text(styled(*part) if isinstance(part, tuple) else styled(part))
    return joined


def verbatim(value: object, style: str = "") -> Text:
    """A cell, an expression or a query, which keeps its backticks inside a message."""
    text = styled(value, style)
    text.stylize(VERBATIM)
    return text


def message(value: object, style: str = "") -> Text:
    """Words for the user. The names that the engine puts in backticks are bold instead."""
    text = styled(value, style)
    for name in reversed(list(NAME.finditer(text.plain))):
        start, end = name.span()
        if not any(s.style == VERBATIM and s.start < end and start < s.end for s in text.spans):
            text.stylize(STRONG, start, end)
            text = Text().join([text[:start], text[start + 1 : end - 1], text[end:]])
    return text


def failed(reason: object) -> Text:
    return line(("✗ ", ERROR), reason)


def press(key: str, purpose: str) -> Text:
    return line("Press ", (key, ACCENT), f" {purpose}")


def fact_lines(facts: Sequence[tuple[str, str]]) -> list[Text]:
    """Values in a column, each after its label."""
    room = max((len(label) for label, _ in facts), default=0) + 1
    return [line((label.ljust(room), QUIET), value) for label, value in facts]


def fitted(text: Text, width: int, right: bool = False) -> Text:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    if width < 1:
        return Text()
    if len(text) > 2 * width + 8 or text.cell_len > width:
        text = text[: 2 * width + 8]
        text.truncate(width, overflow="ellipsis")
    padding = " " * (width - text.cell_len)
    return Text.assemble(padding, text) if right else Text.assemble(text, padding)


def spread(left: Text, right: Text, width: int) -> Text:
    """One text at each end of a line. The left one gives way."""
    room = width - right.cell_len - 1
    return Text.assemble(fitted(left, room), " ", right) if right else fitted(left, width)


def bar(share: float, width: int) -> str:
    """A bar of this share of `width` cells, in eighths of a cell."""
    whole, eighths = divmod(round(8 * width * min(share, 1)) if share > 0 else 0, 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
