"""The parts of the table where the model does worst."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench.base.columns import column_kind, common_levels, level_codes, sample_positions
from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError
from workbench.base.influence import Influence
from workbench.base.metrics import as_rows, mean, some
from workbench.base.uncertainty import estimate
from workbench.base.values import Result
from workbench.base.weights import sample_weights
from workbench.evaluate.cells import brief_cell
from workbench.evaluate.run_rows import DECISION, scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

MOST_ROWS, MOST_CELLS = 100_000, 10_000_000
MOST_LEVELS = 50
BINS = 5
FEWEST_ROWS, SMALLEST_SHARE = 10, 0.005
SHOWN = 30
NARROWED = 8  # so many of the weakest slices are tried with a second condition
WEAK_RATIO = 1.1
FALSE_ALARMS = 0.05  # the probability that any slice of an even model is called sure
SAME_ROWS = 0.8  # slices that share this much of their rows are one slice under two names


class Slice(Result):
    """Rows whose error is `ratio` times that of the rest. Unless `sure`, it could be luck."""

    rule: str
    columns: list[str]
    rows: int
    ratio: float
    score: float
    actual: float  # the mean target or the positive share; NaN with several classes
    predicted: float
    sure: bool

    @property
    def bias(self) -> float:
        return self.actual - self.predicted


class Slices(Result):
    """Weakest first, of the `tried`. `score` is the model's overall; `loss` the error."""

    rows: int
    tried: int
    loss: str
    metric: str
    score: float
    slices: list[Slice]


@dataclass(frozen=True, eq=False)
class Cut:
    """A column cut into parts: each row's part, and the rule that describes each part."""

    name: str
    codes: np.ndarray
    rules: list[str]


@dataclass(frozen=True, eq=False)
class Weak:
    """`z` is how many standard errors its mean error lies beyond that of its neighbours."""

    conditions: tuple[tuple[Cut, int], ...]
    z: float

    def mask(self) -> np.ndarray:
        return np.logical_and.reduce([cut.codes == part for cut, part in self.conditions])


@analysis("slices", "Looking for weak slices", DECISION)
def SLICES(context: Context, *, run: str, model: str, by_bias: bool = False) -> Slices:
    return weakest(scored_rows_of(context, run, model, goal=context.recipe.goal), by_bias)


def weakest(scored: ScoredRows, by_bias: bool = False) -> Slices:
    """Where errors are largest; or with `by_bias`, where they most lean to one side."""
    metric, group = scored.metric, scored.scheme.group
    names = list(dict.fromkeys([*scored.inputs, group] if group else scored.inputs))
    rows = sample_positions(len(scored.y), min(MOST_ROWS, MOST_CELLS // max(len(names), 1)), 0)
    X, losses = scored.X[names].iloc[rows], scored.losses()[rows]
    cuts = [cut_column(X[name]) for name in names if column_kind(X[name]) != "text"]
    if by_bias and len(scored.classes) > 2:
        raise WorkbenchError("Predictions can run high or low only for a number or two classes.")
    if by_bias and scored.limited_to == "ranks":
        raise WorkbenchError("Scores that only rank the rows cannot run high or low.")
    guesses = scored.predicted[rows, 1] if scored.classes else scored.predicted[rows]
    errors, design = scored.y[rows] - guesses if by_bias else losses, scored.design.take(rows)
    if (drawn := as_rows(some(sample_weights(scored.X), rows))) is not None:
        errors = errors * drawn
    found, tried = find_slices(cuts, errors)
    slices, one_number = [], len(scored.classes) <= 2 and scored.limited_to != "ranks"
    for weak in found:
        mask = weak.mask()
        inside, outside = some(scored.weights, rows[mask]), some(scored.weights, rows[~mask])
        slices.append(
            Slice(
                rule=" and ".join(cut.rules[part] for cut, part in weak.conditions),
                columns=[cut.name for cut, _ in weak.conditions],
                rows=int(mask.sum()),
                ratio=mean(losses[mask], inside)
                / max(mean(losses[~mask], outside), np.finfo(float).tiny),
                score=scored.score(metric, rows[mask]),
                actual=mean(scored.y[rows[mask]], inside) if one_number else np.nan,
                predicted=mean(guesses[mask], inside) if one_number else np.nan,
                sure=_is_sure(weak, errors, design, tried),
            )
        )
    return Slices(
        rows=len(rows),
        tried=tried,
        loss=scored.loss_name,
        metric=metric.name,
        score=scored.overall(metric),
        slices=sorted(slices, key=lambda s: (not s.sure, -(abs(s.bias) if by_bias else s.ratio))),
    )


def _is_sure(weak: Weak, errors: np.ndarray, design: Design, tried: int) -> bool:
    """Rows of one group or period err alike, so other groups and periods must bear a slice out.

    One that names a group says nothing about the others.
    """
    if weak.z <= _sure_z(tried):
        return False
    if not design.clusterings or any(cut.name == design.scheme.group for cut, _ in weak.conditions):
        return True
    mask, rows = weak.mask(), np.zeros(len(errors))
    inside, rest = Influence.of_mean(errors[mask]), Influence.of_mean(errors[~mask])
    rows[mask], rows[~mask] = inside.rows, -rest.rows
    gap = Influence(inside.value - rest.value, rows, min(inside.count, rest.count))
    found = estimate(gap, design, confidence=1 - FALSE_ALARMS / tried)
    return found.low > 0 or found.high < 0


def _sure_z(tried: int) -> float:
    """Bonferroni's bound: among many slices, some look weak by luck."""
    return float(-ndtri(FALSE_ALARMS / 2 / max(tried, 1)))


def cut_column(column: pd.Series) -> Cut:
    """By level, by value if there are few, or else into fifths. Empty cells come last."""
    name = str(column.name)
    if column_kind(column) == "category":
        levels = common_levels(column, MOST_LEVELS)
        codes = level_codes(column, levels, unseen=len(levels))
        rules = [*(f"{name} = {level}" for level in levels), f"{name} is a rare level"]
    else:
        known = column.dropna().sort_values().to_numpy()
        edges = pd.unique(known)
        if len(edges) <= 2 * BINS:
            rules = [f"{name} = {value}" for value in _told_apart(edges)]
        else:
            # A value that fills a whole fifth, such as zero, gets a part of its own.
            fifths = known[np.arange(1, BINS) * len(known) // BINS]
            edges = np.unique(np.append(fifths, known[-1:]))
            ends = _told_apart(edges)
            rules = [f"{ends[k]} < {name} ≤ {ends[k + 1]}" for k in range(len(ends) - 2)]
            rules = [f"{name} ≤ {ends[0]}", *rules, *(f"{name} > {end}" for end in ends[-2:-1])]
        codes = np.where(column.isna(), -1, np.searchsorted(edges, column.to_numpy()))
    return Cut(name, np.where(codes < 0, len(rules), codes), [*rules, f"{name} is empty"])


def _told_apart(values: np.ndarray) -> list[str]:
    """Each value in few digits, or in more where those would make two of them alike."""
    written = ([brief_cell(value, digits) for value in values] for digits in (4, 8, 16))
    return max(written, key=lambda texts: len(set(texts)))


def find_slices(cuts: list[Cut], errors: np.ndarray) -> tuple[list[Weak], int]:
    """The weakest distinct slices by one or two conditions, and how many were tried."""
    fewest = max(FEWEST_ROWS, round(SMALLEST_SHARE * len(errors)))
    singles = list(_parts(cuts, errors, np.arange(len(errors)), fewest))
    found = _distinct(singles)
    tried, pairs = len(singles), []
    for parent in found[:NARROWED]:
        within = list(_parts(cuts, errors, np.flatnonzero(parent.mask()), fewest))
        tried += len(within)
        if second := max(within, key=lambda each: each.z, default=None):
            # Each condition has to prove itself among the rows that the other picks.
            back = _parts([parent.conditions[0][0]], errors, np.flatnonzero(second.mask()), fewest)
            z = next((each.z for each in back if each.conditions == parent.conditions), 0.0)
            pairs.append(Weak(parent.conditions + second.conditions, min(z, second.z)))
    return _distinct([*found, *(pair for pair in pairs if pair.z > _sure_z(tried))]), tried


def _parts(cuts: list[Cut], errors: np.ndarray, rows: np.ndarray, fewest: int) -> Iterator[Weak]:
    """Every large enough part of these rows, against the rest of them."""
    errors = errors[rows]
    total, variance = errors.sum(), errors.var()
    for cut in cuts:
        codes = cut.codes[rows]
        sizes, sums, squares = (np.bincount(codes, each) for each in (None, errors, errors**2))
        for part in np.flatnonzero((sizes >= fewest) & (sizes <= len(rows) - fewest)):
            size, rest = sizes[part], len(rows) - sizes[part]
            own, others = sums[part] / size, (total - sums[part]) / rest
            # With its own variance counted, one wild row cannot pass for a weak slice.
            noise = np.sqrt(max(squares[part] / size - own**2, variance) / size + variance / rest)
            worse = abs(own) > WEAK_RATIO * abs(others)
            z = abs(own - others) / noise if worse and noise else 0.0
            yield Weak(((cut, int(part)),), float(z))


def _distinct(candidates: list[Weak]) -> list[Weak]:
    kept: list[tuple[Weak, np.ndarray]] = []
    for weak in sorted(candidates, key=lambda each: -each.z):
        if weak.z <= 0 or len(kept) == SHOWN:
            break
        mask = weak.mask()
        if all((mask & other).sum() < SAME_ROWS * (mask | other).sum() for _, other in kept):
            kept.append((weak, mask))
    return [weak for weak, _ in kept]
