"""A quick, seeded part of `benchmarks/calibration.py`."""

import numpy as np
import pytest

from benchmarks import calibration
from benchmarks.calibration import Tally, measure, report
from benchmarks.calibration_parts import ONLY_IDLE, Study
from workbench.base.design_effect import Design
from workbench.base.metrics import METRICS

SCORES = ["leaderboard", "holdout", "goal out of reach is met"]


@pytest.fixture(autouse=True)
def only_once(monkeypatch):
    monkeypatch.setattr(calibration, "AGAIN", 0)


@pytest.mark.parametrize(
    ("setting", "figures"),
    [
        ("plain; 75% zeros; 500 rows", [*SCORES, "coefficient", "prediction interval"]),
        ("plain; class of 3%; 500 rows", SCORES),
        ("plain; Gaussian; 50 rows", ["equal models do not tie", "permutation importance"]),
        ("15 groups; lognormal; 800 rows", ["leaderboard", "coefficient"]),
        ("30 groups; Gaussian; 200 rows", ["its cover on the holdout", "same population drifts"]),
        ("40 groups, one split; Gaussian; 800 rows", SCORES),
        ("time, correlation 0.7; Gaussian; 400 rows", [*SCORES, "prediction interval"]),
    ],
)
def test_intervals_are_shown_and_cover_and_alarms_are_rare(setting, figures):
    tallies = measure(setting, tables=60, figures=figures)
    assert [each.figure for each in tallies] == figures
    assert [each.figure for each in tallies if each.beyond_error] == []
    assert all(len(each.shown) >= 50 for each in tallies)


def test_on_plain_rows_cover_is_not_bought_with_width():
    figures = ["leaderboard", "holdout", "permutation importance", "prediction interval"]
    tallies = measure("plain; Gaussian; 5,000 rows", tables=10, figures=figures)
    assert [len(each.shown) for each in tallies] == [10] * 4
    assert max(np.median(each.widths) for each in tallies) < 1.7


@pytest.mark.parametrize("law", ["Gaussian", "class of 40%"])
def test_steady_models_on_plain_rows_get_nearly_the_textbook_interval(law):
    figures = ["leaderboard", "holdout", "lead of one model over another"]
    tallies = measure(f"plain; {law}; 500 rows", tables=20, figures=figures)
    assert all(1 < np.median(each.widths) < 1.35 for each in tallies)


def test_a_ranking_by_noise_is_seldom_told_from_a_coin():
    rng, auc = np.random.default_rng(0), METRICS["roc_auc"]
    studies = (Study(rng, "plain", "class of 40%", 1_500) for _ in range(100))
    found = [each.out_of_fold(ONLY_IDLE).estimate(auc) for each in studies]
    assert sum(each.low <= 0.5 <= each.high for each in found) >= 95


def test_intervals_that_ignore_the_groups_are_reported_as_a_miss(monkeypatch):
    monkeypatch.setattr(Design, "clusterings", [])
    tallies = measure("15 groups; Gaussian; 800 rows", tables=30, figures=["holdout"])
    assert tallies[0].rate < 0.7
    assert list(report(tallies))[-1].startswith("- holdout, in 15 groups")


def test_cover_is_held_to_its_target_and_false_alarms_to_simulation_error():
    def tally(figure, times):
        return Tally(figure, "", 100, [1.0] * times + [0.0] * (100 - times))

    assert [tally("holdout", times).misses for times in (92, 91)] == [False, True]
    assert [tally("prediction interval", times).misses for times in (87, 86)] == [False, True]
    assert [tally("same population drifts", times).misses for times in (3, 6)] == [False, True]


def test_the_command_prints_a_row_for_every_figure(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["calibration", "--tables=2", "plain", "Gaussian; 500 "])
    calibration.main()
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    assert [row[0][2:] for row in rows[1:] if len(row) == 7] == list(calibration.STATED)
