from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.lessons.confounded import patient_table

COUNTS = [[3900, 16_100], [3700, 16_300]]


@pytest.fixture
def command():
    rows = [
        f"{arm},TRUE\n" * stayed + f"{arm},FALSE\n" * left
        for arm, (stayed, left) in zip("AB", COUNTS, strict=True)
    ]
    Path("test.csv").write_text("arm,stayed\n" + "".join(rows))
    return ["compare", "test.csv", "--value", "stayed", "--by", "arm"]


def test_json_has_the_test_the_effect_and_the_finding(cli, command):
    found = cli(*command, "--json").json
    assert found["p_value"] == pytest.approx(stats.chi2_contingency(COUNTS, False).pvalue)
    assert (found["effect_name"], found["magnitude"]) == ("Cohen's h", "negligible")
    assert found["effect_size"] == pytest.approx(-0.0255, abs=1e-4)
    assert (found["ks"], found["psi"]) == pytest.approx((0.01, 0.00065), abs=1e-5)
    assert [finding["check"] for finding in found["findings"]] == ["small-effect"]


def test_the_reference_and_the_difference_that_matters_can_be_given(cli, command):
    found = cli(*command, "--json", "--reference", "B", "--matters", "0.1%").json
    assert found["difference"] == pytest.approx(0.01) and not found["findings"]


def test_people_never_get_a_p_value_alone(cli, command):
    shown = cli(*command).stdout
    for part in ("19.50%", "95%: -1.77 to -0.231", "p = 0.011", "Cohen's h", "[small-effect]"):
        assert part in shown


def test_a_wrong_column_is_named(cli, command):
    result = cli(*command[:-1], "army")
    assert result.exit_code == 2 and "Did you mean `arm`" in result.stderr


def test_every_released_key_is_there(cli, command):
    found = cli(*command, "--json").json
    shared = "difference low high p_value effect_size magnitude ks psi group verdict"
    top = "value by scale level effect_name reference matters left_out notes contrasts findings"
    assert set(f"{shared} {top}".split()) <= set(found)
    each = "test uncorrected_p z z_p welch_t welch_p ks_p"
    assert set(f"{shared} {each}".split()) <= set(found["contrasts"][0])


@pytest.mark.parametrize(
    ("matters", "words", "checks"),
    [
        ("0.1%", "whole interval is beyond", []),
        ("0.5%", "takes more rows", []),
        ("1.5%", "takes more rows", []),
        ("2%", "whole interval is short of the 2 points", ["small-effect"]),
    ],
)
def test_the_verdict_and_the_finding_agree(cli, command, matters, words, checks):
    found = cli(*command, "--json", "--matters", matters).json
    assert words in found["verdict"] and [each["check"] for each in found["findings"]] == checks
    assert all(words in each["message"] for each in found["findings"])


@pytest.fixture
def visits():
    """Generated: 90 users against 30, with five visits each."""
    rng, user = np.random.default_rng(0), np.repeat(range(120), 5)
    new = user >= 90
    frame = pd.DataFrame({"user": user, "variant": np.where(new, "new", "old"), "day": range(600)})
    frame["spend, net"] = 30 + 4 * rng.normal(size=120)[user] + rng.normal(size=600)
    frame["pages"] = rng.poisson(20 + 5 * new)
    frame["bought"] = rng.random(600) < 0.3
    frame.to_csv("visits.csv", index=False)
    return ["compare", "visits.csv", "--by", "variant", "--value", "spend, net"]


def test_several_values_with_a_group_a_split_and_their_own_thresholds(cli, visits):
    more = ["--value", "pages,bought", "--group", "user", "--matters", "2%", "--matters", "pages=1"]
    found = cli(*visits, *more, "--json").json
    spend, pages, bought = found["values"]
    assert (found["value"], found["lift"], found["tests"]) == ("pages", pages["lift"], 3)
    assert (pages["matters"], bought["matters"]) == (1, 0.02)
    means = pd.read_csv("visits.csv").groupby("user")["spend, net"].mean()
    expected = stats.ttest_ind(means[90:], means[:90], equal_var=False)
    assert (spend["low"], spend["high"]) == pytest.approx(
        expected.confidence_interval(1 - 0.05 / 3)
    )
    assert found["allocation"]["sizes"] == [90, 30]
    assert [each["check"] for each in found["findings"]] == ["sample-ratio", "confounded"]
    assert found["findings"][1]["columns"] == ["variant", "day"]  # the new users came later
    shown = cli(*visits, *more, "--split", "old=3,new=1").stdout
    for part in ("450 rows, 90 by user", "Relative    +", "Detectable", "planned 75:25, p = 1"):
        assert part in shown
    assert "sample-ratio" not in shown


def test_a_time_column_can_be_given(cli, visits):
    assert "t, allowing for day" in cli(*visits, "--time", "day").stdout


def test_a_recipe_gives_its_goals_group_and_time(cli, visits):
    Path("recipe.toml").write_text(
        'format = 1\n[data]\npath = "visits.csv"\n[goal]\ngroup = "user"\ntime = "day"\n'
    )
    flagged = cli(*visits, "--group", "user", "--time", "day", "--json").json
    assert cli("compare", "recipe.toml", *visits[2:], "--json").json == flagged
    assert flagged["contrasts"][0]["test"] == "t, allowing for user and day"


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--group", "usr"], "Did you mean `user`"),
        (["--time", "dya"], "no column `dya`"),
        (["--value", "pages,bougt"], "Did you mean `bought`"),
        (["--matters", "pages=1"], "`pages`, which is not compared"),
        (["--value", "bought", "--matters", "5"], "`bought` is one"),
        (["--split", "1:2:3"], "each of `old` and `new`"),
        (["--split", "100:0"], "above 0"),
        (["--split", "olt=9,new=1"], "Did you mean `old`"),
    ],
)
def test_a_mistake_is_named(cli, visits, more, cause):
    result = cli(*visits, *more)
    assert result.exit_code == 2 and cause in result.stderr


@pytest.fixture
def patients():
    patient_table().head(1_000).to_csv("patients.csv", index=False)
    return ["compare", "patients.csv", "--value", "days_ill", "--by", "treated"]


def test_until_the_assignment_is_said_there_is_only_a_difference(cli, patients):
    shown = cli(*patients, "--within", "smoker", "--sequential").stdout
    assert "effect" not in shown.lower() and "lift" not in shown.lower()
    assert "drawn by lot?" in shown and "[confounded]" in shown and "any look" in shown
    found = cli(*patients, "--json").json
    assert found["lift"] > 0 and found["unadjusted"] is found["robustness"] is None
    shown = cli(*patients, "--assigned", "random").stdout
    assert "Effect" in shown and "Lift" in shown and "drawn by lot?" not in shown


def test_observed_groups_say_what_they_assume(cli, patients):
    asked = [*patients, "--adjust", "Severity,age", "--within", "smoker"]
    found = cli(*asked, "--json").json
    assert found["low"] < -2 < found["high"] < 0 < found["unadjusted"]
    assert found["assigned"] == "observed" and 0.2 < found["robustness"] < 0.6
    assert [each["name"] for each in found["segments"]] == ["no", "yes"]
    shown = cli(*asked).stdout
    for part in (
        "assumes that `severity`, `age` and `smoker`",
        "seen, `severity`",
        "No clear sign",
    ):
        assert part in shown


def test_a_recipe_gives_the_question_and_its_steps_the_rows(cli, patients):
    Path("recipe.toml").write_text(
        'format = 2\n[data]\npath = "patients.csv"\n'
        '[compare]\nvalues = "days_ill"\nby = "treated"\nassigned = "random"\n'
        '[[steps]]\nop = "filter_rows"\nwhere = "age > 60"\n'
        '[[steps]]\nop = "drop_columns"\ncolumns = ["smoker"]\n'
    )
    found = cli("compare", "recipe.toml", "--json").json
    old = pd.read_csv("patients.csv").query("age > 60")
    assert found["difference"] == pytest.approx(
        old.groupby("treated").days_ill.mean().diff()["yes"]
    )
    assert found["assigned"] == "random" and f"keep {len(old)} of 1,000" in found["scope"][0]
    assert cli(*patients, "--where", "age > 60", "--json").json["low"] == found["low"]
    assert cli("compare", "recipe.toml", "--by", "smoker", "--json").json["assigned"] is None


def test_a_streamed_table_is_adjusted_on_its_sample_and_refuses_looks(cli, patients):
    found = cli(*patients, "--sample", "600", "--assigned", "observed", "--json").json
    assert found["overlap"]["rows"] < 1_000 and found["low"] < -2 < found["high"]
    result = cli(*patients, "--sample", "600", "--sequential")
    assert result.exit_code == 2 and "Raise --sample" in result.stderr


def test_a_time_may_be_in_two_columns(cli):
    rng, month = np.random.default_rng(0), np.arange(480) // 4
    frame = pd.DataFrame({"year": 2010 + month // 12, "month": month % 12 + 1, "late": month > 59})
    frame.assign(y=rng.normal(size=480)).to_csv("sales.csv", index=False)
    shown = cli("compare", "sales.csv", "--value", "y", "--by", "late", "--time", "year,month")
    assert "t, allowing for year" in shown.stdout
