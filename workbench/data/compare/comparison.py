"""The result of comparing groups, and what it means in plain words."""

import math
from typing import Literal

from workbench.base.chart import Figure
from workbench.base.text import number
from workbench.base.values import Result
from workbench.data.compare.effect_size import MEDIUM, Magnitude
from workbench.data.compare.evidence import Balance, Overlap, Segment, Sensitivity
from workbench.sources.formats import TRUTH, folded

ALPHA = 0.05
POWER = 0.8  # the customary chance of finding the smallest detectable difference

Scale = Literal["mean", "rate", "mix"]
Assigned = Literal["random", "observed"]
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
    share of rows that would have to change level. `unadjusted` is the plain difference, where the
    user has said how the groups came about, and `rows_gained` what adjusting a lot was worth.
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
    magnitude: Magnitude | None
    ks: float = math.nan
    ks_p: float = math.nan
    psi: float
    few_rows: FewRows | None = None
    figure: Figure
    unadjusted: float = math.nan
    unadjusted_low: float = math.nan
    unadjusted_high: float = math.nan
    adjusted: bool = False
    rows_gained: float = math.nan
    segments: list[Segment] = []
    segments_p: float = math.nan  # that the difference is the same in all, corrected
    # Of groups that were not drawn by lot.
    overlap: Overlap | None = None
    balance: list[Balance] = []
    robustness: float = math.nan
    sensitivity: Sensitivity | None = None

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA

    @property
    def plain_difference(self) -> float:
        return self.difference if math.isnan(self.unadjusted) else self.unadjusted

    @property
    def weakness(self) -> tuple[float, float]:
        """Sorts the strongest evidence first."""
        size = abs(self.effect_size) if self.magnitude else 0.0
        return math.inf if self.unsupported else self.uncorrected_p, -size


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
    assigned: Assigned | None = None
    adjusted_for: list[str] = []
    within: str | None = None
    trimmed: bool = False
    sequential: bool = False

    @property
    def noun(self) -> str:
        """A difference is an effect only once the user has said how the groups came about."""
        return "effect" if self.assigned else "difference"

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
        if self.scale == "mean" or math.isnan(value):
            return number(value, 3)
        points = number(100 * value, 3)
        return f"{points} point" if points.lstrip("-") == "1" else f"{points} points"

    def size(self, difference: float, lift: float) -> str:
        """A difference without its sign, and in brackets its share of the reference's mean."""
        share = "" if math.isnan(lift) else f" ({lift_text(abs(lift)).lstrip('+')})"
        return self.gap(abs(difference)) + share

    def interval(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.gap(low).split()[0]} to {self.gap(high)}"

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
        if self.assigned == "observed":  # its doubt is a hidden cause, which its robustness tells
            return False
        if contrast.magnitude != "small" or self.scale == "mix":
            return contrast.magnitude in ("negligible", "small")
        # An estimate that is small counts only if its interval rules a medium effect out.
        reach = max(abs(contrast.low), abs(contrast.high)) / abs(contrast.difference)
        return abs(contrast.effect_size) * reach < MEDIUM

    def verdict(self, contrast: Contrast) -> str:
        """Whether the difference is real, and whether it is large enough to care about."""
        group, reference = f"`{contrast.group.name}`", f"`{self.reference.name}`"
        if contrast.unsupported:
            lacking = "estimate" if math.isnan(contrast.difference) else "interval or test"
            return f"No {lacking} for {group} against {reference}: {contrast.unsupported}."
        found = self._outcome(contrast, group, reference)
        if contrast.significant and contrast.low < 0 < contrast.high:  # Holm's test is less strict
            found += " The test only just shows that, and the interval reaches 0."
        if self.matters is not None:
            return f"{found} {self._against_threshold(contrast, self.matters)}"
        if not contrast.significant:
            interval = self.interval(contrast.low, contrast.high)
            room = f": it could be {interval}" if self.scale != "mix" else ""
            return f"{found} That does not show that there is none{room}."
        if self.assigned == "observed":  # chance is the lesser doubt
            return found
        if contrast.magnitude in ("negligible", "small"):
            return f"{found} That is unlikely to be chance; whether it matters is for you to say."
        return (
            f"{found} That is unlikely to be chance, and by convention the {self.noun} is "
            f"{contrast.magnitude}."
        )

    def _outcome(self, contrast: Contrast, group: str, reference: str) -> str:
        size, higher = self.size(contrast.difference, contrast.lift), contrast.difference > 0
        if not contrast.significant:
            if self.assigned:
                return f"No clear effect of {group} against {reference}."
            return f"No clear difference between {group} and {reference}."
        if self.scale == "mix":
            return f"{group} has another mix than {reference}, by {size}."
        if not self.assigned:
            return f"{group} is {size} {'higher' if higher else 'lower'} than {reference}."
        if contrast.group.name.isdigit() or folded(contrast.group.name) in TRUTH:
            group = f"`{self.by} = {contrast.group.name}`"  # `yes` alone names no treatment
        does = f"{'raises' if higher else 'lowers'} `{self.value}` by {size} against {reference}"
        if self.assigned == "random":
            return f"{group} {does}."
        rows = ", on the rows that can be compared" if self.trimmed else ""
        return f"If no cause is hidden, {group} {does}{rows}."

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
