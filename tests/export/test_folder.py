"""The exported folder against `predict`, with Workbench out of its reach."""

import ast
import json
import re
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import workbench
from workbench.base.project import Project
from workbench.deploy.predictor import Predictor
from workbench.estimators.blend import combined
from workbench.estimators.models.catalog import models
from workbench.export.folder.export import FolderExport, export_folder
from workbench.export.folder.parity_check import imported
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate
from workbench.problem.context import Context

SHORT = {"iterations": 10, "n_estimators": 4, "steps": 3, "evolve": False, "size": 6}
QUICK = {"validation.folds": 2, "validation.holdout": 0}
ALONE = """
import runpy, sys
sys.modules.update(dict.fromkeys(["workbench", "pydantic", "click", "lightgbm", "catboost"]))
sys.path.insert(0, "model")
runpy.run_path("model/check.py", run_name="__main__")
sys.argv = ["predict.py", "new.csv", "out.csv"]
runpy.run_path("model/predict.py", run_name="__main__")
"""


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.fixture(scope="module")
def new(generated):
    rows = generated(40, seed=1).drop(columns=["spend", "churn"]).astype({"visits": object})
    rows.loc[1, ["city", "size", "visits"]] = ["Lima", 400.0, None]
    rows.loc[2, ["city", "joined", "visits"]] = [" OSLO ", None, "many"]
    return rows


def answers(rows, folder=Path("model")):
    with imported(folder.absolute(), next(folder.glob("runtime_*")).name) as names:
        return names["predict"](rows)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-6)


def test_it_predicts_a_file_without_workbench_or_the_training_file(spend, copied, cli, new):
    context = copied(spend)
    Path(context.recipe.data.path).unlink()
    new.to_csv("new.csv", sep=";", index=False)
    assert cli("export", context.home.folder, "--model", "model", "--json").json["kept"] == []
    ran = subprocess.run([sys.executable, "-c", ALONE], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    cli("predict", context.home.folder, "new.csv", "--out", "expected.csv")
    assert_same(found := pd.read_csv("out.csv"), pd.read_csv("expected.csv"))
    assert found.out_of_domain_columns[1] == "size; visits; city" and "lower" in found

    files = {path: path.read_bytes() for path in Path("model").rglob("*") if path.is_file()}
    ids = [each.encode() for each in spend.table.frame.customer_id]
    assert not any(each in content for content in files.values() for each in ids)
    assert len(files[Path("model/predict.py")].splitlines()) < 70
    assert json.loads(files[Path("model/schema.json")])["required"] == list(new.columns[1:])
    pins = files[Path("model/requirements.txt")].decode()
    assert f"scikit-learn=={version('scikit-learn')}" in pins and "catboost" not in pins
    assert b"requirements.txt" in files[Path("model/Dockerfile")]


@pytest.mark.parametrize("target", ["spend", "band"])
def test_a_blend_of_every_model(target, generated, make_shipped, new):
    rows = generated(140)
    rows["band"] = pd.qcut(rows.spend, 3, labels=["low", "mid", "high"])
    context = make_shipped(rows[[*new.columns, target]], QUICK | {"goal.target": target}, "linear")
    problem, fits = context.problem, {}
    data = FoldData(problem, problem.X, problem.y, [(np.arange(len(problem.y)), np.arange(0))])
    for name, spec in models().items():
        if problem.task in spec.tasks:
            short = {key: value for key, value in SHORT.items() if key in spec.parameters}
            fits[name] = fit_candidate(data, candidate_for(problem, name, short), 0)
    members = {name: fit[-1] for name, fit in fits.items()}
    blend = combined(members, [1.0] * len(members), scale=1.1, power=0.25)
    predictor = Predictor.open(context.project, context.recipe)
    predictor = replace(predictor, estimator=fits["linear"][:-1].with_model(blend))
    export, folder = FolderExport(context, predictor), Path("model").absolute()
    folder.mkdir()
    export.write(folder, folder)
    assert_same(answers(new), pd.DataFrame(predictor.answers(*predictor.typed(new))))
    assert {"knn", "svm", "gaussian_process"} == {re.match("`(.*?)`", s)[1] for s in export.kept}
    assert {".txt", ".cbm", ".skops", ".json"} == {p.suffix for p in folder.glob("model/*")}


def test_steps_with_history_text_and_a_threshold(generated, make_shipped, new):
    def noted(rows):
        words = np.random.default_rng(0).choice(["good", "bad", "很好", "late"], (len(rows), 6))
        return rows.assign(note=list(map(" ".join, words)))

    steps = [
        {"op": "lag", "periods": [1], "columns": ["size"]},
        {"op": "derive", "name": "per", "expression": "where(city == 'Oslo', size, day(joined))"},
        {"op": "text_vectors", "columns": ["note"], "dimensions": 2},
        {"op": "impute", "method": "model"},
        {"op": "target_encode", "columns": ["city"]},
        {"op": "tree_leaves", "trees": 2},
    ]
    keys = {"goal.target": "churn", "goal.time": "joined", "goal.threshold": 0.2, "steps": steps}
    context = make_shipped(noted(generated(200).drop(columns="spend")), QUICK | keys, "linear")
    export_folder(context, "model", False)
    assert_same(answers(noted(new)), workbench.load(context.home.folder).predict(noted(new)))


def test_segments(segments, new):
    export_folder(segments, "model", True)
    assert_same(answers(new), workbench.load(segments.home.folder).predict(new))


def test_a_model_that_keeps_rows_says_so_before_it_is_written(generated, make_shipped, cli):
    keys = QUICK | {"goal.target": "spend", "models.names": ["knn"]}
    context = make_shipped(generated(60).drop(columns="churn"), keys, "knn")
    held = export_folder(context, "model", False)
    assert "`knn` keeps 60 training rows" in held.kept[0]
    assert not held.written and not Path("model").exists()
    said = cli("export", context.home.folder, "--model", "model").stderr
    assert said.index("will hold training data") < said.index("Wrote the model")
    assert "This folder holds training data" in Path("model/README.md").read_text()


def test_means_of_combinations_are_owned_up_to_and_travel(departures, make_shipped):
    keys = QUICK | {"goal.target": "delay", "models.names": ["lightgbm_combined"]}
    context, new = make_shipped(departures(), keys), departures("delay", 30, 1)
    (kept,) = export_folder(context, "model", False).kept
    assert "`airport`" in kept and "mean target" in kept
    export_folder(context, "model", True)
    assert_same(answers(new), workbench.load(context.home.folder).predict(new))


def test_only_an_untouched_export_is_replaced(spend, cli):
    def export(out="model"):
        return cli("export", spend.home.folder, "--model", out)

    assert export().exit_code == export().exit_code == 0
    Path("model/mine.txt").write_text("mine")
    assert "would lose `mine.txt`" in export().stderr and Path("model/mine.txt").exists()
    assert "is a file" in export("model/mine.txt").stderr
    assert "no earlier export" in export("model/examples").stderr
    assert "working folder" in export(".").stderr


def test_names_stay_data(make_shipped):
    nasty = ['"""; import os #', "{{ x }}`\\"]
    rows = pd.DataFrame({nasty[0]: np.arange(60) % 7, nasty[1]: nasty * 30})
    context = make_shipped(rows, QUICK | {"goal.target": nasty[1]}, "linear")
    export_folder(context, "model", False)
    nodes = ast.walk(ast.parse(Path("model/predict.py").read_text()))
    assert set(nasty) <= {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert set(answers(rows).prediction) <= set(nasty)


def test_an_estimator_from_python_is_exported_or_named(generated, new, monkeypatch, cli):
    monkeypatch.setattr("workbench.checks.runner.checks", dict)
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["city"]))
    given = {"mine": make_pipeline(columns, Ridge()), "local": Mean()}
    keys = QUICK | {"models.names": ["linear"], "models.use": "mine"}
    rows = generated(60).drop(columns="churn")
    model = workbench.run(rows, "p", target="spend", settings=keys, estimators=given)
    monkeypatch.setenv("WORKBENCH_TRUSTED", f"{Mean.__module__}.Mean")
    assert cli("export", "p", "--model", "model").exit_code == 0
    assert_same(answers(new), model.predict(new))
    assert "cannot build `mine`" in cli("export", "p", "--script", "model.py").stderr
    refusal = cli("export", "p", "--onnx", "model.onnx").stderr
    assert "`mine`" in refusal and "The best model that can is `linear`" in refusal

    workbench.run("p", settings={"models.use": "local"})
    project = Project(Path("p").absolute())
    with pytest.raises(workbench.WorkbenchError, match=r"Mean`, which belongs to no installed"):
        export_folder(Context(project.read_recipe(), project), "other", False)
    assert not Path("other").exists()
