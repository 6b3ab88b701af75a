"""HTML that is built, not pasted: any value that is not already `Html` is escaped."""

import html
import re
from collections.abc import Iterable, Sequence

from workbench.base.text import safe


class Html(str):
    """Markup that this module made."""


def escaped(value: object) -> Html:
    return value if isinstance(value, Html) else Html(html.escape(safe(value)))


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(escaped(part) for part in parts if part is not None))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`kind` stands for the class attribute, and `_` in a name for a hyphen."""
    written = "".join(
        f' {"class" if key == "kind" else key.replace("_", "-")}="{escaped(value)}"'
        for key, value in attributes.items()
        if value not in (None, "")
    )
    return Html(f"<{name}{written}>{joined(children)}</{name}>")


def prose(sentence: str) -> Html:
    """A message of the engine, with the names that it quotes in backticks set as code."""
    parts = re.split(r"`([^`]+)`", sentence)
    return joined(tag("code", part) if k % 2 else part for k, part in enumerate(parts))


def paragraph(sentence: str, kind: str = "") -> Html:
    return tag("p", prose(sentence), kind=kind)


def bullets(sentences: Iterable[str]) -> Html | None:
    items = [tag("li", prose(sentence)) for sentence in sentences]
    return tag("ul", *items) if items else None


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], numbers: Iterable[int] = ()
) -> Html:
    """The columns at the positions `numbers` are set to the right."""
    right = set(numbers)

    def row(cells: Sequence[object], name: str) -> Html:
        return tag("tr", *(tag(name, c, kind="n" * (k in right)) for k, c in enumerate(cells)))

    head = tag("thead", row(header, "th")) if any(header) else None
    body = tag("tbody", *(row(cells, "td") for cells in rows))
    return tag("div", tag("table", head, body), kind="scroll")


def section(title: str, *content: Html | None) -> Html | None:
    """None if there is nothing to put in it."""
    return Html(tag("section", tag("h2", title), *content) + "\n") if any(content) else None
