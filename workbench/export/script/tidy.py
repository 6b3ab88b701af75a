"""Generated Python with its imports sorted and its lines wrapped."""

import subprocess
import sys
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.estimators.codegen import LINE_LENGTH


def tidied(source: str) -> str:
    """Also without the imports that it does not use."""
    return _ruff(["format", "-"], _ruff(["check", "--fix-only", "--select=I,F401", "-"], source))


def tidy_folder(folder: Path) -> None:
    for command in (["check", "--fix-only", "--select=I"], ["format"]):
        _ruff([*command, "--no-respect-gitignore", "."], folder=folder)


def _ruff(command: list[str], source: str = "", folder: Path | None = None) -> str:
    width = f"--config=line-length={LINE_LENGTH}"
    ruff = [sys.executable, "-I", "-m", "ruff", *command, width, "--isolated", "-nq"]
    done = subprocess.run(ruff, input=source, capture_output=True, encoding="utf-8", cwd=folder)
    if done.returncode:
        raise WorkbenchError(f"ruff could not format the code: {done.stderr.strip()}")
    return done.stdout
