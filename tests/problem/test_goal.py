from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from workbench.problem.goal import suggest_target, suits_a_log

NORMAL = np.random.default_rng(0).normal(size=500)


@pytest.mark.parametrize(
    ("values", "suits"),
    [
        (np.exp(NORMAL), True),
        (1e200 * np.exp(NORMAL), True),
        (np.floor(np.exp(2 + NORMAL)), True),
        (np.r_[np.exp(NORMAL), np.nan, np.inf], True),
        (10 + NORMAL, False),
        (np.exp(NORMAL) - 1, False),
        (1.0 * (NORMAL > 2), False),
        (np.full(5, np.nan), False),
    ],
    ids=["prices", "huge", "counts", "gaps", "symmetric", "negative", "flag", "empty"],
)
def test_a_log_is_suggested_for_a_long_tail_that_it_straightens(values, suits):
    table = SimpleNamespace(frame=pd.DataFrame({"y": values}), kinds={"y": "numeric"})
    assert suits_a_log(table, "y") is suits


@pytest.mark.parametrize(
    ("names", "target"),
    [
        (["id", "SalePrice", "price per m2 nearby", "rooms"], "SalePrice"),
        (["is_fraud", "amount", "hour"], "is_fraud"),
        (["labelled by", "width", "height"], "height"),
    ],
)
def test_a_likelier_target_goes_before_the_last_column(make_context, names, target):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, len(names))), columns=names)
    assert suggest_target(make_context(frame).table)[0] == target
