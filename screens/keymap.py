"""The user's own keys, from `keys.toml`: `undo = "z"`, or under `[race]`, `start = ["S"]`."""

import os
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from workbench.base.errors import nearest

KEY = re.compile(
    r"\S|((ctrl|shift|alt)\+)*(\w|f\d\d?|up|down|left|right|home|end|pageup|pagedown|enter|tab"
    r"|space|escape|backspace|delete|insert)"
)


def keymap_path() -> Path:
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return home / "workbench" / "keys.toml"


@dataclass
class Keymap:
    """`keys` go by an action's id, or by its bare name. What is at `fault` keeps its default."""

    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    mouse: bool = True
    fault: str = ""

    @classmethod
    def load(cls) -> "Keymap":
        try:
            plain = tomllib.loads(keymap_path().read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, RecursionError) as error:
            return cls(fault=f"{keymap_path()}: {error}")
        keymap = cls(mouse=plain.pop("mouse", True) is not False)
        for outer, value in plain.items():
            inner = value.items() if isinstance(value, dict) else [("", value)]
            for name, keys in ((f"{outer}.{name}".rstrip("."), each) for name, each in inner):
                keys = tuple(map(str, keys if isinstance(keys, list) else [keys]))
                if odd := [key for key in keys if not KEY.fullmatch(key)]:
                    keymap.fault = f"keys.toml: `{odd[0]}` is not a key, such as x, ctrl+x or f5."
                else:
                    keymap.keys[name] = keys
        return keymap

    def unknown(self, ids: Collection[str]) -> str:
        """A message if it names an action that there is not."""
        known = {*ids, *(each.partition(".")[2] for each in ids)}
        odd = (name for name in self.keys if name not in known)
        return next(
            (f"keys.toml: there is no `{name}`. {nearest(name, known)}" for name in odd), ""
        )
