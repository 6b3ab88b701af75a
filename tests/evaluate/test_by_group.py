import numpy as np
import pytest
from sklearn import metrics

from workbench.base.errors import WorkbenchError
from workbench.checks.due_checks import inspect
from workbench.deploy.save_model import ship
from workbench.evaluate.by_group import BY_GROUP
from workbench.evaluate.classification import CONFUSION, CURVES
from workbench.evaluate.coefficients import COEFFICIENTS
from workbench.evaluate.dependence import DEPENDENCE
from workbench.evaluate.permutation_importance import PERMUTATION
from workbench.evaluate.regression import FIT
from workbench.evaluate.row_explanation import WHY
from workbench.evaluate.slices import SLICES
from workbench.evaluate.threshold_sweep import SWEEP
from workbench.models.replay import Replay

WITHOUT_SEX = {"steps": [{"op": "drop_columns", "columns": ["sex"]}], "models.names": ["linear"]}


@pytest.fixture(scope="module")
def weighted(make_run, policies):
    goal = {"goal.target": "claimed", "goal.weight": "share", "goal.metric": "log_loss"}
    context, run = make_run(policies("claimed"), goal | WITHOUT_SEX)
    proba = Replay.open(context, run.id).out_of_fold("linear")[:, 1]
    return context, {"run": run.id, "model": "linear"}, proba


def test_each_group_of_a_column_that_no_model_saw_has_scikit_learns_figures(weighted):
    context, which, proba = weighted
    found, X = context.result(BY_GROUP, column="sex", **which), context.problem.X
    assert found.groups[0].label == "all rows"
    for group in found.groups[1:]:
        rows = (X.sex == group.label).to_numpy()
        y, said, weights = context.problem.y[rows], proba[rows], X.share[rows]
        rates = metrics.confusion_matrix(y, said >= 0.5, sample_weight=weights, normalize="true")
        expected = {
            "false positive rate": rates[0, 1],
            "false negative rate": rates[1, 0],
            "called positive": np.average(said >= 0.5, weights=weights),
            "calibration gap": np.average(said - y, weights=weights),
        }
        assert group.rows == rows.sum()
        assert group.score.value == pytest.approx(metrics.log_loss(y, said, sample_weight=weights))
        for name, value in expected.items():
            figure = group.figures[name]
            assert figure.value == pytest.approx(value) and figure.low < value < figure.high
    assert len(context.result(BY_GROUP, column="power", **which).groups) == 7
    with pytest.raises(WorkbenchError, match="sex"):
        context.result(BY_GROUP, column="sexx", **which)


def test_all_rows_make_the_matrixs_mistakes_at_a_tuned_threshold(weighted):
    context, which, _ = weighted
    priced = context.recipe.edit({"goal.payoff": {"tp": 80, "fp": -20}})
    context = context.with_recipe(priced)
    everyone = context.result(BY_GROUP, column="sex", **which).groups[0]
    recall = context.result(CONFUSION, **which).classes[1].recall
    assert everyone.figures["false negative rate"].value == pytest.approx(1 - recall)


def test_curves_confusion_and_thresholds_count_the_weights(weighted):
    context, which, proba = weighted
    y, weights = context.problem.y, {"sample_weight": context.problem.X.share}
    areas = [
        metrics.roc_auc_score(y[rows], proba[rows], sample_weight=context.problem.weights[rows])
        for _, rows in context.problem.folds
    ]
    assert context.result(CURVES, **which).classes[0].auc == pytest.approx(np.mean(areas))
    precision = metrics.precision_score(y, proba >= 0.5, **weights)
    assert context.result(CONFUSION, **which).classes[1].precision == pytest.approx(precision)
    assert context.result(SWEEP, **which).at(0.5).precision == pytest.approx(precision, abs=0.005)


def test_the_report_compares_the_groups_that_are_asked_for(weighted, cli, tmp_path):
    context, which, _ = weighted
    ship(context, *which.values())
    for flags, column in (([], "sex"), (["--by", "area"], "area")):
        assert cli("export", context.project.folder, "--report", "r.html", *flags).exit_code == 0
        page = (tmp_path / "r.html").read_text()
        assert page.count(", out of fold</h3>") >= 1 and f"By {column}, out of fold" in page
        assert "False negative rate" in page and "weighted by<td>share" in page


def test_every_explanation_and_check_copes_with_an_exposure(make_run, policies):
    goal = {"goal.target": "claims", "goal.exposure": "years", "goal.weight": "share"}
    context, run = make_run(policies("claims", 1500), goal | WITHOUT_SEX)
    which = {"run": run.id, "model": "linear"}
    equation = context.result(COEFFICIENTS, **which).equations[0]
    slopes = {term.term: term.per_unit for term in equation.terms}
    assert slopes["age"] == pytest.approx(-0.03, abs=0.006) and abs(equation.intercept) < 0.8
    ranking = context.result(PERMUTATION, probes=True, **which)
    assert {tuple(each.columns) for each in ranking.weights} == {("age",), ("power",), ("area",)}
    assert context.result(DEPENDENCE, **which).curves[0].column == "age"
    why = context.result(WHY, row=int(context.problem.X.index[0]) + 1, **which)
    assert why.usual + sum(each.value for each in why.contributions) == pytest.approx(why.predicted)
    assert abs(context.result(FIT, **which).bias.value) < 0.05
    assert context.result(SLICES, **which).tried
    found = inspect(context, run)
    assert not found.failed and not [each for each in found.findings if each.severity != "info"]
