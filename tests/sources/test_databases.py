"""SQLite, DuckDB and a real PostgreSQL server as sources, and standard input."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import duckdb
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.postgres import PASSWORD
from workbench.base import address
from workbench.base.address import origin_of, secrets_of, without_secrets
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.cli.main import commands
from workbench.sources import database
from workbench.sources.read import read_table
from workbench.sources.snapshot import Fetch

RUN = ["--target", "delay", "--models", "linear", "--folds", 2, "--budget", 600, "--json"]


@pytest.fixture(autouse=True)
def no_known_passwords(monkeypatch):
    monkeypatch.setattr(address, "_secrets", {})


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def any_database(request, orders, tmp_path):
    if request.param != "duckdb":
        return str(request.getfixturevalue("shop_db" if request.param == "sqlite" else "postgres"))
    with duckdb.connect(path := tmp_path / "shop.duckdb") as file:
        file.from_df(orders()).create("orders")
    return str(path)


def fetched(where, table=None, query=None):
    return read_table(Fetch(origin_of(without_secrets(str(where)), table, query)).run())


def test_a_table_and_a_query_give_what_a_file_of_the_rows_does(any_database, orders, cli):
    orders().to_csv("orders.csv", index=False)
    expected = cli("profile", "orders.csv", "--json").json["columns"]
    assert cli("profile", any_database, "--table", "ORDERS", "--json").json["columns"] == expected
    query = (
        "-- a remark; with a semicolon\nselect km, 'a;%:b' as km from orders where shop like 'n%';"
    )
    table = fetched(any_database, query=query)
    assert table.frame.iloc[:, 0].sum() == pytest.approx(orders().query("shop == 'north'").km.sum())
    assert list(table.frame.iloc[:, 1].unique()) == ["a;%:b"]


@pytest.mark.parametrize(
    "query",
    [
        "delete from orders",
        "select 1; delete from orders",
        "with gone as (delete from orders returning *) select * from gone",
        "with one as (select 1) delete from orders",
        "vacuum into 'copy.db'",
        "copy orders to 'copy.csv'",
    ],
)
def test_no_query_writes(any_database, query, tmp_path):
    with pytest.raises(WorkbenchError):
        fetched(any_database, query=query)
    assert len(fetched(any_database, "orders").frame) == 300 and not list(tmp_path.glob("copy*"))


def test_the_connection_itself_cannot_write(any_database):
    with (
        pytest.raises(WorkbenchError),
        database.connect(origin_of(without_secrets(any_database))) as db,
    ):
        list(db.batches("delete from orders returning *"))
    assert len(fetched(any_database, "orders").frame) == 300


def test_a_duckdb_query_reads_no_other_file(tmp_path):
    duckdb.connect(path := tmp_path / "empty.duckdb").close()
    Path("other.csv").write_text("a\n1\n")
    with pytest.raises(WorkbenchError, match="disabled"):
        fetched(path, query="select * from 'other.csv'")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "holds the tables `new orders` and `orders`"),
        (["--table", "ordres"], "Did you mean `orders`?"),
        (["--query", "select kms from orders"], "no such column: kms"),
        (["--query", "select * from orders where 0"], "The query gives no rows"),
        (["--table", "orders", "--query", "select 1"], "not both"),
    ],
)
def test_a_mistake_gets_one_message(shop_db, cli, flags, said):
    result = cli("profile", shop_db, *flags)
    assert result.exit_code == 2 and said in result.stderr and result.stderr.count("\n") == 1


def test_a_column_whose_type_changes_between_batches_keeps_every_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BATCH_ROWS", 2)
    rows = [(None, 1, 1), (None, 2, 2), (3, 2.5, "three"), (4, 4.5, b"\x04")]
    with closing(sqlite3.connect(path := tmp_path / "loose.db")) as file, file:
        file.execute("create table t (late, wider, mixed)")
        file.executemany("insert into t values (?, ?, ?)", rows)
    kept = pd.read_parquet(Fetch(origin_of(path)).run())
    assert kept.late.tolist()[2:] == [3, 4] and kept.wider.tolist() == [1, 2, 2.5, 4.5]
    assert kept.mixed.tolist() == ["1", "2", "three", "04"]


def test_postgres_types_are_read_as_what_they_are(postgres):
    table = fetched(
        postgres,
        query="select n * 1.5::numeric(6, 2) as price, n > 20 as large, md5(n::text)::uuid as key, "
        "timestamptz '2024-03-01 12:00+02' + n * interval '1 day' as seen, "
        "json_build_object('n', n % 2) as extra from generate_series(1, 40) n",
    )
    assert table.frame.price.sum() == 1230 and table.frame.seen[0] == pd.Timestamp(
        "2024-03-02 10:00"
    )
    assert (table.kinds["large"], table.kinds["key"]) == ("boolean", "id")
    assert json.loads(table.frame.extra[0]) == {"n": 1}


def test_a_snapshot_stands_until_it_is_refreshed(shop_db, cli):
    first = cli("run", shop_db, "--query", "select * from orders", *RUN, "--out", "p").json
    with closing(sqlite3.connect(shop_db)) as file, file:
        file.execute("delete from orders where shop = 'east'")
    assert cli("run", "p", "--json").json["holdout"] == first["holdout"]
    assert cli("run", "p", "--refresh", "--json").json["rows_fitted"] < first["rows_fitted"] == 300
    assert cli("predict", "p", shop_db, "--table", "new orders", "--out", "new.csv").exit_code == 0
    assert len(pd.read_csv("new.csv")) == 40
    assert "never overwritten" in cli("predict", "p", "new.csv", "--out", shop_db).stderr
    shop_db.unlink()
    shutil.move("p", "moved")
    assert cli("run", "moved", "--json").exit_code == 0


def test_a_project_never_runs_its_query_unasked(shop_db, cli, monkeypatch):
    Path("p").mkdir()
    data = f'[data]\npath = "{shop_db}"\ntable = "orders"\n'
    Path("p/recipe.toml").write_text(f'format = 2\n{data}[goal]\ntarget = "delay"\n')
    with monkeypatch.context() as patch:
        patch.setattr(Fetch, "run", lambda *_: pytest.fail("The query was run."))
        assert "not run unasked" in cli("check", "p").stderr
    cli("run", "p", *RUN)
    monkeypatch.setattr(Fetch, "run", lambda *_: pytest.fail("The query was run."))
    recipe = Path("p/recipe.toml")
    assert tomllib.loads(recipe.read_text())["data"]["database"] == "../shop.db"
    recipe.write_text(recipe.read_text().replace('"orders"', '"new orders"'))
    assert "--refresh reads from shop.db: the table new orders" in cli("run", "p").stderr
    shutil.rmtree("p/data")
    assert "not run unasked" in cli("run", "p").stderr


def test_a_password_is_never_saved_or_shown(postgres, cli, monkeypatch):
    spellings, bare = (PASSWORD, quote(PASSWORD, safe="")), without_secrets(postgres)
    results = [
        cli("run", postgres, "--table", "orders", *RUN, "--out", "p"),
        cli("profile", postgres.replace("/postgres", "/absent")),
        cli("profile", postgres.replace("@127", "x@127")),
        cli("profile", "a.csv", postgres),
    ]
    assert [each.exit_code for each in results] == [0, 2, 2, 2]
    assert Project(Path("p")).read_recipe().data.database == bare
    saved = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    for content in [*saved, *(each.output.encode() for each in results)]:
        assert not any(each.encode() in content for each in spellings)
    monkeypatch.setattr(address, "_secrets", {})
    assert "WORKBENCH_PASSWORD" in cli("run", "p", "--refresh").stderr
    monkeypatch.setenv("WORKBENCH_PASSWORD", PASSWORD)
    assert cli("run", "p", "--refresh").exit_code == 0


@given(st.text(st.characters(codec="utf-8", min_codepoint=33), min_size=1))
def test_any_password_leaves_a_url(password):
    bare, escaped = "postgresql://ana@host:5432/db", quote(password, safe="")
    assert without_secrets(bare.replace("ana", f"ana:{escaped}")) == bare
    assert secrets_of(bare).password == password
    assert (
        without_secrets(f"{bare}?password={escaped}&sslmode=require") == f"{bare}?sslmode=require"
    )
    assert without_secrets(bare.replace("ana", "ana:p@ss/w:rd")) == bare == without_secrets(bare)


def test_standard_input_is_kept_in_the_project(orders, cli):
    def piped(*arguments):
        return CliRunner().invoke(commands, list(map(str, arguments)), orders().to_csv(index=False))

    assert json.loads(piped("run", "-", *RUN, "--out", "p").stdout)["rows_fitted"] == 300
    assert Path(Project(Path("p")).read_recipe().data.path).is_relative_to(Path("p").resolve())
    assert piped("predict", "p", "-").stdout.count("\n") == 301
