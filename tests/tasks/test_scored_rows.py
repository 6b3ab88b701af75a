"""The analyses of a run's model, asked for one that it lacks."""

import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError
from workbench.evaluate.scores import SCORES
from workbench.evaluate.side_by_side import SIDE_BY_SIDE
from workbench.evaluate.worst_rows import WORST


def test_a_mistyped_model_is_named(make_run):
    rows = pd.DataFrame({"x": [k * 7 % 31 / 3 for k in range(60)], "y": [k / 7 for k in range(60)]})
    context, run = make_run(rows, {"goal.target": "y", "models.names": ["linear"]})
    for analysis, more in ((SCORES, {}), (WORST, {}), (SIDE_BY_SIDE, {"other": "linear"})):
        with pytest.raises(WorkbenchError, match="no finished `linaer`"):
            context.result(analysis, run=run.id, model="linaer", **more)
