"""Long ids, durations, lists of answers, short years and accountants' amounts."""

import datetime as dt
import json
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.sources.formats import ColumnFormat

NOW = dt.date.today().year


@pytest.fixture(scope="session")
def column(read, as_csv):
    """The table of one column of cells, beside a column that always holds `other`."""
    return lambda spelt, name="x", other=7, sep=",", **options: read(
        as_csv([(name, "n"), *((cell, other) for cell in spelt)], sep), **options
    )


def digits(values):
    return [str(value) for value in values]


@given(st.lists(st.integers(-(10**45), 10**45) | st.integers(2, 10**6), max_size=30, unique=True))
def test_no_digit_of_a_whole_number_is_lost(column, ids):
    ids = [100_000, 1_800_000_000_000_000_001, *ids]
    table = column(ids)
    assert digits(table.frame["x"]) == digits(ids) and "none is lost" in table.notes[-1]


def test_one_long_id_far_down_keeps_its_digits(column):
    ids = [*range(5, 9000), 2**53 + 1, *range(9000, 9300)]
    assert digits(column(ids).frame["x"]) == digits(ids)


@pytest.mark.parametrize(
    "save",
    [
        lambda ids: pd.DataFrame({"x": ids}).to_parquet(),
        lambda ids: pd.DataFrame({"x": pd.array([*ids, None], "Int64")}).to_parquet(),
        lambda ids: pd.DataFrame({"x": map(Decimal, ids)}).to_parquet(),
        lambda ids: json.dumps([{"x": each} for each in ids]),
        lambda ids: "@relation r\n@attribute x numeric\n@data\n" + "\n".join(digits(ids)),
    ],
)
def test_long_ids_keep_their_digits_in_every_format(read, save):
    ids = [12, 2**62 + 1, 2**62 + 2, -(2**62) - 1]
    assert digits(read(save(ids)).frame["x"].dropna()) == digits(ids)


def test_large_amounts_stay_numbers_and_rounding_has_a_note(column):
    amounts = [12, 5 * 10**18, "1.2345678901234567e25", 123456789012345680000]
    assert column(amounts).frame["x"].tolist() == [float(each) for each in amounts]
    assert "Rounded" in column([12, 2**62 + 1], kinds={"x": "numeric"}).notes[0]


DURATIONS = {
    "hours": lambda d, h, m, s: f"{24 * d + h}:{m:02}:{s:02}",
    "python": lambda d, h, m, s: str(dt.timedelta(d, 3600 * h + 60 * m + s)),
    "pandas": lambda d, h, m, s: str(pd.Timedelta(days=d, hours=h, minutes=m, seconds=s)),
    "iso": lambda d, h, m, s: f"P{d}DT{h}H{m}M{s}S",
    "dotnet": lambda d, h, m, s: f"{d}." * bool(d) + f"{h:02}:{m:02}:{s:02}",
    "slurm": lambda d, h, m, s: f"{d}-" * bool(d) + f"{h:02}:{m:02}:{s:02}",
    "colons": lambda d, h, m, s: f"{d}:{h:02}:{m:02}:{s:02}",
    "go": lambda d, h, m, s: f"{24 * d + h}h{m}m{s}s",
    "letters": lambda *parts: " ".join(f"{n}{u}" for n, u in zip(parts, "dhms", strict=True) if n),
    "words": lambda d, h, m, s: f"{d} Days, {h} hrs, {m} mins and {s} seconds",
}


@pytest.mark.parametrize("spelling", DURATIONS)
@given(st.lists(st.integers(1, 10**6), max_size=8))
def test_a_duration_in_any_spelling_is_hours(column, spelling, seconds):
    seconds = [95_415, *seconds]
    parts = [(n // 86_400, n // 3600 % 24, n // 60 % 60, n % 60) for n in seconds]
    table = column([DURATIONS[spelling](*each) for each in parts])
    assert table.frame["x"].tolist() == [n / 3600 for n in seconds]
    assert table.notes == ("Read the durations in `x` as hours.",)


@pytest.mark.parametrize(
    ("spelt", "values", "note"),
    [
        (["37:30", "8:15", "120:00"], [37.5, 8.25, 120], "26½ hours"),
        (["45:00", "1:30:00", "7:30"], [0.75, 1.5, 0.125], "26½ minutes"),
        (["1:02.5", "59.8", "58.1", "57.25"], [62.5, 59.8, 58.1, 57.25], "as seconds"),
        (["45 min", "2 h", "1h30", "0"], [0.75, 2, 1.5, 0], "as hours"),
        (["PT30M", "PT45M"], [0.5, 0.75], "as hours"),
        (["-0:30:00", "-1 days +23:00:00", "-1h 15m"], [-0.5, -1, -1.25], "as hours"),
        (["2 weeks", "1 day", "1 year"], [14, 1, 365.25], "as days"),
        (["1 day", *(f"{n} days" for n in range(2, 20))], list(range(1, 20)), "unit `days`"),
        (["9:15:09", "18:30", "6:30 pm"], [9.2525, 18.5, 18.5], "18:30 is 18.5"),
    ],
)
def test_the_column_shows_what_a_duration_means(column, spelt, values, note):
    table = column(spelt)
    assert table.frame["x"].tolist() == values and note in " ".join(table.notes)


@pytest.mark.parametrize(
    "spelt",
    [["09:00", "10:30"], ["12D", "14H"], ["3m", "1y"], ["5m", "2km"], ["1 year", "2 years"]],
)
def test_slots_seats_and_sizes_are_no_durations(column, spelt):
    assert column(spelt * 3).kinds["x"] == "categorical"


def test_a_model_reads_durations_in_the_unit_that_it_learnt(column, predicted):
    new = pd.DataFrame({"x": pd.to_timedelta(["90min"])}).to_parquet()
    minutes = column([f"{n} min" for n in range(20)]).formats["x"]
    hours, saved_as_seconds = column(["26:00:00"]).formats["x"], ColumnFormat("numeric")
    for format, value in [(minutes, 90), (hours, 1.5), (saved_as_seconds, 5400)]:
        assert predicted({"x": format}, new)["x"][0] == value
    assert predicted({"x": minutes}, "x\n1h 30m\n")["x"][0] == 90


SINGLES = digits(range(1, 7)) * 8
PAIRS = [f"{a},{b}" for a in range(1, 7) for b in range(a + 1, 7)]


@pytest.mark.parametrize(
    ("spelt", "other"),
    [
        ([*SINGLES, *PAIRS, "2,4,5"], 2.57),
        ([*SINGLES, *PAIRS], 7),
        ([*SINGLES, "2,4", "3,1"], 2.57),
        ([*SINGLES, "1,10", "1,2,3", "2,5,6"], 7),
        ([*digits(range(1, 30)) * 3, "2;4", "11;12;20"], 7),
        ([*digits(range(1, 30)) * 3, "2, 4", "3, 5"], 7),
    ],
)
@pytest.mark.parametrize("sep", ",;")
def test_lists_of_answers_are_levels(column, spelt, other, sep):
    table = column(spelt, other=other, sep=sep)
    assert table.frame["x"].tolist() == spelt and table.kinds["x"] == "categorical"
    assert table.options.decimal == "." and "lists of answers" in table.notes[-1]


@pytest.mark.parametrize(
    ("spelt", "other"),
    [
        (["2,4", "3", "5,1", "4,4"], 2.57),
        (["3,5", "4", "4,5", "5", "3"], 2.57),
        ([*SINGLES, "2,4", "3,1"], "2,57"),
        ([f"1,{n}" for n in range(2, 10)] + SINGLES, 7),
    ],
)
def test_decimal_commas_are_no_lists(column, spelt, other):
    values = [float(text.replace(",", ".")) for text in spelt]
    assert column(spelt, other=other).frame["x"].tolist() == values


def test_a_list_is_a_number_if_the_user_says_so(column):
    assert column([*PAIRS, *SINGLES], kinds={"x": "numeric"}).frame["x"][0] == 1.2


@pytest.mark.parametrize("spelling", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y", "%d.%m.%y 10:30"])
@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("birth_date", range(1945, 2000)),
        ("x", range(1945, 2000, 9)),
        ("x", range(1950, 1962)),
        ("x", range(1920, 2000)),
        ("x", range(NOW - 99, NOW + 1)),
        ("DOB", range(1920, 1936, 3)),
        ("DOB", [1962]),
        ("x", [1970, 2024]),
        ("x", range(NOW - 5, NOW + 12)),
        ("x", range(NOW + 1, NOW + 6)),
        ("maturity", range(2045, 2060)),
    ],
)
def test_two_digit_years_fall_in_the_right_century(column, spelling, name, years):
    table = column([dt.date(year, 3, 21).strftime(spelling) for year in years], name)
    assert table.frame[name].dt.year.tolist() == list(years)
    assert f"from {years[0]} to {years[-1]}" in table.notes[-1]


def test_a_new_file_has_the_century_of_the_training_file(column, predicted):
    new = "x\n21/03/44\n21/03/67\n21/03/05\n"
    for spelt in (["21/03/50", "21/03/75"], ["1950-03-21", "1975-03-21"]):
        format = column(spelt).formats["x"]
        assert predicted({"x": format}, new)["x"].dt.year.tolist() == [1944, 1967, 2005]
    saved_without = ColumnFormat("datetime", dayfirst=True)
    assert predicted({"x": saved_without}, new)["x"].dt.year.tolist() == [2044, 2067, 2005]


@pytest.mark.parametrize(
    ("spelt", "values"),
    [
        ([" $-   ", " $(1,262.08)", " $5.50 "], [0, -1262.08, 5.5]),
        (["£ - ", "£12.50", "", "-"], [0, 12.5, None, None]),
        (["  -   € ", "1.262,08 €", "– €"], [0, 1262.08, 0]),
        ([" -   ", " 1,262.08 ", " 5.50 "], [0, 1262.08, 5.5]),
        (["-", "(1,262)", "5"], [0, -1262, 5]),
        (["-", "(1,262)", "0"], [None, -1262, 0]),
        (["12,-", "CHF 12.–", "5,50 €"], [12, 12, 5.5]),
        (["0.00 CR", "262.08 DR", "1,005.50Cr"], [0, -262.08, 1005.5]),
        (["20.00", "262.08 CR"], [20, -262.08]),
    ],
)
def test_amounts_as_accountants_write_them(column, cells, spelt, values):
    assert cells(column(spelt).frame)["x"] == values


def test_a_dash_that_is_listed_as_missing_is_missing(column):
    assert column(["-", "(5)", "6"], missing=("-",)).frame["x"].isna().tolist()[0]
