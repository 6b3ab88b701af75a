import pandas as pd
import pytest
from scipy.stats import ttest_ind

from workbench.checks import confounded
from workbench.checks.catalog import checks
from workbench.lessons import biased_importance, small_effect
from workbench.lessons.catalog import LESSONS
from workbench.lessons.students import NOISE, student_table


def test_lessons_are_listed_and_named_after_checks(cli):
    assert [each["name"] for each in cli("lesson", "--json").json["lessons"]] == list(LESSONS)
    assert set(LESSONS) <= {*checks(), confounded.ID} and "small-effect" in cli("lesson").stdout


def test_correlation_keeps_one_column_and_a_quarter_of_the_signal(cli):
    figures = cli("lesson", "hidden-signal", "--json").json
    assert figures["kept_by_correlation"] == ["x1"]
    # x1 has variance 1, x1·x2 has 1 and x3² has 2.
    assert figures["r2_kept"] == pytest.approx(1 / 4, abs=0.03)
    assert figures["r2_all"] == pytest.approx(0.87, abs=0.03)


def test_depth_closes_the_gap_inside_the_range_but_not_beyond_it(cli):
    figures = cli("lesson", "extrapolation", "--json").json
    assert figures["r2_deep"] > 0.98 and figures["rows_outside"] < 10
    assert 0.35 < figures["r2_deep_wide"] < 0.55
    assert figures["highest_prediction_wide"] <= figures["highest_training_target"]
    assert min(figures["r2_linear_wide"], figures["r2_formula"]) > 0.9999


def test_p_collapses_while_d_stays_put(cli):
    figures = cli("lesson", "small-effect", "--json").json
    study = small_effect.fitness_table().head(figures["rows"])
    groups = [rows.muscle_lb for _, rows in study.groupby("programme")]
    assert figures["p_value"] == pytest.approx(ttest_ind(*groups).pvalue, rel=0.01)
    assert round(figures["p_value"], 3) == 0.002
    p, d = ([each[key] for each in figures["by_size"]] for key in ("p_value", "cohens_d"))
    assert p == sorted(p, reverse=True) and p[0] > 0.5 and p[-1] < 1e-8
    assert max(d) - min(d) < 0.002


def test_noise_outranks_useful_columns_in_a_file_of_students(cli, monkeypatch):
    quick = {"catboost": {"iterations": 60, "learning_rate": 0.5, "border_count": 32}}
    monkeypatch.setitem(biased_importance.MODEL, "models.params", quick)
    students = student_table().drop(columns=NOISE)
    enrolled = students.head(100).assign(Target="Enrolled")
    pd.concat([students, enrolled]).to_csv("students.csv", sep=";", index=False)
    figures = cli("lesson", "biased-importance", "--data", "students.csv", "--json").json
    assert (figures["rows"], figures["columns"]) == (len(students), 36)
    assert max(figures["above_probe_built_in"]) < 24
    assert sum(figures["above_probe_built_in"]) < sum(figures["above_probe_loss_change"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["hidden"], "no lesson `hidden`"),
        (["biased-importance", "--data", "gone.csv"], "gone.csv"),
        (["biased-importance", "--data", "small.csv"], "two classes"),
        (["small-effect", "--data", "small.csv"], "takes no --data"),
    ],
)
def test_a_mistake_is_one_message(cli, arguments, named):
    pd.DataFrame({"a": [1, 2, 3], "b": [4.5, 6, 7]}).to_csv("small.csv", index=False)
    result = cli("lesson", *arguments, "--json")
    assert result.exit_code == 2 and named in result.stderr


def test_the_naive_comparison_has_the_wrong_sign(cli):
    figures = cli("lesson", "confounded", "--json").json
    assert figures["low"] < figures["truth"] < figures["high"] < 0
    assert min(figures["naive"], figures["without_severity"]) > 1
