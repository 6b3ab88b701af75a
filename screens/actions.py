"""The registry of actions. Keys, the footer, help and the palette are four views of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar, cast

from textual.events import Key

Method = TypeVar("Method", bound=Callable[..., Any])

KEY_NAMES = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "esc",
    "pageup": "pgup",
    "pagedown": "pgdn",
    "backspace": "bksp",
    "delete": "del",
}


@dataclass(frozen=True)
class Action:
    """`when` names an attribute of the owner; while it is false the action does not exist."""

    name: str
    keys: tuple[str, ...]
    label: str
    footer: str = ""
    when: str = ""
    owner: str = ""  # its class, in short

    @property
    def id(self) -> str:
        return f"{self.owner}.{self.name}"

    @property
    def key_names(self) -> list[str]:
        return [KEY_NAMES.get(key, key) for key in self.keys]


@dataclass(frozen=True)
class Bound:
    action: Action
    owner: object

    def __call__(self) -> None:
        getattr(self.owner, self.action.name)()


ACTIONS: dict[str, Action] = {}  # by id, of every class that has been imported


def action(
    keys: str, label: str, footer: str = "", when: str = "", owner: str = ""
) -> Callable[[Method], Method]:
    """Make a method an action. `keys` are separated by spaces; with none it is palette-only.

    In `keys.toml` it stands under its `owner`, which by default is its class, in short.
    A method that cannot act just now raises a `WorkbenchError` that says why.
    """

    def mark(method: Method) -> Method:
        kind = re.sub("(?<=.)View$", "", method.__qualname__.split(".")[-2]).replace(
            "Workbench", ""
        )
        section = owner or re.sub("(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        made = Action(method.__name__, tuple(keys.split()), label, footer, when, section)
        vars(method)["action"] = ACTIONS[made.id] = made
        return method

    return mark


@cache
def actions_of(kind: type) -> list[Action]:
    """A class's actions, its own before those it inherits."""
    found: dict[str, Action] = {}
    for each in kind.__mro__:
        for name, value in vars(each).items():
            if callable(value) and isinstance(marked := getattr(value, "action", None), Action):
                found.setdefault(name, marked)
    return list(found.values())


def available(owners: list[Any], own_keys: Mapping[str, tuple[str, ...]]) -> list[Bound]:
    """What these owners can do now. Of two actions on one key, the one that the user gave it wins,
    and else the earlier owner's.
    """
    possible = [
        (each, owner, own_keys.get(each.id, own_keys.get(each.name)))
        for owner in owners
        for each in actions_of(cast(type, type(owner)))
        if not each.when or getattr(owner, each.when)
    ]
    claimed = {key for *_, keys in possible for key in keys or ()}
    bound, taken = [], set[str]()
    for each, owner, keys in possible:
        if own_keys:
            kept = tuple(key for key in each.keys if key not in claimed)
            each = replace(each, keys=kept if keys is None else keys)
        if not (each.keys and taken.issuperset(each.keys)):
            bound.append(Bound(each, owner))
            taken.update(each.keys)
    return bound


def key_name(event: Key) -> str:
    """The character itself where there is one: `?`, not `question_mark`."""
    printed = event.is_printable and (event.character or "").strip()
    return printed or event.key
