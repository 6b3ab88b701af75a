import numpy as np
import pandas as pd
import pytest

from workbench.checks.catalog import Check, checks


@pytest.fixture
def leaky():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "y"])
    frame["y"] += frame.a + frame.b
    frame.assign(after=2 * frame.y).to_csv("leaky.csv", index=False)
    frame.assign(a=frame.a + 3).drop(columns="y").to_csv("new.csv", index=False)
    return "leaky.csv"


def test_findings_are_printed_and_fail_only_when_asked(cli, leaky):
    result = cli("check", leaky, "--target", "y")
    assert result.exit_code == 0
    assert "error [target-leak] `after`" in result.stdout and "Fix: Drop `after`" in result.stdout
    result = cli("check", leaky, "--target", "y", "--fail-on", "error", "--json")
    assert result.exit_code == 1
    assert {"check", "severity", "columns", "message", "fix"} <= set(result.json["findings"][0])


@pytest.mark.parametrize("flags", [("--drop", "after"), ("--dismiss", "target-leak")])
def test_the_gate_opens_once_the_finding_is_dealt_with(cli, leaky, flags):
    assert cli("check", leaky, "--target", "y", "--fail-on", "warning", *flags).exit_code == 0


def test_a_second_file_is_compared(cli, leaky):
    result = cli("check", leaky, "--target", "y", "--drop", "after", "--test", "new.csv", "--json")
    found = {each["check"]: each["columns"] for each in result.json["findings"]}
    assert found.pop("availability") and found == {"drift": ["a"], "extrapolation": ["a"]}


def test_a_check_that_cannot_run_fails_any_gate(cli, leaky, monkeypatch):
    monkeypatch.setitem(checks(), "collinear", Check("collinear", "", "table", lambda _: 1 / 0))
    result = cli("check", leaky, "--fail-on", "error")
    assert result.exit_code == 1 and "`collinear` could not run" in result.stdout


def test_a_project_is_checked_with_its_run(cli, make_run, leaky):
    changes = {"goal.target": "y", "goal.latency_ms": 1e-6, "models.names": ["linear"]}
    context, _ = make_run(pd.read_csv(leaky), changes | {"dismissed": ["target-leak:after"]})
    names = [each["check"] for each in cli("check", context.home.folder, "--json").json["findings"]]
    assert "too-slow" in names and "target-leak" not in names


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--target", "yy"), "Did you mean `y`"),
        (("--target", "y", "--test", "gone.csv"), "gone.csv"),
        (("--drop", "a,z"), "`z`"),
        (("--dismiss", "leak"), "no check `leak`"),
    ],
)
def test_a_mistake_is_one_message(cli, leaky, flags, named):
    result = cli("check", leaky, *flags)
    assert result.exit_code == 2 and named in result.stderr
