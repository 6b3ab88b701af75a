"""A clustering has no target, so a step that learns from one is refused before the race."""

import pytest

from workbench.base.errors import WorkbenchError
from workbench.models.race import check_race


@pytest.mark.parametrize(
    "step",
    [{"op": "target_encode", "columns": ["island"]}, {"op": "select"}, {"op": "tree_leaves"}],
    ids=lambda step: step["op"],
)
def test_a_step_that_learns_from_the_target_is_refused(make_context, step):
    context = make_context("penguins", {"goal.task": "clustering", "steps": [step]})
    with pytest.raises(WorkbenchError, match="It learns from the target, and clustering has none"):
        check_race(context.problem)
