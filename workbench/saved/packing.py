"""Long lists of names and levels as one string each, for saving.

skops describes every item of a list separately, which for thousands of levels takes minutes.
"""

import contextlib
import copy
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SHORTEST_PACKED = 100  # characters


@dataclass
class Packed:
    text: str


def packed(model: Any) -> Any:
    """A copy to save. Only plain values inside Workbench's own objects change."""

    def pack(value: Any) -> Any:
        if type(value) in (list, dict):
            with contextlib.suppress(TypeError, ValueError):
                text = json.dumps(value, allow_nan=False)
                if len(text) >= SHORTEST_PACKED and json.loads(text) == value:
                    return Packed(text)
        return _rebuilt(value, pack)

    return pack(model)


def unpacked(saved: Any) -> Any:
    return json.loads(saved.text) if isinstance(saved, Packed) else _rebuilt(saved, unpacked)


def _rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is list:
        return [change(each) for each in value]
    if type(value) is dict:
        return {key: change(each) for key, each in value.items()}
    if type(value).__module__.startswith("workbench.") and hasattr(value, "__dict__"):
        value = copy.copy(value)
        vars(value).update(_rebuilt(vars(value), change))
    return value
