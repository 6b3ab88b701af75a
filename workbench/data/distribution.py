"""One column in depth: the shape of its numbers, its categories or its dates."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

from workbench.chart import Bars, Chart, Figure, Series
from workbench.data import plots
from workbench.data.comparison import p_text
from workbench.data.options import Kind
from workbench.text import number
from workbench.values import Result

QUANTILES = (0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1)
MOST_LEVELS = 200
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
        sides = [
            f"{rows:,} {side} {number(fence)}"
            for rows, side, fence in zip(
                (self.low_outliers, self.high_outliers),
                ("below", "above"),
                self.fences,
                strict=True,
            )
            if rows
        ]
        facts = [
            ("Mean", f"{number(self.mean)}, SD {number(self.sd)}, skew {self.skew:.2f}"),
            ("Range", f"{at[0]} to {at[1]}; 5–95%: {at[0.05]} to {at[0.95]}"),
            ("Quartiles", f"{at[0.25]} | {at[0.5]} | {at[0.75]}"),
            ("Outliers", ", ".join(sides) or "none"),
        ]
        if shape := self.normality:
            gap = f"{shape.gap:.2f} SD from a Gaussian ({p_text(shape.p_value)})"
            facts += [("Shape", shape.verdict), ("Q-Q gap", gap)]
        return facts


class Level(Result):
    name: str
    rows: int
    share: float


class Distribution(Result):
    """`levels` are the commonest, and `figure` is None when the column has no values."""

    name: str
    figure: Figure | None = None
    numbers: Numbers | None = None
    levels: list[Level] = []
    other_levels: int = 0


def describe_column(values: pd.Series, kind: Kind) -> Distribution:
    name = str(values.name)
    if not values.count():
        return Distribution(name=name)
    if kind == "datetime":
        return Distribution(name=name, figure=counts_over_time(values))
    if kind != "boolean" and plots.is_quantity(values):
        numbers = describe_numbers(plots.known_floats(values))
        return Distribution(name=name, figure=plots.histogram(values), numbers=numbers)
    counts = (plots.as_levels(values.dropna()) if kind == "boolean" else values).value_counts()
    counts = counts[counts > 0]
    levels = [
        Level(name=str(level), rows=rows, share=rows / len(values))
        for level, rows in counts.head(MOST_LEVELS).items()
    ]
    bars = Bars(
        labels=[level.name for level in levels],
        values=[100 * level.share for level in levels],
        value_label="% of rows",
    )
    others = len(counts) - len(levels)
    return Distribution(name=name, figure=bars, levels=levels, other_levels=others)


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
    skew, kurtosis = (squares * z).mean(), (squares * squares).mean() - 3 * varies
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
