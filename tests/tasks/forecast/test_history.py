"""Newer rows beside the saved ones. tests/together draws history in two parts."""

import numpy as np
import pandas as pd
import pytest

import workbench
from tests.tasks.forecast.test_calendar import DAYS, lines, steady
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.tasks.forecast.card import load_forecast
from workbench.tasks.forecast.history import History

SETTINGS = {"goal.time": "at", "goal.horizon": 3, "models.names": ["seasonal_mean"]}
LINES = lines()


@pytest.fixture
def continued(tmp_path):
    """`continued(saved)(newer)`: the panel, the series to forecast, and the notes."""

    def save(rows, **changes):
        workbench.run(rows, tmp_path / "p", target="sold", settings=SETTINGS | changes)
        card = load_forecast(project := Project(tmp_path / "p"))

        def given(newer):
            saved = pd.read_parquet(card.history_path(project))
            history = History(card, card.recorded_recipe(), saved, [])
            return *history.panel(newer, None, {}), " ".join(history.notes)

        return given

    return save


def by_day(rows):
    return rows.groupby(rows["at"].dt.normalize()).sold.sum().tolist()


def test_a_correction_replaces_its_own_day_and_odd_rows_are_refused(continued):
    rows = steady(DAYS[DAYS.day_of_week < 6])
    given = continued(rows[:100])
    fixed = rows.assign(sold=rows.sold.mask(rows.index == 10, 7.0))
    assert given(fixed[10:11])[0].values[0].tolist() == fixed.sold[:100].tolist()
    assert given(pd.concat([fixed[10:11], fixed[100:]]))[0].values[0].tolist() == list(fixed.sold)
    with pytest.raises(WorkbenchError, match=r"every day but Sunday.*such as 2024-05-05"):
        given(steady(DAYS[-20:]))
    with pytest.raises(WorkbenchError, match="is 2025-04-27"):
        given(steady(pd.to_datetime(["2025-04-27"])))


@pytest.mark.parametrize("has_hours", [True, False])
def test_an_afternoon_is_added_to_its_morning_and_an_overlap_counts_once(continued, has_hours):
    is_saved, is_overlap = LINES["at"] < "2024-05-01 15:00", LINES["at"] >= "2024-04-28"
    rows = LINES.assign(sold=LINES.sold + LINES.index % 37 / 4)
    rows = rows if has_hours else rows.assign(at=rows["at"].dt.normalize())
    given = continued(rows[is_saved])
    for newer in (rows[~is_saved], rows[is_overlap], rows):
        assert given(newer)[0].values[0].tolist() == by_day(rows)


def test_what_newer_lines_leave_out_is_not_taken_for_zero(continued):
    shops = np.random.default_rng(0).choice(["a", "b", "rare"], len(LINES), p=[0.5, 0.497, 0.003])
    rows = LINES.assign(shop=shops)
    given = continued(rows[rows["at"] < "2024-05-01"], **{"goal.series": ["shop"]})
    _, wanted, said = given(rows.query("at >= '2024-05-01' and shop == 'a'"))
    assert wanted.tolist() == [True, False, True] and "not forecast: `b`" in said
    panel, _, said = given(rows.query("at >= '2024-05-11'"))
    assert np.isnan(panel.values[:, -19:-9]).all() and "10 days between" in said


def test_ten_days_of_a_month_are_left_out(continued):
    rows = steady(pd.date_range("2022-01-01", "2024-02-10"))
    given = continued(rows[rows["at"] < "2024"], **{"forecast.frequency": "month"})
    panel, _, said = given(rows[rows["at"] >= "2024"])
    assert panel.label(panel.periods) == "2024-02-01" and "2024-02-01, is not whole" in said


@pytest.mark.parametrize(
    ("saved", "newer", "said"),
    [
        ("%d/%m/%Y", "05/20/2024", "the day first"),
        ("%m/%d/%Y", "20/05/2024", "the month first"),
        ("%Y-%m-%d", "05/06/2024", "No order of day and month was saved"),
    ],
)
def test_a_date_that_cannot_be_read_is_refused_with_the_saved_order(continued, saved, newer, said):
    with pytest.raises(WorkbenchError, match=f"`{newer}`.*{said}"):
        continued(steady(DAYS.strftime(saved)))(steady([newer]))
