"""The projects opened lately, for the start screen."""

import contextlib
import json
import os
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.files import write_text

MOST_RECENT = 8


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "workbench"


def recent_projects() -> list[Path]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        folders = map(Path, json.loads((state_folder() / "recent.json").read_bytes()))
        return [folder for folder in folders if (folder / "recipe.toml").is_file()]
    return []


def remember(folder: Path) -> None:
    folders = list(dict.fromkeys([folder.resolve(), *recent_projects()]))[:MOST_RECENT]
    with contextlib.suppress(WorkbenchError):  # a read-only home is no reason not to work
        write_text(state_folder() / "recent.json", json.dumps(list(map(str, folders))), False)
