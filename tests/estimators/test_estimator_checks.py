"""Every estimator of Workbench's own, under scikit-learn's estimator checks."""

import inspect
import pkgutil
from importlib import import_module

import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OrdinalEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from workbench import estimators
from workbench.base.step_catalog import step_classes
from workbench.estimators.encoders import CrossFittedTargetEncoder
from workbench.estimators.formula.estimator import EquationRegressor
from workbench.saved import names as saved

TREES = {"n_estimators": 5, "min_child_samples": 2, "n_jobs": 1, "verbose": -1}


def first_column(X):
    return X[:, 0]


ESTIMATORS = [
    *(kind.transformer() for kind in step_classes().values()),
    saved.ColumnTypes(),
    saved.Skipped(),
    *(saved.Preparation(style) for style in ("linear", "spline", "crossed")),
    saved.LevelLookup(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
    saved.TargetMeans(),
    CrossFittedTargetEncoder(),
    saved.Crosses(),
    saved.LongTailScaler(),
    saved.PiecewiseLinearEncoder(),
    saved.MedianImputer(strategy="median"),
    saved.LogScale(),
    saved.UnitScale(),
    saved.BlendClassifier([("linear", LogisticRegression())]),
    saved.BlendRegressor([("linear", Ridge())]),
    saved.UniformPriorClassifier(KNeighborsClassifier()),
    saved.CalibratedSVC(SVC()),
    saved.ProcessClassifier(steps=2),
    saved.ProcessRegressor(steps=2),
    saved.NetworkClassifier((8,), learning_rate=0.05, iterations=15),
    saved.NetworkRegressor((8,), learning_rate=0.05, iterations=15),
    saved.LossNetworkRegressor((8,), learning_rate=0.05, iterations=30, quantile=0.5),
    saved.SignConstrainedClassifier(LogisticRegression()),
    saved.SignConstrainedRegressor(Ridge()),
    saved.LinearPlusTreesClassifier(LogisticRegression(), LGBMClassifier(**TREES)),
    saved.LinearPlusTreesRegressor(Ridge(), LGBMRegressor(**TREES)),
    saved.FormulaRegressor(size=3, stages=1),
    EquationRegressor(first_column),
    saved.Placement(),
    saved.Partition(),
]
# The checks make up arrays, and these take only the columns of one table, by name. Each is tested
# on its table: with `clone` and `cross_val_score` in test_api.py, or in test_contract.py.
FOR_ONE_TABLE = {"EffectBlend", "Member", "Segmenter", "StepPipeline"}
FOR_ONE_TABLE |= {"TableClassifier", "TableClusterer", "TableRegressor"}
FOR_TEXT = {"TermWeights", "TextRidge", "TextScores"}  # which test_text_models.py covers
FOR_KEYS = {"CellMeans", "CombinationMeans"}  # and test_combinations.py these
NEED_WEIGHTS = {"InContextClassifier", "InContextRegressor"}  # tests/pretrained checks these

# It refuses one row in words for people, where the check looks for "1 sample".
ONE_ROW = ["check_fit2d_1sample"]
# Cross-fitting makes `fit_transform` differ from `transform`, as in scikit-learn's TargetEncoder.
CROSS_FITTED = ["check_transformer_general", "check_transformer_data_not_an_array"]
# These checks subtract one output from another, and bins are labels.
LABELS = ["check_estimators_pickle", "check_fit_idempotent", "check_pipeline_consistency"]
LABELS += ["check_methods_sample_order_invariance", "check_methods_subset_invariance"]
EXCEPTIONS = {
    "Binner": LABELS + CROSS_FITTED,
    "CrossFittedTargetEncoder": CROSS_FITTED,
    "EquationRegressor": ["check_regressors_train"],  # its equation is given, and not learnt
    "LeafEncoder": ONE_ROW,
    "Placement": ONE_ROW,
    "ProbeSelector": ONE_ROW,
    "TargetMeans": ONE_ROW + CROSS_FITTED,
}


def own_estimators():
    modules = pkgutil.walk_packages(estimators.__path__, f"{estimators.__name__}.")
    return {
        kind
        for module in modules
        for _, kind in inspect.getmembers(import_module(module.name), inspect.isclass)
        if issubclass(kind, BaseEstimator) and kind.__module__.startswith("workbench.")
    }


def test_every_estimator_is_checked_or_named():
    checked = {type(each) for each in ESTIMATORS}
    unchecked = {k.__name__ for k in own_estimators() - checked if not k.__subclasses__()}
    assert unchecked == FOR_ONE_TABLE | FOR_TEXT | FOR_KEYS | NEED_WEIGHTS


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_an_estimator_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert set(failed) == set(EXCEPTIONS.get(type(estimator).__name__, ())), failed
