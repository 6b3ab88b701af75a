"""Headers of several rows, in CSV and in workbooks."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from workbench.base.read_options import ReadOptions
from workbench.base.recipe import parse_recipe
from workbench.sources.read import read_table

BODY = [[f"S{n}", *(100 + 7 * n + at for at in range(4)), "ab"[n % 2]] for n in range(12)]
GROUPED = ["Shop", "Sales Spring", "Sales Autumn", "Costs Spring", "Costs Autumn", "Kind"]
CODES = "Q1,Q2,Q3,Q4,Q5,Q6"
QUESTIONS = "Where?,Age,Pay?,Rent?,Food?,Plan?"
SURVEY = [f"{a} {b}" for a, b in zip(CODES.split(","), QUESTIONS.split(","), strict=True)]
KEYS = [json.dumps({"ImportId": f"QID{n}"}, separators=(",", ":")) for n in range(6)]
TWO_ROWS = ["Shop,Sales,,Costs,,Kind", ",Spring,Autumn,Spring,Autumn,"]


def grid(header, body=BODY):
    return [*(row.split(",") if isinstance(row, str) else row for row in header), *body]


@pytest.mark.parametrize("save", ["as_csv", "as_xlsx"])
@pytest.mark.parametrize("title", [[], ["Our shops,,,,,"], ["Our shops", ""]])
@pytest.mark.parametrize(
    ("header", "names"),
    [
        (TWO_ROWS, GROUPED),
        ([",Sales,,Costs,,", "Shop,Spring,Autumn,Spring,Autumn,"], [*GROUPED[:5], "column_6"]),
        (["Shop,Sales,Sales,Costs,Costs,Kind", "Shop,Spring,Autumn,Spring,Autumn,Kind"], GROUPED),
        (
            ["Shop,Sales,,Costs,,Kind", ",2023,2024,2023,2024,"],
            ["Shop", "Sales 2023", "Sales 2024", "Costs 2023", "Costs 2024", "Kind"],
        ),
        (
            [",In,,Out,,", "Shop,Food,Drink,Rent,Pay,Kind"],
            ["Shop", "In Food", "In Drink", "Out Rent", "Out Pay", "Out Kind"],
        ),
        (
            ["Shop,2024,,,,Kind", ",In,,Out,,", ",a,b,a,b,"],
            ["Shop", "2024 In a", "2024 In b", "2024 Out a", "2024 Out b", "Kind"],
        ),
        ([CODES, QUESTIONS, KEYS], SURVEY),
        ([CODES, QUESTIONS], SURVEY),
        (
            ["ID,Age?,Spend on?,,,Plan?", ",Open-Ended Response,food,rent,fun,Response"],
            ["ID", "Age? Open-Ended Response"]
            + [f"Spend on? {what}" for what in ("food", "rent", "fun")]
            + ["Plan? Response"],
        ),
    ],
)
def test_names_join_all_the_rows_of_a_header(read, predicted, request, save, title, header, names):
    content = request.getfixturevalue(save)(grid([*title, *header]))
    table = read(content)
    assert list(table.frame) == names and table.frame.to_numpy().tolist() == BODY
    assert (table.options.header_row, table.options.header_rows) == (len(title) + 1, len(header))
    again = read_table(table.path, table.options)
    assert list(again.frame) == names and again.notes == table.notes
    pd.testing.assert_frame_equal(predicted(table.formats, content), table.frame)


def test_merged_cells_say_how_far_a_heading_reaches(read, as_xlsx):
    rows = grid([",Sales,,Costs,,", "Shop,Spring,Autumn,Spring,Autumn,Kind"])
    assert list(read(as_xlsx(rows, ["B1:C1", "D1:E1"])).frame) == GROUPED
    rows = grid(["Shop,Week,,,,Kind", [None, 1, 2, 3, 4]])
    names = list(read(as_xlsx(rows, ["A1:A2", "B1:E1", "F1:F2"])).frame)
    assert names == ["Shop", "Week 1", "Week 2", "Week 3", "Week 4", "Kind"]
    rows = grid(["Our shops", GROUPED])
    assert list(read(as_xlsx(rows, ["A1:F1"])).frame) == GROUPED


@pytest.mark.parametrize("index", [None, "shop"])
@pytest.mark.parametrize("save", ["to_csv", "to_excel"])
def test_columns_on_two_levels_as_pandas_saves_them(read, predicted, save, index):
    names = pd.MultiIndex.from_product([["In", "Out"], ["min", "max"]])
    frame = pd.DataFrame(np.arange(40).reshape(10, 4) / 8, columns=names).rename_axis(index)
    getattr(frame, save)(saved := io.BytesIO())
    table = read(saved.getvalue())
    assert list(table.frame) == [index or "column_1", "In min", "In max", "Out min", "Out max"]
    assert table.frame.iloc[:, 1:].to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    "first",
    ["S,absent,absent,absent,absent,a", "S,,,,,new", "S,few,1,2,3,new", "S,#REF!,#NUM!,-,?,new"],
)
def test_an_odd_first_row_is_still_data(read, as_csv, first):
    table = read(as_csv(grid([GROUPED, first])))
    assert (list(table.frame), len(table.frame)) == (GROUPED, 13)
    assert "header_rows" not in table.options.model_dump()


@pytest.mark.parametrize("above", ["Exported,2024-01-05,,,,", "By: Ann,,Date: today,,,", ",,Sales"])
def test_a_title_is_no_heading(read, as_csv, above):
    assert list(read(as_csv(grid([above, GROUPED]))).frame) == GROUPED


def test_a_given_header_row_is_the_whole_header(read, as_csv):
    text = as_csv(grid([CODES, QUESTIONS, KEYS]))
    table = read(text, header_row=1)
    assert table.frame.shape == (14, 6) and "looks like more of the header" in table.notes[0]
    assert list(read(text, header_row=1, header_rows=2).frame) == SURVEY


def test_a_model_that_knows_only_the_codes_skips_the_questions(read, predicted, as_csv):
    table = read(as_csv(grid([CODES])))
    found = predicted(table.formats, as_csv(grid([CODES, QUESTIONS, KEYS])))
    pd.testing.assert_frame_equal(found, table.frame)


def test_a_first_row_of_rare_levels_is_data(read):
    body = "Oslo,red\nRome,blue\n" * 20
    assert len(read(f"city,colour\nLima,gold\n{body}").frame) == 41


def test_a_file_to_predict_loses_no_row_to_a_guess(read, predicted, as_csv):
    formats = read(as_csv(grid([CODES]))).formats
    assert len(predicted(formats, as_csv(grid([CODES, "a,b,c,d,e,f"])))) == len(BODY) + 1


def test_joined_files_repeat_every_row_of_the_header(read, as_csv):
    assert read(as_csv(grid(TWO_ROWS) * 2)).frame.to_numpy().tolist() == BODY * 2


def test_a_header_of_one_row_leaves_a_saved_recipes_fingerprint_as_it_was():
    data = parse_recipe({"format": 2, "data": {"path": "a.csv"}}).data.model_dump()
    assert set(ReadOptions.model_fields) - set(data) == {
        "header_rows",
        "sample",
        "stored_units",
        "zone",
    }
