"""The values that a model's parameter may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Values:
    """`words` completes "It must be …"."""

    words: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Values") -> "Values":
        either = lambda value: self.allows(value) or other.allows(value)  # noqa: E731
        return Values(f"{self.words}, or {other.words}", either)


def number(words: str, allows: Callable[[float], bool]) -> Values:
    return Values(words, lambda v: type(v) in (int, float) and math.isfinite(v) and allows(v))


def whole(least: int, most: float = math.inf) -> Values:
    words = f"a whole number from {least}"
    if most < math.inf:
        words += f" to {most:,}"
    return Values(words, lambda value: type(value) is int and least <= value <= most)


def one_of(*names: str) -> Values:
    return Values(f"one of {', '.join(names)}", lambda value: value in names)


COUNT = whole(1)
POSITIVE = number("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = number("a number from 0", lambda value: value >= 0)
SHARE = number("a share above 0 and up to 1", lambda value: 0 < value <= 1)
FLAG = Values("true or false", lambda value: type(value) is bool)
