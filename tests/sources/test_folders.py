"""A folder or a pattern of files as one table, and predictions as Parquet."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError
from workbench.sources.read import read_table

RUN = ["--target", "delay", "--models", "linear", "--folds", 2, "--budget", 600]


def write_parts(frame, suffix, by="shop"):
    for value, part in frame.groupby(by):
        (folder := Path("orders", f"{by}={value}")).mkdir(parents=True)
        write = (
            part.drop(columns=by).to_csv if suffix == "csv" else part.drop(columns=by).to_parquet
        )
        write(folder / f"part.{suffix}", index=False)
    Path("orders/_SUCCESS").touch()
    Path("orders/README.md").write_text("Generated orders.")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("named", ["orders", "orders/*/part.*", "orders/**/*.{}"])
def test_parts_give_what_one_file_does(orders, suffix, named):
    frame = orders().sort_values("items", kind="stable")  # so 2 has to come before 10
    frame = frame[frame["items"] < 12][["day", "shop", "km", "delay", "items"]]
    write_parts(frame, suffix, "items")
    frame.to_csv("one.csv", index=False)
    parts, one = read_table(Path(named.format(suffix))), read_table(Path("one.csv"))
    pd.testing.assert_frame_equal(parts.frame, one.frame)
    assert "11 files as one table. The folders' names give `items`." in parts.notes[0]


def test_each_file_is_read_on_its_own_terms():
    Path("t").mkdir()
    Path("t/a.csv").write_text("town,size,age\nKöln,1,5\nBonn,2,6\n", "utf-8")
    Path("t/b.csv").write_text(
        "Sales, 2024\n\nSIZE;Town;age;new\n3;Köln;7;x\n4;Münster;8;y\n", "cp1252"
    )
    table = read_table(Path("t"))
    assert table.frame["size"].tolist() == [1, 2, 3, 4] and table.frame.town[2] == "Köln"
    assert "`new` is empty in `a.csv`" in " ".join(table.notes)
    pd.testing.assert_frame_equal(read_table(Path("t"), table.options).frame, table.frame)
    before = table.digest
    Path("t/a.csv").write_text("town,size,age\nKöln,1,5\nBonn,2,7\n", "utf-8")
    assert read_table(Path("t")).digest != before


@pytest.mark.parametrize(
    ("stray", "said"),
    [("prices.csv", r"prices\.csv|part\.csv has other columns"), ("more.parquet", "holds both")],
)
def test_files_that_are_not_one_table_are_named(orders, stray, said):
    write_parts(orders(), "csv")
    other = pd.DataFrame({"item": [1, 2], "price": [3, 4]})
    (other.to_csv if stray.endswith("csv") else other.to_parquet)(
        Path("orders", stray), index=False
    )
    with pytest.raises(WorkbenchError, match=said):
        read_table(Path("orders"))


def test_a_folder_is_trained_on_predicted_and_exported(orders, cli):
    write_parts(orders(), "parquet")
    assert cli("run", "orders", *RUN, "--out", "p").exit_code == 0
    cli("predict", "p", "orders", "--out", "out.csv")
    cli("predict", "p", "orders", "--out", "out.parquet")
    text, typed = pd.read_csv("out.csv"), pd.read_parquet("out.parquet")
    assert list(text) == list(typed) and typed.day.dtype.kind == "M"
    assert np.allclose(text.prediction, typed.prediction) and typed.out_of_domain.dtype == bool
    assert "part of the table" in cli("predict", "p", "out.csv", "--out", "orders/x.parquet").stderr
    assert cli("export", "p", "--script", "train.py").exit_code == 0
    subprocess.run([sys.executable, "train.py", "orders", "orders", "again.csv"], check=True)
    assert np.allclose(pd.read_csv("again.csv").prediction, text.prediction)
    orders(20).to_parquet("orders/shop=east/more.parquet")
    assert "orders has changed" in cli("predict", "p", "out.csv").stderr

    new = orders(5).assign(code=["007", "1", "2", "3", "4"], km=["1", "", "far", "4", "5"])
    new.to_csv("new.csv", index=False)
    cli("predict", "p", "new.csv", "--out", "new.parquet")
    written = pd.read_parquet("new.parquet")
    assert (
        written.code[0] == "007" and written.km[2] == "far" and written["items"].dtype.kind == "i"
    )
