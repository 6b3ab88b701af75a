from pathlib import Path

import pytest
from scipy import stats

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
