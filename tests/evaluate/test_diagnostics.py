import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from workbench.evaluate.classification import (
    CONFUSION,
    CURVES,
    class_curves,
    reliability,
)
from workbench.evaluate.regression import FIT
from workbench.evaluate.slices import SLICES, _sure_z, cut_column, find_slices
from workbench.evaluate.worst_rows import WORST


def test_curves_enclose_the_areas_that_scikit_learn_finds():
    rng = np.random.default_rng(0)
    probability = rng.beta(1, 6, 5000)
    hit = rng.random(5000) < probability
    found = class_curves("yes", hit, probability)
    roc, precision = found.roc.series[0], found.precision_recall.series[0]
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(
        sk.roc_auc_score(hit, probability), abs=0.002
    )
    expected = sk.average_precision_score(hit, probability)
    assert np.trapezoid(precision.y, precision.x) == pytest.approx(expected, abs=0.01)
    tenth = next(top for top in found.tops if top.share == 0.1)
    assert tenth.lift == pytest.approx(hit[np.argsort(-probability)[:500]].mean() / hit.mean())
    assert found.calibration_error < 0.02
    assert class_curves("yes", hit, probability / 2).calibration_error == pytest.approx(
        probability.mean() / 2, abs=0.01
    )


def test_one_probability_for_every_row_has_no_lift_and_one_bin():
    hit, probability = np.arange(200) < 50, np.full(200, 0.25)
    assert [top.lift for top in class_curves("yes", hit, probability).tops] == pytest.approx(
        [1] * 5
    )
    assert [each.tolist() for each in reliability(hit, probability)] == [[0.25], [0.25], [200]]


def test_each_of_several_classes_is_reported(three_classes):
    replay, found = three_classes.replay, three_classes.ask(CONFUSION)
    y, labels = replay.problem.y, replay.out_of_fold("linear").argmax(axis=1)
    assert found.counts == sk.confusion_matrix(y, labels).tolist()
    expected = np.transpose(sk.precision_recall_fscore_support(y, labels))
    reported = [[c.precision, c.recall, c.f1, c.rows] for c in found.classes]
    assert np.allclose(reported, expected)
    assert [each.label for each in three_classes.ask(CURVES).classes] == three_classes.run.classes


def test_rows_beyond_their_folds_training_range_are_marked(numbers):
    problem, found = numbers.replay.problem, numbers.ask(FIT)
    X = problem.X[["a", "b", "noise"]]
    beyond = sum(
        ((X.iloc[scored] < X.iloc[train].min()) | (X.iloc[scored] > X.iloc[train].max()))
        .any(axis=1)
        .sum()
        for train, scored in problem.folds
    )
    plain, marked, _ = found.actual.series
    assert found.outside == len(marked.x) == beyond > 0
    assert sorted(plain.y + marked.y) == sorted(problem.y)
    assert found.coverage.value == pytest.approx(0.9, abs=0.03)
    assert sum(band.rows for band in found.bands) == sum(found.residuals[1].series[0].y) == len(X)


def test_the_holdout_is_described_only_when_asked_for(numbers):
    assert (numbers.ask(FIT).rows, numbers.ask(FIT, holdout=True).rows) == (720, 180)


def test_the_noisy_region_is_the_only_clearly_weak_slice(numbers):
    sure = [each for each in numbers.ask(SLICES).slices if each.sure]
    assert [each.rule for each in sure] == ["region = east"]
    assert sure[0].ratio == pytest.approx(5, rel=0.2)


def test_a_model_that_ignores_a_column_is_biased_along_it(numbers):
    first = numbers.ask(SLICES, "baseline", by_bias=True).slices[0]
    assert first.sure
    assert "a" in first.columns
    assert abs(first.bias) > 4
    assert not any(each.sure for each in numbers.ask(SLICES, by_bias=True).slices)


def slices_of(seed, planted):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: pd.Categorical(rng.choice(list("wxyz"), 2000)) for name in "abcdef"})
    losses = rng.lognormal(size=2000) * np.where((X.a == "w") & (X.b == "x"), planted, 1)
    found, tried = find_slices([cut_column(X[name]) for name in X], losses)
    return [weak for weak in found if weak.z > _sure_z(tried)]


def test_an_even_model_seldom_has_a_weak_slice_and_a_pair_is_found():
    assert sum(bool(slices_of(seed, 1)) for seed in range(20)) <= 1
    rules = [{cut.rules[part] for cut, part in weak.conditions} for weak in slices_of(0, 5)]
    assert {"a = w", "b = x"} in rules


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([0.0] * 70 + list(range(1, 30)) + [np.nan, np.inf]),
        pd.Series(range(100)),
        pd.Series(np.linspace(47.6001, 47.6002, 100)),
        pd.Series([1.0] * 95 + list(np.linspace(0, 0.9, 20))),
        pd.Series([np.nan] * 9),
        pd.Series([*pd.date_range("2020", periods=50), pd.NaT]),
        pd.Series([*map(str, range(80)), None], dtype="category"),
    ],
)
def test_every_cell_falls_in_a_part_with_its_own_rule(column):
    cut = cut_column(column.rename("x"))
    rules = pd.Series(np.take(cut.rules, cut.codes))
    assert len(set(cut.rules)) == len(cut.rules)
    assert ((rules == "x is empty") == column.isna()).all()


def test_a_rule_is_true_of_its_rows():
    column = pd.Series(np.arange(1.0, 101), name="x")
    cut = cut_column(column)
    assert cut.rules[:5:2] == ["x ≤ 21", "41 < x ≤ 61", "x > 81"]
    assert column[cut.codes == 2].agg(["min", "max"]).tolist() == [42, 61]


def test_the_worst_rows_are_numbered_as_in_the_table(numbers, two_classes):
    misses, frame = numbers.ask(WORST).misses, numbers.context.table.frame
    assert [miss.actual for miss in misses] == frame.y[[miss.row - 1 for miss in misses]].tolist()
    errors = numbers.replay.problem.y - numbers.replay.out_of_fold("linear")
    assert abs(misses[0].error) == pytest.approx(np.abs(errors).max())
    first = two_classes.ask(WORST).misses[0]
    assert {first.actual, first.predicted} == {"yes", "no"}
    assert first.error < 0.1
