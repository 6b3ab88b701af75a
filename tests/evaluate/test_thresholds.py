import numpy as np
import pytest
from sklearn import metrics as sk

from workbench.base.errors import WorkbenchError
from workbench.evaluate.classification import CONFUSION
from workbench.evaluate.scores import SCORES
from workbench.evaluate.threshold_sweep import MOST_CUTS, SWEEP, Sweep
from workbench.evaluate.thresholds import threshold_for

CALLS = {"goal.payoff": {"tp": 80, "fp": -20}}


def generated(rows, decimals):
    rng = np.random.default_rng(0)
    probability = rng.uniform(0.001, 0.99, rows).round(decimals)
    return (rng.random(rows) < probability).astype(int), probability, rng.normal(size=(rows, 4))


@pytest.mark.parametrize(("rows", "decimals"), [(300, 2), (3 * MOST_CUTS, 12)])
def test_a_sweep_agrees_with_counting_at_each_threshold(rows, decimals):
    y, probability, payoff = generated(rows, decimals)
    sweep = Sweep.of(y, probability, payoff, best=0.123456)
    assert len(sweep.probabilities) <= MOST_CUTS
    for threshold in (0, 0.05, 0.123456, 0.5, 0.731, 1):
        acted, found = (probability >= threshold).astype(int), sweep.at(threshold)
        counts = sk.confusion_matrix(y, acted).ravel().tolist()
        assert [found.tn, found.fp, found.fn, found.tp] == counts
        assert found.profit == pytest.approx(payoff[np.arange(rows), 2 * y + acted].sum())
    assert sweep.everyone.profit == pytest.approx(payoff[np.arange(rows), 2 * y + 1].sum())
    assert sweep.no_one.profit == pytest.approx(payoff[np.arange(rows), 2 * y].sum())


@pytest.mark.parametrize(("rows", "decimals"), [(300, 1), (300, 12), (3 * MOST_CUTS, 12)])
@pytest.mark.parametrize("capacity", [1, 50, 300])
def test_a_capacity_is_never_exceeded_and_its_threshold_picks_the_same_rows(
    rows, decimals, capacity
):
    y, probability, _ = generated(rows, decimals)
    probability = np.minimum(probability, 0.99)
    top = Sweep.of(y, probability, None, None).top(capacity)
    assert top.acted == (probability >= top.threshold).sum()
    assert top.acted == capacity if decimals > 1 else top.acted <= capacity


def chosen(raced, changes):
    replay = raced.replay
    recipe = raced.context.recipe.edit(changes)
    return threshold_for(recipe, replay.problem, replay.out_of_fold("linear"))


def test_the_users_threshold_comes_first_then_the_payoffs(two_classes):
    assert chosen(two_classes, {}) is None
    assert chosen(two_classes, CALLS) == pytest.approx(20 / (80 + 20), abs=0.08)
    assert chosen(two_classes, CALLS | {"goal.threshold": 0.7}) == 0.7


def test_a_payoff_that_never_pays_acts_on_no_one(two_classes):
    sweep = two_classes.ask(SWEEP, changes={"goal.payoff": {"tp": -1, "fp": -5}})
    assert sweep.at(sweep.best).acted == 0


def test_several_classes_have_no_threshold(three_classes):
    assert chosen(three_classes, {"goal.threshold": 0.2}) is None
    with pytest.raises(WorkbenchError, match="two classes"):
        three_classes.ask(SWEEP)


def test_every_view_uses_the_one_threshold(two_classes):
    sweep, confusion, scores = (
        two_classes.ask(each, changes=CALLS) for each in (SWEEP, CONFUSION, SCORES)
    )
    assert sweep.best == confusion.threshold == scores.threshold == chosen(two_classes, CALLS)
    best = sweep.at(sweep.best)
    kept = two_classes.ask(CONFUSION, changes=CALLS | {"goal.threshold": sweep.best})
    assert kept.counts == [[best.tn, best.fp], [best.fn, best.tp]]
    assert best.profit == max(sweep.profits)
    assert scores.scores["profit"].value < best.profit / sweep.rows  # not picked on its own rows


def test_a_payoff_column_is_read_row_by_row(two_classes):
    sweep = two_classes.ask(SWEEP, changes={"goal.payoff": {"tp": "value", "fp": -20}})
    problem = two_classes.replay.problem
    expected = problem.X["value"][problem.y == 1].sum() - 20 * (problem.y == 0).sum()
    assert sweep.everyone.profit == pytest.approx(expected)
