"""What every step keeps to. A step that is added to the catalog fails here until it has a case."""

from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from workbench.base.recipe import parse_recipe, read_recipe
from workbench.base.step_catalog import step_classes, steps_from
from workbench.base.step_context import StepContext
from workbench.base.task_type import SUPERVISED, TaskType
from workbench.estimators.expressions.evaluation import FUNCTION_ARGUMENTS
from workbench.estimators.steps.pipeline import build_steps, needs_history, required_columns
from workbench.estimators.steps.population import before_predict, before_split
from workbench.features.entries import check_entry, entries_of, read_entry, written
from workbench.saved.files import load_model, save_model

CASES = [
    {"op": "filter_rows", "where": "size > 1 or city != 'Oslo'"},
    {"op": "filter_rows", "where": "y >= 0 and count < 5", "scope": "training"},
    {"op": "drop_duplicates", "columns": ["count", "city", "when"]},
    {"op": "drop_missing", "columns": ["size", "city"]},
    {"op": "drop_columns", "columns": ["size"]},
    {"op": "as_missing", "values": [0, "Oslo"]},
    {"op": "merge_levels", "values": ["Oslo", "Rome"], "into": "Europe"},
    {"op": "strip_html"},
    {"op": "clip", "low": 0.1, "high": 0.9},
    *({"op": "impute", "method": m} for m in ("median", "mean", "previous", "next", "model")),
    {"op": "impute", "method": "mode", "indicator": True, "columns": ["city", "when", "note"]},
    {"op": "impute", "method": "constant", "value": "none"},
    *({"op": "scale", "method": m} for m in ("standard", "minmax", "robust")),
    *({"op": "bin", "method": m} for m in ("quantile", "width")),
    {"op": "bin", "method": "edges", "edges": [0, 1, 2.5], "labels": ["a, b", "c"], "keep": True},
    {"op": "one_hot", "max_levels": 2},
    {"op": "ordinal"},
    {"op": "target_encode"},
    {"op": "date_parts", "parts": ["month", "hour"]},
    {"op": "text_vectors", "dimensions": 3},
    {"op": "lag", "periods": [1, 3]},
    {"op": "rolling", "periods": [3]},
    *({"op": "transform", "method": m} for m in ("log", "sqrt", "square")),
    *({"op": "interact", "method": m} for m in ("product", "ratio", "sum", "difference")),
    {"op": "interact", "columns": ["size", "city"]},
    {"op": "polynomial", "degree": 3},
    {"op": "derive", "name": "new", "expression": "where(city == 'Oslo', log(size), month(when))"},
    {"op": "tree_leaves", "trees": 6},
    {"op": "select"},
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['op']}-{c.get('method', '')}")


def table(rows, seed, cities=("Oslo", "Rome", "北京"), gaps=0.1):
    rng = np.random.default_rng(seed)
    words = np.array(["<b>good</b>", "bad", "很好", "不好", "so &amp; so"])
    frame = pd.DataFrame(
        {
            "size": rng.lognormal(size=rows),
            "count": rng.integers(6, size=rows),
            "rate [/h]": rng.normal(size=rows),
            "constant": 1.0,
            "void": np.nan,
            "city": pd.Series(rng.choice(cities, rows), dtype="str").astype("category"),
            "when": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(9000, size=rows), "h"),
            "note": pd.Series([" ".join(rng.choice(words, 3)) for _ in range(rows)], dtype="str"),
        }
    )
    for name in ("size", "city", "when", "note"):
        frame[name] = frame[name].mask(rng.random(rows) < gaps)
    return frame


def training(case, task=TaskType.REGRESSION):
    frame = table(120, 0)
    signal = frame["count"] + frame["rate [/h]"]
    frame["y"] = signal if task.predicts_number else pd.qcut(signal, 3, labels=False)
    steps, context = steps_from([case]), StepContext("y", task)
    rows = before_split(frame, steps, context).frame
    return steps, context, rows.drop(columns="y"), rows["y"].to_numpy()


def awkward_rows():
    """Unseen categories, gaps where training had none, infinities and far values."""
    new = table(12, 1, cities=("Rome", "Lima"), gaps=0.3).astype({"count": float})
    new.loc[0, ["count", "rate [/h]", "constant"]] = np.nan
    new.loc[1, ["size", "count", "void"]] = [-5, 1e9, 3]
    new.loc[2, "rate [/h]"] = np.inf
    return new


def alike(first, second):
    assert_frame_equal(first.astype(object), second.astype(object), check_dtype=False)


def test_every_step_and_every_method_has_a_case():
    for op, kind in step_classes().items():
        cases = [case for case in CASES if case["op"] == op]
        assert cases, op
        if "method" in kind.model_fields:
            methods = {case.get("method") for case in cases}
            assert methods >= set(get_args(kind.model_fields["method"].annotation))


@pytest.mark.parametrize("task", SUPERVISED)
@each_case
def test_a_step_clones_and_copes_with_awkward_rows_one_at_a_time(case, task):
    steps, context, X, y = training(case, task)
    untouched, new = X.copy(), before_predict(awkward_rows(), steps, context)
    features = build_steps(steps, context).fit(X, y)
    whole = features.transform(new)
    assert isinstance(features, Pipeline)

    assert_frame_equal(X, untouched)
    assert list(whole.index) == list(new.index)
    assert set(features.visible(whole)) == set(features.visible(features.transform(X)))
    assert_frame_equal(make_pipeline(clone(features)).fit(X, y).transform(new), whole)
    assert list(features.transform(new.head(0))) == list(whole)
    if task.predicts_number and not needs_history(steps):
        alone = [features.transform(new.iloc[[k]]) for k in range(4)]
        alike(pd.concat([each.astype(object) for each in alone]), whole.head(4))
        alike(features.transform(new[::-1])[::-1], whole)


@each_case
def test_a_step_saves_and_loads_and_needs_only_the_columns_it_says(case, tmp_path):
    steps, context, X, y = training(case)
    features = build_steps(steps, context).fit(X, y)
    save_model(features, tmp_path / "model.skops")
    needed = awkward_rows()[required_columns(X, steps, context)[::-1]]
    loaded = load_model(tmp_path / "model.skops").transform(before_predict(needed, steps, context))
    expected = features.visible(features.transform(before_predict(awkward_rows(), steps, context)))
    assert_frame_equal(loaded[expected.columns], expected)


@each_case
def test_a_step_is_the_same_after_the_recipe_file_and_after_its_form(case, tmp_path):
    recipe = parse_recipe({"format": 1, "data": {"path": "a.csv"}, "steps": [case]})
    (tmp_path / "recipe.toml").write_text(recipe.toml(), encoding="utf-8")
    assert read_recipe(tmp_path / "recipe.toml") == recipe

    (step,) = recipe.steps
    retyped = step.plain()
    for entry in entries_of(type(step)):
        assert entry.hint
        if entry.key in retyped and entry.control in ("text", "list", "expression"):
            retyped[entry.key] = read_entry(entry, written(retyped[entry.key]))
            check_entry(type(step), entry, retyped[entry.key])
    assert steps_from([retyped]) == [step]
    assert step.summary()


@pytest.mark.parametrize("kind", step_classes().values())
def test_a_step_says_in_a_sentence_what_it_does_and_when_it_hurts(kind):
    for sentence in (kind.does, kind.hurts):
        assert sentence.endswith(".") and len(sentence) <= 105


def test_the_manual_names_every_step_key_method_and_function():
    manual = (Path(__file__).parents[2] / "docs" / "steps.md").read_text(encoding="utf-8")
    for op, kind in step_classes().items():
        (row,) = (line for line in manual.splitlines() if line.startswith(f"| `{op}` |"))
        for entry in entries_of(kind):
            words = [entry.key, *(entry.options if entry.key != "scope" else ())]
            assert all(f"`{word}`" in row for word in words), (op, entry.key)
    assert [name for name in FUNCTION_ARGUMENTS if f"`{name}`" not in manual] == []
