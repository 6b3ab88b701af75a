import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import calibration_compare as calibration
from workbench.checks.readout import Question, read_out


def arms(name, **sizes):
    levels = np.repeat(list(sizes), list(sizes.values()))
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.permutation(levels), "y": rng.normal(20, 3, len(levels))})


def found(frame, check, **asked):
    readout = read_out(frame, Question(["y"], frame.columns[0], **asked))
    return [each for each in readout.findings if each.check == check]


def test_the_sample_ratio_is_pearsons_test_on_every_row_with_an_arm():
    frame = arms("variant", a=1000, b=1200, c=1000)
    frame.loc[frame.index[frame.variant == "b"][:200], "y"] = np.nan
    (finding,) = found(frame, "sample-ratio")
    assert finding.evidence["p_value"] == pytest.approx(stats.chisquare([1000, 1200, 1000]).pvalue)
    assert finding.severity == "warning" and "31.2:37.5:31.2" in finding.message
    assert found(frame, "sample-ratio", split="5:6:5") == []


def test_a_split_lists_the_control_first():
    assert not found(arms("variant", blue=100, control=900), "sample-ratio", split="90:10")


def test_unasked_a_split_that_was_probably_planned_gets_a_note(look):
    planned, broken = arms("variant", a=900, b=100), arms("variant", a=1150, b=850)
    assert [look("sample-ratio", x)[0].severity for x in (planned, broken)] == ["info", "warning"]
    assert found(planned, "sample-ratio")[0].severity == "warning"


def test_a_split_that_is_only_unusual_gets_a_note():
    (finding,) = found(arms("version", old=4868, new=5132), "sample-ratio")
    assert finding.severity == "info"


@pytest.mark.parametrize(
    ("name", "sizes", "accused"),
    [
        ("variant", {"blue": 900, "green": 100}, True),
        ("TestGroup", {"x": 700, "y": 300}, True),
        ("page", {"control": 700, "treatment": 300}, True),
        ("group", {"A": 700, "B": 300}, True),
        ("version", {"gate_30": 570, "gate_40": 430}, True),
        ("version", {"v1": 800, "v2": 200}, False),
        ("sex", {"female": 430, "male": 570}, False),
        ("grade", {"A": 400, "B": 300, "C": 300}, False),
        ("condition", {"good": 570, "poor": 430}, False),
        ("group", {"case": 400, "control": 600}, False),
        ("treatment", {"surgery": 200, "drugs": 800}, False),
        ("pres.ab", {"no": 600, "yes": 400}, False),
    ],
)
def test_only_arms_are_accused_unless_a_split_is_given(look, name, sizes, accused):
    frame = arms(name, **sizes)
    assert len(found(frame, "sample-ratio")) == len(look("sample-ratio", frame)) == accused
    assert found(frame, "sample-ratio", split=":".join("1" * len(sizes)))


def test_what_was_drawn_by_lot_is_counted_and_not_its_rows(look):
    frame = arms("arm", a=50, b=50).assign(user_id=range(100))
    frame = frame.loc[frame.index.repeat(np.where(frame.arm == "a", 4, 8))].reset_index(drop=True)
    anonymous = frame.rename(columns={"user_id": "who"})
    assert found(anonymous, "sample-ratio") and not found(anonymous, "repeated-rows")
    assert not found(anonymous, "sample-ratio", group="who")
    assert not found(anonymous, "sample-ratio", time="who")
    assert not found(frame, "sample-ratio") and not look("sample-ratio", frame)
    assert found(frame, "repeated-rows")[0].fix.changes == {"goal.group": "user_id"}
    assert not found(frame, "repeated-rows", group="user_id")


def test_arms_drawn_within_sites_are_counted_by_row():
    frame = arms("arm", a=3000, b=2000).assign(site=np.arange(5000) % 40)
    assert found(frame, "sample-ratio", group="site")[0].evidence["units"] == 5000


@pytest.mark.parametrize(("whales", "size"), [(1, 5000), (1, -5000), (3, 2000), (12, 500)])
def test_a_few_rows_that_make_the_difference_are_named(whales, size):
    frame = arms("arm", a=2000, b=2000)
    rows = frame.index[frame.arm == "b"][:whales]
    frame.loc[rows, "y"] = size
    (finding,) = found(frame, "few-rows")
    few = finding.evidence["rows"]
    without = frame.drop(rows[: int(few)]).groupby("arm").y.mean()
    assert whales / 3 <= few <= whales and " of the gap" in finding.message
    assert finding.evidence["difference_without"] == pytest.approx(without.b - without.a)


def test_a_row_that_hides_a_difference_is_named_and_one_that_changes_nothing_is_not():
    frame = arms("arm", a=500, b=500)
    frame["y"] += frame.arm == "b"
    row = frame.index[frame.arm == "a"][0]
    frame.loc[row, "y"] = 400
    assert f"row {row + 1} (at 400) hides a difference" in found(frame, "few-rows")[0].message
    frame["y"] += 10 * (frame.arm == "b")
    assert found(frame, "few-rows") == []


def test_with_a_group_it_is_the_subject_that_is_named():
    frame = arms("arm", a=300, b=300).assign(who=range(600))
    frame = frame.loc[frame.index.repeat(4)].reset_index(drop=True)
    frame.loc[frame.who == 7, "y"] = 3000
    (finding,) = found(frame, "few-rows", group="who")
    assert "who 7 (as far out as 3,000)" in finding.message and finding.evidence["rows"] == 4


@pytest.mark.parametrize("law", [stats.norm, stats.expon, stats.poisson(0.1)])
def test_ordinary_rows_are_not_blamed(law):
    for rows in (30, 100, 300, 3000):
        frame = arms("arm", a=rows, b=rows).assign(y=law.rvs(size=2 * rows, random_state=rows))
        assert found(frame, "few-rows") == []


@pytest.mark.parametrize(
    "setting",
    [
        "plain rows; 75% zeros; 50 rows",
        "plain rows, 90:10; very skewed; 500 rows",
        "plain rows, 90:10; rate of 2%; 500 rows",
        "6 groups; Gaussian; 500 rows",
        "groups of 5 rows; rate of 30%; 500 rows",
        "before and after, 0.95; Gaussian; 50 rows",
        "two series, 0.8; lognormal; 500 rows",
    ],
)
def test_intervals_cover_and_false_alarms_are_as_rare_as_stated(setting):
    rows = calibration.measure_setting(setting, repeats=120, seed=0)
    assert [each for each in rows if calibration.falls_short(each)] == []
    assert all(each["shown"] > 0.7 for each in rows[:3])


def test_the_simulation_reports_every_setting_and_can_see_a_miss():
    rows = calibration.measure(repeats=1, seed=0)
    assert {each["setting"] for each in rows} == set(calibration.SETTINGS)
    assert set(rows[0]) == {"what", "setting", "promised", "measured", "shown", "repeats"}
    assert calibration.falls_short({"promised": 0.95, "measured": 0.8, "shown": 1, "repeats": 120})
