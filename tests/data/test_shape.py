import threading

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from openpyxl import load_workbook

import workbench
from workbench.base.errors import WorkbenchError
from workbench.data.prepared import prepared
from workbench.data.reshape import reshaped, rows_shown, with_queries
from workbench.opening import context_of
from workbench.problem.context import source_key
from workbench.sources import queries
from workbench.sources import reshape_sql as sql
from workbench.sources.reshape_sql import Key, Summary
from workbench.sources.shaping import shaped_table


@pytest.fixture(scope="module")
def sales():
    """Generated."""
    rng, rows = np.random.default_rng(0), 240
    frame = pd.DataFrame(
        {
            "order_id": np.arange(rows) + 100,
            "shop": rng.choice(["north", "it's", 'the "big" one', None], rows),
            "zip": rng.choice(["02134", "10001", "94110"], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, rows), "D"),
            "items": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(-2, 6, rows)),
            "price": rng.normal(50, 20, rows).round(2),
            "rooms": rng.choice(["3室2厅", "1室1厅", "10室0厅", "车位"], rows),
        }
    )
    return frame.assign(worth=[f"{n}万" for n in rng.integers(50, 900, rows)])


@pytest.fixture(scope="module")
def context(make_context, sales):
    return make_context(sales)


def shaped(context, query):
    return shaped_table(context.table, query, {})


def test_a_column_that_a_query_leaves_alone_stays_as_it_was(make_context, sales):
    at = sales["day"].dt.tz_localize("Asia/Tokyo")
    context = make_context(sales.assign(at=at), {"data.kinds": {"items": "categorical"}})
    table = context.table
    for query in (
        "FROM data",
        "FROM data WHERE price > 0",
        "FROM data UNION ALL FROM data LIMIT 9",
    ):
        assert shaped(context, query).formats["at"].zone == table.formats["at"].zone != ""
    kept = shaped(context, "SELECT * RENAME (items AS n) FROM data WHERE price > 40")
    expected = table.frame[table.frame["price"] > 40].rename(columns={"items": "n"})
    pd.testing.assert_frame_equal(kept.frame, expected.reset_index(drop=True))
    assert list(kept.formats.values()) == list(table.formats.values())


def test_a_group_is_pandas_own_and_keeps_units_and_codes(context):
    summaries = [Summary(), Summary("worth", "mean"), Summary("items", "sum")]
    found = shaped(context, sql.group([Key("zip"), Key("day", "month")], summaries))
    frame = context.table.frame
    groups = frame.groupby(["zip", Key("day", "month").values(frame)])
    assert found.frame["rows"].tolist() == groups.size().tolist()
    np.testing.assert_allclose(found.frame["worth_mean"], groups["worth"].mean())
    np.testing.assert_allclose(found.frame["items_sum"], groups["items"].sum())
    assert found.formats["worth_mean"].unit == "万" and found.frame["zip"][0] == "02134"


@pytest.mark.parametrize("across", [Key("shop"), Key("items"), Key("day", "week")])
def test_a_pivot_and_its_unpivot_lose_no_row(context, across):
    wide = shaped(context, sql.pivot(context.table, [Key("zip")], across, Summary()))
    assert wide.frame.shape == (3, 1 + across.values(context.table.frame).nunique(dropna=False))
    long = shaped_table(wide, sql.unpivot(wide, list(wide.formats)[1:]), {}).frame
    assert long["value"].sum() == 240 and len(long) == wide.frame.size - 3
    assert long["zip"].unique().tolist() == ["02134", "10001", "94110"]


def test_rooms_become_two_numbers(context):
    found = shaped(context, sql.extract(context.table, "rooms", sql.suggested_pattern("3室2厅")))
    made = found.frame.groupby("rooms")[["rooms_室", "rooms_厅"]].first()
    assert made.loc["10室0厅"].tolist() == [10, 0] and made.loc["3室2厅"].tolist() == [3, 2]
    assert made.loc["车位"].isna().all() and found.kinds["rooms_室"] == "numeric"
    split = shaped(context, sql.extract(context.table, "shop", r"\s")).frame
    assert set(split["shop_2"].dropna()) == {'"big"'}


@pytest.mark.parametrize("name", ["shop", "items", "price", "day", "worth"])
def test_replacing_a_value_changes_only_that(context, name):
    column = context.table.frame[name]
    old = column.dropna().iloc[0]
    found = shaped(context, sql.replace_value(context.table, name, old, ""))
    expected = column.mask(column == old).astype(object).dropna()
    assert found.frame[name].astype(object).dropna().to_dict() == expected.to_dict()
    assert found.formats[name].unit == context.table.formats[name].unit


def test_the_order_of_groups_does_not_depend_on_the_files(make_context, context, sales):
    query = "SELECT zip, shop, max(price) AS top FROM data GROUP BY ALL"
    backwards = shaped(make_context(sales[::-1]), query).frame
    pd.testing.assert_frame_equal(backwards, shaped(context, query).frame)
    drawn = "SELECT *, random() AS r FROM data USING SAMPLE 20"
    pd.testing.assert_frame_equal(shaped(context, drawn).frame, shaped(context, drawn).frame)


def random_expression(rng, kind, depth=2):
    def of(kind):
        return random_expression(rng, kind, depth - 1)

    leaves = {
        "number": [
            "items",
            "price",
            "0",
            "2.5",
            "weekday(day)",
            "length(shop)",
            "(day - '2024-02-01')",
        ],
        "truth": ["shop == 'north'", "shop != 'it''s'", "missing(items)", "day >= '2024-02-10'"],
    }
    leaves["truth"] += [
        "zip == 10001",
        "items in (1, 2)",
        "contains(rooms, '室')",
        "1 < items <= 3",
    ]
    if not depth:
        return rng.choice(leaves[kind])
    if kind == "number":
        forms = [f"({of(kind)} {symbol} {of(kind)})" for symbol in ("+", "-", "*", "/", "//", "%")]
        forms += [f"sqrt(abs({of(kind)}))", f"fill({of(kind)}, 1)", f"({of('truth')}) * 2"]
        return rng.choice([*forms, f"where({of('truth')}, {of(kind)}, {of(kind)})"])
    forms = [f"({of('number')} {symbol} {of('number')})" for symbol in ("<", "==", "!=")]
    forms += [f"({of(kind)} {word} {of(kind)})" for word in ("and", "or", "and not")]
    return rng.choice([*forms, f"(log1p(abs({of('number')})) > 1)"])


@pytest.mark.parametrize("seed", range(12))
def test_steps_and_a_filter_give_the_same_rows_as_sql(context, seed):
    rng = np.random.default_rng(seed)
    steps = [
        {"op": "derive", "name": "made", "expression": random_expression(rng, "number")},
        {"op": "derive", "name": "flag", "expression": random_expression(rng, "truth")},
        {"op": "filter_rows", "where": f"{random_expression(rng, 'truth')} or price > 70"},
        {"op": "drop_columns", "columns": ["worth"]},
        {"op": "derive", "name": "made", "expression": "made + flag"},
    ]
    function = ("log", "sqrt", "log1p")[seed % 3]  # of which some values have none
    steps.append({"op": "filter_rows", "where": f"not {function}(items) > 1.3"})
    recipe = context.recipe.edit({"steps": steps})
    expected = prepared(context.table, recipe).frame.query("price < 90")
    found = shaped(context, f"FROM {rows_shown(context.table, recipe, 'price < 90')}").frame
    assert list(found) == list(expected)
    for name in ("order_id", "made", "flag"):
        np.testing.assert_allclose(found[name].astype(float), expected[name], atol=1e-9)


def test_a_unit_stays_through_a_filter_and_not_through_a_root(context):
    steps = [{"op": "filter_rows", "where": "price > 50"}]
    root = {"op": "derive", "name": "worth", "expression": "sqrt(worth)"}
    tables = (prepared(context.table, context.recipe.edit({"steps": s})) for s in (steps, [root]))
    assert [table.formats["worth"].unit for table in tables] == ["万", ""]


def test_a_step_that_learns_cannot_come_before_a_group(context):
    with pytest.raises(WorkbenchError, match=r"Step 1 \(scale\) cannot come before a query"):
        rows_shown(context.table, context.recipe.edit({"steps": [{"op": "scale"}]}), "")


def test_a_rename_follows_into_the_goal_and_the_steps(context):
    steps = [
        {"op": "filter_rows", "where": "day(day) > 3"},
        {"op": "date_parts", "columns": ["day"]},
    ]
    recipe = context.recipe.edit({"goal.target": "price", "goal.time": "day", "steps": steps})
    recipe = with_queries(recipe, [sql.rename(context.table, "day", "sold on")])
    found = reshaped(context.table, recipe, renamed={"day": "sold on"}).recipe
    assert (found.goal.time, found.steps[0].where) == ("sold on", "day(`sold on`) > 3")
    assert found.steps[1].columns == ("sold on",)


def test_a_query_reads_nothing_but_its_table(context, tmp_path):
    (own := tmp_path / "own.csv").write_text("a\n1\n")
    out = tmp_path / "written.csv"
    for query in (
        f"FROM '{own}'",
        f"FROM read_csv('{own}')",
        f"SELECT * FROM data, read_text('{own}')",
        f"FROM glob('{tmp_path}/*')",
        f"COPY data TO '{out}'",
        f"FROM data; COPY data TO '{out}'",
        f"ATTACH '{out}'",
        f"LOAD '{own}'",
        "SET enable_external_access = true",
        "CREATE TABLE t AS PIVOT data ON zip USING count(*)",
        "FROM rows",  # the name of a variable of Python's
        "SELECT now() FROM data",
    ):
        with pytest.raises(WorkbenchError, match=r"only the table|one SELECT|tomorrow"):
            shaped(context, query)
    assert list(tmp_path.glob("written*")) == []


ENDLESS = "SELECT sum(a.range * b.range) FROM range(1000000) a, range(1000000) b"


def test_a_runaway_query_is_stopped_or_cancelled(context, monkeypatch):
    token = queries.CANCELLING.set(cancelled := threading.Event())
    cancelled.set()
    with pytest.raises(WorkbenchError, match="cancelled"):
        shaped(context, ENDLESS)
    queries.CANCELLING.reset(token)
    monkeypatch.setattr(queries, "SECONDS", 0.2)
    with pytest.raises(WorkbenchError, match="stopped after"):
        shaped(context, ENDLESS)
    monkeypatch.undo()
    monkeypatch.setattr(queries, "room", lambda: 10**7)
    with pytest.raises(WorkbenchError, match="gives more than"):
        shaped(context, "SELECT a.* FROM data a, data b, data c")


def test_a_query_reads_all_of_a_streamed_table_and_names_its_results(context):
    query = "SELECT zip, sum(items) AS n, avg(worth) AS worth FROM data GROUP BY ALL"
    whole, streamed, other = (
        context_of(context.table.path, {"data.query": each, "data.sample": rows}).table
        for each, rows in ((query, None), (query, 50), (f"{query} LIMIT 2", None))
    )
    pd.testing.assert_frame_equal(streamed.frame, whole.frame)
    assert len({source_key(each) for each in (context.table, whole, other)}) == 3


def test_a_database_runs_its_query_and_duckdb_the_rest(shop_db):
    settings = {"data.shape": "SELECT median(n) AS m FROM data"}
    query = "SELECT length(sqlite_version()) * 0 + 7 AS n"
    assert workbench.prepare(shop_db, query, settings=settings)["m"].tolist() == [7]


def test_a_kind_may_be_of_a_column_that_a_query_makes(context, sales):
    query, kinds = "SELECT price, items * 2 AS twice FROM data", {"twice": "categorical"}
    for source in (context.table.path, sales):
        found = workbench.prepare(source, query, settings={"data.kinds": kinds})
        assert found["twice"].dtype == "category"


@pytest.mark.parametrize(
    ("queries", "hidden"),
    [
        (["SELECT *, avg(price) OVER (PARTITION BY zip) AS m FROM data"], {"m"}),
        (["SELECT *, count(*) FILTER (price > 50) OVER (PARTITION BY zip) AS m FROM data"], {"m"}),
        (
            [
                "FROM data JOIN (SELECT zip, count(*) m FROM data WHERE price > 9 GROUP BY 1) "
                "USING (zip)"
            ],
            {"m"},
        ),
        (
            ["SELECT *, price * 2 AS d FROM data", "SELECT *, lag(d) OVER () AS m FROM data"],
            {"d", "m"},
        ),
        (
            ["SELECT day, sum(price) price, avg(price), count(*) n FROM data GROUP BY 1"],
            {"avg(price)"},
        ),
        (["SELECT * RENAME (items AS n) FROM data WHERE price > 0"], set()),
        (["PIVOT data ON zip IN ('02134' AS price, '10001') USING sum(items) GROUP BY day"], set()),
        (
            [
                "PIVOT (SELECT *, avg(price) OVER (PARTITION BY shop) AS m FROM data) "
                "ON zip USING max(m) GROUP BY price, items"
            ],
            {"02134", "10001", "94110"},
        ),
    ],
)
def test_no_model_sees_what_a_query_makes_of_the_target(context, queries, hidden):
    asked = context.with_recipe(
        context.recipe.edit({"data.shape": queries, "goal.target": "price"})
    )
    assert set(asked.problem.context.unavailable) == hidden
    assert any("No model sees" in note for note in asked.problem.notes) == bool(hidden)
    known = asked.with_recipe(asked.recipe.edit({"goal.available": sorted(hidden)}))
    assert not known.problem.context.unavailable
    assert (source_key(known.table) != source_key(asked.table)) == bool(hidden), "runs go stale"
    other = asked.with_recipe(asked.recipe.edit({"goal.available": ["day"]}))
    assert source_key(other.table) == source_key(asked.table)


@pytest.mark.parametrize("time", ["day", "y,m"])
def test_by_time_no_model_sees_what_a_query_takes_from_later_rows(context, time):
    query = """SELECT price, day, year(day) AS y, month(day) AS m, items * 2 AS twice,
        lag(items) OVER days AS before, sum(items) OVER days AS so_far,
        lead(items, 5) OVER days AS later, avg(items) OVER (PARTITION BY zip) AS usual
        FROM data WINDOW days AS (PARTITION BY zip ORDER BY day, order_id)"""
    changes = {"data.query": query, "goal.target": "price", "goal.time": time}
    made = context.with_recipe(context.recipe.edit(changes | {"validation.holdout": 0}))
    hidden = set(made.problem.context.unavailable)
    assert {"usual", *(["later"] if time == "day" else [])} <= hidden <= {"later", "usual"}
    assert any("from later rows" in note for note in made.problem.notes)


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_prepare_writes_the_steps_that_learn_nothing(cli, make_context, sales, tmp_path, ending):
    steps = [
        {"op": "filter_rows", "where": "price > 50"},
        {"op": "impute", "method": "median", "columns": ["items"]},
        {"op": "derive", "name": "twice", "expression": "price * 2"},
    ]
    context = make_context(
        sales, {"steps": steps, "data.query": "SELECT * EXCLUDE (rooms) FROM data"}
    )
    (recipe := tmp_path / "recipe.toml").write_text(context.recipe.toml())
    done = cli("prepare", recipe, "--out", out := tmp_path / f"out.{ending}")
    assert "Step 2 (impute)" in done.stderr and "`worth` is in 万" in done.stderr
    found, kept = context_of(out, {}).table.frame, sales[sales["price"] > 50]
    assert list(found) == [*sales.columns.drop("rooms"), "twice"]
    np.testing.assert_allclose(found[["items", "twice"]], kept[["items", "price"]] * [1, 2])
    for name in ("zip", "day"):
        assert found[name].tolist() == kept[name].tolist()
    if ending == "parquet":
        assert pyarrow.parquet.read_schema(out).field("worth").metadata == {b"unit": "万".encode()}
    assert cli("prepare", recipe, "--out", context.table.path).exit_code == 2


def test_text_stays_text_in_a_spreadsheet(cli, tmp_path):
    texts = ["=1+1", "@SUM(A1)", "a\x1bb", "_x0041_", "plain"]
    pd.DataFrame({"=name": texts, "n": range(5)}).to_csv(path := tmp_path / "in.csv", index=False)
    for _ in range(2):  # a workbook may replace a workbook
        assert cli("prepare", path, "--out", out := tmp_path / "out.xlsx").exit_code == 0
    assert {cell.data_type for cell in load_workbook(out)["data"]["A"]} == {"s"}
    assert context_of(out, {}).table.frame["=name"].tolist() == texts
    assert "'=1+1" in cli("prepare", path, "--spreadsheet").stdout
    assert "would run 3 cells" in cli("prepare", path).stderr
