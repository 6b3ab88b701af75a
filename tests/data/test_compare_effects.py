"""Adjusted, segmented and sequential comparisons, on generated tables whose truth is known."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

import workbench
from workbench import WorkbenchError
from workbench.data.compare.balance import imbalances, robustness, strongest_cause
from workbench.data.compare.groups import compare_values
from workbench.data.compare.pair import Pair
from workbench.data.compare.question import Method
from workbench.data.compare.samples import Samples
from workbench.data.compare.segments import by_segment, segments_of
from workbench.data.compare.sequential import MIXTURE_UNITS, always_valid, stricter_alpha


def study(rows=1_200, confounding=0.0, seed=0):
    """The effect of `arm` on `y` is 1, and `before` explains four fifths of the rest."""
    rng = np.random.default_rng(seed)
    before = rng.normal(size=rows)
    arm = (rng.random(rows) < expit(confounding * before)).astype(int)
    frame = pd.DataFrame({"before": before, "town": rng.choice(list("abc"), rows), "arm": arm})
    return frame.assign(y=10 + 2 * before + arm + rng.normal(size=rows))


def contrast(frame, assigned, adjust=("before", "town"), group=None, **more):
    method = Method(assigned, adjust, **more)
    return compare_values(frame, ["y"], "arm", "0", group=group, method=method)[0].headline


def checks(found):
    return [each.check for each in found.findings]


def test_adjusting_a_lot_is_cuped_and_says_what_it_was_worth():
    frame = study()
    found, ancova = contrast(frame, "random", ["before"]), smf.ols("y ~ arm + before", frame).fit()
    assert (found.low, found.high) == pytest.approx(ancova.conf_int().loc["arm"], abs=0.02)
    assert found.unadjusted == pytest.approx(frame.groupby("arm").y.mean().diff()[1])
    assert found.rows_gained == pytest.approx(4 * len(frame), rel=0.15)


def test_a_model_adjusts_for_what_no_line_could():
    frame = study()
    frame["y"] += 3 * np.abs(frame.before) - 2 * frame.before
    assert contrast(frame, "random").rows_gained > 2 * len(frame)


def test_a_lot_too_small_to_model_keeps_its_plain_answer():
    found = workbench.compare(study(30), "y", "arm", assigned="random", adjust="before")
    assert found.difference == found.table.unadjusted[0] and "Not adjusted" in repr(found)
    observed = workbench.compare(study(30), "y", "arm", assigned="observed")
    assert math.isnan(observed.difference) and "takes 20 rows" in repr(observed)


@pytest.mark.parametrize(
    "asked", [{"adjust": "opened"}, {"within": "opened"}, {"where": "opened == 1"}]
)
def test_what_the_treatment_changed_is_refused(asked):
    frame = study()
    frame["opened"] = (np.random.default_rng(1).random(len(frame)) < 0.3 + 0.3 * frame.arm) * 1
    with pytest.raises(WorkbenchError, match=r"`opened.*the treatment changed it"):
        workbench.compare(frame, "y", "arm", assigned="random", **asked)


def test_another_outcome_is_asked_about_or_left_out():
    frame = study()
    frame["y"] = frame.y > 11
    frame["paid"] = frame.y & (np.arange(len(frame)) % 3 == 0)
    named = workbench.compare(frame, "y", "arm", assigned="observed", adjust=["before", "paid"])
    assert "Was it fixed before `arm`" in named.findings[0].message
    default = workbench.compare(frame, "y", "arm", assigned="observed")
    assert "assumes that `before` and `town` came" in repr(default)
    assert checks(default) == ["post-treatment"]
    assert "confounded" not in checks(workbench.compare(frame.assign(paid=frame.y * 9), "y", "arm"))


@pytest.mark.parametrize("source", ["y", "arm", "later"])
@pytest.mark.parametrize("by_query", [True, False])
def test_what_is_made_from_a_later_column_is_not_adjusted_for(source, by_query):
    frame, made = study(300).assign(later=lambda rows: rows.y % 1), f"{source} * before"
    settings = {"steps": [{"op": "derive", "name": "made", "expression": made}]}
    if by_query:
        settings = {"data.shape": [f"SELECT *, {made} AS made FROM data"]}
    settings["goal.unavailable"] = ["later"]
    found = workbench.compare(frame, "y", "arm", assigned="observed", settings=settings)
    assert "assumes that `before` and `town` came" in repr(found)


@pytest.mark.parametrize(("where", "warns"), [("y > 9", True), ("y < 17", False)])
def test_a_filter_on_the_value_is_doubted_unless_it_drops_a_few_outliers(where, warns):
    found = workbench.compare(study(300), "y", "arm", assigned="observed", where=where)
    assert ("post-treatment" in checks(found)) == warns


def test_a_lot_that_a_query_has_thinned_is_noticed_whatever_its_name():
    frame = study(seed=1).rename(columns={"arm": "offer"})
    thinned = {"data.shape": ["SELECT * FROM data WHERE y > 11"]}
    found = workbench.compare(frame, "y", "offer", assigned="random", settings=thinned)
    assert "sample-ratio" in checks(found)
    assert "sample-ratio" not in checks(workbench.compare(frame, "y", "offer", assigned="random"))


def test_what_goal_says_of_the_treatment_is_not_asked_again():
    goal = {"target": "y", "treatment": "arm", "assigned": "random", "control": "1"}
    settings = {f"goal.{key}": each for key, each in goal.items()}
    assert "`arm = 0` lowers `y`" in repr(workbench.compare(study(), "y", "arm", settings=settings))
    assert "lowers" not in repr(workbench.compare(study(), "y", "town", settings=settings))


def test_columns_that_spell_out_the_value_are_not_adjusted_for_unasked():
    frame = study(600, 1.0)
    frame["after"] = frame.y + frame.before
    with pytest.raises(WorkbenchError, match="all but spell out `y`"):
        workbench.compare(frame, "y", "arm", assigned="observed")


def test_observed_groups_get_the_effect_beside_the_naive_gap():
    frame = study(2_000, -1.2)
    found = contrast(frame, "observed")
    assert found.unadjusted_high < 0 < found.low < 1 < found.high < found.low + 0.35
    sides = frame.groupby("arm").before
    gap = abs(sides.mean().diff()[1]) / math.sqrt(sides.var(ddof=0).mean())
    assert (found.balance[0].column, found.balance[0].before) == ("before", pytest.approx(gap))
    assert found.balance[0].after < 0.15 and found.sensitivity.strongest.column == "before"
    assert 0 < found.sensitivity.of_interval < found.robustness < 1
    assert found.lift_low < 0.1 < found.lift_high
    untreated, treated = (np.average(x.x, weights=x.y) for x in found.overlap.figure.series)
    assert untreated < 45 and treated > 55


def test_a_confounder_that_acts_as_a_product_is_found():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 600))
    arm = (rng.random(600) < expit(a * b)) * 1
    frame = pd.DataFrame({"a": a, "b": b, "arm": arm, "y": 2 * a * b + rng.normal(size=600)})
    found = contrast(frame, "observed", ["a", "b"])
    assert found.unadjusted > 1 and abs(found.difference) < 0.2


def test_a_hidden_cause_of_the_robustness_value_explains_the_effect_away():
    frame = study(500, 1.0)
    whole, of_arm = smf.ols("y ~ arm + before", frame).fit(), smf.ols("arm ~ before", frame).fit()
    share = robustness(whole.params["arm"], of_arm.resid.to_numpy(), whole.resid.to_numpy())
    bias = whole.bse["arm"] * math.sqrt(whole.df_resid * share**2 / (1 - share))
    assert bias == pytest.approx(whole.params["arm"])
    cause = strongest_cause(frame[["town", "before"]], frame.arm.to_numpy(), frame.y.to_numpy())
    partial = whole.tvalues["before"] ** 2 / (whole.tvalues["before"] ** 2 + whole.df_resid)
    assert (cause.of_group, cause.of_value) == pytest.approx((of_arm.rsquared, partial), abs=0.01)


def test_a_category_is_as_unbalanced_as_its_worst_level():
    town = pd.Series(list("aaab" + "abbb"), dtype="category")
    assert imbalances(town, np.repeat([0, 1], 4), [None]) == pytest.approx([0.5 / 0.1875**0.5])


def test_without_overlap_there_is_no_number_but_an_offer():
    frame = study(1_500)
    always = frame.before > 0.4
    frame = frame.assign(arm=frame.arm.mask(always, 1), y=frame.y + 5 * always)
    found = workbench.compare(frame, "y", "arm", assigned="observed")
    assert np.isnan([found.difference, found.low, found.table.lift[0]]).all()
    (finding,) = found.findings
    assert finding.check == "no-overlap" and "`before`" in finding.message
    assert finding.evidence["comparable"] == pytest.approx((~always).sum(), rel=0.05)
    trimmed = workbench.compare(
        frame, "y", "arm", assigned="observed", settings=finding.fix.changes
    )
    assert trimmed.low < 1 < trimmed.high < 1.4 and "says nothing of the others" in repr(trimmed)


@pytest.mark.parametrize("trim", [False, True])
def test_groups_that_a_column_decides_get_no_number_and_no_offer(trim):
    frame = study(600)
    found = workbench.compare(
        frame.assign(arm=frame.before > 0), "y", "arm", assigned="observed", trim=trim
    )
    assert math.isnan(found.difference) and found.findings[0].fix is None


def test_confounded_names_the_columns_and_spares_a_lot():
    (finding,) = workbench.compare(study(600, 1.0), "y", "arm", matters=0.1).findings
    assert (finding.check, finding.columns) == ("confounded", ["arm", "before"])
    assert "confounded" in checks(workbench.compare(study(600, 1.0), "y", "arm", assigned="random"))
    assert "confounded" not in checks(workbench.compare(study(), "y", "arm"))


@pytest.mark.parametrize("assigned", ["random", "observed"])
def test_rows_that_repeat_add_nothing_to_their_unit(assigned):
    once = study(300, assigned == "observed").assign(unit=range(300))
    single, repeated = (
        contrast(x, assigned, group="unit")
        for x in (once, pd.concat([once] * 4, ignore_index=True))
    )
    assert repeated.high - repeated.low == pytest.approx(single.high - single.low, rel=0.25)


def test_weights_say_whose_average_it_is():
    frame = study(1_500)
    frame = frame.assign(y=frame.y + 3 * frame.arm * (frame.town == "a"))
    frame["w"] = np.where(frame.town == "a", 8.0, 1.0)
    plain = workbench.compare(frame, "y", "arm", weight="w")
    expected = smf.wls("y ~ arm", frame, weights=frame.w).fit(cov_type="HC2").conf_int().loc["arm"]
    assert (plain.low, plain.high) == pytest.approx(expected, abs=0.02)
    for assigned in ("random", "observed"):
        found = contrast(frame, assigned, weight="w")
        assert 3 < found.low < 1 + 3 * 0.8 < found.high


def test_the_test_of_segments_is_that_of_an_interaction():
    frame = study(3_000)
    frame["y"] += 0.5 * frame.arm * (frame.town == "a")
    found = contrast(frame, None, (), within="town")
    fit = smf.ols("y ~ arm * town", frame).fit(cov_type="HC2")
    expected = fit.wald_test_terms(scalar=True).table.pvalue["arm:town"]
    assert found.segments_p == pytest.approx(2 * expected, rel=0.15)
    gaps = frame.groupby(["town", "arm"]).y.mean().unstack().diff(axis=1)[1]
    assert {each.name: each.difference for each in found.segments} == pytest.approx(dict(gaps))


def test_segments_of_different_levels_keep_narrow_intervals_when_adjusted():
    frame = study()
    frame["y"] += 50 * (frame.town == "a")
    plain, adjusted = (contrast(frame, "random", x, within="town") for x in ([], ["before"]))
    for before, after in zip(plain.segments, adjusted.segments, strict=True):
        assert after.high - after.low < before.high - before.low


def test_a_lucky_segment_is_not_announced():
    rng, lucky, announced = np.random.default_rng(0), 0, 0
    for _ in range(100):
        pair = Pair(Samples(rng.normal(size=600), np.arange(600) % 2), "mean")
        levels = pd.Categorical((np.arange(600) // 100).astype(str))
        lucky += any(pair.only(levels == x).infer(0.05).p_value < 0.05 for x in levels.categories)
        announced += by_segment(pair, levels, 0.05)[1] < 0.05
    assert announced <= 5 and lucky > 15


def test_a_number_is_cut_at_its_quartiles_and_no_row_is_lost():
    levels = segments_of(pd.Series([*range(1, 21), np.nan], name="n"))
    assert list(levels.value_counts()) == [5, 5, 5, 5, 1]
    assert list(levels.categories[:4]) == ["1 to 5", "6 to 10", "11 to 15", "16 to 20"]


def test_the_sequential_interval_is_robbinss_boundary():
    errors = stats.norm.isf(stricter_alpha(0.05, 1_000) / 2)
    spread = math.sqrt(1 + 1_000 / MIXTURE_UNITS)
    assert stats.norm.pdf(errors, scale=spread) / stats.norm.pdf(errors) == pytest.approx(20)
    assert always_valid(stricter_alpha(0.05, 1_000), 1_000) == pytest.approx(0.05)
    assert math.isnan(always_valid(math.nan, 1_000))


def test_a_hundred_looks_seldom_give_a_false_alarm():
    looks = np.arange(1, 101)
    z = np.abs(np.random.default_rng(0).normal(size=(4_000, 100)).cumsum(axis=1)) / np.sqrt(looks)
    limits = stats.norm.isf([stricter_alpha(0.05, 100 * look) / 2 for look in looks])
    assert (z > limits).any(axis=1).mean() < 0.05 < 0.3 < (z > 1.96).any(axis=1).mean()


@pytest.mark.parametrize("assigned", ["random", "observed"])
def test_everything_works_together(assigned):
    rng, frame = np.random.default_rng(1), study(1_800)
    frame["arm"] = np.where(rng.random(1_800) < 0.3, "other", frame.arm.map({0: "none", 1: "new"}))
    frame = frame.assign(high=frame.y > 11, user=range(1_800), w=rng.uniform(1, 2, 1_800))
    frame.loc[::50, "before"] = np.nan
    asked = {"assigned": assigned, "adjust": "before", "within": "town", "where": "town != 'c'"}
    asked |= {"group": "user", "weight": "w"}
    once, always = (
        workbench.compare(frame, ["y", "high"], "arm", **asked, sequential=x) for x in (False, True)
    )
    assert list(once.table.group) == ["new", "other"] * 2 and len(once.segments) == 8
    assert once.table.low[0] < 1 < once.table.high[0] and "No clear sign" in repr(once)
    for narrow, wide in ((once.table, always.table), (once.segments, always.segments)):
        assert (narrow.difference == wide.difference).all()
        assert (wide.low < narrow.low).all() and (narrow.high < wide.high).all()


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_the_units_of_the_value_change_nothing(unit):
    frame = study(300, 1.0)
    usual, scaled = (contrast(frame.assign(y=frame.y * x), "observed") for x in (1, unit))
    assert (scaled.low / unit, scaled.robustness) == pytest.approx(
        (usual.low, usual.robustness), 0.01
    )


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"adjust": "y"}, "`y` is itself compared"),
        ({"within": "arm"}, "`arm` is itself compared"),
        ({"adjust": "befor"}, "Did you mean `before`"),
        ({"adjust": "user_id"}, "`user_id` is of the kind id"),
        ({"value": "town", "adjust": "before"}, "`town` has several categories"),
        ({"value": "town", "weight": "y"}, "with the weight `y`"),
        ({"weight": "before"}, "numbers of 0 or more"),
        ({"assigned": "random", "trim": True}, "only for observed groups"),
        ({"assigned": "lottery"}, "`compare.assigned` cannot be"),
        ({"where": "before > 99"}, "no row where before > 99"),
        ({"where": "town == 'a'", "within": "town"}, "one value in these rows"),
    ],
)
def test_a_mistake_is_named(asked, cause):
    frame = study(200).assign(user_id=range(200))
    with pytest.raises(WorkbenchError, match=cause):
        workbench.compare(frame, **{"value": "y", "by": "arm"} | asked)


@pytest.mark.parametrize("seed", range(8))
def test_an_awkward_table_is_answered(seed):
    rng, rows = np.random.default_rng(seed), 160
    frame = study(rows, 0.5 * (seed >= 4), seed + 1).assign(
        **{"[/] `x`": rng.normal(size=rows) * 1e150, "same": 1, "void": np.nan},
        sparse=np.where(np.arange(rows) < 2, 3.0, np.nan),
        when=pd.date_range("2020-01-01", periods=rows).where(np.arange(rows) != 3),
        rare=rng.random(rows) < 0.02,
        shop=rng.integers(60, size=rows),
    )
    frame["arm"] = frame.arm.mask(np.arange(rows) == 5)
    asked = {
        "value": ["y", "rare", "when", "same"][seed % 4],
        "assigned": ["random", "observed"][seed // 4],
        "within": [None, "sparse", "before", "when"][rng.integers(4)],
        "adjust": [None, ["[/] `x`", "sparse", "before"], ["same"]][seed % 3],
        "group": [None, "shop"][rng.integers(2)],
        "time": [None, "when"][rng.integers(2)],
        "sequential": bool(rng.integers(2)),
    }
    if asked["within"] == asked["value"]:
        asked["within"] = None
    found = workbench.compare(frame, by="arm", **asked)
    assert "nan" not in repr(found)
    assert math.isnan(found.low) or found.low <= found.difference <= found.high
