"""What differs between two recipes, in words."""

from collections.abc import Mapping
from typing import Any

UNLISTED = ("steps", "dismissed", "data.path", "compare.")


def differences(old: Mapping[str, Any], new: Mapping[str, Any], brief: bool = False) -> list[str]:
    """From one `Recipe.plain()` to another. To be `brief`, it gives only what each key became."""
    before, after = _flat(old), _flat(new)
    found = [
        f"{key.partition('.')[2] or key} → {after.get(key, 'default')}"
        if brief
        else f"{key}: {before.get(key, 'default')} → {after.get(key, 'default')}"
        for key in {**before, **after}
        if before.get(key) != after.get(key) and not key.startswith(UNLISTED)
    ]
    was, now = old.get("steps", []), new.get("steps", [])
    steps = [f"+ {_step(step)}" for step in now if step not in was]
    steps += [f"− {_step(step)}" for step in was if step not in now]
    if was != now and not steps:
        steps = ["steps reordered or repeated"]
    return [*steps, *found]


def _flat(plain: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in plain.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = _words(value)
    return flat


def _words(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _step(step: Mapping[str, Any]) -> str:
    return " ".join(map(_words, step.values()))
