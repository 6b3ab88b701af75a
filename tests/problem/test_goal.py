import numpy as np
import pandas as pd
import pytest

from workbench.problem.goal import suggest_target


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
