"""Comparing columns between groups: tests, effect sizes and distances, always together."""

import math
from collections.abc import Callable, Sequence

import pandas as pd

from workbench.base.errors import WorkbenchError, listed, nearest, require_columns
from workbench.data.compare import effect_size as effects
from workbench.data.compare.comparison import ALPHA, Comparison, Contrast, Group, Scale
from workbench.data.compare.estimation import contrast_of
from workbench.data.compare.measures import (
    FEWEST_ROWS,
    MOST_GROUPS,
    Measure,
    is_control,
    measure,
)
from workbench.data.compare.question import Method, Thresholds
from workbench.data.effects.arms import control_of
from workbench.sources.formats import read_number
from workbench.sources.table import Table

EFFECT_NAMES = {"mean": "Cohen's d", "rate": "Cohen's h", "mix": "Cohen's w"}
MOST_ADJUSTED_TESTS, MOST_ADJUSTED_COLUMNS = 30, 300  # each test fits models of its own
PLAIN = Method()

Progress = Callable[[float, str], None]


def quietly(share: float, message: str) -> None:
    """Progress that nobody watches."""


def compare_groups(
    frame: pd.DataFrame,
    value: str,
    by: str,
    reference: str | None = None,
    matters: str | float | None = None,
    notes: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
) -> Comparison:
    """`compare_values` for one value."""
    wanted: Thresholds = {} if matters is None else {value: str(matters)}
    return compare_values(frame, [value], by, reference, wanted, notes, group, time)[0]


def compare_values(
    frame: pd.DataFrame,
    values: Sequence[str],
    by: str,
    reference: str | None = None,
    matters: Thresholds | None = None,
    notes: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    method: Method = PLAIN,
    progress: Progress = quietly,
) -> list[Comparison]:
    """Each value in each group of `by` against the reference group, all corrected together.

    Rows that share `group` are one observation, and `time` orders rows that may drift together.
    """
    require_columns([*values, by, *filter(None, (group, time))], frame, "the table")
    if by in values:
        raise WorkbenchError(f"Choose two columns: `{by}` cannot be compared by itself.")
    measures = [measure(frame, x, by, group, time, method.weight) for x in dict.fromkeys(values)]
    sizes = {name: len(rows) for name, rows in measures[0].places.items()}
    if method.assigned and reference is None:  # of a treatment, `none` and `no e-mail` are controls
        reference = control_of(list(sizes))
    base = _reference(sizes, reference, by)
    if absent := [each.name for each in measures if base not in each.places]:
        raise WorkbenchError(f"The reference, `{base}`, has too few rows with {listed(absent)}.")
    wanted = dict(matters or {})
    if None in wanted:
        for each in [each for each in measures if each.scale != "mix"] or measures:
            wanted.setdefault(each.name, wanted[None])
    pairs = [(each, name) for each in measures for name in each.places if name != base]
    _require_possible(measures, len(pairs), method)
    found: list[Contrast] = []
    for each, name in pairs:
        if method.adjust:
            progress(len(found) / len(pairs), f"Adjusting `{each.name}` in `{name}`")
        found.append(contrast_of(frame, each, (base, name), ALPHA / len(pairs), method))
    found = _corrected(found)
    comparisons = []
    for each in measures:
        summary, given = each.summary(base), wanted.get(each.name)
        threshold = None if given is None else read_threshold(given, each.name, each.scale, summary)
        comparisons.append(
            Comparison(
                value=each.name,
                by=by,
                scale=each.scale,
                level=each.level,
                effect_name=EFFECT_NAMES[each.scale],
                reference=summary,
                contrasts=[x for (owner, _), x in zip(pairs, found, strict=True) if owner is each],
                tests=len(pairs),
                group_column=each.group,
                matters=threshold,
                left_out=len(frame) - sum(map(len, each.places.values())),
                notes=[*notes, *each.notes],
                assigned=method.assigned,
                adjusted_for=list(method.adjust),
                within=method.within,
                trimmed=method.trim,
                sequential=method.sequential,
            )
        )
    return comparisons


def _require_possible(measures: list[Measure], tests: int, method: Method) -> None:
    mixes = [each.name for each in measures if each.scale == "mix"]
    if mixes and (method.adjust or method.within):
        raise WorkbenchError(
            f"To adjust or segment, compare a number or a yes/no column. {listed(mixes[:1])} has "
            "several categories."
        )
    if method.adjust and tests > MOST_ADJUSTED_TESTS:
        raise WorkbenchError(
            f"At most {MOST_ADJUSTED_TESTS} differences can be adjusted at once, and these are "
            f"{tests}. Compare fewer values, or keep some groups with --where."
        )
    if len(method.adjust) > MOST_ADJUSTED_COLUMNS:
        raise WorkbenchError(
            f"At most {MOST_ADJUSTED_COLUMNS} columns can be adjusted for, and these are "
            f"{len(method.adjust):,}. Name some (--adjust; c in Compare)."
        )


def _corrected(found: list[Contrast]) -> list[Contrast]:
    """The tests of differences are one family, and those of segments another."""
    differences = effects.holm([each.uncorrected_p for each in found])
    segments = effects.holm([each.segments_p for each in found])
    return [
        each.model_copy(update={"p_value": p_value, "segments_p": segments_p})
        for each, p_value, segments_p in zip(found, differences, segments, strict=True)
    ]


def suggest_columns(
    table: Table, target: str | None, value: str | None, by: str | None
) -> tuple[str | None, str | None]:
    """Whichever of `value` and `by` is not given: the target, between a few even groups."""
    frame = table.measured.iloc[:: len(table.frame) // 5000 + 1]
    if value is None:
        wanted = [target, *reversed(frame.select_dtypes("number").columns), *frame]
        value = next((name for name in wanted if name in frame and name != by), None)

    def oddness(name: str) -> tuple[bool, bool, bool, int]:
        sizes = frame[name].value_counts().loc[lambda each: each > 0]
        unusable = not 2 <= len(sizes) <= min(MOST_GROUPS, sizes.sum() / FEWEST_ROWS)
        lopsided = not unusable and sizes.min() < len(frame) / len(sizes) / 5
        return unusable, lopsided, table.formats[name].kind != "categorical", len(sizes)

    if by is None:
        ranked = sorted((oddness(name), name) for name in frame if name != value)
        by = next((name for (unusable, *_), name in ranked if not unusable), None)
    return value, by


def _reference(sizes: dict[str, int], given: str | None, by: str) -> str:
    """Unless it is given: a control, or else the first group that is not a small one of many."""
    names = list(sizes)
    if given is None:
        controls = [name for name in names if is_control(name)]
        large = [name for name in names if 2 * sizes[name] >= max(sizes.values())]
        return (controls or (large if len(names) > 2 else names))[0]
    if given not in names:
        raise WorkbenchError(f"`{by}` has no group `{given}`. {nearest(given, names)}")
    return given


def read_threshold(text: str, value: str, scale: Scale, reference: Group) -> float:
    """The difference that matters, in the units of the value."""
    amount = read_number(text.strip())
    if scale == "mix":
        raise WorkbenchError(
            f"A difference that matters needs a number or a yes/no column, unlike `{value}`."
        )
    if not 0 < amount < math.inf:
        raise WorkbenchError(f"The difference that matters must be above 0, and `{text}` is not.")
    if "%" in text:
        return amount / 100 * (abs(reference.mean) if scale == "mean" else 1)
    if scale == "rate" and amount >= 1:
        raise WorkbenchError(
            f"A rate cannot differ by {text}, and `{value}` is one. For points, write `{text}%`."
        )
    return amount
