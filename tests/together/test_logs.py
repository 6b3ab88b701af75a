"""A seeded share of the draws of logs, and the commands of their page in the manual."""

import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest

import workbench
from tests.orders_log import ASKED, orders_log
from tests.together.logs import hold_for_a_log

PAGE = Path(__file__).parents[2] / "docs" / "events.md"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", [1])
def test_every_way_out_of_a_log_agrees_or_refuses(seed):
    assert hold_for_a_log(seed)


@pytest.mark.filterwarnings("ignore")
def test_the_commands_of_the_manual(cli):
    newer = orders_log(days=800)
    newer.to_csv("newer.csv", index=False)
    newer[newer.date < "2022-08-01"].to_csv("orders.csv", index=False)
    said = {}
    for line in re.findall("^workbench (.*)", PAGE.read_text(encoding="utf-8"), re.MULTILINE):
        name, *arguments = shlex.split(line)
        quick = ["--models", "linear", "--folds", 2, "--budget", 5] if name == "run" else []
        done = cli(name, *arguments, *quick, *(["--json"] if name in ("drift", "retrain") else []))
        assert done.exit_code == 0, done.stderr
        said[name] = done
    assert len(pd.read_csv("list.csv")) == 50
    answers = pd.read_csv("next.csv", parse_dates=["as_of"])
    assert sorted(answers.customer) == sorted(newer.customer.unique())
    assert {*answers.as_of} == {newer.date.max() + pd.Timedelta(days=1)}
    assert said["drift"].json["labelled"] and said["drift"].json["decay"]["verdict"] != "retrain"
    assert said["retrain"].json["retrained"]["comparison"]["rows"]
    assert cli("retrain", "spend.workbench", "--replace").exit_code == 0
    assert "no new outcome" in cli("retrain", "spend.workbench", "newer.csv").stderr


def test_reasons_found_by_replacing_are_in_the_targets_units_under_a_log_link():
    asked = {"goal.outcome": "count", "goal.metric": "poisson", "validation.folds": 2}
    model = workbench.run(
        orders_log(), "project", settings=ASKED | asked | {"models.names": ["rfm"]}
    )
    listed = model.predict(orders_log(), top=5)
    assert model.name == "rfm" and (listed.push_1.abs() < 2 * listed.prediction).all()


@pytest.mark.filterwarnings("ignore:The model's query")
def test_a_newer_log_is_filtered_as_in_training_or_refused(cli):
    orders = orders_log().rename_axis("order_id").reset_index()
    orders.to_csv("orders.csv", index=False)
    asked = {"goal.outcome": "any", "data.query": "FROM data WHERE order_id % 3 > 0"}
    quick = {"models.names": ["rfm"], "validation.folds": 2}
    model = workbench.run("orders.csv", "p", settings=ASKED | asked | quick)
    assert cli("export", "p", "--model", "folder").exit_code == 0
    for predict in (model.predict, runpy.run_path("folder/predict.py")["predict"]):
        assert len(predict(orders)) == orders[orders.order_id % 3 > 0].customer.nunique()
        with pytest.raises(Exception, match="`order_id`"):
            predict(orders.drop(columns="order_id"))
    assert (
        "would keep this --query"
        in cli("retrain", "p", "orders.csv", "--query", "FROM data").stderr
    )
