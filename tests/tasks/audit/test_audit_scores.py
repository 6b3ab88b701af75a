"""Predictions as people write them, scored as scikit-learn scores them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit, softmax
from sklearn import metrics

import workbench


@pytest.fixture(autouse=True)
def no_checks(monkeypatch):
    monkeypatch.setattr("workbench.tasks.audit.checks.catalog.AUDIT_CHECKS", [])


@pytest.mark.parametrize(
    "written",
    [
        lambda p: {"p": p},
        lambda p: {"risk": 100 * p},
        lambda p: {"p": [f"{100 * each:.2f}%" for each in p]},
        lambda p: {"logit": logit(p)},
        lambda p: {"proba_no": 1 - p},
        lambda p: {"P(YES)": p, "P(NO)": 1 - p},
        lambda p: {"p0": 1 - p, "p1": p},
    ],
)
def test_every_spelling_of_a_probability_scores_alike(written, scored):
    rows = scored()
    columns = written(p := rows.pop("p"))
    found, y = workbench.audit(rows.assign(**columns), "left", list(columns)), rows.left == "yes"
    assert found.scores["log_loss"] == pytest.approx(metrics.log_loss(y, p))
    assert found.scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, p))
    assert found.scores["f1"] == pytest.approx(metrics.f1_score(y, p >= 0.5))
    low, high = found.intervals["roc_auc"]
    assert low < found.scores["roc_auc"] < high and len(found.table.model.unique()) == 1


@pytest.mark.parametrize("words", [("no", "yes"), ("NO", "Yes"), (0, 1), (False, True)])
def test_labels_get_only_the_scores_that_they_define(words, scored):
    rows = scored()
    called = rows.pop("p") > 0.5
    found = workbench.audit(rows.assign(said=np.take(words, called)), "left", "said").scores
    assert found["recall"] == pytest.approx(metrics.recall_score(rows.left == "yes", called))
    assert not {"log_loss", "roc_auc"} & set(found)


def test_a_raw_score_is_only_ranked_until_it_has_a_cutoff(scored):
    rows = scored().assign(points=lambda rows: 600 + 50 * logit(rows.p))
    y, found = rows.left == "yes", workbench.audit(rows, "left", "points").scores
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, rows.points))
    assert not {"log_loss", "recall"} & set(found)
    cut = workbench.audit(rows, "left", "points", settings={"audit.cutoffs": {"points": 580}})
    assert cut.scores["precision"] == pytest.approx(metrics.precision_score(y, rows.points >= 580))


def test_many_classes_go_by_the_names_and_not_the_order():
    rng, classes = np.random.default_rng(0), ["cat", "dog", "owl"]
    p = softmax(2 * rng.normal(size=(200, 3)), axis=1)
    rows = pd.DataFrame(p, columns=classes).add_prefix("p_").iloc[:, ::-1]
    rows["pet"] = [rng.choice(classes, p=each) for each in p]
    found = workbench.audit(rows, "pet", "p_*").scores
    assert found["log_loss"] == pytest.approx(metrics.log_loss(rows.pet, p))
    with pytest.raises(workbench.WorkbenchError, match="has 3 classes, and `p_cat` is one column"):
        workbench.audit(rows, "pet", "p_cat")


def test_two_models_of_an_amount_are_compared_on_the_same_weighted_rows(scored):
    rows, rng = scored().drop(columns="p"), np.random.default_rng(1)
    rows["good"] = rows.bill + rng.normal(0, 3, 400) * np.where(rows.plan == "max", 4, 1)
    rows["poor"] = (rows.bill + rng.normal(0, 15, 400)).mask(rows.index < 10)
    found, kept = workbench.audit(rows, "bill", ["good", "poor"], weight="age"), rows[10:]
    rmse = [
        metrics.root_mean_squared_error(kept.bill, kept[name], sample_weight=kept.age)
        for name in ("good", "poor")
    ]
    assert found.table.query("metric == 'rmse'").score.tolist() == pytest.approx(rmse)
    lead = found.comparison.set_index("metric").loc["rmse"]
    assert lead.lead == pytest.approx(rmse[1] - rmse[0]) and lead.low > 0
    assert "max" in found.slices.rule[0] and found.rows == 390
    assert found.worst.index[0] == (kept.age * (kept.good - kept.bill) ** 2).idxmax()


@pytest.mark.parametrize(
    ("change", "predictions", "message"),
    [
        ({}, "pp", "no column `pp`"),
        ({}, "left", "cannot be the target and a prediction"),
        ({}, (), "Choose the columns of predictions"),
        ({}, np.zeros(3), "takes the name of a column"),
        ({"p": np.nan}, "p", "has a prediction in `p`"),
        ({"p": lambda rows: np.where(rows.p > 0.5, "gone", "stays")}, "p", "Say which is which"),
        ({"q": lambda rows: 1 - rows.p}, ["p", "q"], "their names do not say which"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(change, predictions, message, scored):
    with pytest.raises(workbench.WorkbenchError, match=message):
        workbench.audit(scored(60).assign(**change), "left", predictions)


def test_the_command_its_report_and_its_project(scored, cli):
    rows = scored().rename(columns={"p": "<b>p"})
    rows.to_csv("scored.csv", sep=";", index=False)
    flags = ["--target", "left", "--predictions", "<b>p", "--threshold", 0.3, "--by", "plan"]
    flags += ["--payoff", "tp=bill,fp=-10", "--metric", "profit", "--where", "age > 30"]
    found = cli("audit", "scored.csv", *flags, "--report", "r.html", "--out", "kept", "--json").json
    y, acted = (rows.left == "yes")[rows.age > 30], (rows["<b>p"] >= 0.3)[rows.age > 30]
    assert found["confusion"] == metrics.confusion_matrix(y, acted).tolist()
    worth = np.where(y, rows.bill[y.index], -10) * acted
    assert found["scores"]["profit"] == pytest.approx(worth.mean())
    page = Path("r.html").read_text()
    assert "&lt;b&gt;p" in page and "<b>p" not in page and "Calibration" in page
    assert cli("audit", "kept", "--json").json["scores"] == found["scores"]
    assert "95% interval" in cli("audit", "kept").stdout
    assert "audit" in cli("run", "kept").stderr
