"""The whole screen in ASCII, for terminals and fonts without box and braille characters."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_LOOKALIKES = {
    "+": "".join(map(chr, range(0x2500, 0x2580))),
    "#": "".join(map(chr, range(0x2580, 0x25A0))) + "■",
    "*": "".join(map(chr, range(0x2801, 0x2900))) + "•●★✓◆",
    "-": "─━┄╌–—−",
    "|": "│┃┆▏▎▍▐",
    ".": "·░▁▂",
    ":": "▒▃▄",
    "%": "▓",
    " ": "\u2800",
    ">": "▸▶→≥›",
    "<": "◂◀←≤‹",
    "^": "↑▲",
    "v": "↓▼",
    "x": "×✗",
    "o": "○◦□",
    "~": "…≈±",
    "=": "═",
    "!": "≠",
    "2": "²",
    "3": "³",
    '"': "“”",
    "'": "‘’",
}
# Later entries win, so a plain rule is `-` although every box character is first `+`.
TO_ASCII = {ord(each): plain for plain, group in _LOOKALIKES.items() for each in group}


class Ascii(LineFilter):
    """Letters are left alone: they are the user's data."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(TO_ASCII), style) for text, style, _ in segments]
