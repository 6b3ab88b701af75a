"""Workbooks, Parquet and JSON."""

import datetime as dt
import io
import json
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt

from workbench.base.errors import WorkbenchError

TABLE = {"zip": ["02116", "10001", "02139"], "mass": [1.5, None, 4.0], "n": [10, 20, 30]}
FRAME = pd.DataFrame(TABLE)
RECORDS = FRAME.to_json(orient="records")
LINES = FRAME.to_json(orient="records", lines=True)
SHEETS = {
    "Cover": [["About these figures"]],
    "Figures": [["A title"], [], list(TABLE), *zip(*TABLE.values(), strict=True), ["Source: us"]],
    "Other": [["q"], [5]],
}


def xlsx(sheets):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def xls(sheets):
    book, saved = xlwt.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                sheet.write(r, c, cell)
    book.save(saved)
    return saved.getvalue()


def parquet(table):
    saved = io.BytesIO()
    pyarrow.parquet.write_table(table, saved)
    return saved.getvalue()


@pytest.mark.parametrize("save", [xlsx, xls])
def test_the_largest_sheet_is_read_unless_another_is_chosen(read, cells, save):
    table = read(save(SHEETS), "book")
    assert cells(table.frame) == TABLE
    assert (table.options.sheet, table.options.header_row) == ("Figures", 3)
    assert table.sheets == tuple(SHEETS) and "`Cover` and `Other`" in table.notes[0]
    for sheet in ("Other", "3"):
        assert cells(read(save(SHEETS), sheet=sheet).frame) == {"q": [5]}
    with pytest.raises(WorkbenchError, match="Did you mean `Figures`"):
        read(save(SHEETS), sheet="figure")


def test_a_sheet_may_mix_typed_cells_and_text(read, cells):
    rows = [["day", "v", "ok"], [dt.date(2024, 2, 1), 1.234, True], ["31/01/2024", "2,5", False]]
    expected = {"day": ["2024-02-01", "2024-01-31"], "v": [1.234, 2.5], "ok": ["True", "False"]}
    assert cells(read(xlsx({"S": rows})).frame) == expected


def test_parquet_keeps_its_types(read, cells):
    columns = {
        "price": [Decimal("1.10"), None],
        "day": [dt.date(2024, 1, 31), None],
        "at": pa.array([0, 3600], pa.timestamp("s", "Europe/Oslo")),
        "level": pa.DictionaryArray.from_arrays([0, 0], ["7", "unused"]),
        "who": [{"age": 30}, {"age": None}],
        "tags": [["a"], None],
        "ok": [True, None],
    }
    table = read(parquet(pa.table(columns)))
    assert cells(table.frame) == {
        "price": [1.1, None],
        "day": ["2024-01-31", None],
        "at": ["1970-01-01 01:00:00", "1970-01-01 02:00:00"],
        "level": ["7", "7"],
        "who.age": [30, None],
        "tags": ['["a"]', None],
        "ok": ["True", None],
    }
    assert list(table.frame["level"].cat.categories) == ["7"]


@pytest.mark.parametrize(
    "text",
    [
        *(FRAME.to_json(orient=shape) for shape in ("records", "columns", "index", "split")),
        LINES,
        json.dumps(TABLE, indent=2),
        f'{{"meta": {{"page": 1}}, "result": {{"items": {RECORDS}}}}}',
        f"```json\n{RECORDS}\n```",
        f"// exported today\n{LINES}",
    ],
    ids=range(9),
)
def test_json_in_each_usual_shape(read, cells, text):
    assert cells(read(text, "table.json").frame) == TABLE


def test_json_objects_become_dotted_columns_and_a_key_may_come_late(read, cells):
    table = read('{"a": {"b": 5}}\n{"a": {"b": 6}, "c": [1]}\n', "table.jsonl")
    assert cells(table.frame) == {"a.b": [5, 6], "c": [None, "[1]"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINES + '{"zip": }\n', "Line 4 .* not valid JSON"),
        ('{"a":' * 50 + "1" + "}" * 50, "nested more than 32"),
        ("[" * 100_000, "nested more than 32"),
        ('{"a": [1], "b": [1, 2]}', "differ in length"),
        (b"PAR1 and no more", "as Parquet"),
        (b"\xd0\xcf\x11\xe0 and no more", "as a workbook"),
    ],
    ids=range(6),
)
def test_damage_is_named(read, content, cause):
    with pytest.raises(WorkbenchError, match=cause):
        read(content)


@pytest.mark.parametrize("ids", [pd.RangeIndex(7, 13, 2), pd.Index([7, 11, 9])])
def test_a_named_index_in_parquet_is_a_column(read, ids):
    table = read(FRAME.set_axis(ids.rename("key")).to_parquet())
    assert list(table.frame["key"]) == list(ids)
    assert list(read(FRAME.set_axis(ids).to_parquet()).frame) == list(TABLE)
