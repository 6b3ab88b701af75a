"""Writes what the manual repeats of the code: `python docs/generate.py [--check]`.

That is reference.md, and in checks.md each number before a comment such as `<!--checks.drift.X-->`,
which names a constant of a module in `workbench`.
"""

import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name

import click

from screens.actions import ACTIONS
from screens.app import WorkbenchApp  # noqa: F401 (its keys)
from screens.stages import import_everything
from workbench.cli.main import COMMANDS

DOCS = Path(__file__).resolve().parent
THRESHOLD = re.compile(r"\d[\d.,]*(%?)(<!--([\w.]+)\.(\w+)-->)")


def threshold(found: re.Match[str]) -> str:
    sign, comment, module, name = found.groups()
    value = resolve_name(f"workbench.{module}:{name}")
    return f"{value * (100 if sign else 1):,g}{sign}{comment}"


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def flags() -> Iterator[str]:
    """A flag that means the same in several commands is listed once."""
    commands: dict[tuple[str, str], list[str]] = {}
    for name in ("open", *COMMANDS):
        command = resolve_name(f"workbench.cli.{name}:command")
        options = [each for each in command.params if isinstance(each, click.Option)]
        for each in options:
            if record := each.get_help_record(click.Context(command)):
                commands.setdefault(record, []).append("the app" if name == "open" else name)
    yield from (row("Flag", "Does", "In"), "|---|---|---|")
    for (flag, does), names in sorted(commands.items()):
        yield row(f"`{flag}`", does, ", ".join(names))


def keys() -> Iterator[str]:
    import_everything()
    yield from (row("Where", "Action", "Keys", "Does"), "|---|---|---|---|")
    ordered = sorted(ACTIONS.values(), key=lambda action: action.owner)
    for owner, actions in groupby(ordered, lambda action: action.owner):
        for k, each in enumerate(sorted(actions, key=lambda action: action.name)):
            pressed = " ".join(f"`{key}`" for key in each.keys)
            yield row(f"`{owner}`" * (k == 0), f"`{each.name}`", pressed, each.label)


def pages() -> dict[Path, str]:
    reference = [
        "# Every flag and key\n",
        "`docs/generate.py` writes this page from the code.\n",
        "## Flags\n",
        *flags(),
        "\n## Keys\n",
        "The names are those of [`keys.toml`](keys.md#your-own-keys). An action with no key is in "
        "the palette.\n",
        *keys(),
    ]
    checks = (DOCS / "checks.md").read_text(encoding="utf-8")
    return {
        DOCS / "reference.md": "\n".join(reference) + "\n",
        DOCS / "checks.md": THRESHOLD.sub(threshold, checks),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path.name} is out of date.")
