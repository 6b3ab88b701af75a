"""A duration that has not ended for some rows."""

import numpy as np
import pandas as pd
import pytest

EXPORTED = pd.Timestamp("2024-06-30")


@pytest.fixture
def spells(plain, rng):
    start = EXPORTED - pd.to_timedelta(rng.integers(30, 1500, len(plain)), "D")
    end = start + pd.to_timedelta(rng.exponential(700, len(plain)).round(), "D")
    days = (end.where(end < EXPORTED, EXPORTED) - start).days
    return plain.assign(start=start, end=end.where(end < EXPORTED), days=days)


def found(look, table, target):
    return look("censored", table, {"goal.target": target, "validation.holdout": 0})


def test_a_flag_an_end_date_or_a_pile_at_the_export_shows_it(look, spells):
    is_open, bare = spells.end.isna(), spells.drop(columns=["start", "end"])
    months = bare.assign(tenure=spells.days // 30, Churn=np.where(is_open, "No", "Yes"))
    (flag,) = found(look, months, "tenure")
    (date,) = found(look, bare.assign(end_date=spells.end), "days")
    (pile,) = found(look, bare.assign(joined=spells.start), "days")
    assert flag.columns == ["tenure", "Churn"] and "2024-06-30" in pile.message
    assert flag.evidence["rows"] == date.evidence["rows"] == is_open.sum()
    assert pile.evidence["rows"] == pytest.approx(is_open.sum(), abs=3)


def test_it_does_not_guess_which_status_is_the_end(look, spells):
    (finding,) = found(look, spells[["a", "days"]].assign(status=1 + spells.end.isna()), "days")
    assert "some rows" in finding.message


def test_other_targets_and_other_statuses_are_left_alone(look, spells, rng):
    ended = spells.drop(columns=["start", "end"])
    churn = ended.assign(Churn=rng.choice(["Yes", "No"], len(ended)))
    assert found(look, churn, "y") == []
    assert found(look, churn.rename(columns={"days": "years of school"}), "years of school") == []
    assert found(look, ended.assign(status=rng.choice(["good", "bad"], len(ended))), "days") == []
    trips = ended.assign(start=spells.start, days=rng.integers(1, 30, len(ended)))
    assert found(look, trips, "days") == []
