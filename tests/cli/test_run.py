from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import SAMPLES
from workbench.base.project import Project

QUICK = ("--models", "linear,tree", "--folds", 3, "--budget", 600)


def test_run_reports_the_contract_and_predict_follows(cli, tmp_path):
    result = cli("run", SAMPLES / "churn.csv", "--target", "churn", "--drop", "age,months", *QUICK,
                 "--out", "p", "--json")  # fmt: skip
    report = result.json
    assert (report["task"], report["metric"]) == ("classification", "roc_auc")
    assert report["best"] == report["leaderboard"][0]["model"]
    assert {"model", "score", "low", "high", "seconds", "error"} <= set(report["leaderboard"][0])
    assert 0.6 < report["holdout"]["roc_auc"] < 0.9 and isinstance(report["findings"], list)
    pd.read_csv(SAMPLES / "churn.csv").drop(columns=["age", "months"]).to_csv(
        "new.csv", index=False
    )
    assert cli("predict", "p", "new.csv", "--out", "out.csv").exit_code == 0
    assert set(pd.read_csv("out.csv").prediction) == {"yes", "no"}


def test_a_recipe_runs_and_its_project_resumes_and_refits_without_racing_again(cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "t.csv").write_bytes((SAMPLES / "houses.csv").read_bytes())
    (tmp_path / "in" / "r.toml").write_text(
        'format = 1\ndata.path = "t.csv"\ngoal = {target = "price", metric = "r2", success = 0.5}\n'
        'models = {names = ["linear"], budget = 600}\n'
    )
    first = cli("run", "in/r.toml", "--out", "p", "--json").json
    assert first["goal"] == "met"
    assert cli("run", "p", "--json").json == first == cli("run", "p", "--refit", "--json").json
    assert "Holdout R² of linear" in cli("run", "p").stdout
    assert [path.name for path in (tmp_path / "p" / "runs").iterdir()] == ["1"]


def test_clustering_needs_no_target(cli):
    result = cli("run", SAMPLES / "shoppers.csv", "--task", "clustering", "--models", "kmeans",
                 "--out", "p", "--json")  # fmt: skip
    assert (result.json["metric"], result.json["best"]) == ("silhouette", "kmeans")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.csv", "--target", "y"], "nowhere.csv"),
        (["empty.csv", "--target", "y"], "empty"),
        (["t.csv", "--target", "chrun"], "Did you mean `churn`"),
        (["t.csv"], "target"),
        (["t.csv", "--target", "churn", "--metric", "rmse"], "`rmse` is a metric for regression"),
        (["t.csv", "--target", "churn", "--drop", "agee"], "`agee`"),
        (["t.csv", "--target", "churn", "--group", "x"], "`x`"),
        (["t.csv", "--target", "churn", "--models", "xgboost"], "`xgboost`"),
        (["t.csv", "--target", "churn", "--holdout", "2"], "holdout"),
        (["t.csv", "--target", "contract", "--task", "regression"], "needs numbers"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(cli, tmp_path, arguments, cause):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "t.csv").write_bytes((SAMPLES / "churn.csv").read_bytes())
    result = cli("run", *arguments, "--out", "p")
    assert result.exit_code == 2 and cause in result.stderr
    assert len(result.stderr.splitlines()) == 1 and not Project(tmp_path / "p").exists


@pytest.mark.parametrize(("censored", "exit_code"), [(2, 0), (100, 2)])
def test_a_target_that_is_no_number_is_named(censored, exit_code, cli):
    rows = [f"{k},{'<1' if k < censored else k / 7}" for k in range(300)]
    Path("t.csv").write_text("\n".join(["x,y", *rows]))
    run = ["run", "t.csv", "--target", "y", "--models", "linear", "--out", "p"]
    done = cli(*run)
    assert done.exit_code == exit_code and f"in {censored} rows, such as `<1`" in done.output
    assert cli(*run, "--missing", "<1").exit_code == 0


def test_a_url_is_no_place_to_write_to(cli):
    done = cli("predict", "p", "new.csv", "--out", "postgresql://ann:secret@db.example/shop")
    assert done.exit_code == 2 and "is a URL" in done.stderr and "secret" not in done.stderr
