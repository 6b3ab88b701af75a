"""What a half-typed expression or list could go on to be."""

from collections.abc import Iterable, Sequence

from workbench.estimators.expressions.evaluation import FUNCTION_ARGUMENTS
from workbench.estimators.expressions.syntax import EXPRESSION_TOKEN, quote_column, quote_text
from workbench.features.entries import written
from workbench.features.preview import ColumnNote


def complete_expression(typed: str, columns: Sequence[ColumnNote]) -> list[str]:
    """Whole texts, ending in a column, a function, or a level of the column named last."""
    names = [column.name for column in columns]
    levels: list[str] = []
    words: list[int] = []  # where each of the trailing run of words starts
    for match in EXPRESSION_TOKEN.finditer(typed):
        token, kind = match.group(), match.lastgroup
        if kind == "stray" and token in "`'\"":
            head, begun = typed[: match.start()], typed[match.end() :]
            if token == "`":
                return [head + quote_column(name) for name in matching(begun, names)]
            return [head + quote_text(level) for level in matching(begun, levels)]
        name = token[1:-1].replace("``", "`") if kind == "column" else token
        levels = next((column.levels for column in columns if column.name == name), levels)
        words = [*words, match.start()] if kind in ("word", "number") else []
    if not words:
        closed = typed.rstrip().endswith(tuple(")]`'\""))
        return [] if closed else [typed + quote_column(name) for name in names]
    # A name with spaces may be typed bare, so the longest run of words that begins one wins.
    for start in words[-8:]:
        head, begun = typed[:start], typed[start:]
        last = start == words[-1] and not begun[0].isdigit()
        found = [quote_column(name) for name in matching(begun, names, anywhere=last)]
        found += [f"{name}(" for name in matching(begun, FUNCTION_ARGUMENTS, False) if last]
        if found:
            return [head + each for each in found if each != begun]
    return []


def complete_list(typed: str, options: Sequence[str]) -> list[str]:
    """Whole texts whose last item is one of the options that the list lacks."""
    head, comma, begun = typed.rpartition(",")
    listed = {item.strip() for item in head.split(",")}
    fresh = (option for option in options if option not in listed)
    start = f"{head}, " if comma else ""
    return [start + written([each]) for each in matching(begun.strip(), fresh)]


def matching(begun: str, names: Iterable[str], anywhere: bool = True) -> list[str]:
    """Those that start so, whatever the case; then those that have it further in."""
    wanted = begun.lower()
    having = [name for name in names if wanted in name.lower()]
    starting = [name for name in having if name.lower().startswith(wanted)]
    return list(dict.fromkeys([*starting, *having])) if anywhere else starting
