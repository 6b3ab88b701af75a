"""New files, read with the formats of the training file."""

import tracemalloc

import pandas as pd
import pyarrow as pa
import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import ReadOptions
from workbench.sources import delimited
from workbench.sources.batches import apply_formats, read_batches

HEADER = "day,town,zip,price,paid\n"
BODY = "31/01/2024,Oslo,02116,1234.5,yes\n01/02/2024,Rome,10001,7.25,no\n"
TEXT = HEADER + BODY


@pytest.fixture(scope="module")
def trained(read):
    return read(TEXT)


def batches(path, table, rows=50_000):
    return read_batches(path, ReadOptions(), list(table.formats), rows)


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", "\t"),
        TEXT.upper(),
        "New customers\n\n" + TEXT + "\nSource: the shop\n",
        TEXT.replace("31/01/2024", "2024-01-31").replace("01/02/2024", "1 Feb 2024"),
        TEXT.replace("31/01/2024", "45322").replace("01/02/2024", "01.02.24"),
        TEXT.replace("1234.5", '"$1,234.50"').replace("yes", "TRUE").replace("Oslo", " oslo "),
        TEXT.replace("02116", "2116"),
        "\n".join(",".join([*line.split(",")[::-1], "extra"]) for line in TEXT.splitlines()),
        pd.DataFrame([row.split(",") for row in BODY.split()], columns=HEADER.strip().split(","))
        .astype({"price": float})
        .to_json(orient="records", lines=True),
    ],
    ids=range(10),
)
def test_another_spelling_gives_the_same_values(written, trained, text):
    (cells,) = batches(written(text), trained)
    values, doubted = apply_formats(cells, trained.formats)
    pd.testing.assert_frame_equal(values, trained.frame)
    assert not any(mask.any() for mask in doubted.values())


@pytest.mark.parametrize(
    ("text", "name", "marked"),
    [
        (TEXT.replace("31/01", "01/31"), "day", [True, True]),
        (TEXT.replace("7.25", "cheap"), "price", [False, True]),
        (TEXT.replace("7.25", '"7,250"'), "price", [False, True]),
        (TEXT.replace("7.25", "7.250").replace("1234.5", '"1,5"'), "price", [False, True]),
    ],
)
def test_a_cell_that_could_be_misread_is_marked(written, trained, text, name, marked):
    (cells,) = batches(written(text), trained)
    assert apply_formats(cells, trained.formats)[1][name].tolist() == marked


@pytest.mark.parametrize("copies", [1, 200])
def test_thousands_points_among_whole_numbers_are_marked(written, read, copies):
    whole = read("n,m\n1200,1\n35,2\n")
    (cells,) = batches(written("n;m\n" + "1.200;1\n35;2\n2.5;3\n" * copies), whole)
    assert apply_formats(cells, whole.formats)[1]["n"].tolist() == [True, False, False] * copies


@pytest.mark.parametrize(
    ("spelt", "days"),
    [
        ("01/02/2024\n31/01/2024", ["2024-02-01", "2024-01-31"]),
        ("01/02/2024\n01/31/2024", ["2024-01-02", "2024-01-31"]),
        ("01/02/2024\n03/03/2024", [None, "2024-03-03"]),
        ("01/02/2024\n31/01/2024\n01/31/2024", [None, "2024-01-31", "2024-01-31"]),
    ],
)
def test_where_training_had_no_date_order_only_proof_gives_one(written, read, cells, spelt, days):
    iso = read("day\n2024-01-31\n")
    (batch,) = batches(written(f"day\n{spelt}\n"), iso)
    values, doubted = apply_formats(batch, iso.formats)
    assert cells(values)["day"] == days
    assert doubted["day"].tolist() == [day is None for day in days]


def test_cells_come_back_verbatim_and_an_empty_row_keeps_its_place(written, trained):
    rows = [["1/2/24", " Oslo ", "007", "1.50", "NA"], [""] * 5, ["", "x", "", "1e3", "?"]]
    (cells,) = batches(written(HEADER + "\n".join(map(",".join, rows))), trained)
    assert cells.to_numpy().tolist() == rows


def test_what_was_skipped_is_reported(written, trained):
    path, notes = written("New customers\n\n" + TEXT + "Source: the shop\n"), []
    list(read_batches(path, ReadOptions(), list(trained.formats), notes=notes))
    assert len(notes) == 2 and "Skipped 2 rows" in notes[0] and "1 footer row" in notes[1]


def test_a_missing_column_is_named(written, trained):
    (cells,) = batches(written(TEXT.replace("price", "cost")), trained)
    with pytest.raises(WorkbenchError, match="no column `price`"):
        apply_formats(cells, trained.formats)


def test_a_header_alone_is_one_empty_batch(written, trained):
    assert [cells.shape for cells in batches(written(HEADER), trained)] == [(0, 5)]


@pytest.mark.parametrize("rows", [7, 300])
def test_the_size_of_batches_changes_nothing(written, trained, monkeypatch, rows):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1)
    path = written(HEADER + BODY * 700 + "Total,,,869225,\n")
    parts = list(batches(path, trained, rows))
    assert max(map(len, parts)) == rows and pd.concat(parts).index.tolist() == list(range(1400))
    last = apply_formats(parts[-1], trained.formats)[0].tail(2).reset_index(drop=True)
    pd.testing.assert_frame_equal(last, trained.frame)


def test_memory_does_not_grow_with_the_file(written, trained, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2**16)

    def peak(copies):
        path, before = written(HEADER + BODY * copies), pa.total_allocated_bytes()
        tracemalloc.start()
        arrow = max(pa.total_allocated_bytes() - before for _ in batches(path, trained, 2000))
        python = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return arrow + python

    assert peak(50_000) < 1.5 * peak(10_000)


def test_a_header_that_the_model_knows_is_not_doubted(written):
    notes = []
    list(read_batches(written("name,city\nBob,Oslo\n"), ReadOptions(), ["name", "city"], 9, notes))
    assert not notes


def test_a_named_index_in_parquet_runs_on_through_the_batches(written):
    saved = pd.DataFrame({"a": 1.5}, pd.RangeIndex(7, 12, name="key")).to_parquet()
    found = pd.concat(read_batches(written(saved), ReadOptions(), rows=2))
    assert list(found["key"]) == [7, 8, 9, 10, 11]
