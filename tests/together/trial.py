"""One draw, from saving its tables to every way out of its model. It runs in the current folder."""

import json
import re
import runpy
import subprocess
import sys
from contextlib import ExitStack, redirect_stderr
from functools import cached_property
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnxruntime
import pandas as pd
import tomli_w
from click.testing import CliRunner
from fastapi.testclient import TestClient

import workbench
from tests.together.stores import as_written, save
from tests.together.world import World
from workbench.base.project import Project
from workbench.cli.main import commands
from workbench.deploy.endpoint import build_app
from workbench.deploy.predictor import Predictor
from workbench.models import blend

FRESH_ROWS, COMPARED_ROWS = 2000, 70
# The refusals that the manual describes. Any other is a failure, so that refusing cannot pass.
REFUSALS = (
    r"Step \d \(\w+\) compares rows with each other, and a sample lacks",
    r"ONNX: it reads related tables|ONNX, nor can any clustering",
    r"ONNX: in step \d \((lag|rolling|strip_html|text_vectors|tree_leaves|impute)\)",
    r"ONNX: in the model `knn`|ONNX: .*the text of `note` is read as hashed terms",
    r"Related tables need the main one in memory",
    r"It learns from the target, and clustering has none",
    r"`code` is gone: step \d removed it",
    r"is left out: it cannot .*Add another model",
    r"A script holds its table in memory",
    r"A script reads its table with pandas|ONNX: a (query makes its inputs|graph cannot flag)",
)


class RefusedError(Exception):
    pass


def refusal(message):
    message = message.strip()
    assert "\n" not in message and re.search("|".join(REFUSALS), message), message
    return RefusedError(message)


def command(*arguments):
    """What it printed. A failure must be one line that the manual foresees."""
    done = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
    if done.exit_code:
        raise refusal(done.stderr.partition("Error: ")[2] or done.stderr)
    return done


def read_answers(path):
    answers = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"prediction": str})
    return answers.filter(regex="^(prediction|proba_|lower$|upper$|out_of_domain)")


class Trial:
    def __init__(self, draw, postgres):
        self.draw, self.postgres, self.world = draw, postgres, World(draw)
        self.said = {}  # by each export
        self.project = Project(Path("project").absolute())
        self.training, self.fresh = self.world.training(), self.world.fresh(FRESH_ROWS)
        self.new = self.fresh.drop(columns="y", errors="ignore")[:COMPARED_ROWS].copy()
        self.new.loc[3, "shop"] = "never seen"
        self.new.loc[4, "shop"] = "annex"
        self.new.loc[5, ["x", "shop"]] = None
        self.new.loc[6, "size"] = 40.0
        self.new.to_csv("new.csv", index=False)
        self.data = (
            {} if draw.source == "frame" else save(self.training, "train", draw.source, postgres)
        )
        if draw.related:
            table = self.world.related()
            related = save(table, "related", draw.related_source, postgres)
            related |= {"name": "past", "on": {"customer": "email"}}
            table.to_csv("given.csv", index=False)
            self.data["related"] = [related | ({"time": "when"} if "when" in table else {})]

    def run(self):
        settings = self.draw.settings() | {f"data.{key}": each for key, each in self.data.items()}
        with ExitStack() as stack:
            if self.draw.forced:
                stack.enter_context(patch.object(blend, "steady_weights", _equal_weights))
                stack.enter_context(patch.object(blend, "pruned", lambda weights, *_: weights))
            if self.draw.door == "python" or self.draw.source == "frame":
                try:
                    workbench.run(
                        settings.pop("data.path", self.training), "project", settings=settings
                    )
                except workbench.WorkbenchError as error:
                    raise refusal(str(error)) from None
            else:
                Path("mine.toml").write_text(tomli_w.dumps(_nested(settings)), encoding="utf-8")
                command("run", "mine.toml", "--out", "project")

    @cached_property
    def model(self):
        return workbench.load("project")

    @cached_property
    def predictor(self):
        return Predictor.open(self.project, self.project.read_recipe())

    @cached_property
    def answers(self):
        """`predict`'s for the new rows, which every other way out is held against."""
        return self.by_command("new.csv")

    def by_command(self, *source):
        command("predict", "project", *source, "--out", "out.csv")
        return read_answers("out.csv")

    def export(self, flag, path):
        self.said[path] = command("export", "project", flag, path).stderr
        return self.said[path]

    def by_python(self):
        return self.model.predict(self.new)

    def by_estimator(self):
        estimator = self.model.estimator
        if not self.draw.task.supervised:
            return pd.DataFrame(
                {"prediction": [f"Segment {n + 1}" for n in estimator.predict(self.new)]}
            )
        answers = {"prediction": estimator.predict(self.new)}
        if self.draw.task.has_classes:
            names = [f"proba_{label}" for label in estimator.classes_]
            answers |= zip(names, estimator.predict_proba(self.new).T, strict=True)
        return pd.DataFrame(answers)

    def by_server(self):
        rows = json.loads(as_written(self.new).to_json(orient="records"))
        with TestClient(build_app(self.predictor)) as client:
            reply = client.post("/predict", json={"rows": rows})
        assert reply.status_code == 200, reply.text
        return pd.DataFrame(reply.json()["predictions"])

    @property
    def given(self):
        """An export cannot read a database, so it is given those rows as a file."""
        in_database = self.draw.related and self.draw.related_source in ("sqlite", "postgres")
        return (
            ["--related", "past=given.csv"] if in_database and self.predictor.card.related else []
        )

    def by_folder(self):
        self.export("--model", "exports/folder")
        program = [sys.executable, "-B", "exports/folder/predict.py", "new.csv", "folder.csv"]
        program += self.given
        done = subprocess.run(program, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return read_answers("folder.csv")

    def by_script(self):
        said = self.export("--script", "exports/model.py")
        assert "may not match" not in said, said
        arguments = ["model.py", self.project.read_recipe().data.path, "new.csv", "script.csv"]
        arguments += self.given
        with patch.object(sys, "argv", arguments), redirect_stderr(StringIO()):
            runpy.run_path("exports/model.py", run_name="__main__")
        return read_answers("script.csv")

    def by_onnx(self):
        self.export("--onnx", "exports/model.onnx")
        session = onnxruntime.InferenceSession("exports/model.onnx")
        formats = self.predictor.card.formats
        feed = {
            each.name: _onnx_input(self.new[each.name], each.type, formats[each.name].zone)
            for each in session.get_inputs()
        }
        names = [each.name for each in session.get_outputs()]
        answers = dict(zip(names, session.run(None, feed), strict=True))
        if "probabilities" in answers:
            classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
            names = [f"proba_{label}" for label in classes]
            answers |= zip(names, answers.pop("probabilities").T, strict=True)
        return pd.DataFrame(answers)


def _equal_weights(stack, *_, **__):
    return np.full(len(stack), 1 / len(stack))


def _nested(settings):
    recipe = {"format": 2}
    for dotted, value in settings.items():
        table, _, key = dotted.rpartition(".")
        (recipe.setdefault(table, {}) if table else recipe)[key] = value
    return recipe


def _onnx_input(column, kind, zone):
    """As docs/onnx.md asks for it."""
    if kind == "tensor(double)":
        return column.to_numpy(float)[:, None]
    if column.dtype.kind == "M":
        column = column.dt.tz_convert(zone) if column.dt.tz else column
        column = column.dt.strftime("%Y-%m-%dT%H:%M:%S")
    return column.astype("str").to_numpy(object, na_value="")[:, None]
