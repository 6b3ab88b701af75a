"""Every connection to DuckDB keeps to Workbench's memory and threads."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError
from workbench.sources.as_of import answer, in_time_order
from workbench.sources.duckdb_session import open_duckdb

SETTINGS = "current_setting('threads') AS threads, current_setting('memory_limit') AS memory"


def test_summaries_keep_to_the_limits(monkeypatch):
    monkeypatch.setenv("WORKBENCH_THREADS", "3")
    monkeypatch.setenv("WORKBENCH_MEMORY", "1GiB")
    rows = pd.DataFrame({"k": [1]})
    found = answer(f'SELECT "(row)", {SETTINGS} FROM main_rows', rows, in_time_order(rows))
    assert found.iloc[0].tolist() == [3, "642.5 MiB"]


def test_a_file_is_only_read_and_no_other_is(tmp_path):
    duckdb.connect(path := str(tmp_path / "shop.duckdb")).close()
    (tmp_path / "other.csv").write_text("a\n1\n")
    with open_duckdb(path) as database, open_duckdb(path):
        for sql in ("CREATE TABLE t (a INT)", f"FROM '{tmp_path / 'other.csv'}'"):
            with pytest.raises(duckdb.Error):
                database.execute(sql)


def test_too_little_memory_is_one_message(monkeypatch):
    monkeypatch.setenv("WORKBENCH_MEMORY", "50MB")
    rows = pd.DataFrame({"k": np.arange(3000)})
    greedy = 'SELECT 0 AS "(row)", list(events.k) AS every FROM main_rows, events'
    with pytest.raises(WorkbenchError, match=r"DuckDB needs more than 50.* MB.*--memory"):
        answer(greedy, rows, in_time_order(rows))
