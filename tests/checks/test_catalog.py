import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.guards import context_of, is_caught, with_kin
from benchmarks.planted import PITFALLS, World
from workbench.base.findings import Finding
from workbench.checks import catalog, runner
from workbench.checks.catalog import Check, checks
from workbench.checks.context import CheckContext
from workbench.checks.due_checks import all_findings, inspect
from workbench.checks.inspections import Inspection, merged
from workbench.estimators.steps.pipeline import build_steps

IDS = """hidden-signal extrapolation small-effect biased-importance target-leak id-column
duplicate-rows group-leak time-order disguised-missing class-imbalance rare-class collinear drift
overfit no-skill tie miscalibrated holdout-reuse too-slow availability capped-target biased-total
threshold coded-target sample-ratio uneven-holdout decay related-time
holdout-gap censored extreme-target""".split()  # noqa: SIM905
RACED = ("random_labels", "unpruned_tree", "reweighted_classes", "tight_latency")


def test_every_id_is_registered_and_documented():
    page = (Path(catalog.__file__).parents[2] / "docs/checks.md").read_text(encoding="utf-8")
    assert sorted(checks()) == sorted(IDS)
    assert [name for name in IDS if f"### `{name}`" not in page] == []


def test_a_pitfall_is_in_the_file_of_its_id():
    for name, check in checks().items():
        assert check.find.__module__ == f"workbench.checks.{name.replace('-', '_')}"


@pytest.mark.parametrize("pitfall", [name for name in PITFALLS if name not in RACED])
def test_a_planted_pitfall_is_caught_and_its_fix_clears_it(pitfall, tmp_path):
    name, plant = PITFALLS[pitfall]
    planted, clean = plant(World(1, rows=900))

    def findings(context):
        given = CheckContext.of(context)
        return [each for check in with_kin(name) for each in checks()[check].find(given)]

    def loud(context):
        return [
            each for each in findings(context) if each.severity != "info" or name == "collinear"
        ]

    assert loud(context_of(clean, tmp_path)) == []
    context = context_of(planted, tmp_path)
    found = findings(context)
    assert is_caught(planted, name, found)
    finding = found[0]
    assert finding.why and finding.figure and finding.evidence
    assert Finding.model_validate_json(finding.model_dump_json()) == finding
    if finding.fix and name != "extrapolation":  # which only a race can clear
        fixed = context.with_recipe(finding.fix.apply(context.recipe))
        problem = fixed.problem
        build_steps(problem.recipe.steps, problem.context).fit(problem.X, problem.y)
        assert loud(fixed) == []


def awkward_tables():
    rng = np.random.default_rng(0)
    for rows in (8, 40, 160):
        x = rng.normal(size=rows)
        columns = pd.DataFrame(
            {
                "[/] \x1b`x`": x,
                "target": x * 1e200,
                "same": 1,
                "void": np.nan,
                "sparse": np.where(np.arange(rows) < 2, 3.0, np.nan),
                "when": pd.date_range("2020-01-01", periods=rows).where(np.arange(rows) != 3),
                "notes": [f"some words about row {k} of the table" for k in range(rows)],
                "user_id": np.arange(rows) // 2,
                "variant": np.resize(["a", "b", None], rows),
            }
        )
        for y in (x + rng.normal(size=rows), x > 0, np.resize(list("aaabbbc"), rows)):
            yield columns.assign(y=y)
    yield columns[["notes"]].assign(y=x)
    yield columns[["same", "void"]].assign(y=x > 0)
    yield columns[["variant"]].assign(y=np.arange(rows) == 0)


@pytest.mark.parametrize("table", list(awkward_tables()))
def test_no_check_fails_on_an_awkward_table(table, make_context, tmp_path):
    table.tail(3).to_csv(tmp_path / "new.csv", index=False)
    context = make_context(table, {"goal.target": "y", "data.test": str(tmp_path / "new.csv")})
    found = inspect(context)
    assert [each.message for each in found.findings if each.check in found.failed] == []


def test_a_crash_is_reported_hides_nothing_and_is_not_remembered(make_context, plain, monkeypatch):
    context = make_context(plain.assign(copy=plain.y), {"goal.target": "y"})
    with monkeypatch.context() as patch:
        patch.setitem(checks(), "collinear", Check("collinear", "Twins.", "table", lambda _: 1 / 0))
        found = {each.check: each for each in all_findings(context)}
    assert "ZeroDivisionError" in found["collinear"].message
    assert found["target-leak"].columns == ["copy"]
    assert inspect(context).failed == []


def test_a_second_file_that_is_gone_fails_only_the_checks_that_read_it(make_context, plain):
    context = make_context(
        plain.assign(copy=plain.y), {"goal.target": "y", "data.test": "/gone.csv"}
    )
    found = inspect(context)
    assert (found.failed, found.findings[0].check) == (["drift", "extrapolation"], "target-leak")


def test_a_dismissal_holds_for_one_finding_or_a_whole_check(make_context, plain):
    context = make_context(plain.assign(copy=plain.y, twice=2 * plain.y), {"goal.target": "y"})

    def leaks(*dismissed):
        found = all_findings(context.with_recipe(context.recipe.edit({"dismissed": dismissed})))
        return sorted(each.columns[0] for each in found if each.check == "target-leak")

    assert leaks() == ["copy", "twice"]
    assert leaks("target-leak:copy") == ["twice"]
    assert leaks("target-leak") == []


def test_dismissing_the_question_hides_no_suspected_leak(make_context, plain):
    late = plain.y + np.random.default_rng(0).normal(0, 0.15 * plain.y.std(), len(plain))
    context = make_context(plain.assign(y_later=late), {"goal.target": "y"})

    def warned(*dismissed):
        found = all_findings(context.with_recipe(context.recipe.edit({"dismissed": dismissed})))
        return [each.key for each in found if each.check == "availability"]

    assert warned("availability") == ["availability:y_later"]
    assert warned("availability", "availability:y_later") == []


def test_without_a_target_only_the_table_is_checked(make_context, plain):
    found = inspect(make_context(plain.assign(d=plain.a)))
    assert {checks()[name].needs for name in found.checked} == {"table"}
    assert [each.columns for each in found.findings] == [["a", "d"]]


def test_a_later_result_replaces_an_earlier_and_the_gravest_come_first():
    def found(check, severity):
        return Finding(check=check, severity=severity, stage="data", columns=[], message="", why="")

    first = Inspection(findings=[found("a", "info"), found("b", "error")], checked=["a", "b"])
    second = Inspection(findings=[found("c", "warning")], checked=["b", "c"])
    assert [each.check for each in merged([first, second]).findings] == ["c", "a"]


def test_two_processes_find_what_one_does_and_report_a_lost_one(make_context, plain, monkeypatch):
    context = make_context(plain.assign(p=plain.y, twin=plain.a), {"goal.target": "y"})
    alone = runner.inspect_table(context)
    monkeypatch.setenv("WORKBENCH_THREADS", "2")
    monkeypatch.setattr(runner, "FEWEST_CELLS", 0)
    assert runner.inspect_table(context).model_dump_json() == alone.model_dump_json()
    with monkeypatch.context() as in_the_users_pool:
        in_the_users_pool.setitem(multiprocessing.current_process()._config, "daemon", True)
        assert runner.inspect_table(context).checked == alone.checked
    if sys.platform == "linux":  # where a worker inherits the patch
        monkeypatch.setitem(
            checks(), "exit", Check("exit", "Ends.", "table", lambda _: os._exit(1))
        )
        found = runner.inspect_table(context)
        assert found.failed == ["exit"] and len(found.findings) == len(alone.findings) + 1
