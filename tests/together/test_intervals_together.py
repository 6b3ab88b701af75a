"""Every way out gives the same bounds, on enough rows for the ends to bend."""

from dataclasses import replace

import numpy as np
import pytest

from tests.together.draws import Draw, draw
from tests.together.properties import every_way_out_agrees, what_if_agrees
from tests.together.trial import Trial
from tests.together.world import World
from workbench.deploy.card import load_card

PLAIN = {"rows": 1500, "columns": (), "related": None, "source": "csv", "sample": 0, "steps": ()}
PLAIN |= {"models": ("linear",), "metric": "rmse", "forced": False, "queries": (), "group": False}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("target", ["count", "amount"])
def test_with_weights_and_time_and_an_exposure_or_a_log(target, monkeypatch):
    if target == "amount":
        settings = Draw.settings
        monkeypatch.setattr(Draw, "settings", lambda d: settings(d) | {"goal.transform": "log"})
    roles = {"weight": True, "time": True, "exposure": target == "count"}
    trial = Trial(replace(draw(0), target=target, door="python", **roles, **PLAIN), None)
    trial.run()
    assert len(load_card(trial.project).intervals.knots) > 2
    assert {"folder agreed", "script agreed", "onnx agreed"} <= set(every_way_out_agrees(trial))
    what_if_agrees(trial)


@pytest.mark.filterwarnings("ignore")
def test_with_a_width_that_reads_columns_which_steps_then_change(monkeypatch):
    rows_of = World._rows

    def uneven(world, count, stream, fresh):
        rows = rows_of(world, count, stream, fresh)
        noise = rows["size"].fillna(9) * np.where(rows.shop == "北京", 5, 1) * (1 + 2 * rows.flag)
        return rows.assign(y=rows.y + 3 * noise * np.random.default_rng(0).normal(size=count))

    monkeypatch.setattr(World, "_rows", uneven)
    steps = (
        {"op": "merge_levels", "columns": ["shop"], "values": ["east", "北京"], "into": "far"},
        {"op": "scale", "method": "robust"},
    )
    changes = PLAIN | {"rows": 2000, "columns": ("flag",), "steps": steps, "holdout": 0.2}
    changes |= {"weight": False, "time": False, "exposure": False}
    trial = Trial(replace(draw(0), target="amount", door="python", **changes), None)
    trial.run()
    assert sorted(load_card(trial.project).intervals.columns) == ["flag", "shop", "size"]
    assert {"folder agreed", "script agreed", "onnx agreed"} <= set(every_way_out_agrees(trial))
    what_if_agrees(trial)
