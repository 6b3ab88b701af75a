"""Every way out gives the same bounds, on enough rows for the ends to bend."""

from dataclasses import replace

import pytest

from tests.together.draws import Draw, draw
from tests.together.properties import every_way_out_agrees, what_if_agrees
from tests.together.trial import Trial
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
