"""A few rows that decide the metric, and the useless model that they leave. All are generated."""

import numpy as np
import pandas as pd
import pytest

from workbench.checks.context import CheckContext
from workbench.checks.extreme_target import extreme_target
from workbench.checks.no_skill import no_skill
from workbench.models.replay import Replay

GOAL = {"goal.target": "unit price", "validation.holdout": 0}


def prices(sigma=0.3, rows=1000):
    rng = np.random.default_rng(0)
    size = rng.normal(size=rows)
    price = 74 * np.exp(0.5 * size + sigma * rng.normal(size=rows))
    return pd.DataFrame({"size": size, "w": 1.0, "unit price": price.round(2)})


def found(context):
    return list(extreme_target(CheckContext.of(context)))


@pytest.mark.parametrize("values", [(99_999, 99_999), (-50_000, 70_000)])
def test_far_rows_are_named_and_either_fix_clears_them(make_context, values):
    table = prices()
    table.loc[[11, 506], "unit price"] = values
    context = make_context(table, GOAL)
    (finding,) = found(context)
    assert finding.severity == "warning"
    assert f"{values[0]:,} in row 12" in finding.message.replace("−", "-")
    assert f"{values[1]:,} in row 507" in finding.message
    assert finding.fix.effect.after < finding.fix.effect.before / 2
    without, judged = (
        context.with_recipe(fix.apply(context.recipe)) for fix in (finding.fix, finding.alternative)
    )
    assert without.problem.X.index.equals(table.index.drop([11, 506]))
    assert judged.problem.metric.name == ("tweedie" if min(values) > 0 else "mae")
    assert found(without) == found(judged) == []


def test_a_smooth_long_tail_keeps_its_rows(make_context):
    (finding,) = found(make_context(prices(sigma=1.8), GOAL))
    assert finding.fix.changes["goal.metric"] == "tweedie"
    assert not finding.fix.first_steps


def test_ordinary_prices_and_rows_of_no_weight_decide_nothing(make_context):
    table = prices(sigma=0.6)
    assert found(make_context(table, GOAL)) == []
    table.loc[11, ["unit price", "w"]] = 99_999, 1e-9
    assert found(make_context(table, GOAL | {"goal.weight": "w"})) == []


def test_rare_claims_are_never_left_out(make_context):
    table = prices()
    table.loc[4:, "unit price"] = 0
    (finding,) = found(make_context(table, GOAL | {"goal.task": "regression"}))
    assert not finding.fix.first_steps


@pytest.mark.parametrize(("r2", "fires"), [(0.013, True), (0.04, False)])
def test_a_sure_lead_that_is_tiny_is_no_skill(make_run, r2, fires):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 20_000))
    table = pd.DataFrame({"x": x, "y": r2**0.5 * x + (1 - r2) ** 0.5 * noise})
    context, run = make_run(table, {"goal.target": "y", "models.names": ["linear"]})
    findings = no_skill(CheckContext.of_run(context, Replay.open(context, run.id)))
    assert ["hardly better" in each.message for each in findings] == [True] * fires
