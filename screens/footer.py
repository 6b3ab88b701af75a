"""The footer and the help page, both written from the actions at hand."""

from rich.text import Text

from screens.actions import Bound
from screens.style import ACCENT, STRONG, line

WAYS_OUT = ("back", "done")
ALWAYS_LISTED = ("next", "help", *WAYS_OUT)


def footer_line(actions: list[Bound], width: int) -> Text:
    """As many hints as fit, the most particular first and the way out last."""
    hints = [
        (bound.action.footer, line((bound.action.key_names[0], ACCENT), " ", bound.action.footer))
        for bound in actions
        if bound.action.footer and bound.action.keys
    ]
    hints.sort(key=lambda hint: hint[0] in WAYS_OUT)
    while sum(text.cell_len + 2 for _, text in hints) > width + 1:
        spare = [k for k, (word, _) in enumerate(hints) if word not in ALWAYS_LISTED]
        del hints[spare[-1] if spare else 0]
    return line(" ", Text("  ").join(text for _, text in hints))


def help_page(about: str, actions: list[Bound]) -> list[str | Text]:
    paragraphs: list[str | Text] = []
    for paragraph in about.split("\n\n"):
        paragraphs += [" ".join(paragraph.split()), ""]
    keyed = [bound.action for bound in actions if bound.action.keys]
    keys = [" ".join(each.key_names) for each in keyed]
    room = max(map(len, keys)) + 2
    listed = [line((k.ljust(room), ACCENT), a.label) for k, a in zip(keys, keyed, strict=True)]
    return [*paragraphs, Text("Keys", STRONG), *listed]
