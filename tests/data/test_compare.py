import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.base.errors import WorkbenchError
from workbench.checks.small_effect import small_effect
from workbench.data.compare import effect_size as effects
from workbench.data.compare.facts import contrast_facts
from workbench.data.compare.groups import compare_groups, compare_values, suggest_columns


def groups(**samples):
    return pd.concat(
        [pd.DataFrame({"v": values, "g": name}) for name, values in samples.items()],
        ignore_index=True,
    )


def gaussian(mean, rows, sd=1):
    """Evenly spread quantiles, so that the sample is exactly what its law says."""
    return stats.norm(mean, sd).ppf((np.arange(rows) + 0.5) / rows)


def rate(hits, rows):
    return ["yes"] * hits + ["no"] * (rows - hits)


def test_means_agree_with_scipy():
    rng = np.random.default_rng(0)
    a, b = rng.normal(10, 1, 30), rng.normal(11, 3, 55)
    (found,) = compare_groups(groups(a=a, b=b), "v", "g").contrasts
    welch, distance = stats.ttest_ind(b, a, equal_var=False), stats.ks_2samp(a, b)
    assert (found.welch_t, found.p_value) == pytest.approx((welch.statistic, welch.pvalue))
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval())
    assert found.z_p == pytest.approx(2 * stats.norm.sf(abs(welch.statistic)))
    pooled_t = stats.ttest_ind(b, a).statistic
    assert found.effect_size == pytest.approx(pooled_t * np.sqrt(1 / 30 + 1 / 55))
    assert (found.ks, found.ks_p) == pytest.approx((distance.statistic, distance.pvalue))
    assert effects.ks(a, b) == pytest.approx(distance.statistic)
    assert [sum(series.y) for series in found.figure.series] == pytest.approx([100, 100])


def test_rates_agree_with_scipy_and_with_newcombes_example():
    comparison = compare_groups(groups(a=rate(48, 80), b=rate(56, 70)), "v", "g")
    (found,) = comparison.contrasts
    chi2 = stats.chi2_contingency([[48, 32], [56, 14]], correction=False)
    assert (found.z**2, found.p_value) == pytest.approx((chi2.statistic, chi2.pvalue))
    assert (found.low, found.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert found.effect_size == pytest.approx(2.214297 - 1.772154, abs=1e-5)
    assert (comparison.effect_name, comparison.level) == ("Cohen's h", "yes")


def test_few_rows_get_an_exact_test():
    (found,) = compare_groups(groups(a=rate(1, 9), b=rate(5, 7)), "v", "g").contrasts
    assert found.p_value == pytest.approx(stats.fisher_exact([[1, 8], [5, 2]]).pvalue)


def test_a_mix_of_categories_agrees_with_scipy():
    counts = np.array([[50, 30, 20], [30, 30, 40]])
    frame = groups(a=np.repeat(list("xyz"), counts[0]), b=np.repeat(list("xyz"), counts[1]))
    (found,) = compare_groups(frame, "v", "g").contrasts
    assert found.p_value == pytest.approx(stats.chi2_contingency(counts).pvalue)
    assert found.effect_size == pytest.approx(stats.contingency.association(counts))
    assert found.psi == pytest.approx(0.2 * np.log(5 / 3) + 0.2 * np.log(2))


def test_psi_of_numbers_is_over_the_references_deciles():
    shares = np.diff(stats.norm(0.5).cdf(stats.norm.ppf(np.linspace(0, 1, 11))))
    expected = ((shares - 0.1) * np.log(shares / 0.1)).sum()
    assert effects.psi(gaussian(0, 9999), gaussian(0.5, 9999)) == pytest.approx(expected, rel=0.01)


def test_several_groups_are_corrected_against_a_control():
    assert effects.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    base, near = gaussian(0, 100), gaussian(0.3, 100)
    found = compare_groups(groups(a=near, b=base, control=base, d=base), "v", "g")
    first = found.contrasts[0]
    assert found.reference.name == "control"
    assert first.uncorrected_p < 0.05 < first.p_value == pytest.approx(3 * first.uncorrected_p)
    joint = stats.ttest_ind(near, base, equal_var=False).confidence_interval(1 - 0.05 / 3)
    assert (first.low, first.high) == pytest.approx(joint)


@pytest.mark.parametrize(
    ("shift", "rows", "matters", "verdict", "raised"),
    [
        (0.05, 20_000, None, "whether it matters is for you to say", True),
        (0.3, 2000, None, "whether it matters is for you to say", True),
        (0.9, 2000, None, "and by convention the difference is large", False),
        (0.05, 50, None, "No clear difference", False),
        (0.05, 20_000, 0.01, "whole interval is beyond", False),
        (0.9, 2000, "20%", "whole interval is short of the 2 ", True),
        (0.5, 100, 0.45, "takes more rows", False),
        (0.5, 100, 0.55, "estimate is short of the 0.55 that would matter, but it takes", False),
    ],
)
def test_significant_but_small_is_said_and_raised(shift, rows, matters, verdict, raised):
    frame = groups(a=gaussian(10, rows), b=gaussian(10 + shift, rows))
    found = compare_groups(frame, "v", "g", matters=matters)
    assert verdict in found.verdict(found.headline)
    assert [finding.check for finding in small_effect(found)] == ["small-effect"] * raised


def test_rows_that_cannot_be_used_are_counted():
    found = compare_groups(groups(a=[1, 2, np.nan], b=[3, 5], c=[9]), "v", "g")
    assert found.left_out == 2 and "1 row" in found.notes[0] and "`c`" in found.notes[1]


@pytest.mark.parametrize(("other", "p_value"), [(0.1, 1), (0.7, 0)])
def test_constant_groups_have_an_answer(other, p_value):
    few = compare_groups(groups(a=[0.1] * 3, b=[other] * 3), "v", "g").headline
    assert few.welch_p == p_value and few.unsupported and np.isnan([few.low, few.p_value]).all()


def test_many_rows_of_two_constants_differ():
    assert compare_groups(groups(a=[0.1] * 30, b=[0.7] * 30), "v", "g").headline.p_value == 0


@pytest.mark.parametrize(
    ("frame", "arguments", "cause"),
    [
        (groups(a=[1, 2, 3]), {}, "needs two groups"),
        (groups(a=[np.nan] * 2, b=[np.nan] * 2), {}, "needs two groups"),
        (pd.DataFrame({"v": range(60), "g": range(60)}), {}, "60 distinct values"),
        (groups(a=list("pqr"), b=list("stu")), {}, "Nearly every `v` is different"),
        (groups(old=[1, 2], new=[3, 4]), {"reference": "olt"}, "Did you mean `old`"),
        (groups(a=[1, 2], b=[3, 4]), {"matters": "lots"}, "`lots` is not"),
    ],
)
def test_what_cannot_be_compared_is_named(frame, arguments, cause):
    with pytest.raises(WorkbenchError, match=cause):
        compare_groups(frame, "v", "g", **arguments)


def test_the_suggested_groups_are_few_and_even(read):
    rows = (f"{'ab'[n < 3]},{'pqr'[n % 3]},{n % 7},{n * 0.3}\n" for n in range(90))
    table = read("rare,arm,day,y\n" + "".join(rows))
    assert suggest_columns(table, "y", None, None) == ("y", "arm")
    assert suggest_columns(table, "y", None, "y") == ("day", "y")


def test_several_values_are_corrected_together():
    rng = np.random.default_rng(1)
    arm = np.repeat([0, 1], 200)
    frame = pd.DataFrame(
        {name: rng.normal(5 + arm * shift) for name, shift in {"x": 0.3, "y": 0, "z": 0.2}.items()}
    )
    frame = frame.assign(g=arm, kind=rng.choice(list("pqr"), 400))
    found = compare_values(frame, ["x", "y", "z", "kind"], "g", matters={None: "2%", "y": "1"})
    tests = [stats.ttest_ind(frame[n][200:], frame[n][:200], equal_var=False) for n in "xyz"]
    mix = stats.chi2_contingency(pd.crosstab(frame.g, frame.kind)).pvalue
    raw = [*(each.pvalue for each in tests), mix]
    assert [each.headline.uncorrected_p for each in found] == pytest.approx(raw)
    assert [each.headline.p_value for each in found] == pytest.approx(effects.holm(raw))
    first = found[0].headline
    assert (first.low, first.high) == pytest.approx(tests[0].confidence_interval(1 - 0.05 / 4))
    assert found[0].matters == pytest.approx(0.02 * frame.x[:200].mean())
    assert (found[1].matters, found[3].matters) == (1, None)


def test_the_verdict_says_when_holms_test_sees_what_the_joint_interval_does_not():
    base = gaussian(10, 100)
    found = compare_groups(groups(a=base, b=base + 1, c=base + 0.3), "v", "g")
    clear, narrow = found.contrasts
    assert narrow.significant and narrow.low < 0
    assert "reaches 0" in found.verdict(narrow) and "reaches 0" not in found.verdict(clear)


def test_a_test_that_could_not_be_made_spoils_no_other():
    assert effects.holm([0.01, np.nan, 0.02]) == pytest.approx([0.03, np.nan, 0.04], nan_ok=True)


def test_the_lift_of_a_mean_has_fiellers_interval():
    a, b = gaussian(10, 40, 4), gaussian(13, 60, 6)
    found = compare_groups(groups(a=a + 5, b=b + 5), "v", "g").headline
    critical = stats.t.isf(0.025, stats.ttest_ind(b, a, equal_var=False).df)
    ends = [found.lift_low, found.lift_high]
    t = [stats.ttest_ind(b + 5, (1 + end) * (a + 5), equal_var=False).statistic for end in ends]
    assert found.lift == pytest.approx(0.2) and t == pytest.approx([critical, -critical])


def test_the_lift_of_a_rate_is_near_the_log_interval_of_a_relative_risk():
    frame = groups(a=rate(8502, 44_700), b=rate(8279, 45_489))
    comparison = compare_groups(frame, "v", "g")
    found, risk = comparison.headline, stats.contingency.relative_risk(8279, 45_489, 8502, 44_700)
    ratios = 1 + np.array([found.lift, found.lift_low, found.lift_high])
    assert ratios == pytest.approx([risk.relative_risk, *risk.confidence_interval()], abs=2e-5)
    (finding,) = small_effect(comparison)
    shown = [comparison.verdict(found), finding.message, str(contrast_facts(comparison, found))]
    assert all("4.3%" in each and "negligible" not in each for each in shown)


def test_half_as_many_again_of_a_rare_outcome_gets_only_a_note():
    comparison = compare_groups(groups(a=rate(200, 20_000), b=rate(300, 20_000)), "v", "g")
    assert [each.severity for each in small_effect(comparison)] == ["info"]


def test_a_lift_needs_a_reference_above_zero():
    centred = compare_groups(groups(a=gaussian(0.05, 99), b=gaussian(0.2, 99)), "v", "g").headline
    dates = pd.date_range("2024-01-01", periods=30)
    dated = compare_groups(groups(a=dates, b=dates.shift(3)), "v", "g").headline
    none = compare_groups(groups(a=rate(0, 99), b=rate(9, 99)), "v", "g").headline
    assert np.isnan([centred.lift, dated.lift, none.lift]).all()
    unsure = compare_groups(groups(a=[1, 9], b=[40, 41]), "v", "g")
    assert "to any size)" in dict(contrast_facts(unsure, unsure.headline))["Relative"]


def test_the_detectable_difference_has_80_percent_power():
    a, b = gaussian(10, 64), gaussian(10, 64)
    found = compare_groups(groups(a=a, b=b), "v", "g").headline
    shift = found.detectable / (a.std(ddof=1) * np.sqrt(2 / 64))
    assert stats.nct.sf(stats.t.isf(0.025, 126), 126, shift) == pytest.approx(0.8, abs=0.002)
    # R's power.prop.test(p1 = 0.5, p2 = 0.6, power = 0.8) asks for 387.3 rows in each group.
    rates = compare_groups(groups(a=rate(194, 388), b=rate(200, 388)), "v", "g").headline
    assert (rates.detectable, rates.detectable_lift) == pytest.approx((0.1, 0.2), abs=3e-4)


def subjects(sizes, seed=0):
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(len(sizes)), sizes)
    values = 20 + rng.normal(size=len(sizes))[who] + rng.normal(size=len(who))
    return pd.DataFrame({"who": who, "g": who % 2, "v": values})


def test_repeated_rows_of_a_subject_count_once():
    frame = subjects([15] * 24)
    comparison = compare_groups(frame, "v", "g", group="who")
    found, means = comparison.headline, frame.groupby("who").v.mean()
    expected = stats.ttest_ind(means[1::2], means[::2], equal_var=False)
    assert (found.p_value, found.low, found.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert found.group.units == 12 and np.isnan([found.z_p, found.welch_p, found.ks_p]).all()
    assert "p =" not in dict(contrast_facts(comparison, found))["Shapes"]


def test_subjects_in_both_groups_get_the_paired_test():
    frame = subjects([2] * 30).assign(g=[0, 1] * 30)
    found = compare_groups(frame, "v", "g", group="who").headline
    expected = stats.ttest_rel(frame.v[1::2], frame.v[::2])
    assert (found.p_value, found.low, found.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_groups_of_uneven_size_agree_with_the_sandwich_in_matrices():
    frame, variances, freedoms = subjects([3, 9, 4, 12, 20, 5, 7, 7, 2, 10, 6, 3]), [], []
    for _, side in frame.groupby("g"):
        members, rows = pd.get_dummies(side.who).to_numpy(float), len(side)
        adjusted = (np.eye(rows) - 1 / rows) @ members / rows / np.sqrt(1 - members.mean(axis=0))
        alike = adjusted.T @ members @ members.T @ adjusted
        seen = np.trace(alike) / (members.mean(axis=0) ** 2).sum()
        variances.append(((side.v.to_numpy() @ adjusted) ** 2).sum() / seen)
        freedoms.append(np.trace(alike) ** 2 / np.trace(alike @ alike))
    freedom = sum(variances) ** 2 / (np.square(variances) / freedoms).sum()
    found = compare_groups(frame, "v", "g", group="who").headline
    margin = stats.t.isf(0.025, freedom) * np.sqrt(sum(variances))
    assert found.high - found.difference == pytest.approx(margin)


def test_a_drift_in_time_is_not_taken_for_a_difference():
    walk = 50 + np.random.default_rng(3).normal(size=400).cumsum()
    frame = pd.DataFrame({"v": walk, "g": np.repeat(["before", "then"], 200), "day": range(400)})
    assert compare_groups(frame, "v", "g").headline.p_value < 1e-6
    found, shuffled, stepped = (
        compare_groups(each, "v", "g", time="day").headline
        for each in (
            frame,
            frame.sample(frac=1),
            frame.assign(v=np.diff(walk, prepend=50) + (frame.day > 199)),
        )
    )
    assert found.p_value > 0.05 and found.test == "t, allowing for day"
    assert shuffled.p_value == pytest.approx(found.p_value) and stepped.p_value < 0.001


def test_time_costs_nothing_when_the_arms_run_side_by_side():
    frame = groups(a=np.tile(gaussian(10, 50), 7), b=np.tile(gaussian(10.2, 50), 7))
    frame["day"] = np.tile(np.repeat(range(7), 50), 2)
    with_time, without = (compare_groups(frame, "v", "g", time=x).headline for x in ("day", None))
    assert (with_time.low, with_time.p_value) == (without.low, without.p_value)


@pytest.mark.parametrize(
    ("frame", "ties", "why"),
    [
        (subjects([30] * 4), {"group": "who"}, "only 2 values of `who`"),
        (subjects([950] + [5] * 10), {"group": "who"}, "a single `who` outweighs the rest"),
        (subjects([30] * 4), {"time": "who"}, "spans too little of `who`"),
        (groups(a=[0] * 98 + [5, 80], b=[0] * 97 + [7, 9, 30]), {}, "too few rows differ"),
        (groups(a=np.exp(gaussian(0, 200)), b=[1, 2, 0.5, 0.7]), {}, "such skewed values"),
    ],
)
def test_where_the_data_cannot_support_an_interval_there_is_none_and_a_reason(frame, ties, why):
    comparison = compare_groups(frame, "v", "g", matters=1, **ties)
    found, facts = comparison.headline, dict(contrast_facts(comparison, comparison.headline))
    assert why in comparison.verdict(found) and not small_effect(comparison)
    assert np.isnan([found.low, found.lift_high, found.p_value, found.detectable]).all()
    assert "95%" not in facts["Difference"] and not {"Test", "Tests"} & set(facts)


def test_the_groups_themselves_can_be_compared():
    found = compare_groups(subjects([30] * 3), "v", "who", group="who")
    assert found.headline.test == "Welch" and "these values of `who` only" in found.notes[0]


@pytest.mark.parametrize("seed", range(12))
def test_units_never_matter_and_the_test_and_both_intervals_agree(seed):
    rng = np.random.default_rng(seed)
    frame = subjects(rng.integers(2, 9, 60), seed)
    frame = frame.assign(v=np.exp(frame.v - 20 + 0.8 * frame.g), day=rng.permutation(len(frame)))
    ties = [{}, {"group": "who"}, {"time": "day"}][seed % 3]
    found, tiny, huge = (
        compare_groups(frame.assign(v=frame.v * unit), "v", "g", **ties).headline
        for unit in (1, 1e-13, 1e100)
    )
    for each, unit in ((tiny, 1e-13), (huge, 1e100)):
        assert (each.p_value, each.low / unit, each.lift_high) == pytest.approx(
            (found.p_value, found.low, found.lift_high)
        )
    assert (
        found.significant == (found.low * found.high > 0) == (found.lift_low * found.lift_high > 0)
    )
