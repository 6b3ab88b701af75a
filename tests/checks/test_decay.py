import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import root_mean_squared_error

from workbench.base.metrics import METRICS
from workbench.base.splits import Scheme
from workbench.base.step_context import StepContext
from workbench.checks.context import CheckContext
from workbench.checks.decay import decay, judge
from workbench.checks.evidence.score_change import score_change
from workbench.checks.evidence.seen_rows import row_keys, same_rows
from workbench.models.replay import Replay
from workbench.models.scoring import Predictions
from workbench.sources.formats import ColumnFormat


def predictions(rng, rows=600, noise=1.0, units=0, role=None, metric="mae", weights=None):
    """Generated. Each of the `units`, which are groups or periods, has errors of its own size."""
    unit = np.arange(rows) * max(units, 1) // rows
    sizes = rng.lognormal(0, 0.3, units)[unit] if units else 1
    signal = rng.normal(0, 4, rows)
    return Predictions(
        X=pd.DataFrame({"unit": unit}),
        scheme=Scheme(**({role: "unit"} if role else {})),
        y=signal + noise * sizes * rng.normal(size=rows),
        predicted=signal,
        metric=METRICS[metric],
        folds=[],
        weights=weights,
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_change_has_welchs_interval_when_both_scores_are_means(rng):
    before, after = predictions(rng, 8000), predictions(rng, 5000, 1.1)
    errors = [np.abs(each.y - each.predicted) for each in (after, before)]
    low, high = stats.ttest_ind(*errors, equal_var=False).confidence_interval()
    found = score_change(before.metric, before, after)
    assert found.low <= low and high <= found.high
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.1 * (high - low))


@pytest.mark.parametrize(
    ("rows", "noise", "verdict", "severity", "words"),
    [
        (600, 1, "keep", None, "no loss that matters"),
        (600, 0.5, "keep", None, "no loss that matters"),
        (600, 1.5, "retrain", "error", "beyond chance"),
        (30, 5, "retrain", "error", "beyond chance"),
        (12, 5, "watch", "info", "only 12 rows"),
        (200_000, 1.03, "keep", None, "no loss that matters"),
    ],
)
def test_a_loss_must_be_both_certain_and_sizeable(rng, rows, noise, verdict, severity, words):
    found = judge(predictions(rng, 50_000), predictions(rng, rows, noise))
    assert (found.verdict, found.severity) == (verdict, severity) and words in found.reason


@pytest.mark.parametrize(
    ("role", "named", "units"),
    [("group", True, 10), ("group", True, 2), ("group", False, 10), ("time", True, 1)],
)
def test_groups_and_periods_that_differ_by_chance_are_no_decay(rng, role, named, units):
    def retrained(noise, tied=True):
        found = []
        for _ in range(20):
            before = predictions(rng, 4000, 1, 40, role if tied else None)
            after = predictions(rng, 100 * units, noise, units, role if named and tied else None)
            found.append(judge(before, after).verdict)
        return found.count("retrain")

    assert retrained(1) <= 2 < retrained(1, tied=False) and retrained(6) >= 18


@pytest.mark.parametrize("metric", ["mae", "rmse", "r2"])
def test_a_model_that_never_beat_a_guess_is_not_called_fit_to_keep(rng, metric):
    before, after = (predictions(rng, 2000, metric=metric) for _ in range(2))
    rng.shuffle(before.y)
    after.y[:] = before.y
    after.predicted[:] = before.predicted
    found = judge(before, after)
    assert found.verdict == "watch" and "never did better than a guess" in found.reason


def test_rows_count_by_their_weight(rng):
    before, after = predictions(rng), predictions(rng, 1000, 0.9)
    after.y[:200] += 5
    light = Predictions(**vars(after) | {"weights": np.where(np.arange(1000) < 200, 1e-3, 1.0)})
    assert [judge(before, each).verdict for each in (after, light)] == ["retrain", "keep"]


def test_each_calendar_period_is_scored_and_a_late_fall_is_not_averaged_away(rng):
    before, after = (predictions(rng, 3650, role="time", metric="rmse") for _ in range(2))
    for rows, year in ((before, "2023"), (after, "2025")):
        rows.X["unit"] = pd.date_range(year, periods=365).repeat(10)
    late = (after.X.unit >= "2025-10").to_numpy()
    after.y[:] = after.predicted + (after.y - after.predicted) * np.where(late, 1.4, 0.85)
    found = judge(before, after)
    assert (found.verdict, found.severity) == ("watch", "warning") and "latest" in found.reason
    assert [each.period for each in found.periods] == [f"2025-{k:02}" for k in range(1, 13)]
    december = root_mean_squared_error(after.y[-310:], after.predicted[-310:])
    line, guide = found.figure.series
    assert (found.periods[-1].rows, line.y[-1]) == (310, pytest.approx(december))
    assert guide.y[0] == found.expected.value


def test_probabilities_that_are_all_off_are_not_hidden_by_the_auc(rng):
    def rows(shift):
        odds = rng.normal(0, 2, 3000)
        chance, y = stats.logistic.cdf(odds), (odds + shift > rng.logistic(size=3000)).astype(int)
        made = {"y": y, "predicted": np.c_[1 - chance, chance]}
        return Predictions(**vars(predictions(rng, 3000, metric="roc_auc")) | made)

    found = judge(rows(0), rows(2))
    assert found.verdict == "watch" and "log loss" in found.reason


def table(rng, rows, levels):
    columns = {name: rng.integers(levels, size=rows).astype(float) for name in "ab"}
    return pd.DataFrame(columns | {"y": rng.integers(2, size=rows)})


def seen(old, new, formats=None):
    keys = (row_keys(each, ["a", "b"], StepContext("y"), formats or {}) for each in (old, new))
    return same_rows(*keys)[1]


@pytest.mark.parametrize("levels", [2, 10, 25, 60, 10**6])
def test_old_rows_are_told_from_rows_that_equal_them_by_chance(rng, levels):
    old, new = table(rng, 1000, levels), table(rng, 1500, levels)
    assert not seen(old, new).any()
    assert seen(old, pd.concat([old, new])).tolist() == [True] * 1000 + [False] * 1500
    newest_first = pd.concat([new, old])
    rest = newest_first[~seen(old, newest_first)]
    assert rest.value_counts().sort_index().equals(new.value_counts().sort_index())


def test_a_row_is_known_with_another_label_or_fewer_digits_but_not_with_another_id(rng):
    old = table(rng, 200, 10**6).assign(a=lambda rows: rows.a / 7, id=[*map(str, range(200))])
    saved_again = old.assign(a=[float(f"{a:.15g}") for a in old.a], y=1 - old.y)
    assert seen(old, saved_again.sample(frac=1, random_state=0)).all()
    formats, others = {"id": ColumnFormat("id")}, table(rng, 200, 10**6).assign(id="new")
    assert not seen(old, pd.concat([old.head(3).assign(id="twin"), others]), formats).any()
    assert seen(old, old.assign(id="drawn anew"), formats).all()


def test_the_check_scores_a_second_file_that_has_labels(make_run, rng, tmp_path):
    def rows(sign):
        x = rng.normal(size=200)
        return pd.DataFrame({"x": x, "y": sign * x + rng.normal(0, 0.3, 200)})

    context, run = make_run(rows(1), {"goal.target": "y", "models.names": ["linear"]})

    def findings(second):
        second.to_csv(tmp_path / "second.csv", index=False)
        given = context.with_recipe(context.recipe.edit({"data.test": f"{tmp_path}/second.csv"}))
        found = decay(CheckContext.of_run(given, Replay.open(given, run.id)))
        return [(each.check, each.severity) for each in found]

    assert findings(rows(-1)) == [("decay", "error")]
    assert findings(rows(1)) == findings(rows(-1)[["x"]]) == findings(context.table.frame) == []
