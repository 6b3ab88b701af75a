"""The result of comparing groups, and what it means in plain words."""

import math
from typing import Literal

from workbench.analyses.exploring.effects import MEDIUM, Magnitude
from workbench.base.chart import Figure
from workbench.base.text import number
from workbench.base.values import Result

ALPHA = 0.05

Scale = Literal["mean", "rate", "mix"]


class Group(Result):
    name: str
    rows: int
    mean: float  # or the rate; NaN for a mix of categories
    sd: float


class Contrast(Result):
    """A group less the reference. A figure that does not apply is NaN.

    `p_value` and the interval from `low` to `high` are corrected for the number of contrasts.
    For a mix of categories, `difference` is the share of rows that would have to change level.
    """

    group: Group
    difference: float
    low: float = math.nan
    high: float = math.nan
    test: str  # the one behind `p_value`
    p_value: float
    uncorrected_p: float
    z: float = math.nan
    z_p: float = math.nan
    welch_t: float = math.nan
    welch_p: float = math.nan
    effect_size: float
    magnitude: Magnitude
    ks: float = math.nan
    ks_p: float = math.nan
    psi: float
    figure: Figure

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA


class Comparison(Result):
    """`level` is the level of `value` whose rate is compared; `matters` is in its own units."""

    value: str
    by: str
    scale: Scale
    level: str | None
    effect_name: str
    reference: Group
    contrasts: list[Contrast]
    matters: float | None
    left_out: int  # rows with a missing value, or in a group too small to test
    notes: list[str]

    @property
    def headline(self) -> Contrast:
        """The contrast with the strongest evidence."""
        return min(self.contrasts, key=lambda each: (each.uncorrected_p, -abs(each.effect_size)))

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
        return f"{points} point{'s' * (points != '1')}"

    def interval(self, contrast: Contrast) -> str:
        if self.scale == "mix":
            return ""
        return f"{self.gap(contrast.low).split()[0]} to {self.gap(contrast.high)}"

    def is_small(self, contrast: Contrast) -> bool:
        """Significant but small. A threshold of the user's own overrules the convention."""
        if not contrast.significant:
            return False
        if self.matters is not None:
            return abs(contrast.difference) < self.matters
        if contrast.magnitude != "small" or self.scale == "mix":
            return contrast.magnitude in ("negligible", "small")
        # An estimate that is small counts only if its interval rules a medium effect out.
        reach = max(abs(contrast.low), abs(contrast.high)) / abs(contrast.difference)
        return abs(contrast.effect_size) * reach < MEDIUM

    def verdict(self, contrast: Contrast) -> str:
        """Whether the difference is real, and whether it is large enough to care about."""
        group, reference = f"`{contrast.group.name}`", f"`{self.reference.name}`"
        gap, size = self.gap(abs(contrast.difference)), contrast.magnitude
        if not contrast.significant:
            found = f"No clear difference between {group} and {reference}."
        elif self.scale == "mix":
            found = f"{group} has another mix than {reference}, by {gap}."
        else:
            side = "higher" if contrast.difference > 0 else "lower"
            found = f"{group} is {gap} {side} than {reference}."
        if self.matters is not None:
            return f"{found} {self._against_threshold(contrast, self.matters)}"
        if not contrast.significant:
            room = f": it could be {self.interval(contrast)}" if self.scale != "mix" else ""
            return f"{found} That does not show that there is none{room}."
        joint = "but" if size in ("negligible", "small") else "and"
        return f"{found} That is unlikely to be chance, {joint} by convention the effect is {size}."

    def _against_threshold(self, contrast: Contrast, matters: float) -> str:
        threshold = f"the {self.gap(matters)} that would matter"
        if max(abs(contrast.low), abs(contrast.high)) < matters:
            return f"The whole interval is short of {threshold}."
        if contrast.significant and (contrast.low >= matters or contrast.high <= -matters):
            return f"The whole interval is beyond {threshold}."
        side = "short of" if abs(contrast.difference) < matters else "beyond"
        return f"The estimate is {side} {threshold}, but it takes more rows to be sure."


def p_text(p_value: float) -> str:
    """`p = 0.0016`, or a bound when it is too small for its digits to mean anything."""
    if math.isnan(p_value):
        return "p –"
    return "p < 0.0001" if p_value < 1e-4 else f"p = {number(p_value, 2)}"


def contrast_facts(comparison: Comparison, contrast: Contrast) -> list[tuple[str, str]]:
    """The figures of one contrast as labelled lines."""
    several = len(comparison.contrasts) > 1
    facts = []
    if comparison.scale != "mix":
        level = f"{1 - ALPHA:.0%}{' joint' * several}"
        interval = comparison.interval(contrast).removesuffix(" points")
        z = f"z {number(contrast.z, 3)}, {p_text(contrast.z_p)}"
        welch = f"Welch t {number(contrast.welch_t, 3)}, {p_text(contrast.welch_p)}"
        difference = f"{comparison.gap(contrast.difference)} ({level}: {interval})"
        facts += [("Difference", difference), ("Tests", f"{z}; {welch}")]
    if several or contrast.test not in ("z", "Welch"):
        corrected = f", Holm for {len(comparison.contrasts)} tests" if several else ""
        facts.append(("Decided by", f"{contrast.test}{corrected}: {p_text(contrast.p_value)}"))
    effect = f"{comparison.effect_name} = {number(contrast.effect_size, 2)}, {contrast.magnitude}"
    shapes = f"PSI {number(contrast.psi, 2)}"
    if not math.isnan(contrast.ks):
        shapes = f"KS {number(contrast.ks, 2)} ({p_text(contrast.ks_p)}); {shapes}"
    return [*facts, ("Effect", effect), ("Shapes", shapes)]
