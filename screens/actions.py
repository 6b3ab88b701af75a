"""The registry of actions. Keys, the footer, help and the palette are four views of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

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

    @property
    def key_names(self) -> list[str]:
        return [KEY_NAMES.get(key, key) for key in self.keys]


@dataclass(frozen=True)
class Bound:
    action: Action
    owner: object

    def __call__(self) -> None:
        getattr(self.owner, self.action.name)()


def action(keys: str, label: str, footer: str = "", when: str = "") -> Callable[[Method], Method]:
    """Make a method an action. `keys` are separated by spaces; with none it is palette-only.

    A method that cannot act just now raises a `WorkbenchError` that says why.
    """

    def mark(method: Method) -> Method:
        vars(method)["action"] = Action(method.__name__, tuple(keys.split()), label, footer, when)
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


def available(owners: list[Any]) -> list[Bound]:
    """What these owners can do now. Of two actions on one key, the earlier owner's wins."""
    bound, taken = [], set[str]()
    for owner in owners:
        kind: type = type(owner)
        for each in actions_of(kind):
            shadowed = each.keys and taken.issuperset(each.keys)
            if not shadowed and (not each.when or getattr(owner, each.when)):
                bound.append(Bound(each, owner))
                taken.update(each.keys)
    return bound


def key_name(event: Key) -> str:
    """The character itself where there is one: `?`, not `question_mark`."""
    printed = event.is_printable and (event.character or "").strip()
    return printed or event.key
