"""What differs between two recipes, in words."""

from collections.abc import Mapping
from typing import Any

UNLISTED = ("steps", "dismissed", "data.path", "compare.")
PRIVATE = ("data.", "models.pretrained")
PUBLIC_OF_A_STEP = ("op", "name", "columns")


def differences(
    old: Mapping[str, Any], new: Mapping[str, Any], brief: bool = False, public: bool = False
) -> list[str]:
    """From one `Recipe.plain()` to another. To be `brief`, it gives only what each key became.

    What is `public` names no file, address, query or cell.
    """
    before, after = _flat(old), _flat(new)

    def change(key: str) -> str:
        if public and key.startswith(PRIVATE):
            return key
        if brief:
            name = "models" if key == "models.names" else key.partition(".")[2] or key
            return f"{name} → {after.get(key, 'default')}"
        return f"{key}: {before.get(key, 'default')} → {after.get(key, 'default')}"

    keys = [key for key in before | after if not key.startswith(UNLISTED)]
    found = [change(key) for key in keys if before.get(key) != after.get(key)]
    was, now = old.get("steps", []), new.get("steps", [])
    steps = [f"+ {_step(step, public)}" for step in now if step not in was]
    steps += [f"− {_step(step, public)}" for step in was if step not in now]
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


def _step(step: Mapping[str, Any], public: bool) -> str:
    shown = [value for key, value in step.items() if not public or key in PUBLIC_OF_A_STEP]
    return " ".join(map(_words, shown))
