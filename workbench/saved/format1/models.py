"""A saved model of format 1, as today's estimators with the same predictions."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.svm import SVC

from workbench.base.step_context import StepContext
from workbench.estimators.blend import Member, blend_of, combined
from workbench.estimators.boosting import import_lightgbm
from workbench.estimators.clustering.partition import Partition
from workbench.estimators.clustering.placement import Placement
from workbench.estimators.clustering.segmenter import Segmenter
from workbench.estimators.models import boosting, formula, kernels, neural
from workbench.estimators.models.balance import UniformPriorClassifier, with_balanced_classes
from workbench.estimators.models.spec import Shape
from workbench.estimators.scalers import target_scaler
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.saved.format1.preparations import migrated_preparation
from workbench.saved.format1.stand_ins import kind_of
from workbench.saved.format1.steps import fitted, learnt, migrated_steps, standard_scaler


def migrated(old: Any, path: Path) -> Any:
    """A model; or from the file of a run's fold models, a list of them."""
    if kind_of(old) == "Segmenter":
        return _segmenter(old)
    models = [_pipeline(old, part) for part in old.parts_]
    return models if path.name.endswith(".folds.skops") else models[0]


def _segmenter(old: Any) -> Segmenter:
    steps, was = migrated_steps(old.features_), old.partition_
    placement = fitted(Placement(old.placement_.scale), **learnt(old.placement_))
    placement.preparation_ = migrated_preparation(placement.preparation_, StepContext())
    placement.n_features_in_ = steps[0].n_features_in_
    partition = fitted(Partition(was.model, was.params, was.seed), **learnt(was))
    partition.clusterer_ = partition.unfitted((was.rule_.n_features_in_,) * 2)
    new = Segmenter(clone(steps), clone(placement), clone(partition))
    return fitted(new, steps_=steps, placement_=placement, partition_=partition)


def _pipeline(old: Any, part: Any) -> StepPipeline:
    steps, blends = migrated_steps(part.features), {}
    prepared = {s: migrated_preparation(p, steps.context) for s, p in part.preparations.items()}
    for member in old.members:
        learner = part.learners[member.name]
        pair = [("preparation", prepared[member.preparation.style]), ("model", _model(learner))]
        blend = blend_of(
            member.name, Member(pair), getattr(learner, "present_", []), learner.classes
        )
        blends[member.name] = fitted(blend, rows_=learner.rows_)
    weights = [member.weight for member in old.members]
    return steps.with_model(combined(blends, weights, scale=old.scale, shift=old.shift))


def _model(learner: Any) -> Any:
    if learner.classes:
        if learner.estimator_ is None:
            return DummyClassifier().fit([[0]], [0])
        model = _estimator(learner.estimator_, len(learner.present_), learner.balanced)
        model = with_balanced_classes(model) if learner.balanced else model
        if isinstance(model, UniformPriorClassifier):
            labels = np.arange(len(learner.present_))
            fitted(model, estimator_=model.estimator, counts_=1 / learner.tilt_, classes_=labels)
        return model
    model = DummyRegressor().fit([[0]], [0])
    if learner.estimator_ is not None:
        model = _estimator(learner.estimator_, 0, balanced=False)
    # Without `standardise`, its centre and spread are 0 and 1, unless the target was constant.
    scaler = target_scaler(learner.target, True, learner.headroom)
    *curves, standard = [step for _, step in getattr(scaler, "steps", [("", scaler)])]
    vars(standard).update(vars(standard_scaler([learner.centre_], [learner.spread_])))
    for curve in curves if learner.target == "log" else ():
        fitted(curve, offset_=learner.offset_, ceiling_=learner.ceiling_)
    unfitted = target_scaler(learner.target, learner.standardise, learner.headroom)
    scaled = TransformedTargetRegressor(clone(model), transformer=unfitted, check_inverse=False)
    return fitted(scaled, regressor_=model, transformer_=scaler, _training_dim=1)


def _estimator(old: Any, classes: int, balanced: bool) -> Any:
    kind, shape = kind_of(old), Shape(0, 0, classes, "", getattr(old, "seed", 0), balanced)
    labels: dict[str, Any] = {"classes_": np.arange(classes)} if classes else {}
    if kind is None:
        return old
    if kind == "ProbableSVC":
        new = kernels.CalibratedSVC(SVC(**old.params), old.seed)
        return fitted(new, svc_=old.machine_, link_=old.link_, **labels)
    if kind == "GaussianProcess":
        keys = ("stiffness", "scale_rows", "most_rows", "steps")
        process = kernels.process({key: getattr(old, key) for key in keys}, shape)
        return fitted(process, **learnt(old), **labels)
    params = old.params | {"iterations": old.iterations}
    if kind == "Formula":
        return fitted(formula.make_formula(params, shape), **learnt(old))
    if kind == "Network":
        state = {
            "mean_": old.centre_,
            "sizes_": old.sizes_,
            "coefs_": old.snapshots_[old.iterations],
        }
        return fitted(neural.make_network(params, shape), **state, **labels)
    if kind == "CatBoost":
        model = boosting.make_catboost(params, shape)
        model.__setstate__(model.__getstate__() | {"__model": old.model_.__getstate__()["__model"]})
        return model
    trees = _lightgbm(boosting.make_lightgbm(dict(params), shape), old, classes)
    if kind == "LightGBM":
        return trees
    return fitted(boosting.make_linear_plus_trees(params, shape), linear_=old.linear_, trees_=trees)


def _lightgbm(model: Any, old: Any, classes: int) -> Any:
    """LightGBM's estimators cannot be given a booster, so one is fitted and then overwritten."""
    columns = import_lightgbm().Booster(model_str=old.trees_.text).num_feature()
    y = np.arange(max(classes, 2))
    model.set_params(n_estimators=1).fit(np.zeros((len(y), columns)), y)
    model.booster_.model_from_string(old.trees_.text).best_iteration = old.iterations
    return model.set_params(n_estimators=old.iterations)
