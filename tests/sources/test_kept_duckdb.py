"""A query of a few rows runs in a database that stays open, and gives what a new one would."""

import pyarrow as pa
import pytest

from workbench.base.errors import WorkbenchError
from workbench.sources import queries

LIMITS = "current_setting('threads') AS threads, current_setting('memory_limit') AS memory"


def asked(sql, values=range(100)):
    with queries.session(pa.table({"k": values}), {}) as database:
        return queries.cells_from(database, sql).to_dict("list")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT k, random() AS chance FROM data USING SAMPLE 5",
        "PIVOT (SELECT k % 3 AS rest, k FROM data) ON rest USING sum(k)",
        "SELECT hour(TIMESTAMPTZ '2024-01-01 12:00:00+02') AS h, current_setting('TimeZone') AS z",
        f"SELECT {LIMITS}, current_setting('enable_progress_bar') AS bar",
    ],
)
def test_the_kept_database_answers_as_a_new_one_does(monkeypatch, sql):
    first, again = asked(sql), asked(sql)
    monkeypatch.setattr(queries, "FEW_ROWS", 0)
    assert first == again == asked(sql)


def test_the_kept_database_is_shut_off_and_shares_no_rows(tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    for sql in (f"FROM '{tmp_path / 'other.csv'}'", "SET threads = 2"):
        with pytest.raises(WorkbenchError):
            asked(sql)
    with queries.session(pa.table({"k": [1]}), {}) as outer:
        assert asked("FROM data", [2]) == {"k": [2]}
        with pytest.raises(WorkbenchError):
            asked("SELECT absent FROM data")
        assert outer.sql("FROM data").fetchall() == [(1,)]
