"""Which level of a treatment is the control, as far as its name tells."""

import re
from collections.abc import Sequence

# The surest first: beside `control`, a level `no discount` is just another arm.
CONTROL_NAMES = (
    r"(.*_)?(control|ctrl|placebo|holdout|hold_out|untreated|unexposed)(_.*)?",
    r"0|false|f|n|off|none|nothing|(no|not|non|without)(_.*)?",
    r"baseline|reference|standard|usual(_care)?|before|old|current",
)


def words_of(name: object) -> str:
    """`Test Group` and `testGroup` as `test_group`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def control_of(levels: Sequence[str]) -> str | None:
    """None unless exactly one level is named like a control. Of A, B and C it is A."""
    words = {level: words_of(level) for level in levels}
    if set(words.values()) == set("abcdefghij"[: len(levels)]):
        return min(levels, key=words.__getitem__)
    for pattern in CONTROL_NAMES:
        if named := [level for level in levels if re.fullmatch(pattern, words[level])]:
            return named[0] if len(named) == 1 else None
    return None
