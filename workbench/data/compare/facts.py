"""The figures of a comparison as labelled lines, and what they rest on in sentences."""

import math

from workbench.base.errors import listed
from workbench.base.text import count, number, percent
from workbench.data.compare.comparison import (
    ALPHA,
    POWER,
    Comparison,
    Contrast,
    Group,
    lift_text,
    p_text,
)

Z_HOLDS = 100  # rows, or a rate's rarer outcomes, on each side, for z and t to agree
ABOUT_EQUAL = 1.2  # the ratio of two rough strengths
BALANCE_HEADER = ("Standardised difference", "before", "adjusted")

Fact = tuple[str, str]


def size_text(group: Group, unit: str | None) -> str:
    """`600 rows`, and with a group column `600 rows, 40 by patient`."""
    return count(group.rows, "row") + (f", {group.units:,} by {unit}" if group.units else "")


def contrast_facts(comparison: Comparison, contrast: Contrast) -> list[Fact]:
    """The figures of one contrast as labelled lines. A test that does not hold is left out."""
    facts = main_facts(comparison, contrast)
    if contrast.magnitude:
        facts.append(_size(comparison, contrast))
    if not contrast.unsupported:
        facts.append(_tests(comparison, contrast))
    if not math.isnan(contrast.detectable):
        size = comparison.size(contrast.detectable, contrast.detectable_lift)
        facts.append(("Detectable", f"{size} or more, with {POWER:.0%} power"))
    shapes = f"PSI {number(contrast.psi, 2)}"
    if not math.isnan(contrast.ks):
        untested = comparison.tests > 1 or math.isnan(contrast.ks_p)
        test = "" if untested else f" ({p_text(contrast.ks_p)})"
        shapes = f"KS {number(contrast.ks, 2)}{test}; {shapes}"
    return [*facts, ("Shapes", shapes)]


def main_facts(comparison: Comparison, contrast: Contrast) -> list[Fact]:
    """The difference with its interval, under the plain one if it was adjusted."""
    level = f"{1 - ALPHA:.0%}"
    if comparison.tests > 1:
        level += " joint"
    if comparison.sequential:
        level += ", any look"

    def written(difference: float, low: float, high: float) -> str:
        interval = comparison.interval(low, high).removesuffix(" points").removesuffix(" point")
        return comparison.gap(difference) + (f" ({level}: {interval})" if interval else "")

    facts = []
    if contrast.adjusted or math.isnan(contrast.difference):
        ends = contrast.unadjusted_low, contrast.unadjusted_high
        facts.append(("Unadjusted", written(contrast.unadjusted, *ends)))
    if comparison.scale != "mix" and not math.isnan(contrast.difference):
        found = written(contrast.difference, contrast.low, contrast.high)
        facts.append((comparison.noun.capitalize(), found))
    return facts


def _size(comparison: Comparison, contrast: Contrast) -> Fact:
    size = f"{comparison.effect_name} = {number(contrast.effect_size, 2)}"
    if math.isnan(contrast.lift):
        return "Size", size
    lift = lift_text(contrast.lift)
    if not contrast.unsupported:
        lift += f" ({lift_text(contrast.lift_low)} to {lift_text(contrast.lift_high)})"
    return "Lift" if comparison.assigned else "Relative", f"{lift}; {size}"


def _tests(comparison: Comparison, contrast: Contrast) -> Fact:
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


def grounds(comparison: Comparison, contrast: Contrast, most_named: int) -> list[str]:
    """What an adjusted figure assumes, and what adjusting gained or how frail the figure is."""
    names, by = comparison.adjusted_for, f"`{comparison.by}`"
    if not names or math.isnan(contrast.difference):
        return []
    columns = listed(names, most_named) if len(names) <= most_named else f"the {len(names)} columns"
    if comparison.assigned == "random":
        return [_gain(contrast, columns)]
    assumed = (
        f"It assumes that {columns} came before {by}, and that nothing else drives both {by} and "
        f"`{comparison.value}`."
    )
    lines = [assumed, _hidden_cause(contrast)]
    if comparison.trimmed and contrast.overlap:
        kept, rows = sum(contrast.overlap.comparable), contrast.overlap.rows
        lines.append(f"It is of {kept:,} of the {rows:,} rows, and says nothing of the others.")
    return lines


def _gain(contrast: Contrast, columns: str) -> str:
    if not contrast.adjusted:
        return f"Not adjusted for {columns}: the rows, or their outcomes, are too few to model."
    worth = "did not narrow the interval"
    if contrast.rows_gained > 0:
        worth = f"was worth {count(int(contrast.rows_gained), 'more row')}"
    return f"Adjusting for {columns}, taken as known before the lot, {worth}."


def _hidden_cause(contrast: Contrast) -> str:
    assert contrast.sensitivity
    needed = f"To explain it away, a hidden cause must explain {percent(contrast.robustness)}"
    strongest = contrast.sensitivity.strongest
    if strongest is None or not strongest.strength:
        return f"{needed} of what is left of both."
    times = contrast.robustness / strongest.strength
    enough = f"it takes {number(times, 2)} times that"
    if times < ABOUT_EQUAL:
        enough = "one about as strong would do"
    return (
        f"{needed} of what is left of both. The strongest column seen, `{strongest.column}`, "
        f"comes to {percent(strongest.strength)}, so {enough}."
    )


def segments_verdict(comparison: Comparison, contrast: Contrast, with_p: bool = True) -> str:
    """It names segments only if the one test shows that they differ."""
    noun, within = comparison.noun, f"`{comparison.within}`"
    test = f" ({p_text(contrast.segments_p)})" if with_p else ""
    if math.isnan(contrast.segments_p):
        return f"Too few segments of {within} have an interval to test whether they differ."
    if contrast.segments_p >= ALPHA:
        return (
            f"No clear sign that the {noun} differs by {within}{test}. A segment that stands "
            "out may be luck, so go by all the rows."
        )
    tested = [each for each in contrast.segments if not each.unsupported]
    least, *_, most = sorted(tested, key=lambda each: each.difference)
    return (
        f"The {noun} varies with {within}{test}: from {comparison.gap(least.difference)} where "
        f"it is `{least.name}` to {comparison.gap(most.difference)} where it is `{most.name}`."
    )


def segment_rows(comparison: Comparison, contrast: Contrast) -> list[tuple[str, str, str, str]]:
    """Each segment's name, rows, difference and interval."""
    return [
        (
            each.name,
            count(each.rows, "row"),
            comparison.gap(each.difference),
            each.unsupported or comparison.interval(each.low, each.high).removesuffix(" points"),
        )
        for each in contrast.segments
    ]


def balance_rows(contrast: Contrast) -> list[tuple[str, str, str]]:
    return [(each.column, f"{each.before:.2f}", f"{each.after:.2f}") for each in contrast.balance]
