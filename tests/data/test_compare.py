import numpy as np
import pandas as pd
import pytest
from scipy import stats

from workbench.analyses.exploring import effects
from workbench.analyses.exploring.compare import compare_groups, suggest_columns
from workbench.base.errors import WorkbenchError
from workbench.checks.small_effect import small_effect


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
        (0.05, 20_000, None, "but by convention the effect is negligible", True),
        (0.3, 2000, None, "but by convention the effect is small", True),
        (0.9, 2000, None, "and by convention the effect is large", False),
        (0.05, 50, None, "No clear difference", False),
        (0.05, 20_000, 0.01, "whole interval is beyond", False),
        (0.9, 2000, "20%", "whole interval is short of the 2 ", True),
        (0.5, 100, 0.45, "takes more rows", False),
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


@pytest.mark.parametrize(("other", "p_value"), [(5, 1), (6, 0)])
def test_constant_groups_have_an_answer(other, p_value):
    assert compare_groups(groups(a=[5] * 3, b=[other] * 3), "v", "g").headline.p_value == p_value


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
