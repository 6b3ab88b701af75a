"""Text for people: safe to show, and numbers at a readable precision."""

import math

# Control characters would move the cursor or recolour the terminal; the bidirectional marks
# would reorder the rest of the line. Each becomes a visible stand-in.
_VISIBLE = (
    {code: chr(0x2400 + code) for code in range(0x20)}
    | {0x7F: "␡"}
    | dict.fromkeys([*range(0x80, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)], "�")
    | dict.fromkeys(range(0xD800, 0xE000), "�")
)


def safe(value: object) -> str:
    """Any value as one line that a terminal shows and never obeys."""
    return str(value).translate(_VISIBLE)


def number(value: float | None, digits: int = 4) -> str:
    """About `digits` significant digits, with thousands separators; a dash for no value."""
    if value is None or math.isnan(value):
        return "–"
    size = abs(value)
    if size == 0:
        return "0"
    if size >= 1e12 or size < 1e-4:
        return f"{value:.{max(digits - 2, 1)}e}" if math.isfinite(value) else str(value)
    if size >= 10 ** (digits - 1) or value == int(value):
        return f"{value:,.0f}"
    return f"{value:,.{digits - 1 - math.floor(math.log10(size))}f}".rstrip("0").rstrip(".")


def score(value: float | None) -> str:
    """A score: three decimals when it is small, so that a column of them lines up."""
    if value is not None and (value == 0 or 0.01 <= abs(value) < 10):
        return f"{value:.3f}"
    return number(value)


def percent(share: float) -> str:
    """A share of 1 that never rounds to a false 0% or 100%."""
    if math.isnan(share):
        return "–"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def byte_size(size: float) -> str:
    """`830 kB`, `1.2 GB`."""
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{number(round(size, 1), 2)} {unit}"
        size /= 1000
    return f"{number(size, 2)} GB"


def duration(seconds: float) -> str:
    """`12 ms`, `3.4 s`, `5 min`, `1.5 h`."""
    if seconds < 1:
        return f"{number(seconds * 1000, 2)} ms"
    if seconds < 120:
        return f"{number(seconds, 2)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{number(seconds / 3600, 2)} h"
