"""What stands between the cells of a row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from workbench.base.errors import WorkbenchError
from workbench.sources import layout

# On a tie the earlier wins: commas inside cells are far commoner than the others.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "\\s+": " ", "comma": ","}
ALIGNED_NUMBERS = re.compile(r" *[-\d.]+ {2,}[-\d.]+ ")  # columns lined up, perhaps before a tab


def given_separator(sep: str) -> str:
    sep = SEPARATOR_NAMES.get(sep.lower(), sep)
    if len(sep) != 1 or sep in '"\r\n':
        raise WorkbenchError(f"`{sep}` cannot be the separator. Give one character, or `tab`.")
    return sep


def split_rows(
    lines: Iterable[str], sep: str, padded: bool, escaped: bool = False, strict: bool = False
) -> Iterator[list[str]]:
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(
        (only_escapes(line, sep) for line in lines) if escaped else lines,
        delimiter=sep,
        escapechar="\\" if escaped else None,
        skipinitialspace=padded or sep == " ",
        strict=strict,
    )


def only_escapes(text: str, sep: str) -> str:
    """The text with those backslashes doubled that escape nothing, as in a path or MySQL's null."""
    escapable = f"\\\"'{sep}"
    return re.sub(r"\\(.)", lambda pair: pair[0] if pair[1] in escapable else "\\" + pair[0], text)


def has_escapes(text: str, sep: str) -> bool | None:
    """Whether more rows are whole if a backslash escapes what follows. None: nothing shows it."""
    found = re.search(rf'\\["{re.escape(sep)}]', text) if "\\" in text else None
    if not found:
        return None

    def whole_rows(escaped: bool) -> int:
        widths: Counter[int] = Counter()
        rows = split_rows(io.StringIO(text[: found.end() + 2**16]), sep, True, escaped, strict=True)
        while True:
            try:
                widths.update(map(len, rows))
                return max(widths.values(), default=0)
            except csv.Error:  # the reader goes on with the next line
                continue

    return whole_rows(True) > whole_rows(False)


def find_separator(start: str) -> str:
    if hint := re.match(r'"?sep=([^"\n])"?\n', start):  # Excel's own way of saying it
        return hint[1]
    lines = [line for line in islice(io.StringIO(start), layout.HEAD_ROWS) if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and not re.search("[\t;|]", "".join(lines)):
        cells = [line.strip() for line in lines[1:]]
        if any("," in cell for cell in cells) and all(map(layout.is_value, cells)):
            return ";"  # one column of numbers with commas in them

    def regularity(sep: str) -> float:
        escaped = bool(has_escapes("".join(lines), sep))
        widths = [len(row) for row in split_rows(lines, sep, True, escaped)]
        split = Counter(width for width in widths if width > 1)
        if 2 * split.total() < len(widths) and widths[0] == 1:
            return 0
        return (max(split.values()) + split.total()) / len(lines)

    scores = {sep: regularity(sep) for sep in SEPARATORS if sep != " "}
    best = max(scores, key=lambda sep: scores[sep])
    if best == "\t" and all(ALIGNED_NUMBERS.match(line) for line in lines[1:]) and len(lines) > 1:
        return " "
    if scores[best]:
        return best
    # Spaces also part the words of a single column, so they count only between numbers.
    words = [cell for row in split_rows(lines[-20:], " ", padded=True) for cell in row]
    if regularity(" ") > 1.8 and sum(map(layout.is_value, words)) >= 0.4 * len(words):
        return ";" if all(layout.is_value(line.strip()) for line in lines[1:]) else " "
    return next((sep for sep in ",;\t|" if sep not in start), ",")
