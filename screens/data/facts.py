"""Labelled lines of figures."""

from collections.abc import Sequence

from rich.text import Text

from screens.style import QUIET, line


def fact_lines(facts: Sequence[tuple[str, str]]) -> list[Text]:
    room = max((len(label) for label, _ in facts), default=0) + 1
    return [line((label.ljust(room), QUIET), value) for label, value in facts]
