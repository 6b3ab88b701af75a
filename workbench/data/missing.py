"""Where values are missing, and which columns go missing together."""

import numpy as np
import pandas as pd

from workbench.base.chart import Chart, Series
from workbench.base.columns import sample_positions
from workbench.base.values import Result

MOST_PARTNERS = 8
TOGETHER = 0.3  # the correlation between two columns' missingness from which it is worth showing
MOST_CELLS = 2 * 10**7  # of the indicator matrix; past it, partners are found on a sample
STRETCHES = 25


class Partner(Result):
    """`share` of the column's missing rows also lack this one; `correlation` is of missingness."""

    name: str
    share: float
    correlation: float


class MissingColumn(Result):
    name: str
    rows: int
    share: float
    partners: list[Partner]


class Missingness(Result):
    """Incomplete columns, emptiest first. Partners come from `sampled` rows, if not from all."""

    rows: int
    complete_rows: int
    columns: list[MissingColumn]
    sampled: int | None = None


def missingness(frame: pd.DataFrame) -> Missingness:
    counts = (len(frame) - frame.count()).sort_values(ascending=False, kind="stable")
    names = list(counts.index[counts > 0])
    absent = frame[names].isna().to_numpy(bool)
    complete = len(frame) - int(absent.any(axis=1).sum())
    size = max(MOST_CELLS // max(len(names), 1), 1000)
    absent = absent[sample_positions(len(absent), size, 0)]
    indicators = absent.astype("float32")
    rates = absent.mean(axis=0)
    spread = np.sqrt(rates * (1 - rates))
    columns = []
    for start in range(0, len(names), 500):  # in strips, so that memory follows the width
        strip = (indicators[:, start : start + 500].T @ indicators).astype(float) / len(absent)
        for at, both in enumerate(strip, start):
            scale = spread[at] * spread
            phi = np.divide(both - rates[at] * rates, scale, np.zeros(len(both)), where=scale > 0)
            phi[at] = 0
            partners = [
                Partner(name=names[n], share=both[n] / rates[at], correlation=min(phi[n], 1))
                for n in np.argsort(-phi, kind="stable")[:MOST_PARTNERS]
                if phi[n] >= TOGETHER
            ]
            rows = int(counts[names[at]])
            columns.append(
                MissingColumn(name=names[at], rows=rows, share=rows / len(frame), partners=partners)
            )
    sampled = size if len(frame) > size else None
    return Missingness(rows=len(frame), complete_rows=complete, columns=columns, sampled=sampled)


def along_rows(frame: pd.DataFrame, name: str) -> Chart:
    """The share missing in each stretch of rows, which shows an outage or a column begun late."""
    stretches = np.array_split(frame[name].isna().to_numpy(), min(STRETCHES, len(frame)))
    middles = [100 * (at + 0.5) / len(stretches) for at in range(len(stretches))]
    bars = Series(kind="bars", x=middles, y=[100 * each.mean() for each in stretches])
    return Chart(series=[bars], x_label="% of the way down the table", y_label="% missing")
