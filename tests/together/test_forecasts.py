"""A seeded share of the forecasts. `python -m tests.together.forecasts N` draws N of them."""

import pytest

from tests.together.forecasts import hold

SEEDS = (2, 5, 6)  # opening hours, months and order lines


@pytest.mark.parametrize("seed", SEEDS)
def test_every_property_of_a_forecast_holds(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hold(seed)
