"""From cells to values and kinds."""

import csv
import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.base.errors import WorkbenchError
from workbench.sources import read as reader


def column(values, name="x", sep=","):
    text = io.StringIO()
    csv.writer(text, delimiter=sep).writerows([(name, "n"), *((value, 7) for value in values)])
    return text.getvalue()


MANY = [n + 0.5 for n in range(20)]


@pytest.mark.parametrize(
    ("spelt", "kind", "values", "note"),
    [
        (["28,7", "1,25"], "numeric", [28.7, 1.25], "decimal commas"),
        (["1,234.5", "12"], "numeric", [1234.5, 12], "thousands"),
        (["1.234,5", "1\u00a0000,25"], "numeric", [1234.5, 1000.25], "decimal commas"),
        (["1,234", "2,500"], "numeric", [1234, 2500], "ambiguous"),
        (["$110,000", "($5.50)", "-$3"], "numeric", [110_000, -5.5, -3], "currency"),
        (["$5", "€6"], "numeric", [5, 6], "none was converted"),
        (["12%", "3.5 %"], "numeric", [12, 3.5], "percent"),
        (["−2", "3-", " 4 ", "1e3"], "numeric", [-2, -3, 4, 1000], ""),
        ([f"{n} kg" for n in MANY], "numeric", MANY, "unit `kg`"),
        (["1", "?", "2", "n/a", "-"], "numeric", [1, None, 2, None, None], "as missing: 3 cells"),
        (["1", "", "inf"], "numeric", [1, None, None], "1 cell that could not be read"),
        ([*MANY, "#DIV/0!"], "numeric", [*MANY, None], "`#DIV/0!` (first in data row 21)"),
        (["02116", "10001"], "categorical", ["02116", "10001"], "leading zero"),
        (["9007199254740993"] * 2, "categorical", ["9007199254740993"] * 2, "as text"),
        (["1", "2", "3+"] * 9, "categorical", ["1", "2", "3+"] * 9, ""),
        (["36 months", "60 months"], "categorical", ["36 months", "60 months"], ""),
        (["None", "Some", ""], "categorical", ["None", "Some", None], ""),
        (["NA", "US", "DE"], "categorical", ["NA", "US", "DE"], "`NA` is a category"),
        (
            ["male", "male", "MALE", "male.", "ｍａｌｅ"],
            "categorical",
            ["male"] * 5,
            "several ways",
        ),
        (["18.00.00", "19.00.00"], "categorical", ["18.00.00", "19.00.00"], ""),
        (["1.2.3", "1.10.12"], "categorical", ["1.2.3", "1.10.12"], ""),
        (["31/01/2024", "01/31/2024"], "categorical", ["31/01/2024", "01/31/2024"], "neither"),
        (["TRUE", "FALSE", "TRUE"], "boolean", ["TRUE", "FALSE", "TRUE"], ""),
        (["0", "1"], "boolean", [0, 1], ""),
        (["", " "], "empty", [None, None], ""),
        (["12.01.2017", "15.04.2017"], "datetime", ["2017-01-12", "2017-04-15"], "day first"),
        (["12.01.2017", "11.04.2017"], "datetime", ["2017-01-12", "2017-04-11"], "Took day"),
        (["12/01/2017", "11/04/2017"], "datetime", ["2017-12-01", "2017-11-04"], "Took month"),
        (["01-Jan-24", "0000-00-00"], "datetime", ["2024-01-01", None], "two-digit years"),
        (["2024-01-31", "NA", ""], "datetime", ["2024-01-31", None, None], "`NA` as missing"),
        (["2024-01-31"] * 9 + ["2024-02-30"], "datetime", ["2024-01-31"] * 9 + [None], "02-30"),
        (["1/31/2024 3:05 PM"], "datetime", ["2024-01-31 15:05:00"], "month first"),
        (["20240131T183005"], "datetime", ["2024-01-31 18:30:05"], ""),
        (["20240131T183005+0200"], "datetime", ["2024-01-31 18:30:05"], "Athens"),
        (["12345678T123456"], "categorical", ["12345678T123456"], ""),
        (["2024-01-31T10:00:00+02:00"], "datetime", ["2024-01-31 10:00:00"], "Athens"),
    ],
)
def test_a_column_is_read_as_people_write_it(read, cells, spelt, kind, values, note):
    table = read(column(spelt))
    assert (table.kinds["x"], cells(table.frame)["x"]) == (kind, values)
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize("spelt", ["20240131", "45322", "1706659200", "1706659200000"])
def test_numbers_are_dates_only_if_their_name_or_the_user_says_so(read, spelt):
    day = pd.Timestamp("2024-01-31")
    assert read(column([spelt], "order_date")).frame.iloc[0, 0] == day
    assert read(column([spelt]), kinds={"x": "datetime"}).frame.iloc[0, 0] == day
    assert read(column([spelt], "amount")).frame.iloc[0, 0] == int(spelt)
    assert read(column([spelt], "date"), kinds={"date": "numeric"}).frame.iloc[0, 0] == int(spelt)


def test_ids_and_free_text_are_told_from_measures_and_categories(read):
    rows = range(1, 41)
    frame = pd.DataFrame(
        {
            "PASSENGERID": rows,
            "code": [f"C{n:04}" for n in rows],
            "dose": rows,
            "paid": [n * n for n in rows],
            "review": [f"it was number {n} of them" for n in rows],
            "town": [f"town {n % 9}" for n in rows],
        }
    )
    kinds = list(read(frame.to_csv(index=False)).kinds.values())
    assert kinds == ["id", "id", "numeric", "numeric", "text", "categorical"]


def test_what_was_ambiguous_can_be_settled(read, cells):
    text = "d;v;t\n01/02/2024;1.234;-200\n03/04/2024;2.500;5\n"
    assert sum("ambiguous" in note for note in read(text).notes) == 2
    table = read(text, dayfirst=False, decimal=",", missing=("-200",))
    expected = {"d": ["2024-01-02", "2024-03-04"], "v": [1234, 2500], "t": [None, 5]}
    assert cells(table.frame) == expected


def test_a_kind_that_is_forced_counts_its_failures_or_is_refused(read):
    assert read(column(["1", "a", "b"]), kinds={"x": "numeric"}).unparsed == {"x": 2}
    for kind in ("numeric", "datetime", "boolean"):
        with pytest.raises(WorkbenchError, match=f"`x` cannot be {kind}"):
            read(column(["a", "b", "c"]), kinds={"x": kind})


def test_one_odd_cell_far_down_is_not_missed(read):
    rows = 30_000
    days = read(column(["01/02/2024"] * rows + ["13/02/2024"] + ["01/02/2024"] * 777))
    assert days.frame["x"].dt.month.eq(2).all()
    assert read(column(["10001"] * rows + ["02116"] + ["10001"] * 777)).frame["x"][rows] == "02116"
    assert read(column(MANY * 1500 + ["oops"] + MANY * 39)).unparsed == {"x": 1}


def test_the_path_for_long_tables_reads_the_same(read, monkeypatch):
    text = "a,b,c,d\n" + " x ,NA,1.5,yes\nX,ok so,?,no\nx,fine,2,\ny,,3,YES\n" * 30
    short = read(text)
    monkeypatch.setattr(reader, "THREADED_ROWS", 1)
    long = read(text)
    pd.testing.assert_frame_equal(long.frame, short.frame)
    assert (long.formats, long.notes) == (short.formats, short.notes)


SEPARATORS = st.sampled_from(",;\t|")


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=12),
    st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ","), ("'", ".")]),
    st.sampled_from(["{}", "${}", "{} €", "{}%", " {} "]),
    SEPARATORS,
)
def test_amounts_survive_any_convention(read, cents, marks, dress, sep):
    swap = str.maketrans(dict(zip(",.", marks, strict=True)))
    spelt = [dress.format(f"{each / 100:,.2f}".translate(swap)) for each in cents]
    assert read(column(spelt, sep=sep)).frame["x"].tolist() == [each / 100 for each in cents]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=12))
def test_floats_are_read_to_the_last_bit(read, numbers):
    numbers = [0.25, *numbers]
    np.testing.assert_array_equal(read(column(map(repr, numbers))).frame["x"], numbers)


@given(
    st.lists(st.dates(dt.date(1970, 1, 1), dt.date(2025, 1, 1)), max_size=12),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y"]
    ),
    SEPARATORS,
)
def test_dates_survive_any_spelling_once_one_shows_the_order(read, days, spelling, sep):
    days = [*days, dt.date(2024, 1, 31)]
    table = read(column([day.strftime(spelling) for day in days], sep=sep))
    assert table.frame["x"].dt.date.tolist() == days


@given(st.lists(st.text("ab \n\t,;|\"'é年#", max_size=12), min_size=3, max_size=12), SEPARATORS)
def test_quoted_text_survives(read, texts, sep):
    texts = [f"<{text}>" for text in texts]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("n", "x"), *enumerate(texts)])
    assert read(text.getvalue(), kinds={"x": "text"}).frame["x"].tolist() == texts


@given(st.text('01a ,;\t"\n.-/:e%[{}]\0é', max_size=40) | st.binary(max_size=40))
def test_any_file_gives_a_table_or_a_message(read, content):
    try:
        table = read(content)
    except WorkbenchError as error:
        assert "table.csv" in str(error)
    else:
        assert len(table.frame) and list(table.frame) == list(table.formats)


@pytest.mark.parametrize(
    "periods", [("Oct-23", "Apr-24"), ("Q4 2023", "Q2 2024"), ("2023Q4", "2024-Q2")]
)
def test_months_and_quarters_are_dates_so_that_they_sort_by_time(read, periods):
    column = read("period,n\n" + "".join(f"{period},1\n" for period in periods)).frame["period"]
    assert list(column.astype(str)) == ["2023-10-01", "2024-04-01"]


@pytest.mark.parametrize("code", ["Model 20{}", "SKU-{}", "12 Elm {}"])
def test_a_word_that_is_no_month_makes_no_date(read, code):
    table = read("code,n\n" + "".join(f"{code.format(10 + n % 3)},{n}\n" for n in range(12)))
    assert table.kinds["code"] == "categorical"


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"])
def test_a_spreadsheets_errors_leave_a_column_numeric_however_many(read, error):
    table = read("rate,n\n" + f"1.5,1\n{error},2\n2.5,3\n" * 4)
    assert (table.kinds["rate"], table.frame["rate"].count()) == ("numeric", 8)
    assert error in " ".join(table.notes)


def test_levels_that_an_inner_capital_tells_apart_stay_apart(make_context):
    sounds, names = ["hid", "hId", "had", "hAd", "hod", "hOd"], ["McKay", "mckay", "Lee", "Kim"]
    rows = pd.DataFrame({"sound": sounds * 4, "name": names * 6})
    assert make_context(rows).table.frame.nunique().tolist() == [6, 3]


def test_e_mail_addresses_are_ids_however_often_they_repeat(read):
    rows = [f"p{k % 30}@mail.example,@p{k % 30},desk{k % 3}@shop.example" for k in range(300)]
    kinds = read("\n".join(["buyer,handle,desk", *rows])).kinds
    assert kinds == {"buyer": "id", "handle": "categorical", "desk": "categorical"}
