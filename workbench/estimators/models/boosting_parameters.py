"""What a recipe may set of LightGBM and CatBoost, and which settings need which others."""

from collections.abc import Iterator

from workbench.estimators.models.objectives import (
    CATBOOST_OBJECTIVES,
    LIGHTGBM_OBJECTIVES,
    lightgbm_name,
    lightgbm_objective,
)
from workbench.estimators.models.spec import Params, Refusal, Shape
from workbench.estimators.models.values import (
    COUNT,
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    Values,
    number,
    one_of,
    whole,
)

NAME = Values("a name in quotes", lambda value: isinstance(value, str))

LIGHTGBM_PARAMETERS = {
    "learning_rate": POSITIVE,
    "num_leaves": whole(2, 131_072),
    "min_child_samples": whole(0),
    "colsample_bytree": SHARE,
    "reg_lambda": NOT_NEGATIVE,
    "max_bin": whole(2),
    "iterations": COUNT,
    "max_depth": whole(-1),
    "subsample": SHARE,
    "subsample_freq": whole(0),
    "reg_alpha": NOT_NEGATIVE,
    "extra_trees": FLAG,
    "min_split_gain": NOT_NEGATIVE,
    "min_child_weight": NOT_NEGATIVE,
    "path_smooth": NOT_NEGATIVE,
    "feature_fraction_bynode": SHARE,
    "max_delta_step": NOT_NEGATIVE,
    "objective": NAME,
    "alpha": POSITIVE,
    "fair_c": POSITIVE,
    "tweedie_variance_power": number("a number from 1 and below 2", lambda power: 1 <= power < 2),
}
# Only where the preparation hands categories over as they are.
LIGHTGBM_CATEGORY_PARAMETERS = {
    "min_data_per_group": COUNT,
    "cat_smooth": NOT_NEGATIVE,
    "cat_l2": NOT_NEGATIVE,
    "max_cat_to_onehot": COUNT,
}
LIGHTGBM_ALIASES = {
    **dict.fromkeys(("n_estimators", "num_iterations", "num_boost_round"), "iterations"),
    **dict.fromkeys(("loss", "loss_function"), "objective"),
    "eta": "learning_rate",
    "max_leaves": "num_leaves",
    "min_data_in_leaf": "min_child_samples",
    "min_samples_leaf": "min_child_samples",
    "min_sum_hessian_in_leaf": "min_child_weight",
    "min_gain_to_split": "min_split_gain",
    "feature_fraction": "colsample_bytree",
    "colsample_bynode": "feature_fraction_bynode",
    "bagging_fraction": "subsample",
    "bagging_freq": "subsample_freq",
    "lambda_l2": "reg_lambda",
    "lambda_l1": "reg_alpha",
}
LIGHTGBM_OPTIONS = {
    "alpha": ("quantile", "huber"),
    "fair_c": ("fair",),
    "tweedie_variance_power": ("tweedie",),
}

CATBOOST_PARAMETERS = {
    "learning_rate": SHARE,
    "depth": whole(1, 16),
    "l2_leaf_reg": NOT_NEGATIVE,
    "border_count": whole(1, 65_535),
    "iterations": COUNT,
    "random_strength": NOT_NEGATIVE,
    "rsm": SHARE,
    "subsample": SHARE,
    "min_data_in_leaf": COUNT,
    "grow_policy": one_of("SymmetricTree", "Depthwise", "Lossguide"),
    "boosting_type": one_of("Plain", "Ordered"),
    "bootstrap_type": one_of("Bayesian", "Bernoulli", "MVS", "No"),
    "bagging_temperature": NOT_NEGATIVE,
    "leaf_estimation_iterations": COUNT,
    "loss_function": NAME,
}
CATBOOST_CATEGORY_PARAMETERS = {
    "one_hot_max_size": whole(0, 255),
    "max_ctr_complexity": whole(1, 15),
}
CATBOOST_ALIASES = {
    **dict.fromkeys(("n_estimators", "num_boost_round", "num_trees"), "iterations"),
    "eta": "learning_rate",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "max_bin": "border_count",
    "colsample_bylevel": "rsm",
    "min_child_samples": "min_data_in_leaf",
    "objective": "loss_function",
}
CATBOOST_REQUIRED_OPTIONS = {
    "Tweedie": "variance_power=1.5",
    "Huber": "delta=1",
    "Lq": "q=1.5",
    "Expectile": "alpha=0.5",
    "Focal": "focal_alpha=0.5;focal_gamma=2",
}


def lightgbm_loss(shape: Shape) -> Params:
    """The parameters that make it optimise the metric."""
    if shape.quantile:
        return {"objective": "quantile", "alpha": shape.quantile}
    if shape.metric == "tweedie":
        return {"objective": "tweedie", "tweedie_variance_power": shape.power}
    if shape.power:
        return {"objective": shape.metric}
    return {"objective": "l1"} if shape.metric == "mae" and not shape.monotone else {}


def catboost_loss(shape: Shape) -> Params:
    names = {
        "mae": "MAE",
        "poisson": "Poisson",
        "tweedie": f"Tweedie:variance_power={shape.power}",
        "pinball": f"Quantile:alpha={shape.quantile}",
    }
    return {"loss_function": names[shape.metric]} if shape.metric in names else {}


def lightgbm_implied(params: Params, shape: Shape) -> Params:
    """LightGBM samples rows only if it is also told how often."""
    return {"subsample_freq": 1} if "subsample" in params else {}


def lightgbm_refusals(params: Params, shape: Shape) -> Iterator[Refusal]:
    name = lightgbm_name(params.get("objective"))
    suited = [*LIGHTGBM_OBJECTIVES]
    if shape.classes:
        suited = ["binary" if shape.classes == 2 else "multiclass"]
    if name not in suited:
        yield "objective", f"must be {one_of(*suited).words} for this target"
    for option, objectives in LIGHTGBM_OPTIONS.items():
        if name not in objectives:
            yield option, f"has an effect only with the objective {' or '.join(objectives)}"
    if name == "quantile" and params.get("alpha", 0) >= 1:
        yield "alpha", "must be below 1, as it is the quantile"
    if "subsample" not in params and params.get("subsample_freq"):
        yield "subsample_freq", "has an effect only with `subsample`"
    if params.get("subsample", 1) < 1 and params.get("subsample_freq") == 0:
        yield "subsample", "has no effect with `subsample_freq = 0`"


def linear_plus_trees_refusals(params: Params, shape: Shape) -> Iterator[Refusal]:
    yield from lightgbm_refusals(params, shape)
    if lightgbm_objective(params).log_link:
        yield "objective", "has a log link, which the linear part lacks. Use `lightgbm`"


def catboost_implied(params: Params, shape: Shape) -> Params:
    """Each way to sample rows has its own parameter, and the default way depends on the loss."""
    if "bagging_temperature" in params:
        return {"bootstrap_type": "Bayesian"}
    multiclass = shape.classes > 2 or params.get("loss_function") == "MultiClass"
    return {"bootstrap_type": "Bernoulli"} if "subsample" in params and multiclass else {}


def catboost_refusals(params: Params, shape: Shape) -> Iterator[Refusal]:
    name, _, options = params.get("loss_function", "").partition(":")
    suited = [*CATBOOST_OBJECTIVES]
    if shape.classes == 2:
        suited = ["MultiClass", "Logloss", "CrossEntropy", "Focal"]
    elif shape.classes:
        suited = ["MultiClass"]
    if name not in suited:
        yield "loss_function", f"must be {one_of(*suited).words} for this target"
    elif name in CATBOOST_REQUIRED_OPTIONS and not options:
        yield "loss_function", f"needs its option, as in {name}:{CATBOOST_REQUIRED_OPTIONS[name]}"
    if params.get("grow_policy", "SymmetricTree") == "SymmetricTree":
        yield "min_data_in_leaf", "has an effect only with the `grow_policy` Depthwise or Lossguide"
    elif params.get("boosting_type") == "Ordered":
        yield "boosting_type", "works only with the `grow_policy` SymmetricTree"
    bootstrap = params.get("bootstrap_type")
    if bootstrap in ("Bayesian", "No"):
        yield "subsample", f"has no effect with the `bootstrap_type` {bootstrap}"
    if bootstrap != "Bayesian":
        yield "bagging_temperature", "has an effect only with the `bootstrap_type` Bayesian"
