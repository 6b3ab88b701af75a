"""Tables as statistical offices publish them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from workbench.base.read_options import ReadOptions
from workbench.base.recipe import parse_recipe
from workbench.problem.loading import load_table
from workbench.sources.read import read_table

METADATA = [
    "Unit:,Currency,Currency\nMultiplier:,1,1\nCurrency:,USD,JPY\nIdentifier:,H10/EU,H10/JA\n",
    "Unit,000,000\nType,Trend,Trend\nStart,Feb-1978,Feb-1978\n,,\nSeries ID,A844L,A845X\n",
    "Ticker,AAPL,AAPL\nDate,,\n",
    "Transform:,5,5\n",
]


def write(metadata):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 2)).round(3), columns=["euro", "yen"])
    frame.insert(0, "day", pd.date_range("2020-01-01", periods=60))
    Path("t.csv").write_text(f"day,euro,yen\n{metadata}{frame.to_csv(index=False, header=False)}")
    return frame


@pytest.mark.parametrize("metadata", METADATA)
@pytest.mark.parametrize("sample", [0, 1000])
def test_rows_of_metadata_are_neither_data_nor_names(metadata, sample):
    frame = write(metadata)
    table = load_table(parse_recipe({"format": 2, "data": {"path": "t.csv", "sample": sample}}))
    pd.testing.assert_frame_equal(table.frame, frame)
    assert any("of metadata below the header" in note for note in table.notes)
    pd.testing.assert_frame_equal(read_table(Path("t.csv"), table.options).frame, frame)
    assert len(read_table(Path("t.csv"), ReadOptions(header_rows=1)).frame) > 60


@pytest.mark.parametrize(
    "first", ["soon,1.5,2.5\n", "2019-12-31,pending,2\n", "2019-12-31,-,n/a\n"]
)
def test_an_untidy_first_row_is_data(first):
    write(first)
    assert len(read_table(Path("t.csv")).frame) == 61


def test_predict_and_the_script_pass_over_the_metadata(cli):
    write(METADATA[0]).to_csv("plain.csv", index=False)
    quick = ["--models", "linear", "--folds", 2, "--budget", 600]
    assert cli("run", "t.csv", "--target", "yen", *quick, "--out", "p").exit_code == 0
    cli("predict", "p", "t.csv", "--out", "ours.csv")
    cli("export", "p", "--script", "train.py")
    for new in ("t.csv", "plain.csv"):
        subprocess.run([sys.executable, "train.py", "t.csv", new, f"of_{new}"], check=True)
        ours, theirs = (pd.read_csv(name).prediction for name in ("ours.csv", f"of_{new}"))
        assert len(ours) == 60 and np.allclose(ours, theirs)


def test_eurostats_colons_are_missing_and_its_flags_are_dropped():
    lines = [
        f"C{n}\t{':' if n % 6 else n} \t{n / 2} {'p' if n % 2 else ''}"
        f"\t{f'{n} d' if n % 2 else ': c'}\t{n} d"
        for n in range(30)
    ]
    Path("t.tsv").write_text("\n".join(["geo\tfew\tflagged\tboth\tdays", *lines]))
    table = read_table(Path("t.tsv"))
    assert table.frame.few.dropna().tolist() == [0, 6, 12, 18, 24]
    assert table.frame.flagged.tolist() == [n / 2 for n in range(30)]
    assert table.frame.both.dropna().tolist() == list(range(1, 30, 2))
    assert not table.formats["days"].flagged and not table.unparsed


def test_numbers_are_days_by_their_name_or_by_all_being_days():
    rows = [f"{45361 + n},{20240310 + n},{20240310 + 9 * n},{20240310 + n}" for n in range(14)]
    Path("t.csv").write_text("\n".join(["day,posted,turnover,order_id", *rows]))
    table, days = read_table(Path("t.csv")), list(pd.date_range("2024-03-10", periods=14))
    assert table.frame.day.tolist() == table.frame.posted.tolist() == days
    assert (table.kinds["turnover"], table.kinds["order_id"]) == ("numeric", "id")
