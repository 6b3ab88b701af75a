"""A password stays out of everything that is kept or shown, and a URL is a table anywhere."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import psycopg
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import workbench
from workbench.base import address
from workbench.base.address import UNREADABLE, origin_of, secrets_of, without_secrets
from workbench.base.project import Project
from workbench.base.recipe import parse_recipe

RUN = ["--target", "delay", "--models", "linear", "--folds", 2, "--budget", 600]
MARK = "Zq9"  # between the awkward pieces of a password, so that any stretch of it can be found
PIECES = st.lists(
    st.sampled_from([*"@/:?&=#%;+ '\"\\[]ö", "2024", "%40", "a=", "//", ""]), max_size=4
)


@pytest.fixture(autouse=True)
def no_known_passwords(monkeypatch):
    monkeypatch.setattr(address, "_secrets", {})


@settings(max_examples=500, derandomize=True)
@given(
    user=st.sampled_from(["ann", "ann@corp", ""]),
    pieces=st.tuples(PIECES, PIECES),
    place=st.sampled_from(["host/db", "host:5432/db", "[::1]:5432/db?sslmode=require", "host"]),
)
@example("ann", (["2024", "/"], []), "host/db")
@example("ann", (["2024", "?", "a="], ["@"]), "host/db")
def test_a_password_as_typed_is_taken_whole_or_the_url_is_refused(user, pieces, place):
    password = MARK.join(["".join(pieces[0]), "".join(pieces[1]), ""])
    url = f"postgresql://{user}:{password}@{place}"
    assert MARK not in parse_recipe({"format": 2, "data": {"path": url, "database": url}}).toml()
    bare = without_secrets(url)
    assert without_secrets(bare) == bare
    if "?" in password and "=" in password and bare == UNREADABLE:
        return
    assert bare == f"postgresql://{quote(user)}@{place}"
    assert secrets_of(bare).password == password.replace("%40", "@") or "%" in password


@pytest.mark.parametrize(
    "typed",
    [
        f"postgresql://ann:{MARK}",
        f"postgresql://corp/ann:{MARK}@host/db",
        f"postgresql://ann@host:5432/db?password=p@{MARK}",
        f"postgresql:/ann:{MARK}@host/db",
        f"ann:{MARK}@host:5432/db",
        f"jdbc:postgresql://host/db?user=ann&password={MARK}",
        f"jdbc:oracle:thin:ann/{MARK}@host:1521:db",
        f"nosuchserver://host;user=ann;password={MARK}",
        f"host=host dbname=db password='{MARK} {MARK}'",
        f"password={MARK} host=host",
        f"Server=host;Uid=ann;Pwd={MARK};",
    ],
)
def test_no_error_repeats_a_password(typed, cli, orders):
    orders().to_csv("t.csv", index=False)
    for arguments in (
        ["profile", typed],
        ["check", "t.csv", f"--test={typed}"],
        ["audit", "t.csv", "--target", "delay", "--predictions", "km", "--train", typed],
        ["run", "t.csv", f"--related=more={typed}", "--out", "p"],
        ["profile", "t.csv", typed],
        ["predict", typed, "t.csv"],
    ):
        result = cli(*arguments)
        assert result.exit_code == 2 and MARK not in result.output
    for call in (workbench.check, lambda source: workbench.run(source, "p")):
        with pytest.raises(ValueError, match="no URL that Workbench can read") as caught:
            call(typed)
        assert MARK not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["user == 'a' and password == 'b'", "password=text", "passed = user > 3", "a/token=1"]
)
def test_other_arguments_are_left_alone(text):
    assert without_secrets(text) == text


def test_a_url_may_name_its_table():
    origin = origin_of(f"postgresql://ann:{MARK}@host/db?table=new+orders&sslmode=require")
    assert (origin.database, origin.table) == (
        "postgresql://ann@host/db?sslmode=require",
        "new orders",
    )
    assert secrets_of(origin.database).password == MARK
    assert origin_of("sqlite:///a.db?table=one", "other").table == "other"


def test_only_a_url_imports_sqlalchemy():
    code = (
        "import sys; from workbench.cli.main import _without_secrets as bare; bare('--out=a.csv');"
        "assert 'sqlalchemy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_url_is_a_table_wherever_one_is_asked_for(postgres, orders, cli):
    password = f"2024/{MARK}@x"
    with psycopg.connect(postgres, autocommit=True) as server:
        server.execute(f"create user bea password '{password}'")
        server.execute("grant select on orders to bea")
    url = f"postgresql://bea:{password}@{postgres.rpartition('@')[2]}?table=orders"
    orders().to_csv("t.csv", index=False)
    scored = ["--target", "delay", "--predictions", "km"]
    results = [
        cli("run", url, *RUN, "--out", "p"),
        cli("check", "t.csv", "--target", "delay", f"--test={url}"),
        cli("audit", "t.csv", *scored, f"--train={url}", "--out", "a"),
        cli("predict", "p", url, "--out", "out.csv"),
        cli("drift", "p", url),
        cli("export", "p", "--script", "train.py", "--report", "report.html"),
    ]
    assert [each.exit_code for each in results] == [0] * 6, [each.stderr for each in results]
    train = Path(Project(Path("a")).read_recipe().audit.train)
    assert train.is_relative_to(Path("a").resolve()) and len(pd.read_parquet(train)) == 300
    assert len(workbench.load("p").predict(url)) == 300
    assert "drift" in workbench.check("t.csv", "delay", test=url).checked
    saved = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(MARK.encode() in each for each in saved)
    assert not any(MARK in each.output for each in results)


def test_a_password_that_a_project_holds_is_not_passed_on(orders, cli):
    with closing(sqlite3.connect("shop.db")) as file:
        orders().to_sql("orders", file, index=False)
    assert cli("run", "shop.db", *RUN, "--out", "p").exit_code == 0
    for path in [Path("p/recipe.toml"), *Path("p").rglob("manifest.json")]:
        assert "../shop.db" in path.read_text()
        url = f"postgresql://ann:2024/{MARK}@host/shop"
        path.write_text(path.read_text().replace("../shop.db", url))
    exports = ["--script", "out/train.py", "--report", "out/report.html", "--model", "out/model"]
    Path("out").mkdir()
    results = [cli("export", "p", *exports), cli("predict", "p", "shop.db"), cli("check", "p")]
    assert [each.exit_code for each in results] == [0, 0, 0]
    assert not any(MARK in each.output for each in results)
    written = [path for path in Path("out").rglob("*") if path.is_file()]
    assert not [path for path in written if MARK.encode() in path.read_bytes()]
