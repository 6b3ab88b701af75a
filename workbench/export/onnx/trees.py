"""Forests and boosted trees, as sums of leaves.

skl2onnx and onnxmltools list the nodes. Their whole converters would round the thresholds to
float32, which sends rows down the wrong branch, so the node that holds them is made here.
"""

import json
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper
from skl2onnx.common import tree_ensemble

from workbench.estimators.blocks import integer_codes
from workbench.export.onnx.graph import ML, Tensor, UnconvertibleError, side_by_side
from workbench.export.onnx.preparation import Prepared

Attributes = dict[str, Any]

# Over ten times a default forest's. So many take 400 MB, and a whole ONNX file holds 2 GB.
MOST_NODES = 10_000_000


def _require_room(nodes: int) -> None:
    if nodes > MOST_NODES:
        raise UnconvertibleError(f"the trees have {nodes:,} nodes, and the most is {MOST_NODES:,}")


def _summed(x: Tensor, attributes: Attributes, outputs: int) -> Tensor:
    """It compares and adds in doubles. Only the sum is rounded to float32, as the operator says."""
    lists = {
        key.replace("class_", "target_"): np.asarray(values)
        for key, values in attributes.items()
        if key.startswith(("nodes_", "target_", "class_")) and key != "nodes_hitrates"
    }
    kept = lists["target_weights"] != 0  # most leaves of a forest hold few of the classes
    kept[0] = True
    lists |= {key: values[kept] for key, values in lists.items() if key.startswith("target_")}
    doubles = {
        f"{key}_as_tensor": numpy_helper.from_array(lists.pop(key).astype(float))
        for key in ("nodes_values", "target_weights")
    }
    rest = {key: values.tolist() for key, values in lists.items()}
    return x.op("TreeEnsembleRegressor", domain=ML, n_targets=outputs, **doubles, **rest).cast()


def forest(fitted: Any, given: Prepared) -> Tensor:
    """The mean of its trees: a number, or the share of each class."""
    trees = [each.tree_ for each in getattr(fitted, "estimators_", [fitted])]
    _require_room(sum(tree.node_count for tree in trees))
    attributes = tree_ensemble.get_default_tree_regressor_attribute_pairs()
    for number, tree in enumerate(trees):
        tree_ensemble.add_tree_to_attribute_pairs(
            attributes, False, tree, number, 1 / len(trees), 0, leaf_weights_are_counts=False
        )
    # skl2onnx sends every missing value to the right.
    to_left = np.concatenate([tree.missing_go_to_left for tree in trees])
    attributes["nodes_missing_value_tracks_true"] = to_left
    return _summed(given.matrix.as_float32(), attributes, trees[0].value.shape[2])


def lightgbm_scores(booster: Any, x: Tensor) -> Tensor:
    """The raw scores, up to its best iteration."""
    from onnxmltools.convert.lightgbm.operator_converters import LightGbm  # it loads LightGBM

    dumped, info = LightGbm.dump_booster_model(booster)
    LightGbm.modify_tree_for_rule_in_set(dumped, use_float=True, info=info)
    attributes = tree_ensemble.get_default_tree_classifier_attribute_pairs()
    outputs = dumped["num_tree_per_iteration"]
    for k, tree in enumerate(dumped["tree_info"]):
        LightGbm._parse_tree_structure(k, k % outputs, 1.0, tree["tree_structure"], attributes)
    # A runtime wants a tree's nodes in the order of their ids.
    order = np.lexsort((attributes["nodes_nodeids"], attributes["nodes_treeids"]))
    nodes = {key: np.array(v)[order] for key, v in attributes.items() if key.startswith("nodes_")}
    return _summed(x, attributes | nodes, outputs)


def catboost_scores(fitted: Any, given: Prepared) -> Tensor:
    """The raw scores. CatBoost's own export to ONNX takes no categories."""
    with TemporaryDirectory() as folder:
        fitted.save_model(str(path := Path(folder, "model.json")), format="json")
        dumped = json.loads(path.read_bytes())
    if "oblivious_trees" not in dumped:
        raise UnconvertibleError("the trees are not symmetric, because of `grow_policy`")
    trees = [each | {"splits": each["splits"] or []} for each in dumped["oblivious_trees"]]
    _require_room(sum(2 ** (len(tree["splits"]) + 1) for tree in trees))
    numbers = dumped["features_info"].get("float_features", [])
    x, flags = _with_category_splits(fitted, dumped["features_info"], trees, given)
    pieces = []
    for number, tree in enumerate(trees):
        questions: list[tuple[int, Any, bool]] = []
        for split in reversed(tree["splits"]):  # the last one is the highest bit of a leaf's index
            if split["split_type"] == "FloatFeature":
                feature = numbers[split["float_feature_index"]]
                border, if_missing = np.float32(split["border"]), feature["nan_value_treatment"]
                questions.append((feature["flat_feature_index"], border, if_missing == "AsTrue"))
            else:
                questions.append((flags[split["split_index"]], 0.5, False))
        pieces.append(_symmetric_tree(number, questions, tree["leaf_values"]))
    attributes = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
    scale, bias = dumped["scale_and_bias"]
    return _summed(x, attributes, int(attributes["target_ids"].max()) + 1) * scale + bias


def _symmetric_tree(number: int, questions: list[Any], leaf_values: list[float]) -> Attributes:
    """Each level asks one question: a column, what it must exceed, and the answer for missing."""
    leaves = 2 ** len(questions)
    ids, outputs = np.arange(2 * leaves - 1), len(leaf_values) // leaves
    asked = np.repeat([*questions, (0, 0, 0)], 2 ** np.arange(len(questions) + 1), axis=0)
    is_branch = ids < leaves - 1
    return {
        "nodes_treeids": np.full(len(ids), number),
        "nodes_nodeids": ids,
        "nodes_modes": np.where(is_branch, "BRANCH_GT", "LEAF"),
        "nodes_featureids": asked[:, 0].astype(int),
        "nodes_values": asked[:, 1],
        "nodes_missing_value_tracks_true": asked[:, 2].astype(int),
        "nodes_falsenodeids": (2 * ids + 1) * is_branch,
        "nodes_truenodeids": (2 * ids + 2) * is_branch,
        "target_treeids": np.full(len(leaf_values), number),
        "target_nodeids": np.repeat(ids[~is_branch], outputs),
        "target_ids": np.tile(np.arange(outputs), leaves),
        "target_weights": leaf_values,
    }


def _with_category_splits(
    fitted: Any, features: dict[str, Any], trees: list[Any], given: Prepared
) -> tuple[Tensor, dict[int, int]]:
    """The matrix with a flag for each split on a category, and the column of each such split.

    Those splits go by hashes and counters, so CatBoost is asked which way it sends each level.
    """
    import catboost

    blocks, width = [given.matrix.as_float32()], len(fitted.feature_names_)
    if not given.levels:
        return blocks[0], {}
    codes = np.arange(max(given.levels) + 1)[:, None]
    every_level = np.zeros((len(codes), width))
    every_level[:, : len(given.levels)] = np.where(codes < given.levels, codes, -1)
    categories = list(range(len(given.levels)))
    pool = catboost.Pool(integer_codes(every_level, len(categories)), cat_features=categories)
    owners, answers = _categories_of_splits(features), dict[int, np.ndarray]()
    for number, tree in enumerate(trees):
        bits = {each["split_index"]: bit for bit, each in enumerate(tree["splits"])}
        if new := [split for split in bits if split in owners and split not in answers]:
            leaves = fitted.calc_leaf_indexes(pool, number, number + 1, thread_count=1)[:, 0]
            answers |= {split: (leaves >> bits[split] & 1).astype(bool) for split in new}
    splits = sorted(answers, key=owners.__getitem__)
    for category, own in groupby(splits, owners.__getitem__):
        table = np.column_stack([answers[split][: given.levels[category] + 1] for split in own])
        blocks.append(given.matrix.columns([category]).cast(TensorProto.INT64).rows_of(table))
    return side_by_side(blocks), {split: width + k for k, split in enumerate(splits)}


def _categories_of_splits(features: dict[str, Any]) -> dict[int, int]:
    """CatBoost numbers its splits: those on numbers, then on one level, then on counters."""
    first = sum(len(each.get("borders") or ()) for each in features.get("float_features", ()))
    categories = features["categorical_features"]
    owners = [each["feature_index"] for each in categories for _ in each.get("values") or ()]
    for counter in features.get("ctrs", ()):
        if len(counter["elements"]) > 1:
            raise UnconvertibleError("categories are combined, because of `max_ctr_complexity`")
        owners += [counter["elements"][0]["cat_feature_index"]] * len(counter["borders"])
    return dict(enumerate(owners, first))
