"""What a column's name says about when it is filled in. The words are English."""

import re
from collections.abc import Sequence

import numpy as np

# Records of how a thing ended, and tallies that run up while it lasts.
LATER = re.compile(
    r"(actual|real|final|total|result|outcome|status|reason|duration|elapsed|delay|end|exit|after"
    r"|post|next|future|tomorrow|predict\w*|estimat\w*|label|tag|flag|paid|refund\w*|recover\w*"
    r"|cancel\w*|clos(ed|ing|ure)|resol(ved|ution)|settle\w*|terminat\w+|churn\w*|complet(ed|ion)"
    r"|received|delivered|accepted|approved|discharge\w*|conver(ted|sion)|claim|death|dead|died"
    r"|surviv\w*|injur\w*|casualt\w*|fatal\w*|damage|severity|revenue|profit|gross|sale|sold"
    r"|amount|amt|spent|volume|customers|visitors|views|click|like|favou?rite|repl(y|ies)|comment"
    r"|download|install|vote|voted|review|win|won|los[st]|losses|goal|point)s?"
)
EARLIER = re.compile(
    r"pre|prev\w*|prior|past|last|lag|initial|base\w*|first|start\w*|sched\w*|plan\w*|expect\w*"
    r"|orig\w*|current|present|list|asking"
)
STEM = 4  # letters


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def sounds_earlier(name: str, target: str) -> bool:
    """`previous_sales`; or `sales_2019` beside a target of `sales_2020`."""
    if words_of(name) == words_of(target):
        own, targets = ([int(n) for n in re.findall(r"\d+", each)] for each in (name, target))
        return bool(own) and own < targets
    return any(map(EARLIER.fullmatch, set(words_of(name)) - set(words_of(target))))


def sounds_later(name: str, of_classes: bool) -> bool:
    """Beside an event, a time is often the time until it came."""
    return any(map(LATER.fullmatch, words_of(name))) or (of_classes and "time" in name.lower())


def kinship(names: Sequence[str], target: str) -> np.ndarray:
    """1 for a name that alone shares a word with the target's, and less if others share it."""
    found = np.zeros(len(names))
    for word in (word for word in words_of(target) if len(word) > 2):
        has = np.array([any(_alike(word, each) for each in words_of(name)) for name in names])
        found = np.maximum(found, has / np.sqrt(has.sum() or 1))
    return found


def _alike(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    return first[:STEM] == second[:STEM] or (len(short) >= STEM and short in long)
