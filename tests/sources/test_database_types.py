"""What a database can hold and a file seldom does."""

import sqlite3
import warnings
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pytest

from workbench.base.address import origin_of
from workbench.base.errors import WorkbenchError
from workbench.sources import database
from workbench.sources.read import read_table
from workbench.sources.snapshot import Fetch


def fetched(where, table=None, query=None):
    return read_table(Fetch(origin_of(where, table, query)).run())


@pytest.fixture(params=["duckdb", "postgres"])
def with_sql(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    duckdb.connect(tmp_path / "empty.duckdb").close()
    return tmp_path / "empty.duckdb"


def test_an_interval_is_a_duration(with_sql):
    query = (
        "select n * interval '90 minutes' as wait, n * interval '1 month' as term "
        "from generate_series(1, 40) s(n)"
    )
    with warnings.catch_warnings(action="error", category=UserWarning):
        frame = fetched(with_sql, query=query).frame
    assert frame.wait.tolist() == [1.5 * n for n in range(1, 41)]
    assert frame.term[[0, 11, 12]].tolist() == [24 * 30, 24 * 365, 24 * 395]


@pytest.mark.parametrize("batch_rows", [2, 1000])
@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_infinity_is_a_missing_date(with_sql, kind, batch_rows, monkeypatch):
    monkeypatch.setattr(database, "BATCH_ROWS", batch_rows)
    query = (
        f"select n, case when n = 1 then '-infinity'::{kind} when n > 20 then 'infinity'::{kind} "
        f"else (timestamptz '2023-01-01 00:00+00' + n * interval '1 day')::{kind} end as ends "
        "from generate_series(1, 60) s(n)"
    )
    table = fetched(with_sql, query=query)
    assert table.frame.ends.dropna().tolist() == list(pd.date_range("2023-01-03", periods=19))
    assert any("`ends` has 41 cells" in note and "`infinity`" in note for note in table.notes)


def test_a_semicolon_in_any_kind_of_quotes_ends_no_query(with_sql):
    row = fetched(with_sql, query=r"select $$a;b$$ as p, $q$c;'$$d$q$ as q, E'e\';f' as r").frame
    assert row.iloc[0].tolist() == ["a;b", "c;'$$d", "e';f"]
    with pytest.raises(WorkbenchError, match="one SELECT"):
        fetched(with_sql, query="select $$'$$; select $$'$$")


def test_a_percent_sign_in_a_name_and_a_database_in_sql_ascii(postgres):
    with psycopg.connect(postgres, autocommit=True) as server:
        server.execute("create database plain encoding 'SQL_ASCII' template template0")
    url = postgres.rpartition("/")[0] + "/plain"
    with psycopg.connect(url, autocommit=True, client_encoding="utf8") as server:
        server.execute('create schema "Mart 5%"')
        server.execute("""create table "Mart 5%"."Orders 100%" as select 'Köln' as "town%" """)
        server.execute(r"create table latin as select E'K\366ln' as town")
    assert fetched(url, "Mart 5%.Orders 100%").frame["town%"][0] == "Köln"
    with pytest.raises(WorkbenchError, match="client_encoding=latin1"):
        fetched(url, "latin")
    assert fetched(f"{url}?client_encoding=latin1", "latin").frame.town[0] == "Köln"


@pytest.mark.parametrize("written", [10, 150, 290])
def test_a_column_that_changed_its_spelling_keeps_its_kind(written):
    moments = pd.date_range("2023-11-14 22:13:20", periods=300, freq="11h")
    rows = [
        (str(moment), ["false", "true"][n % 2]) if n < written else (int(moment.timestamp()), n % 2)
        for n, moment in enumerate(moments)
    ]
    with closing(sqlite3.connect("mixed.db")) as file, file:
        file.execute("create table t (seen, active)")
        file.executemany("insert into t values (?, ?)", rows)
    table = fetched("mixed.db")
    assert table.frame.seen.tolist() == list(moments)
    assert table.kinds["active"] == "boolean"
    assert table.frame.active.tolist() == ["false", "true"] * 150
