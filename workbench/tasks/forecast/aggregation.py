"""What rows are, and so how they make a period: events add up, and readings are averaged.

Rows come as a frame of `series`, `period`, `time` and `y`, with no value missing.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats
from workbench.data.effects.arms import words_of
from workbench.sources.as_of import DAY
from workbench.tasks.forecast.calendar import WEEK, Calendar

CELL = ["series", "period"]
RARE = 0.05  # below this share of periods, several rows are accidents
SMOOTH = 0.4  # readings change from one to the next by this share of their spread, at most
STEADY = 0.1  # or vary by this share of their level
SCATTERED = 0.1  # runs of empty periods, for each period with a row
JUDGED_ROWS = 500_000
FEWEST_ALIKE, MOST_ALIKE = 6, 52  # earlier periods that the first or the last is held against
CLEARLY, LEAST_SHARE = 2.5, 0.02  # standard deviations; of a period's rows
AVERAGE_WORDS = r"avg|average|mean|median|pct|percent(age)?|unit_(cost|value)|per_(unit|item)"
RATE_WORDS = r"[a-z]*(price|preis)|prix|precio|rate|ratio|rating|temp|temperature"
FRACTION_WORDS = r"discount|margin|share"  # which may also be amounts of money
TOTAL_WORDS = r"total[a-z]*|sum|ext(ended)?[a-z]*|line|gesamt[a-z]*"
AMOUNT_WORDS = r"amount|sales|revenue|units|sold|orders|count|hours|workers|staff"
FLOW_WORDS = {"sales", "revenue", "sold", "orders"}
DRIFT = 2  # a week's change over a day's: √7 for a random walk, and 1 for noise about a level


@dataclass(frozen=True)
class Aggregation:
    repeats: str  # of several rows for one period: sum, mean or last
    zeros: bool  # whether a period with no row is zero


def is_rate(name: str, values: pd.Series) -> bool:
    """Whether it is named as a price or a rate is. Values alone cannot tell those from amounts.

    The later word decides: `sales price` is a price, and `full price sales` an amount.
    """
    words = words_of(name.replace("%", " pct "))

    def place(pattern: str) -> int:
        found = re.finditer(rf"(?<![^_])({pattern})(?![^_])", words)
        return max((each.start() for each in found), default=-1)

    rates = f"{RATE_WORDS}|{FRACTION_WORDS}" if values.abs().max() <= 1 else RATE_WORDS
    if place(AVERAGE_WORDS) >= 0:
        return True
    return place(TOTAL_WORDS) < 0 and place(rates) > place(AMOUNT_WORDS)


def is_level(name: str, rows: pd.DataFrame) -> bool:
    """Whether each day starts from the day before, as a stock or a balance does.

    A day's amount is made anew, so however steady, it changes nearly as much in a day as in a week.
    """
    if FLOW_WORDS & set(words_of(name).split("_")):
        return False
    days = rows["time"].to_numpy("datetime64[D]").astype(int)
    values = rows.groupby(["series", days])["y"].mean()
    series, days = (values.index.get_level_values(each) for each in (0, 1))
    daily, weekly = (
        (values - values.reindex([series, days - lag]).to_numpy()).abs().groupby("series").mean()
        for lag in (1, 7)
    )
    ratios = (weekly / daily).dropna()
    return bool((ratios > DRIFT).mean() > 0.5)


def aggregation_of(rows: pd.DataFrame, calendar: Calendar) -> Aggregation:
    """Events are lines, as many as happened, or totals that are written only when not zero."""
    if len(rows) > JUDGED_ROWS:
        rows = rows[rows["series"] % min(len(rows) // JUDGED_ROWS, rows["series"].max() + 1) == 0]
    sizes = rows.groupby(CELL).size()
    if not calendar.regular and _are_uneven(rows["time"]):
        return Aggregation("mean", False) if are_readings(rows) else Aggregation("sum", True)
    if (sizes > 1).mean() >= RARE and not _are_copies(rows, sizes):
        shares = sizes.value_counts(normalize=True)
        is_table = shares.index[0] > 1 and shares.iloc[0] > 0.5  # as of a row for each shop
        is_gathered_table = not calendar.regular and not (rows.duplicated(["series", "time"])).any()
        if is_table or is_gathered_table:
            return Aggregation("sum", _lacks_its_zeros(rows))
        return Aggregation("sum", True)
    zeros = _lacks_its_zeros(rows)
    return Aggregation("sum" if zeros or not calendar.regular else "mean", zeros)


def _are_uneven(times: pd.Series) -> bool:
    gaps = pd.Series(np.diff(np.sort(times.unique())))
    return bool(gaps.value_counts(normalize=True).iloc[0] < 0.5)


def _are_copies(rows: pd.DataFrame, sizes: pd.Series) -> bool:
    """Whether the rows of a period nearly always agree, which chance would not make them."""
    chance = (rows["y"].value_counts(normalize=True) ** 2).sum()
    return bool(chance < 0.2 and (rows.groupby(CELL)["y"].nunique()[sizes > 1] > 1).mean() < RARE)


def are_readings(rows: pd.DataFrame) -> bool:
    """Whether values stay near the one before, as a price or a temperature does."""
    values = rows.groupby(["series", "time"])["y"].mean()
    each = values.groupby("series")
    spread = (values - each.transform("mean")).abs().sum()
    if not spread or rows["y"].nunique() <= 5:
        return False
    change = each.diff().abs().sum() / np.sqrt(2)  # as large as the spread, if they are unrelated
    level = values.abs().sum()
    return bool(change < min(SMOOTH * spread, 2 * STEADY * level) or spread < STEADY * level)


def _lacks_its_zeros(rows: pd.DataFrame) -> bool:
    """Whether no row is zero, though values come near it and periods are missing all over."""
    if (rows["y"] == 0).any() or (rows["y"] < 0).mean() > RARE:
        return False
    values = rows.groupby(CELL)["y"].sum().abs().reset_index()
    each = values.groupby("series")
    lowest = each["y"].transform("min")
    found = pd.DataFrame(
        {
            "gaps": each["period"].diff() > 1,
            "lowest": values["y"] == lowest,
            "counted": np.isclose(values["y"] / lowest, (values["y"] / lowest).round()),
            "near": each["y"].diff().abs() >= lowest,
        }
    )
    shares = found.groupby(values["series"]).mean()
    are_counts = (shares["counted"] > 0.9) & (shares["lowest"] > shares["gaps"] / 2)
    are_amounts = (shares["near"] > 0.25) & (shares["gaps"] > SCATTERED)
    gaps = found["gaps"].groupby(values["series"]).sum()
    return bool(gaps[are_counts | are_amounts].sum() > max(gaps.sum() / 2, 2))


def unfinished(rows: pd.DataFrame, calendar: Calendar) -> list[int]:
    """The first and the last period, if the rows begin or end partway through it."""
    first, last = int(rows["period"].min()), int(rows["period"].max())
    week = calendar.periods_in(WEEK) if calendar.is_dated and calendar.seconds <= DAY else None
    stride = week if week and last - first > FEWEST_ALIKE * week else 1
    found = []
    for edge, inward in ((first, 1), (last, -1)):
        away = (rows["period"] - edge) * inward
        is_alike = (away % stride == 0) & (away <= MOST_ALIKE * stride)
        alike = rows[is_alike & (away < last - first)]
        if alike["period"].nunique() <= 3:
            continue
        if _has_few_rows(alike, edge) if calendar.regular else _is_cut(alike, edge, calendar):
            found.append(edge)
    return found


def _has_few_rows(rows: pd.DataFrame, edge: int) -> bool:
    sizes = rows.groupby(CELL).size().groupby("period").mean()
    others = sizes.drop(edge)
    return bool(others.min() > 1 and sizes[edge] < others.min() - others.std())


def _is_cut(rows: pd.DataFrame, edge: int, calendar: Calendar) -> bool:
    """Whether other periods always have rows in the stretch at its end that this one has empty."""
    periods, is_edge = rows["period"].to_numpy(), (rows["period"] == edge).to_numpy()
    if edge == periods.min():
        bounds = calendar.times(periods)
    elif calendar.unit == "month":
        bounds = calendar.times(periods + 1)
    else:
        bounds = calendar.times(periods) + pd.Timedelta(seconds=calendar.step)
    inside = np.abs(as_floats(rows["time"]) - as_floats(pd.Series(bounds)))
    is_nearer = pd.Series(inside < inside[is_edge].min() - 1e-9)
    shares = is_nearer[~is_edge].groupby(periods[~is_edge]).mean()
    return bool(shares.mean() > max(CLEARLY * shares.std(), LEAST_SHARE))
