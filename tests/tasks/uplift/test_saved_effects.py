"""The manual's commands, and the saved model by every way out."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from workbench.base.errors import WorkbenchError

PAGE = Path(__file__).parents[3] / "docs" / "uplift.md"
QUICK = ["--models", "dr_lasso,t_linear", "--folds", "2", "--budget", "600"]


def mailing(rows=3000):
    """Generated: each e-mail brings in those who bought such goods before."""
    rng = np.random.default_rng(0)
    bought = rng.choice(["shoes", "hats", "nothing"], rows)
    segment = rng.choice(["shoes mail", "hats mail", "No mail"], rows)
    visit = rng.random(rows) < 0.2 + 0.5 * (np.char.add(bought, " mail") == segment)
    spend = visit * (rng.random(rows) < 0.3) * rng.integers(5, 99, rows)
    columns = {"bought": bought, "months": rng.integers(1, 13, rows), "segment": segment}
    return pd.DataFrame(columns | {"visit": visit.astype(int), "spend": spend})


def test_the_manual(cli):
    frame, page = mailing(), PAGE.read_text(encoding="utf-8")
    frame.to_csv("mailing.csv", index=False)
    customers = frame[["months", "bought"]].head(300).copy()
    customers.loc[0, "months"] = 500
    customers.to_csv("customers.csv", index=False)
    first, *others = (shlex.split(each) for each in re.findall("^workbench (.*)", page, re.M))
    ran = cli(*first, *QUICK, "--json").json
    assert ran["task"] == "uplift"
    assert [each["columns"] for each in ran["findings"]] == [["spend"]]
    gain = ran["uplift"]["targeting"]["rules"][0]["gain"]
    assert gain["low"] < 2 / 3 * 0.45 < gain["high"]
    for arguments in others:
        assert (done := cli(*arguments)).exit_code == 0, done.output

    actions, top = pd.read_csv("actions.csv"), pd.read_csv("list.csv")
    buyers = actions[actions["bought"] != "nothing"]
    assert (buyers["action"] == buyers["bought"] + " mail").all()
    assert buyers["prediction"].mean() == pytest.approx(0.5, abs=0.06)
    assert actions["out_of_domain"].tolist()[:2] == [True, False]
    assert top["gain"].tolist() == sorted(actions["gain"], reverse=True)[:100]
    report = Path("mail.html").read_text(encoding="utf-8")
    assert "The Qini curve" in report and "targeting pays" in report

    # Another cost is a decision: the run and the saved model stay.
    card = Path("mail/model/manifest.json").read_text(encoding="utf-8")
    assert "treating no one" in cli("run", "mail", "--cost", "0.9").output
    assert Path("mail/model/manifest.json").read_text(encoding="utf-8") == card
    model = workbench.load("mail")
    assert set(model.predict(customers)["action"]) == {"No mail"}
    assert model.predict(customers.head(0)).empty
    listed = cli("predict", "mail", "customers.csv", "--top", "100", "--out", "none.csv")
    assert "only rows whose gain is above zero" in listed.output
    assert pd.read_csv("none.csv").empty and model.predict(customers, top=100).empty
    for arguments in (
        ["drift", "mail", "mailing.csv"],
        ["retrain", "mail", "mailing.csv"],
        ["predict", "mail", "customers.csv", "--reasons", "2"],
        ["predict", "mail", "customers.csv", "--submission", "months"],
    ):
        assert "A model of the effect of `segment` has no" in cli(*arguments).stderr
    with pytest.raises(WorkbenchError, match="no scikit-learn estimator"):
        model.estimator  # noqa: B018

    code = re.findall("```python\n(.*?)```", page, re.S)[0]
    quick = '{"models.names": ["dr_lasso"], "validation.folds": 2, "goal'
    exec(code.replace('{"goal', quick), names := {"workbench": workbench})
    assert names["answers"]["rank"].tolist() == list(range(1, 101))


def test_churn_is_to_be_lowered_and_numbered_arms_stay_numbers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"new": rng.integers(2, size=1500), "called": rng.integers(2, size=1500)})
    chance = 0.4 + frame["called"] * np.where(frame["new"], -0.3, 0.2)
    frame["Churn"] = np.where(rng.random(1500) < chance, "Yes", "No")
    settings = {"goal.treatment": "called", "models.names": ["t_linear"], "validation.folds": 2}
    answers = workbench.run(frame, "calls", target="Churn", settings=settings).predict(frame, top=5)
    assert answers["action"].tolist() == [1] * 5
    assert answers["prediction"].to_numpy() == pytest.approx(-0.3, abs=0.08)
    assert (answers["gain"] == -answers["prediction"]).all()
