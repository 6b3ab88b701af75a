"""Which folders and files are Workbench's own, and so may be written or deleted."""

import os
import re
from pathlib import Path

from workbench.base.locks import host_of

FOLDERS = ("data", "model", "runs", "results", "jobs", "ledger", "forecast")
STATE = ("history.json", "place.json", "lock", *FOLDERS)
PARTS = ("recipe.toml", ".gitignore", *STATE)

STAMP = "[0-9a-f]" * 16  # as a glob: a digest, which starts the names of files that come and go
# Workbench writes these tables before it has taken a folder's lock or saved a recipe there.
FIRST_TRACES = (
    f"data/{'[0-9a-f]' * 12}/table.parquet",
    f"data/samples/{STAMP}.parquet",
    f"data/related/{STAMP}.parquet",
    f"data/shaped/{STAMP}.parquet",
    f"data/entities/{STAMP}.parquet",
)
# Beside a recipe, these tell a project that was handed on without its lock.
TRACES = (
    f"model/{STAMP}.skops",
    f"forecast/{STAMP}.parquet",
    f"results/*-{STAMP}.json",
    "runs/*/baseline-*.parquet",
)
# What git, a file manager, a new disk or a killed writer leaves in a folder that is empty.
LITTER = re.compile(r"\.git(ignore|keep)?|\.DS_Store|lost\+found|\.workbench-.*\.partial")

# It names the parts, where `*` would also hide what the user keeps beside them.
GITIGNORE = "".join(
    [
        "# Written by Workbench. Only recipe.toml is for git, since the rest holds your data.\n",
        *(f"/{name}\n" for name in (".gitignore", ".workbench-*.partial", *STATE)),
    ]
)


def was_worked_in(folder: Path) -> bool:
    if host_of(folder / "lock"):
        return True
    traces = FIRST_TRACES + TRACES if (folder / "recipe.toml").is_file() else FIRST_TRACES
    return any(next(folder.glob(pattern), None) for pattern in traces)


def contents(folder: Path) -> list[str]:
    """The names in a folder, if there is one."""
    if not folder.is_dir():
        return []
    return sorted(each.name for each in folder.iterdir() if not LITTER.fullmatch(each.name))


def in_the_way(folder: Path) -> list[str]:
    """The user's files that keep a folder from being a project. Beside a recipe, as in a clone,
    those are only the ones that have the name of a part.
    """
    if was_worked_in(folder):
        return []
    if (folder / "recipe.toml").is_file():
        return [name for name in STATE if os.path.lexists(folder / name)]
    return contents(folder)


def project_holding(path: Path) -> Path | None:
    """The project that has, or would have, this resolved path among its parts."""
    for part in (path, *path.parents):
        if part.name in PARTS and was_worked_in(part.parent):
            return part.parent
    return None
