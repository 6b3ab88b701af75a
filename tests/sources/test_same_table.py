"""It never matters whether a table came as CSV, a workbook or Parquet."""

import datetime as dt
import io
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

COLUMNS = {
    "count": st.integers(-(10**12), 10**12),
    "few": st.integers(0, 3),
    "amount": st.floats(-1e9, 1e9).map(lambda number: round(number, 3) + 0),
    "tiny": st.integers(1, 999).map(lambda number: float(f"{number}e-15")),
    "share": st.integers(0, 100).map(lambda number: number / 100),
    "flag": st.booleans(),
    "level": st.sampled_from(["red", "Dark red", "grün", "蓝", 'a "b", c', "None", "two\nlines"]),
    "zip": st.sampled_from(["02116", "00501"]),
    "ticket": st.integers(10**17, 10**19).map(lambda number: f"{number}1"),
    "joined": st.dates(dt.date(1901, 1, 1), dt.date(2100, 1, 1)),
    "seen": st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2050, 1, 1)).map(
        lambda moment: moment.replace(microsecond=0)
    ),
    "opens": st.times().map(lambda time: time.replace(microsecond=0)),
    "slot": st.sampled_from([dt.time(9), dt.time(10, 30)]),
    "took": st.integers(0, 10**4).map(lambda minutes: dt.timedelta(minutes=minutes, seconds=7)),
    "lasted": st.sampled_from([dt.timedelta(minutes=30), dt.timedelta(hours=1)]),
}


@st.composite
def tables(draw):
    """Generated columns with missing values, after one that keeps a row from being empty."""
    rows = draw(st.integers(1, 30))
    columns = {"row": list(range(rows))}
    for name in draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, unique=True)):
        cells = COLUMNS[name] | st.none() if draw(st.booleans()) else COLUMNS[name]
        columns[name] = draw(st.lists(cells, min_size=rows, max_size=rows))
    return columns


@pytest.fixture(scope="session")
def three_ways(as_csv, as_xlsx):
    def save(columns):
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        pa.parquet.write_table(pa.table(columns), stored := io.BytesIO())
        return [as_csv(rows), as_xlsx(rows), stored.getvalue()]

    return save


@settings(max_examples=25)
@given(tables())
def test_each_gives_the_same_table_to_learn_from_and_to_predict(
    read, predicted, three_ways, columns
):
    files = three_ways(columns)
    expected, *_ = found = [read(content) for content in files]
    assert all(table.kinds == expected.kinds for table in found)
    frames = [predicted(table.formats, content) for table, content in product(found, files)]
    for frame in [*(table.frame for table in found), *frames]:
        pd.testing.assert_frame_equal(frame, expected.frame, check_exact=True)


@settings(max_examples=10)
@given(st.lists(st.integers(-2000, 20_000), min_size=2, max_size=12))
def test_a_percentage_is_the_same_typed_or_shown(read, predicted, as_csv, as_xlsx, hundredths):
    typed = as_csv([["x", "n"], *([f"{n / 100}%", 7] for n in hundredths)])
    shown = as_xlsx([["x", "n"], *([n / 10_000, 7] for n in hundredths)], A="0.00%")
    for trained, new in product([typed, shown], repeat=2):
        assert predicted(read(trained).formats, new)["x"].tolist() == [n / 100 for n in hundredths]


def test_each_gives_the_same_scores(three_ways, written, make_run):
    rng = np.random.default_rng(0)
    minutes, level = rng.integers(1, 3000, 80), rng.choice(["02116", "00501"], 80)
    columns = {
        "took": [dt.timedelta(minutes=int(n)) for n in minutes],
        "zip": level.tolist(),
        "day": [dt.date(2024, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(0, 300, 80)],
        "y": (minutes / 600 + (level == "02116") + rng.normal(size=80)).round(3).tolist(),
    }
    changes = {"goal.target": "y", "models.names": ["linear"]}
    runs = [make_run(written(content), changes)[1] for content in three_ways(columns)]
    assert len({run.entry("linear").score for run in runs}) == 1
    assert runs[0].entry("linear").score < 0.8 * np.std(columns["y"])
