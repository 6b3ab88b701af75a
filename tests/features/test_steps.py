"""Each step against scikit-learn, pandas or a value worked out on paper."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import skew
from sklearn import preprocessing
from sklearn.linear_model import Ridge

from workbench.base.errors import WorkbenchError
from workbench.base.step_catalog import steps_from
from workbench.base.step_context import StepContext
from workbench.estimators.steps.cleaning import text_of_html
from workbench.estimators.steps.population import before_split

nan = np.nan
SKEWED = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 2)), columns=["a", "b"])


def levels(*values):
    return pd.Series(values, dtype="str").astype("category")


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("standard", preprocessing.StandardScaler),
        ("minmax", preprocessing.MinMaxScaler),
        ("robust", preprocessing.RobustScaler),
    ],
)
def test_scaling_is_fitted_on_training_rows_and_keeps_the_shape(apply, method, peer):
    train, new = SKEWED[:150], SKEWED[150:] * 3
    scaled = apply(train, {"op": "scale", "method": method})
    assert_allclose(apply.features.transform(new), peer().fit(train).transform(new))
    assert_allclose(skew(scaled), skew(train))


def test_clipping_uses_the_training_quantiles(apply):
    apply(pd.DataFrame({"a": np.arange(101.0)}), {"op": "clip", "low": 0.05, "high": 1})
    assert list(apply.features.transform(pd.DataFrame({"a": [-9, 50, 999]})).a) == [5, 50, 999]


@pytest.mark.parametrize(("method", "strategy"), [("width", "uniform"), ("quantile", "quantile")])
def test_bins_match_scikit_learn(apply, method, strategy):
    binned = apply(SKEWED, {"op": "bin", "method": method, "bins": 4})
    peer = preprocessing.KBinsDiscretizer(4, encode="ordinal", strategy=strategy)
    assert_array_equal(binned.a.cat.codes, peer.fit_transform(SKEWED)[:, 0])


def test_own_edges_hold_their_upper_end_and_name_what_lies_outside(apply):
    ages = pd.DataFrame({"age": [0, 18, 19, 36, 37, 48, 49, -1]})
    step = {"op": "bin", "edges": [0, 18, 36, 48]}
    expected = ["0–18", "0–18", "19–36", "19–36", "37–48", "37–48", "> 48", "< 0"]
    assert list(apply(ages, step).age) == expected
    assert list(apply(ages, step | {"labels": ["young", "mid", "old"]}).age[1:3]) == [
        "young",
        "mid",
    ]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"method": "mean"}, [4, 1, 1, 4, 10]),
        ({"method": "median"}, [1, 1, 1, 1, 10]),
        ({"method": "mode"}, [1, 1, 1, 1, 10]),
        ({"value": -1}, [-1, 1, 1, -1, 10]),
        ({"method": "previous"}, [1, 1, 1, 1, 10]),
        ({"method": "next"}, [1, 1, 1, 10, 10]),
    ],
)
def test_fills(apply, keys, expected):
    frame = pd.DataFrame({"a": [nan, 1, 1, nan, 10]})
    filled = apply(frame, {"op": "impute", "indicator": True} | keys)
    assert list(filled.a) == expected
    assert list(filled["a missing"]) == [1, 0, 0, 1, 0]


def test_a_model_fills_from_the_other_columns_far_better_than_the_median(apply):
    truth = SKEWED.assign(c=np.log(SKEWED.a), kind=levels(*np.where(SKEWED.b > 1, "big", "small")))
    gaps = np.arange(200) % 5 == 0
    holed = truth.assign(c=truth.c.mask(gaps), kind=truth.kind.mask(gaps))
    filled = apply(holed, {"op": "impute", "method": "model"})
    assert (filled.c - truth.c)[gaps].std() < 0.4 * truth.c.std()
    assert (filled.kind.astype(str) == truth.kind.astype(str))[gaps].mean() > 0.9


SHOPS = pd.DataFrame(
    {
        "day": [3, 1, 2, 2, 1, 3],
        "shop": levels("a", "a", "a", "b", "b", "b"),
        "x": [30, 10, nan, 5, nan, nan],
        "y": [3.0, 1, 2, 20, 10, 30],
    }
)


def test_ordered_steps_look_back_in_time_within_a_group(apply):
    steps = [
        {"op": "impute", "method": "previous", "columns": "x"},
        {"op": "lag", "columns": "y"},
        {"op": "rolling", "columns": "y", "periods": 2},
    ]
    made = apply(SHOPS, *steps, time="day", group="shop")
    assert_array_equal(made.x, [30, 10, 10, 5, 10, 5])  # shop b's first day takes the median
    assert_array_equal(made["y lag 1"], [2, nan, 1, 10, nan, 20])
    assert_array_equal(made["y mean of last 2"], [1.5, nan, 1, 10, nan, 15])


def test_a_lagged_target_never_comes_from_the_same_period(apply):
    made = apply(SHOPS, {"op": "lag", "columns": "y"}, time="day")
    assert made["y lag 1"][SHOPS.day == 1].isna().all()
    assert set(made["y lag 1"][SHOPS.day == 3]) <= set(SHOPS.y[SHOPS.day == 2])


def test_one_hot_pools_rare_and_unseen_levels(apply):
    apply(pd.DataFrame({"c": levels("a", "a", "b", None)}), {"op": "one_hot", "max_levels": 1})
    coded = apply.features.transform(pd.DataFrame({"c": levels("a", "new", None)}))
    assert coded.to_dict("list") == {
        "c=a": [1, 0, 0],
        "c=(other)": [0, 1, 0],
        "c=(missing)": [0, 0, 1],
    }


def test_ordinal_follows_the_given_order_or_a_natural_one(apply):
    frame = pd.DataFrame({"c": levels("size 10", "size 9", None)})
    assert_array_equal(apply(frame, {"op": "ordinal"}).c, [1, 0, nan])
    assert_array_equal(
        apply(frame, {"op": "ordinal", "order": ["size 10", "size 9"]}).c, [0, 1, nan]
    )


def test_target_means_match_scikit_learn_and_never_use_a_rows_own_target(apply):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"c": levels(*rng.choice(list("abcde"), 60)), "y": rng.normal(size=60)})
    encoded = apply(frame, {"op": "target_encode", "smoothing": 3})
    peer = preprocessing.TargetEncoder(smooth=3.0).fit(frame[["c"]], frame.y)
    assert_allclose(apply.features.transform(frame[["c"]]), peer.transform(frame[["c"]]))
    frame.loc[7, "y"] = 1e6
    assert apply(frame, {"op": "target_encode", "smoothing": 3}).iloc[7, 0] == encoded.iloc[7, 0]


def test_date_parts(apply):
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-02-29 17:00"])})
    assert list(apply(frame, {"op": "date_parts"}).iloc[0]) == [2024, 2, 29, 3, 17]


def test_text_vectors_put_chinese_sentences_that_share_words_together(apply):
    texts = ["房间很干净", "酒店房间干净整洁", "服务态度太差", "前台服务态度很差"] * 3
    frame = pd.DataFrame({"t": pd.Series(texts, dtype="str")})
    apply(frame, {"op": "text_vectors", "dimensions": 2})
    new = pd.DataFrame({"t": pd.Series(["干净的房间", *texts[1:3]], dtype="str")})
    query, clean, rude = preprocessing.normalize(apply.features.transform(new))
    assert query @ clean > 0.9 > 0.3 > query @ rude


def test_arithmetic_terms(apply):
    frame = pd.DataFrame({"a": [4.0, 0], "b": [2.0, 0]})
    steps = [
        {"op": "interact", "columns": ["a", "b"], "method": m}
        for m in ("sum", "difference", "product", "ratio")
    ]
    steps += [{"op": "transform", "columns": "a", "method": m} for m in ("log", "sqrt", "square")]
    made = apply(frame, *steps)
    assert_allclose(made.iloc[0, 2:], [6, 2, 8, 2, np.log(5), 2, 16])
    assert np.isnan(made["a/b"][1])


def test_polynomial_terms_match_scikit_learn(apply):
    peer = preprocessing.PolynomialFeatures(3, include_bias=False).fit_transform(SKEWED)
    assert_allclose(apply(SKEWED, {"op": "polynomial", "degree": 3}), peer)


def test_leaves_let_a_linear_model_learn_a_rule(apply):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 2)), columns=["a", "b"])
    frame["y"] = (frame.a.abs() < 1) * (frame.b > 0) * 1.0
    train, new = frame[:700], frame[700:]
    model = Ridge().fit(apply(train, {"op": "tree_leaves"}), train.y)
    assert model.score(apply.features.transform(new[["a", "b"]]), new.y) > 0.85


def test_selection_keeps_what_correlation_would_drop(apply, law):
    kept = apply(law(1500, noise=8), {"op": "select", "strict": True})
    assert list(kept) == ["x1", "x2", "x3"]


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("<p>a</p><p>b &amp; <i>c</i>d</p>", "a b & cd"),
        ("x<script>if (a<b) go()</script><!-- <p> -->y", "x y"),
        ("1 < 2 and 3 > 2", "1 < 2 and 3 > 2"),
        ("<br/>", None),
        ("<a " * 50_000 + "<br>", " ".join(["<a"] * 50_000)),
    ],
    ids=["tags", "scripts", "comparisons", "nothing", "unclosed"],
)
def test_html_becomes_the_words_that_a_browser_shows(markup, words):
    assert text_of_html(markup) == words


def test_codes_and_levels_are_cleaned_in_the_target_too(apply):
    frame = pd.DataFrame({"a": [-999, 1, 2], "c": levels("?", "x", "z"), "y": [1, 2, 3]})
    assert apply(frame, {"op": "as_missing", "values": [-999, "?"]}).isna().sum().tolist() == [1, 1]
    merge = steps_from([{"op": "merge_levels", "columns": "y", "values": [2, 3], "into": "rest"}])
    assert list(before_split(frame, merge, StepContext("y")).frame.y) == ["1", "rest", "rest"]


def test_row_steps_count_what_they_drop_and_never_drop_when_predicting(apply):
    frame = pd.DataFrame({"a": [1, 1, 2, nan, 9], "y": [0.0, 0, 1, 1, 1]})
    steps = [
        {"op": "drop_duplicates"},
        {"op": "filter_rows", "where": "a != 9"},
        {"op": "drop_missing"},
    ]
    assert before_split(frame, steps_from(steps), StepContext("y")).dropped == [(1, 1), (2, 1)]
    assert list(apply(frame, *steps).index) == [0, 2]
    assert len(apply.features.transform(frame[["a"]])) == 5


@pytest.mark.parametrize(
    ("steps", "scheme", "message"),
    [
        (
            [{"op": "drop_columns", "columns": "x"}, {"op": "scale", "columns": "x"}],
            {},
            "Step 2.*step 1 removed",
        ),
        ([{"op": "scale"}, {"op": "transform", "columns": "x"}], {}, "Step 2.*`x` is negative"),
        (
            [{"op": "derive", "name": "z", "expression": "log(x - 10)"}],
            {},
            "Step 1.*`log` has no value",
        ),
        ([{"op": "derive", "name": "z", "expression": "y * 2"}], {}, "`y` is the target"),
        ([{"op": "scale", "columns": "shop"}], {}, "`shop` holds categories"),
        ([{"op": "scale", "columns": "dya"}], {}, "Did you mean `day`"),
        (
            [{"op": "filter_rows", "where": "shop == 'A'"}],
            {},
            "none of the 6 rows.*Did you mean `a`",
        ),
        ([{"op": "impute", "method": "next"}], {"time": "day"}, "lies in the future"),
        ([{"op": "lag", "columns": "y"}], {}, "need a time column"),
        ([{"op": "ordinal", "columns": "shop", "order": "a"}], {}, "leaves out `b`"),
    ],
)
def test_a_step_that_cannot_run_says_which_and_why(apply, steps, scheme, message):
    with pytest.raises(WorkbenchError, match=message):
        apply(SHOPS, *steps, **scheme)


@pytest.mark.parametrize(
    "step",
    [
        {"op": "polynomial", "degree": 10},
        {"op": "interact"},
        {"op": "lag", "periods": list(range(1, 50))},
        {"op": "tree_leaves", "trees": 500, "leaves": 256},
        {"op": "one_hot", "columns": [f"c{k}" for k in range(150)], "max_levels": 50},
    ],
    ids=lambda step: step["op"],
)
def test_a_step_may_create_only_so_many_columns(apply, step):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 150))).add_prefix("c")
    with pytest.raises(WorkbenchError, match="a step may create 5,000"):
        apply(wide.assign(y=wide.c0), step)


@pytest.mark.parametrize("op", ["target_encode", "tree_leaves", "select"])
@pytest.mark.parametrize("scheme", [{"time": "t"}, {"group": "t"}, {"time": "t", "group": "c"}])
def test_inner_folds_cope_with_one_period_or_one_group(apply, op, scheme):
    frame = SKEWED.assign(t=1, c=levels(*"pqrs" * 50), y=SKEWED.a)
    assert len(apply(frame, {"op": op}, **scheme)) == 200


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_scaling_is_the_same_in_any_units(apply, unit):
    assert_allclose(apply(SKEWED * unit, {"op": "scale"}), apply(SKEWED, {"op": "scale"}))


def test_two_more_labels_than_bins_name_the_open_ends(apply):
    step = {"op": "bin", "edges": [3, 6], "labels": ["low", "mid", "high"]}
    binned = apply(pd.DataFrame({"a": [-9, 3, 4, 6, 7]}), step).a
    assert list(binned) == ["low", "low", "mid", "mid", "high"]


@pytest.mark.parametrize("method", ["median", "mean", "mode", "previous", "model"])
def test_a_named_column_with_no_value_at_all_does_not_stop_a_fill(apply, method):
    frame = SKEWED.assign(blank=pd.Series(dtype="str"))
    assert not apply(frame, {"op": "impute", "method": method, "columns": ["blank"]}).blank.hasnans
