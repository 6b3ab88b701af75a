"""The result of comparing groups, and what it means in plain words."""

import math
from typing import Literal

from workbench.base.chart import Figure
from workbench.base.text import count, number
from workbench.base.values import Result
from workbench.data.compare.effect_size import MEDIUM, Magnitude

ALPHA = 0.05
POWER = 0.8  # the customary chance of finding the smallest detectable difference
Z_HOLDS = 100  # rows, or a rate's rarer outcomes, on each side, for z and t to agree

Scale = Literal["mean", "rate", "mix"]
Standing = Literal["short", "beyond", "unsure"]


class Group(Result):
    name: str
    rows: int
    mean: float  # or the rate; NaN for a mix of categories
    sd: float
    units: int | None = None  # the values of the group column among its rows, if there is one


class FewRows(Result):
    """Far-out rows, or groups of rows, that make a difference or hide one."""

    names: list[str]  # `row 12`, or `user 7`
    rows: int
    furthest: float  # the most extreme of their values
    difference: float  # without them
    p_value: float  # without them, and not corrected
    hides: bool


class Contrast(Result):
    """A group less the reference. A figure that does not apply is NaN.

    `p_value`, both intervals and `detectable` are corrected for the number of tests. `lift` is
    the difference as a share of the reference's mean. For a mix of categories, `difference` is the
    share of rows that would have to change level.
    """

    group: Group
    difference: float
    low: float = math.nan
    high: float = math.nan
    lift: float = math.nan
    lift_low: float = math.nan
    lift_high: float = math.nan
    detectable: float = math.nan
    detectable_lift: float = math.nan
    test: str = ""  # the one behind `p_value`
    p_value: float = math.nan
    uncorrected_p: float = math.nan
    unsupported: str | None = None  # why there is no interval and no test
    # The textbook tests, which take rows as independent.
    z: float = math.nan
    z_p: float = math.nan
    welch_t: float = math.nan
    welch_p: float = math.nan
    effect_size: float
    magnitude: Magnitude
    ks: float = math.nan
    ks_p: float = math.nan
    psi: float
    few_rows: FewRows | None = None
    figure: Figure

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA

    @property
    def weakness(self) -> tuple[float, float]:
        """Sorts the strongest evidence first."""
        return math.inf if self.unsupported else self.uncorrected_p, -abs(self.effect_size)


class Comparison(Result):
    """`level` is the level of `value` whose rate is compared; `matters` is in its own units."""

    value: str
    by: str
    scale: Scale
    level: str | None
    effect_name: str
    reference: Group
    contrasts: list[Contrast]
    tests: int  # that were corrected together, those of other values included
    group_column: str | None  # rows that share it were taken as one observation
    matters: float | None
    left_out: int  # rows with a missing value, or in a group too small to test
    notes: list[str]

    @property
    def headline(self) -> Contrast:
        """The contrast with the strongest evidence."""
        return min(self.contrasts, key=lambda each: each.weakness)

    @property
    def measure(self) -> str:
        """What is compared, as a heading."""
        if self.scale == "rate":
            return f"{self.value} is {self.level}"
        return f"{self.scale} of {self.value}"

    def amount(self, value: float) -> str:
        """A mean or a rate, for people."""
        return f"{100 * value:.2f}%" if self.scale == "rate" else number(value)

    def gap(self, value: float) -> str:
        """A difference, for people."""
        if self.scale == "mean":
            return number(value, 3)
        points = number(100 * value, 3)
        return f"{points} point" if points.lstrip("-") == "1" else f"{points} points"

    def size(self, difference: float, lift: float) -> str:
        """A difference without its sign, and in brackets its share of the reference's mean."""
        share = "" if math.isnan(lift) else f" ({lift_text(abs(lift)).lstrip('+')})"
        return self.gap(abs(difference)) + share

    def interval(self, contrast: Contrast) -> str:
        if math.isnan(contrast.low):
            return ""
        return f"{self.gap(contrast.low).split()[0]} to {self.gap(contrast.high)}"

    def standing(self, contrast: Contrast) -> Standing:
        """Where the whole interval lies, against the difference that matters."""
        if self.matters is None or contrast.unsupported:
            return "unsure"
        if max(abs(contrast.low), abs(contrast.high)) < self.matters:
            return "short"
        beyond = contrast.low >= self.matters or contrast.high <= -self.matters
        return "beyond" if beyond and contrast.significant else "unsure"

    def is_small(self, contrast: Contrast) -> bool:
        """Significant but small. A threshold of the user's own overrules the convention."""
        if not contrast.significant:
            return False
        if self.matters is not None:
            return self.standing(contrast) == "short"
        if contrast.magnitude != "small" or self.scale == "mix":
            return contrast.magnitude in ("negligible", "small")
        # An estimate that is small counts only if its interval rules a medium effect out.
        reach = max(abs(contrast.low), abs(contrast.high)) / abs(contrast.difference)
        return abs(contrast.effect_size) * reach < MEDIUM

    def verdict(self, contrast: Contrast) -> str:
        """Whether the difference is real, and whether it is large enough to care about."""
        group, reference = f"`{contrast.group.name}`", f"`{self.reference.name}`"
        if contrast.unsupported:
            return f"No interval or test for {group} against {reference}: {contrast.unsupported}."
        size = self.size(contrast.difference, contrast.lift)
        if not contrast.significant:
            found = f"No clear difference between {group} and {reference}."
        elif self.scale == "mix":
            found = f"{group} has another mix than {reference}, by {size}."
        else:
            side = "higher" if contrast.difference > 0 else "lower"
            found = f"{group} is {size} {side} than {reference}."
        if contrast.significant and contrast.low < 0 < contrast.high:  # Holm's test is less strict
            found += " The test only just shows that, and the interval reaches 0."
        if self.matters is not None:
            return f"{found} {self._against_threshold(contrast, self.matters)}"
        if not contrast.significant:
            room = f": it could be {self.interval(contrast)}" if self.scale != "mix" else ""
            return f"{found} That does not show that there is none{room}."
        if contrast.magnitude in ("negligible", "small"):
            return f"{found} That is unlikely to be chance; whether it matters is for you to say."
        return (
            f"{found} That is unlikely to be chance, and by convention the effect is "
            f"{contrast.magnitude}."
        )

    def _against_threshold(self, contrast: Contrast, matters: float) -> str:
        threshold = f"the {self.gap(matters)} that would matter"
        if (standing := self.standing(contrast)) != "unsure":
            side = "short of" if standing == "short" else "beyond"
            return f"The whole interval is {side} {threshold}."
        side = "short of" if abs(contrast.difference) < matters else "beyond"
        return f"The estimate is {side} {threshold}, but it takes more rows to be sure."


def p_text(p_value: float) -> str:
    """`p = 0.0016`, or a bound when it is too small for its digits to mean anything."""
    if math.isnan(p_value):
        return "p –"
    return "p < 0.0001" if p_value < 1e-4 else f"p = {number(p_value, 2)}"


def lift_text(lift: float) -> str:
    """`+4.3%`."""
    if not math.isfinite(lift):  # it has no bound where the reference's mean could be 0
        return "–" if math.isnan(lift) else "any size"
    return f"{'+' if lift > 0 else ''}{number(100 * lift, 2)}%"


def size_text(group: Group, unit: str | None) -> str:
    """`600 rows`, and with a group column `600 rows, 40 by patient`."""
    return count(group.rows, "row") + (f", {group.units:,} by {unit}" if group.units else "")


def contrast_facts(comparison: Comparison, contrast: Contrast) -> list[tuple[str, str]]:
    """The figures of one contrast as labelled lines. A test that does not hold is left out."""
    several = comparison.tests > 1
    facts = []
    if comparison.scale != "mix":
        interval = comparison.interval(contrast).removesuffix(" points")
        level = f" ({1 - ALPHA:.0%}{' joint' if several else ''}: {interval})" if interval else ""
        facts.append(("Difference", comparison.gap(contrast.difference) + level))
    effect = f"{comparison.effect_name} = {number(contrast.effect_size, 2)}"
    if not math.isnan(contrast.lift):
        ends = f" ({lift_text(contrast.lift_low)} to {lift_text(contrast.lift_high)})"
        effect = f"lift {lift_text(contrast.lift)}{'' if contrast.unsupported else ends}; {effect}"
    facts.append(("Effect", effect))
    if not contrast.unsupported:
        facts.append(_tests(comparison, contrast))
    if not math.isnan(contrast.detectable):
        size = comparison.size(contrast.detectable, contrast.detectable_lift)
        facts.append(("Detectable", f"{size} or more, with {POWER:.0%} power"))
    shapes = f"PSI {number(contrast.psi, 2)}"
    if not math.isnan(contrast.ks):
        test = "" if several or math.isnan(contrast.ks_p) else f" ({p_text(contrast.ks_p)})"
        shapes = f"KS {number(contrast.ks, 2)}{test}; {shapes}"
    return [*facts, ("Shapes", shapes)]


def _tests(comparison: Comparison, contrast: Contrast) -> tuple[str, str]:
    if comparison.tests > 1 or contrast.test not in ("z", "Welch"):
        corrected = f", Holm for {comparison.tests} tests" if comparison.tests > 1 else ""
        return "Test", f"{contrast.test}{corrected}: {p_text(contrast.p_value)}"
    z = f"z {number(contrast.z, 3)}, {p_text(contrast.z_p)}"
    welch = f"Welch t {number(contrast.welch_t, 3)}, {p_text(contrast.welch_p)}"
    sides = comparison.reference, contrast.group
    pooled = sum(each.mean * each.rows for each in sides) / sum(each.rows for each in sides)
    if both_tests_hold(contrast.test, min(each.rows for each in sides), pooled):
        return "Tests", f"{z}; {welch}"
    return "Test", z if contrast.test == "z" else welch


def both_tests_hold(test: str, fewest_rows: int, mean: float) -> bool:
    """Whether z holds for a mean as Welch's test does, or Welch's for a rate as z does."""
    if test == "z":
        return fewest_rows * min(mean, 1 - mean) >= Z_HOLDS
    return test == "Welch" and fewest_rows >= Z_HOLDS
