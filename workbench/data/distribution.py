"""One column in depth: the shape of its numbers, its categories or its dates."""

import math
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from workbench.base.chart import Bars, Chart, Figure, Series
from workbench.base.text import count, number, percent
from workbench.base.values import Result
from workbench.data import plots
from workbench.data.compare.comparison import p_text
from workbench.sources.formats import cell_text
from workbench.sources.sampling import uniform_frame, weights_of
from workbench.sources.table import Table

QUANTILES = (0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1)
MOST_LEVELS = 500
LONGEST_LEVEL = 200
QQ_POINTS = 2000
FEWEST_FOR_SHAPE = 8
# The Q-Q gap is about 0.2 for a flat distribution and 0.45 for an exponential one.
NEAR_GAUSSIAN = 0.1
FAR_FROM_GAUSSIAN = 0.3
CHANCE_GAP = 1.9  # over the root of the rows: what a Gaussian sample exceeds about 1 time in 100
PERIODS = (("hour", "h"), ("day", "D"), ("week", "W"), ("month", "M"), ("year", "Y"))
MOST_PERIODS = 64


class Normality(Result):
    """`gap` is the root mean square distance of the Q-Q plot from its diagonal, in SDs."""

    gap: float
    p_value: float  # Jarque–Bera
    verdict: str
    qq: Chart


class Numbers(Result):
    mean: float
    sd: float
    skew: float
    kurtosis: float  # in excess of a Gaussian's
    quantiles: list[tuple[float, float]]
    fences: tuple[float, float]
    low_outliers: int
    high_outliers: int
    normality: Normality | None

    def facts(self) -> list[tuple[str, str]]:
        """The figures as labelled lines."""
        at = {share: number(value) for share, value in self.quantiles}
        counts = {"below": self.low_outliers, "above": self.high_outliers}
        sides = [
            f"{rows:,} {side} {number(fence)}"
            for (side, rows), fence in zip(counts.items(), self.fences, strict=True)
            if rows
        ]
        return [
            ("Mean", f"{number(self.mean)}, SD {number(self.sd)}, skew {self.skew:.2f}"),
            ("Quartiles", f"{at[0.25]} | {at[0.5]} | {at[0.75]}"),
            ("Range", f"{at[0]} to {at[1]}; 5–95%: {at[0.05]} to {at[0.95]}"),
            ("Outliers", ", ".join(sides) or "none"),
            *self.shape_facts()[:1],
        ]

    def shape_facts(self) -> list[tuple[str, str]]:
        if not (shape := self.normality):
            return []
        return [
            ("Shape", shape.verdict),
            ("Q-Q gap", f"{shape.gap:.2f} SD; under {NEAR_GAUSSIAN} is near Gaussian"),
            ("Tails", f"skew {self.skew:.2f}, excess kurtosis {number(self.kurtosis, 3)}"),
            ("Test", f"Jarque–Bera {p_text(shape.p_value)}"),
        ]


class Level(Result):
    name: str
    rows: int
    share: float


class Distribution(Result):
    """`levels` are the commonest, and `figure` is None when the column has no values."""

    name: str
    rows: int
    missing: int
    figure: Figure | None = None
    numbers: Numbers | None = None
    dates: tuple[str, str] | None = None  # the first and the last
    levels: list[Level] = []
    other_levels: int = 0

    @property
    def sketch(self) -> Figure | None:
        """The figure for a small space, where the column's name is already plain."""
        if isinstance(self.figure, Bars):
            return self.figure.model_copy(update={"value_label": ""})
        if self.figure is None or self.dates:
            return self.figure and self.figure.model_copy(update={"x_label": ""})
        beyond = self.figure.x_label.removeprefix(self.name).strip(" ()")
        return self.figure.model_copy(update={"x_label": beyond, "y_label": ""})

    @property
    def summary(self) -> str:
        if self.numbers:
            mean, sd = number(self.numbers.mean), number(self.numbers.sd)
            return f"Mean {mean}, median {number(dict(self.numbers.quantiles)[0.5])}, SD {sd}"
        if self.dates:
            return "From {} to {}".format(*self.dates)
        distinct = count(len(self.levels) + self.other_levels, "distinct value")
        return f"{distinct}; the bars are % of rows" if self.levels else ""

    def facts(self) -> list[tuple[str, str]]:
        """The figures as labelled lines."""
        facts = self.numbers.facts() if self.numbers else []
        if self.dates:
            facts.append(("Range", " to ".join(self.dates)))
        if self.levels:
            listed = f"; the commonest {len(self.levels)} are listed" if self.other_levels else ""
            facts.append(("Distinct", f"{len(self.levels) + self.other_levels:,}{listed}"))
        missing = f"{count(self.missing, 'row')} ({percent(self.missing / self.rows)})"
        return [*facts, ("Missing", missing if self.missing else "none")]


def describe(table: Table, name: str) -> Distribution:
    values, kind = uniform_frame(table)[name], table.formats[name].kind
    known = values.dropna()
    found = partial(Distribution, name=name, rows=len(values), missing=len(values) - len(known))
    if known.empty:
        return found()
    if kind == "datetime":
        first, last = (cell_text(end.floor("s")) for end in (known.min(), known.max()))
        return found(figure=counts_over_time(known), dates=(first, last))
    if kind != "boolean" and plots.is_quantity(known):
        numbers = describe_numbers(plots.known_floats(known))
        return found(figure=plots.histogram(known), numbers=numbers)
    return _describe_levels(table, name)


def _describe_levels(table: Table, name: str) -> Distribution:
    """A weighted sample's rows count as those that they stand for, so no rare level is lost."""
    values, weights = table.frame[name], weights_of(table)
    known = values.dropna()
    labels = plots.as_levels(known) if table.formats[name].kind == "boolean" else known
    if weights is None:
        counts, total = labels.value_counts(), len(values)
    else:
        sums = pd.Series(weights[known.index], known.index).groupby(labels).sum()
        counts, total = sums.sort_values(ascending=False), round(weights.sum())
    counts = counts[counts > 0]
    levels = [
        Level(name=str(level)[:LONGEST_LEVEL], rows=round(rows), share=rows / total)
        for level, rows in counts.head(MOST_LEVELS).items()
    ]
    bars = Bars(
        labels=[level.name for level in levels],
        values=[100 * level.share for level in levels],
        value_label="% of rows",
        left_out=len(counts) - len(levels),
    )
    return Distribution(
        name=name,
        rows=total,
        missing=total - round(counts.sum()),
        figure=bars,
        levels=levels,
        other_levels=len(counts) - len(levels),
    )


def describe_numbers(numbers: np.ndarray) -> Numbers:
    ordered = np.sort(numbers)
    quantiles = np.quantile(ordered, QUANTILES)
    q1, q3 = quantiles[QUANTILES.index(0.25)], quantiles[QUANTILES.index(0.75)]
    low, high = q1 - plots.TUKEY * (q3 - q1), q3 + plots.TUKEY * (q3 - q1)
    # Scaled first, so that squares of very large values do not overflow.
    scale = max(-ordered[0], ordered[-1]) or 1
    scaled = ordered / scale
    varies = ordered[0] < ordered[-1]
    z = (scaled - scaled.mean()) / scaled.std() if varies else np.zeros(1)
    squares = z * z
    skew = (squares * z).mean()
    kurtosis = (squares * squares).mean() - 3 if varies else 0.0
    return Numbers(
        mean=scaled.mean() * scale,
        sd=scaled.std(ddof=1) * scale if varies else 0,
        skew=skew,
        kurtosis=kurtosis,
        quantiles=list(zip(QUANTILES, quantiles.tolist(), strict=True)),
        fences=(low, high),
        low_outliers=int((ordered < low).sum()),
        high_outliers=int((ordered > high).sum()),
        normality=_normality(z, skew, kurtosis) if len(z) >= FEWEST_FOR_SHAPE else None,
    )


def _normality(z: np.ndarray, skew: float, kurtosis: float) -> Normality:
    """How far sorted, standardised values are from a Gaussian."""
    points = min(len(z), QQ_POINTS)
    shares = (np.arange(points) + 0.5) / points
    expected = np.array([NormalDist().inv_cdf(share) for share in shares.tolist()])
    # Means of equal slices, with the spread inside them added back, keep the far tails in the gap.
    starts = np.arange(points) * len(z) // points
    seen = np.add.reduceat(z, starts) / np.diff(starts, append=len(z))
    correlation = float((seen * expected).mean() / expected.std())
    gap = math.sqrt(max(2 * (1 - correlation), 0))
    if gap <= NEAR_GAUSSIAN:
        verdict = "near Gaussian"
    elif gap <= CHANCE_GAP / math.sqrt(len(z)):
        verdict = "could be Gaussian, with so few rows"
    else:
        tails = "heavy tails" if kurtosis > 0 else "flat or several peaks"
        cause = f"long {'right' if skew > 0 else 'left'} tail" if abs(skew) > 0.5 else tails
        verdict = f"{'far from' if gap > FAR_FROM_GAUSSIAN else 'not quite'} Gaussian: {cause}"
    ends = [float(expected[0]), float(expected[-1])]
    qq = Chart(
        series=[
            Series(kind="guide", x=ends, y=ends),
            Series(kind="points", x=expected.tolist(), y=seen.tolist()),
        ],
        x_label="a Gaussian, in SDs",
        y_label="this column, in SDs",
    )
    jarque_bera = len(z) / 6 * (skew**2 + kurtosis**2 / 4)
    return Normality(gap=gap, p_value=math.exp(-jarque_bera / 2), verdict=verdict, qq=qq)


def counts_over_time(values: pd.Series) -> Chart:
    """Rows in each calendar period, at the finest period that gives a readable number of bars."""
    moments = values.dropna().to_numpy("datetime64[us]")
    daily = (moments == moments.astype("datetime64[D]")).all()
    ends = np.array([moments.min(), moments.max()])
    spans = {
        (period, unit): int(np.ptp(ends.astype(f"datetime64[{unit}]").astype("int64"))) + 1
        for period, unit in PERIODS[1 if daily else 0 :]
    }
    period, unit = next((key for key, span in spans.items() if span <= MOST_PERIODS), PERIODS[-1])
    step = math.ceil(spans[period, unit] / MOST_PERIODS)
    periods = moments.astype(f"datetime64[{unit}]").astype("int64")
    counts = np.bincount((periods - periods.min()) // step)
    starts = (periods.min() + step * np.arange(len(counts))).astype(f"datetime64[{unit}]")
    shown = starts.astype({"h": "datetime64[m]", "W": "datetime64[D]"}.get(unit, starts.dtype))
    ticks = dict.fromkeys([0, len(counts) // 2, len(counts) - 1])
    return Chart(
        series=[Series(kind="bars", x=list(range(len(counts))), y=counts.tolist())],
        x_label=str(values.name),
        y_label=f"rows per {period}" if step == 1 else f"rows per {step} {period}s",
        x_ticks=[(at, str(shown[at]).replace("T", " ")) for at in ticks],
    )
