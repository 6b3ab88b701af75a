"""The manual's own examples, installed as a package and used in a fresh interpreter."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import workbench

MANUAL = (Path(__file__).parents[1] / "docs/plugins.md").read_text(encoding="utf-8")
IMPORTS = """
from dataclasses import dataclass
from typing import Literal
from pydantic import Field
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import HuberRegressor, Ridge
from workbench.api.plugins import *

class Mine(Ridge): ...
PLAIN = Mine()
"""
USER = """
import json, workbench
from workbench.tasks.prediction.task import Prediction
from workbench.base.task_type import TaskType

settings = {"models.names": ["huber", "plain"], "models.budget": 600, "validation.folds": 2}
settings |= {"models.use": "plain", "steps": [{"op": "round", "digits": -3}]}
model = workbench.run("wide.csv", "p", target="y", settings=settings)
print(json.dumps({
    "picker": list(Prediction().models(TaskType.REGRESSION)),
    "distinct": workbench.load("p").predict("wide.csv").prediction.nunique(),
    "checks": [finding.check for finding in workbench.check("wide.csv", target="y")],
}))
"""


def install(folder):
    examples = re.findall(r"```python\n(.*?)```", MANUAL.partition("## A plug-in")[2], re.S)
    (folder / "my_package.py").write_text(IMPORTS + "\n".join(examples))
    groups = tomllib.loads(re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1])["project"]
    groups = groups["entry-points"]
    groups["workbench.models"] |= {
        "plain": "my_package:PLAIN",
        "broken": "absent_package:MODEL",
        "linear": "my_package:PLAIN",
    }
    (about := folder / "my_package-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    sections = ("\n".join([f"[{g}]", *map(" = ".join, e.items())]) for g, e in groups.items())
    (about / "entry_points.txt").write_text("\n".join(sections))


def test_an_installed_package_adds_a_model_a_step_and_a_check(tmp_path):
    (site := tmp_path / "site").mkdir()
    install(site)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 22))).add_prefix("x")
    rows.assign(y=rows.x0 * 2 + rows.x1).to_csv("wide.csv", index=False)
    path = os.pathsep.join([str(site), str(Path(workbench.__file__).parents[1])])
    ended = subprocess.run(
        [sys.executable, "-c", USER], env=os.environ | {"PYTHONPATH": path}, capture_output=True
    )
    assert ended.returncode == 0, ended.stderr.decode()
    seen = json.loads(ended.stdout)
    assert {"huber", "plain"} <= set(seen["picker"]) and "wide-table" in seen["checks"]
    assert seen["distinct"] == 1  # every cell was rounded to 0

    run = json.loads((tmp_path / "p/runs/1/manifest.json").read_text())
    assert {e["model"] for e in run["leaderboard"] if e["status"] == "done"} >= {"huber", "plain"}
    notes = " ".join(run["notes"])
    assert (
        "`broken` (absent_package:MODEL) is left out" in notes and "`linear` is too like" in notes
    )
