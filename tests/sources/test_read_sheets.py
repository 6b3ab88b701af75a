"""What a sheet shows and its bare values do not."""

import datetime as dt
import io
import zipfile

import pandas as pd
import pytest
import xlwt

from workbench.base.recipe import parse_recipe
from workbench.problem.loading import load_table
from workbench.sources.formats import ColumnFormat


def rewritten(book, old, new, part="xl/worksheets/sheet1.xml"):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(saved, "w") as copy:
        assert old in source.read(part)
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(name, data.replace(old, new) if name == part else data)
    return saved.getvalue()


def test_a_label_merged_down_its_rows_is_on_each(read, as_xlsx, predicted, cells):
    rows = [["region", "n"], *(["NSE"[n // 20], n] for n in range(60)), [None, 60]]
    book = as_xlsx(rows, ["A2:A21", "A22:A41", "A42:A61"])
    table = read(book)
    assert cells(table.frame)["region"] == [row[0] for row in rows[1:]]
    assert "merged cells of `region`" in table.notes[0] and "57 cells" in table.notes[0]
    assert cells(predicted(table.formats, book)) == cells(table.frame)


def test_a_record_two_rows_tall_is_one_row(read, as_xlsx, cells):
    book = as_xlsx([["a", "n"], ["x", 5], [], ["y", 6], []], ["A2:A3", "B2:B3", "A4:A5", "B4:B5"])
    assert cells(read(book).frame) == {"a": ["x", "y"], "n": [5, 6]}


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#N/A"])
@pytest.mark.parametrize("known", [[1.5, 2.5], ["Oslo", "Rome"]])
def test_an_error_is_missing_and_has_a_note(read, as_xlsx, as_csv, cells, error, known):
    rows = [["x", "n"], [known[0], 5], [error, 6], [known[1], 7]]
    by_formula = rewritten(as_xlsx(rows), b't="e">', b't="e"><f>1/0</f>')
    for content in (as_xlsx(rows), by_formula, as_csv(rows)):
        table = read(content)
        assert cells(table.frame)["x"] == [known[0], None, known[1]]
        assert f"`{error}`" in table.notes[0] and "`x`" in table.notes[0]


def test_a_formula_without_a_saved_value_has_a_note(read, as_xlsx):
    book = as_xlsx([["n", "twice"], *([n, f"=2*A{n}"] for n in range(2, 7))])
    for content in (book, rewritten(book, b"<v />", b"<v>0</v>")):  # the last as XlsxWriter does
        table = read(content)
        assert table.kinds["twice"] == "empty"
        assert "5 formulas with no saved value, now missing, in `twice`" in table.notes[0]
    assert read(rewritten(book, b"<v />", b"<v>4</v>")).frame["twice"].tolist() == [4] * 5
    assert not read(rewritten(book, b'"><f>', b'" t="str"><f>')).notes  # its value is ""
    worked_out = rewritten(book, b' fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert read(rewritten(worked_out, b"<v />", b"<v>0</v>")).frame["twice"].tolist() == [0] * 5


@pytest.mark.parametrize("format", ["[h]:mm:ss", "h:mm"])
def test_a_duration_is_hours_under_any_number_format(read, as_xlsx, format):
    hours = [6, 24, 30.5, 49, 2000]
    table = read(as_xlsx([["t", "n"], *([each / 24, 7] for each in hours)], A=format))
    assert table.frame["t"].tolist() == hours


def test_a_few_round_durations_are_numbers_too(read, as_xlsx):
    rows = [["t", "n"], *([dt.timedelta(minutes=n), 7] for n in (30, 60) * 9)]
    assert read(as_xlsx(rows)).frame["t"].tolist() == [0.5, 1] * 9


SHARES = [["share", "n"], [0.3, 5], [0.07, 6], [0.125, 7]]
SIGNED, POINTS = "share,n\n30%,5\n7%,6\n12.5%,7\n", [30, 7, 12.5]


@pytest.mark.parametrize("format", ["0%", "0.00%", "0.0%;[Red]-0.0%"])
def test_a_percentage_is_the_same_in_a_sheet_and_in_text(read, as_xlsx, predicted, format):
    book = as_xlsx(SHARES, A=format)
    assert read(book).notes == read(SIGNED).notes
    for trained in (book, SIGNED):
        for new in (book, SIGNED):
            assert predicted(read(trained).formats, new)["share"].tolist() == POINTS


def test_a_percentage_comes_on_the_scale_that_the_model_learnt(read, as_xlsx, as_csv, predicted):
    book, fractions = as_xlsx(SHARES, A="0%"), [0.3, 0.07, 0.125]
    for new in (book, SIGNED):
        assert predicted(read(as_csv(SHARES)).formats, new)["share"].tolist() == fractions
        assert predicted(read("share\n20.5\n45\n").formats, new)["share"].tolist() == POINTS
    saved_without = {"share": ColumnFormat("numeric", whole=True)}
    assert predicted(saved_without, book)["share"].tolist() == fractions
    assert predicted(saved_without, SIGNED)["share"].tolist() == POINTS


def test_a_recipe_of_format_1_keeps_the_units_that_its_steps_count_on(written, as_xlsx, predicted):
    book = as_xlsx([["x", "n"], [1.5, 5], [2.5, 6]], A="0%")
    took = pd.DataFrame({"x": pd.to_timedelta(["30min", "26h"])}).to_parquet()
    for content, old, new in [(book, [1.5, 2.5], [150, 250]), (took, [1800, 93_600], [0.5, 26])]:
        for format, values in [(1, old), (2, new)]:
            data = {"path": str(written(content))}
            table = load_table(parse_recipe({"format": format, "data": data}))
            assert table.frame["x"].tolist() == values
            assert predicted(table.formats, content)["x"].tolist() == values


def test_a_percent_sign_that_is_only_a_label_scales_nothing(read, as_xlsx):
    assert read(as_xlsx([["x", "n"], [30, 5], [7, 6]], A='0"%"')).frame["x"].tolist() == [30, 7]


def test_formats_that_cannot_be_read_leave_the_values_and_a_note(read, as_xlsx):
    book = rewritten(as_xlsx(SHARES, A="0%"), b'"gray125"', b'"odd"', "xl/styles.xml")
    table = read(book)
    assert table.frame["share"][0] == 0.3 and "number formats" in table.notes[0]


def test_an_old_workbook_shows_the_same(read, cells):
    book, saved = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S")
    for at, name in enumerate(["region", "share", "n"]):
        sheet.write(0, at, name)
    sheet.write_merge(1, 3, 0, 0, "North")
    for row in (1, 2, 3):
        sheet.write(row, 1, row / 10, xlwt.easyxf(num_format_str="0%"))
    sheet.write(1, 2, 5)
    sheet.row(2).set_cell_error(2, "#DIV/0!")
    sheet.write(3, 2, 7)
    book.save(saved)
    table = read(saved.getvalue())
    assert cells(table.frame) == {"region": ["North"] * 3, "share": [10, 20, 30], "n": [5, None, 7]}
    assert table.unparsed == {"n": 1}
