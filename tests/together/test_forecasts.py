"""A seeded forecast on each kind of calendar."""

import pytest

from tests.together.forecasts import CALENDARS, hold


@pytest.mark.parametrize("seed", range(len(CALENDARS)))
def test_every_property_of_a_forecast_holds(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hold(seed)
