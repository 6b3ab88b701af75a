"""Each pitfall of outside predictions, planted in generated rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import workbench


@pytest.fixture(autouse=True)
def no_probe(monkeypatch):
    """The search for a leaking column is the slow one, and has tests of its own."""
    monkeypatch.setattr("workbench.tasks.audit.checks.scores.target_leak", lambda given: [])


def findings(rows, target="left", **more):
    found = workbench.audit(rows, target, "p", **more).findings
    assert not found.failed
    return {each.check: each for each in reversed(found) if each.severity != "info"}


def test_honest_predictions_of_fresh_rows_are_not_accused(scored):
    assert not findings(scored(), train=scored(seed=1).drop(columns="p"))


@pytest.mark.parametrize(
    ("check", "p"),
    [
        ("reversed-predictions", lambda rows: 1 - rows.p),
        ("prediction-scale", lambda rows: logit(rows.p)),
        ("missing-predictions", lambda rows: rows.p.mask(rows.age > 70)),
        ("unknown-label", lambda rows: np.where(rows.age < 20, "unsure", rows.left)),
        ("no-skill", lambda rows: rows.p[::-1].to_numpy()),
        ("miscalibrated", lambda rows: rows.p**0.25),
        ("target-leak", lambda rows: (rows.left == "yes") * 1.0),
    ],
)
def test_a_pitfall_is_found_and_its_fix_ends_it(check, p, scored):
    rows = scored().assign(p=p)
    if fix := findings(rows)[check].fix:
        assert check not in findings(rows, settings=fix.changes)


def test_amounts_on_a_log_scale(scored):
    rows = scored().assign(p=lambda rows: np.log(rows.bill.clip(1) + rows.age / 9))
    assert findings(rows, "bill")["prediction-scale"].severity == "error"


def test_rows_that_were_trained_on_are_counted_however_they_were_saved(scored):
    rows = scored()
    train = pd.concat([scored(seed=1), rows[:100]]).drop(columns="p")
    train.astype({"bill": "float32"}).iloc[::-1, ::-1].to_csv("train.csv", sep=";", index=False)
    found = findings(rows, train="train.csv")["duplicate-rows"]
    assert found.severity == "error" and found.evidence["rows"] == 100


def test_rows_of_few_values_are_not_taken_for_copies(scored):
    def coarse(seed):
        return scored(seed=seed).assign(age=lambda r: r.age // 30, bill=lambda r: r.bill // 50)

    found = findings(coarse(0), train=coarse(1).drop(columns="p"))["duplicate-rows"]
    assert "cannot be told from coincidence" in found.message


def test_shared_groups_and_times(scored):
    def tied(seed, first):
        days = pd.Timestamp("2024") + pd.to_timedelta(first + np.arange(400) // 4, "D")
        return scored(seed=seed).assign(shop=[f"s{first + k % 100}" for k in range(400)], day=days)

    train = tied(1, 0).drop(columns="p")
    found = findings(tied(0, 75), train=train, group="shop", time="day")
    assert found["group-leak"].evidence["rows"] == found["time-order"].evidence["rows"] == 100
    later = findings(tied(0, 100), train=train, group="shop", time="day")
    assert not {"group-leak", "time-order"} & set(later)


def test_the_command_fails_on_rows_marked_as_training_and_names_the_flag(scored, cli):
    scored().assign(split=["train", "test"] * 200).to_csv("all.csv", index=False)
    command = ["audit", "all.csv", "--target", "left", "--predictions", "p", "--fail-on", "error"]
    failed = cli(*command)
    assert failed.exit_code == 1 and "--where" in failed.stdout
    assert cli(*command, "--where", "split != 'train'").exit_code == 0


def test_check_returns_findings_that_a_notebook_shows_as_text(scored, tmp_path):
    rows = scored(120).drop(columns="p")
    found = workbench.check(rows.assign(**{"<i>": rows.left}), target="left")
    assert (found[0].check, found[0].columns) == ("target-leak", ["<i>"])
    assert "&lt;i&gt;" in found._repr_html_() and "<i>" not in found._repr_html_()
    assert "target-leak" in repr(found) and not list(tmp_path.glob("*.workbench"))
    assert "<table" in workbench.audit(scored(120), "left", "p")._repr_html_()
