"""The exported script against `predict`, for everything in the catalogs."""

import ast
import io
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from itertools import cycle
from pathlib import Path
from typing import get_args

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import Model
from workbench.base.step_catalog import step_classes
from workbench.deploy.save_model import ship
from workbench.estimators.clustering.catalog import CLUSTERERS
from workbench.estimators.codegen import Script
from workbench.estimators.models.catalog import models
from workbench.export.script.export import SCRIPT
from workbench.models.replay import load_predictions, save_predictions
from workbench.models.run import Entry, publish
from workbench.problem.context import Context

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
TARGETS = ["spend", "churn", "band"]
NUMBERS = {"columns": ["size", "visits"]}
PORTFOLIO = ["linear", "lightgbm", "splines", "mlp", "lightgbm_crossed", "gaussian_process"]
PORTFOLIO += ["splines_plus_trees", "catboost", "catboost_crossed", "mlp_smooth"]
CHAINS = [
    [
        {"op": "filter_rows", "where": "size > 0.2 or city != 'Oslo'"},
        {"op": "filter_rows", "where": "spend > 45 or visits < 9", "scope": "training"},
        {"op": "drop_duplicates", "columns": ["visits", "city", "joined"]},
        {"op": "as_missing", "values": [0, "None"]},
        {"op": "drop_missing", "columns": ["visits"]},
        {"op": "drop_columns", "columns": ["postcode"]},
        {"op": "strip_html"},
        {"op": "text_vectors", "columns": ["note"], "dimensions": 3},
        {"op": "derive", "name": "new", "expression": "where(city == 'Oslo', size, day(joined))"},
    ],
    [
        {"op": "impute", "method": "previous", "columns": ["size"]},
        {"op": "impute", "method": "next", "columns": ["city"]},
        {"op": "lag", "periods": [1, 3], **NUMBERS},
        {"op": "rolling", "periods": [3], **NUMBERS},
        {"op": "impute", "method": "mean", "columns": ["size lag 1"], "indicator": True},
        {"op": "impute", "method": "median", "columns": ["size lag 3"]},
        {"op": "impute", "method": "mode", "columns": ["visits lag 1"]},
        {"op": "impute", "method": "constant", "value": 0, "columns": ["visits lag 3"]},
    ],
    [
        {"op": "impute", "method": "model"},
        {"op": "clip", "low": 0.05, "high": 0.95},
        *({"op": "transform", "method": m, "columns": ["size"]} for m in ("square", "sqrt", "log")),
        *(
            {"op": "interact", "method": m, **NUMBERS}
            for m in ("product", "ratio", "sum", "difference")
        ),
        {"op": "polynomial", "degree": 2, **NUMBERS},
        *({"op": "scale", "method": m} for m in ("robust", "minmax", "standard")),
        {"op": "date_parts"},
    ],
    [
        *(
            {"op": "bin", "method": m, "columns": ["size"], "keep": True}
            for m in ("quantile", "width")
        ),
        {"op": "bin", "method": "edges", "columns": ["visits"], "edges": [0, 5, 20]},
        {"op": "merge_levels", "columns": ["postcode"], "values": ["02116", "02139"], "into": "MA"},
        {"op": "ordinal", "columns": ["postcode"]},
        {"op": "target_encode", "columns": ["city"]},
        {"op": "one_hot"},
    ],
    [{"op": "select"}, {"op": "tree_leaves", "trees": 4}],
]


@pytest.fixture(scope="module")
def table(generated):
    def make(target, rows=140, seed=0):
        frame, rng = generated(rows, seed), np.random.default_rng(seed)
        frame["band"] = pd.qcut(frame.spend, 3, labels=["low", "mid", "high"])
        words = ["<b>good</b>", "bad", "很好", "so &amp; so", "late", "kind"]
        frame["note"] = [" ".join(rng.choice(words, 5)) for _ in range(rows)]
        for name in ("size", "city"):
            frame[name] = frame[name].mask(rng.random(rows) < 0.1)
        if seed:
            frame.loc[1, ["city", "size", "visits"]] = ["Lima", 40.0, None]
            frame.loc[2, "city"] = "OSLO"
        return frame.drop(columns=[name for name in TARGETS if name != target or seed])

    return make


@pytest.fixture
def compare(monkeypatch, tmp_path):
    """Run a project's script on new rows, and require the answers of the saved model."""

    def run(context, new):
        source = exported(context)
        if isinstance(new, pd.DataFrame):
            new.to_csv(new := tmp_path / "new.csv", index=False)
        monkeypatch.setattr(
            sys, "argv", ["model.py", context.recipe.data.path, str(new), "out.csv"]
        )
        runpy.run_path("model.py", run_name="__main__")
        expected = Model(context.project.folder).predict(new).iloc[:, :-2]
        found = pd.read_csv("out.csv")[expected.columns]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-6)
        assert not {"workbench", "pydantic"} & imported(source)
        return source

    return run


def exported(context):
    assert SCRIPT.compute(context, out="model.py").summary.endswith("lines).")
    source = Path("model.py").read_text(encoding="utf-8")
    lint = [sys.executable, "-m", "ruff", "check", "--config", str(PYPROJECT), "model.py"]
    assert (found := subprocess.run(lint, capture_output=True, text=True)).returncode == 0, found
    return source


def imported(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        names += [each.name for each in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) else []
    return {name.split(".")[0] for name in names}


def test_the_chains_hold_every_step_and_method():
    steps = [step for chain in CHAINS for step in chain]
    for op, kind in step_classes().items():
        field = kind.model_fields.get("method")
        wanted = set(get_args(field.annotation)) if field else {None}
        assert {step.get("method") for step in steps if step["op"] == op} >= wanted, op


@pytest.mark.parametrize("steps", CHAINS, ids=lambda chain: chain[0]["op"])
def test_every_step(steps, table, make_shipped, compare):
    changes = {"goal.target": "spend", "steps": steps, "validation.folds": 2}
    compare(make_shipped(table("spend"), changes, "linear"), table("spend", 30, 1))


@pytest.mark.parametrize(("name", "target"), list(zip(models(), cycle(TARGETS))))
def test_every_model(name, target, table, make_shipped, compare):
    spec = models()[name]
    target = target if "classification" in spec.tasks else "spend"
    short = {"iterations": 15, "n_estimators": 8, "steps": 3, "evolve": False, "size": 6}
    changes = {"goal.target": target, "models.names": [name], "validation.folds": 2}
    changes["models.params"] = {name: {key: short[key] for key in short if key in spec.parameters}}
    columns = ["size", "visits", "city", target]
    compare(make_shipped(table(target, 90)[columns], changes, name), table(target, 30, 1))


@pytest.mark.parametrize(
    "changes",
    [
        {"goal.target": "spend", "goal.transform": "log", "validation.holdout": 0},
        {"goal.target": "churn", "goal.group": "visits", "goal.metric": "f1"},
        {"goal.target": "band", "goal.time": "joined", "models.class_weight": "balanced"},
    ],
)
def test_a_blend_under_each_kind_of_validation(changes, table, make_run, compare):
    names, target = ["linear", "lightgbm", "tree"], changes["goal.target"]
    context, run = make_run(table(target), changes | {"models.names": names, "validation.folds": 2})
    with_blend(context, run, dict(zip(names, [0.5, 0.3, 0.2], strict=True)))
    ship(context, run.id, "blend")
    compare(context, table(target, 30, 1))


def with_blend(context, run, weights):
    blend = Entry(model="blend", status="done", score=1, weights=weights, scale=1.1)
    blend = blend.model_copy(update={"power": 0.25 if run.classes else 1.0})
    singles = [entry for entry in run.leaderboard if entry.model != "blend"]
    publish(context.project, run.model_copy(update={"leaderboard": [blend, *singles]}))
    save_predictions(
        context.project, run, "blend", load_predictions(context.project, run, "linear")
    )
    return run


@pytest.mark.parametrize(
    "keys",
    [
        {"goal.time": "joined"},
        {"goal.group": "visits"},
        {"goal.time": "joined", "goal.group": "postcode"},
    ],
)
def test_steps_that_follow_groups_or_time(keys, table, make_shipped, compare):
    lagged = ["size", "spend"] if "goal.time" in keys else ["size"]
    steps = [
        {"op": "as_missing", "columns": ["spend"], "values": [float(table("spend").spend[3])]},
        {"op": "filter_rows", "where": "size > 0.3 or missing(size)"},
        {"op": "lag", "columns": lagged, "periods": [1, 2]},
        {"op": "rolling", "columns": lagged, "periods": [3]},
        {"op": "date_parts", "parts": ["day"]},
        {"op": "target_encode", "columns": ["city"]},
        {"op": "tree_leaves", "trees": 3},
    ]
    changes = {"goal.target": "spend", "validation.folds": 2} | keys
    new = table("spend", 40, 1).assign(spend=np.linspace(40, 80, 40))
    for before in ([], [{"op": "clip", "columns": ["size"]}]):
        compare(make_shipped(table("spend"), changes | {"steps": [*before, *steps]}, "linear"), new)


def test_a_target_that_the_steps_clean(table, make_shipped, compare):
    steps = [
        {"op": "scale"},
        {"op": "merge_levels", "columns": ["band"], "values": ["low", "mid"], "into": "rest"},
        {"op": "filter_rows", "where": "band == 'rest' or visits > 0", "scope": "training"},
    ]
    changes = {"goal.target": "band", "steps": steps, "validation.folds": 2}
    compare(make_shipped(table("band"), changes, "linear"), table("band", 30, 1))


@pytest.mark.parametrize("name", CLUSTERERS)
def test_every_clustering(name, make_shipped, compare):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        rng.normal(size=(90, 2)) + rng.integers(3, size=(90, 1)) * 9, columns=["a", "b"]
    )
    changes = {"goal.task": "clustering", "models.names": [name], "clustering.k": 3}
    compare(make_shipped(rows.round(3), changes | {"clustering.names": {"2": "B"}}), rows + 0.5)


def test_a_messy_file_is_read_as_workbench_read_it(make_shipped, compare, tmp_path):
    rng = np.random.default_rng(0)
    lines = ["Export;;;", ";;;", "größe;größe; art ;y", "kg;€;;cm"]
    for k, (a, b) in enumerate(rng.normal(size=(60, 2))):
        lines.append(
            f"{a:.2f};€ {b:.1f};{['Rot', 'rot', 'Blau', '?'][k % 4]};{a + b:.2f}".replace(".", ",")
        )
    lines[30:30] = [lines[2]]
    path = tmp_path / "messy.csv"
    path.write_text("\r\n".join([*lines, ";;;", "Source: generated;;;"]), encoding="cp1252")
    context = make_shipped(path, {"goal.target": "y"}, "linear")
    compare(context, Path(shutil.copy(path, "copy.csv")))


SAVERS = {
    "indexed.pq": lambda rows, path: rows.set_index("size").to_parquet(path),
    "BOOK.XLSX": lambda rows, path: rows.to_excel(path, index=False, engine="openpyxl"),
    "text.xls": lambda rows, path: rows.to_csv(path, sep="\t", index=False),
    "lines.jsonl.gz": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    **{
        f"{shape}.json": lambda rows, path, shape=shape: rows.to_json(path, orient=shape)
        for shape in ("records", "columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_is_read_however_pandas_saved_it(name, generated, make_shipped, compare, tmp_path):
    SAVERS[name](generated(40)[["size", "postcode", "spend"]], path := tmp_path / name)
    context = make_shipped(path, {"goal.target": "spend", "validation.folds": 2}, "linear")
    compare(context, path)


def written_oddly(rows, path):
    """A survey's header, escapes, durations, accounts, short years and lists of answers."""
    lines = ["Q1,Q2,Q3,Q4,Q5,Q6,Q7", "Item?,Took?,Owed?,Born?,Picks?,Share?,Spend?"]
    lines.append(",".join(f'{{"ImportId":"QID{n}"}}' for n in range(7)))
    for k, (n, spend) in enumerate(zip(rows.visits, rows.spend, strict=True)):
        item = [r'"lid 12\", blue"', "box", "box" if len(rows) > 30 else "#REF!", ""][k % 4]
        owed, born = f"$({n}.50)" if k % 3 else "$-", f"21/03/{45 + n + 25 * (len(rows) > 30)}"
        picks = ["1", '"2,4"', "2", '"1,2,4"', '"1,3,4"'][k % 5]
        lines.append(f"{item},{3 * n}:30:00,{owed},{born},{picks},{n}.5%,{spend}")
    path.write_text("\n".join(lines))


def shown_oddly(rows, path):
    """Merged headings and labels, percentages, and durations under the format of a time."""
    sheet, is_new = openpyxl.Workbook().active, len(rows) <= 30
    sheet.append(["City", "Visit", None, None, None, "Spend"])
    sheet.append([None, "took", "share", "fraction", "points"])
    for row in rows.itertuples():
        points = row.size / 10 if is_new else row.size * 10
        sheet.append([row.city, row.visits / 8, row.visits / 40, row.size / 9, points, row.spend])
    for letter, format in zip("BCDE", ["h:mm", "0%", *["0%"] * 2 * is_new], strict=False):
        for cell in sheet[letter]:
            cell.number_format = format
    for span in ("A1:A2", "B1:E1", "F1:F2", "A3:A9", "A12:A20"):
        sheet.merge_cells(span)
    sheet["C5"] = "#DIV/0!"
    sheet.parent.save(path)


def with_labels(rows, path):
    frame = rows[["size", "visits", "spend"]].assign(plan=rows.visits % 3)
    labels = {"plan": {0: "basic", 1: "plus", 2: "max"}, "visits": {0: "never"}}
    getattr(pyreadstat, f"write_{path.suffix[1:]}")(frame, path, variable_value_labels=labels)


def as_arff(rows, path):
    header = "@relation r\n@attribute size real\n@attribute city {Oslo,None,北京}\n"
    data = rows[["size", "city", "spend"]].to_csv(index=False, header=False)
    path.write_text(f"{header}@attribute spend real\n@data\n{data}?,?,50", encoding="utf-8")


def with_readme(rows, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("README.txt", "Generated.")
        archive.writestr("rows.csv", rows[["size", "city", "spend"]].to_csv(index=False))


@pytest.mark.parametrize(
    ("save", "suffix", "target"),
    [
        (written_oddly, "csv", "Q7 Spend?"),
        (shown_oddly, "xlsx", "Spend"),
        (with_labels, "dta", "spend"),
        (as_arff, "arff", "spend"),
        (with_readme, "zip", "spend"),
    ],
)
def test_a_new_file_has_the_conventions_of_the_training_file(
    save, suffix, target, generated, make_shipped, compare, tmp_path
):
    save(generated(60), path := tmp_path / f"old.{suffix}")
    save(generated(30, 1), new := tmp_path / f"new.{suffix}")
    context = make_shipped(path, {"goal.target": target, "validation.folds": 2}, "linear")
    compare(context, new)


def test_export_says_so_if_the_script_reads_other_values(generated, make_shipped, tmp_path):
    rows = generated(40)[["size", "visits", "spend"]].astype(object)
    rows.loc[3, "size"] = "=1-1"  # saved as XlsxWriter does: 0, and a request to work it out
    rows.to_excel(book := io.BytesIO(), index=False, engine="openpyxl")
    path = tmp_path / "rows.xlsx"
    with zipfile.ZipFile(book) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", source.read(name)))
    context = make_shipped(path, {"goal.target": "spend", "validation.folds": 2}, "linear")
    assert "the predictions will differ" in SCRIPT.compute(context, out="model.py").summary


def test_names_stay_data_and_the_script_stands_alone(make_shipped, generated, compare, cli):
    names = ["\"\"\"'''", "x\\", "$steps {0} #", "__import__('os').abort()", "TARGET\u202e\x1b"]
    rows = generated(60)[["size", "visits", "city", "postcode", "churn"]].set_axis(names, axis=1)
    rows[names[4]] = rows[names[4]].replace({"yes": '"); raise SystemExit #'})
    context = make_shipped(rows, {"goal.target": names[4], "goal.question": '"""'}, "linear")
    compare(context, rows)
    assert cli("export", context.project.folder, "--script", 'odd""".py').exit_code == 0
    source = Path('odd""".py').read_text(encoding="utf-8")
    assert "\x1b" not in source and "\u202e" not in source
    blocked = (
        "import runpy, sys; sys.modules['workbench'] = None; del sys.argv[0]; "
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    arguments = ['odd""".py', context.recipe.data.path, "new.csv", "alone.csv"]
    subprocess.run([sys.executable, "-c", blocked, *arguments], check=True)
    assert Path("alone.csv").read_text() == Path("out.csv").read_text()


def test_the_script_is_pinned_clean_and_holds_only_what_it_uses(spend):
    source = exported(spend)
    header = source.split("# ///")[1].removeprefix(" script").replace("\n# ", "\n")
    assert f"scikit-learn=={version('scikit-learn')}" in tomllib.loads(header)["dependencies"]
    for unused in ("catboost", "lightgbm", "class ", "TargetEncoder", "forward_folds"):
        assert unused not in source
    assert "ColumnTransformer(" in source and source.count("\n") <= 100


def wide_table(generated, target):
    """Generated: a date, free text, many levels, missing values and 60 more columns."""
    rows, rng = generated(400), np.random.default_rng(0)
    rows["joined"] = pd.to_datetime(rows.joined, dayfirst=True)
    rows["town"] = [f"town {k}" for k in rng.integers(60, size=400)]
    rows["note"] = [" ".join(rng.choice(["good", "bad", "late", "kind"], 9)) for _ in range(400)]
    rows["size"], rows["spend"] = rows["size"].mask(rng.random(400) < 0.1), rows.spend**4 / 1e6
    more = pd.DataFrame(rng.normal(size=(400, 60))).add_prefix("a measurement number ")
    return rows.join(more).drop(columns="spend" if target == "churn" else "churn")


@pytest.mark.parametrize("target", ["spend", "churn"])
@pytest.mark.parametrize(("name", "most"), [("linear", 100), ("catboost", 120), ("blend", 510)])
def test_a_script_is_short(name, most, target, generated, make_run, compare, monkeypatch):
    """The blend has as many kinds of model as the default portfolio's."""
    names = PORTFOLIO if name == "blend" else [name]
    params = {each: {"iterations": 8} for each in names if models()[each].iterations}
    changes = {"goal.target": target, "models.names": names, "models.params": params}
    if name != "linear":  # the scale on which the portfolio learns a skewed target
        monkeypatch.setattr("workbench.models.candidates.goal_scale", lambda problem: "sqrt")
    rows = wide_table(generated, target)
    context, run = make_run(rows, changes | {"validation.folds": 2})
    if name == "blend":
        run = with_blend(context, run, dict.fromkeys(names, 1 / len(names)))
    ship(context, run.id, name)
    lines = compare(context, rows.head(30)).count("\n")
    assert lines <= most


def test_without_the_training_file_the_script_reads_with_care(churn, copied, generated, compare):
    context = copied(churn)
    SCRIPT.compute(context, out="plain.py")
    context.table.path.rename("away.csv")
    careful = exported(Context(context.recipe, context.project))
    Path("away.csv").rename(context.table.path)
    generated(20, 1).to_csv("new.csv", index=False)
    for script in ("plain.py", "model.py"):
        arguments = [script, context.table.path, "new.csv", f"{script}.csv"]
        subprocess.run([sys.executable, *arguments], check=True)
    assert "def parse_column" in careful
    assert Path("plain.py.csv").read_text() == Path("model.py.csv").read_text()


def test_a_script_names_a_missing_column_and_an_unreadable_cell(spend, generated):
    exported(spend)
    new = generated(3, 1).astype({"size": str})
    new.assign(size=["1", "big", "2"]).to_csv("odd.csv", index=False)
    new.drop(columns="city").to_csv("short.csv", index=False)
    for name, words in (
        ("odd.csv", "Unreadable cells in size"),
        ("short.csv", "['city']"),
    ):
        arguments = ["model.py", spend.table.path, name, "out.csv"]
        assert (
            words
            in subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stderr
        )


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
)


@given(VALUES)
def test_a_literal_reads_back_as_its_value(value):
    script, names = Script(), {"np": np}
    script.constant("VALUE", value)
    exec("\n".join(script.written_constants()), names)
    assert names["VALUE"] == value


@pytest.mark.parametrize(
    ("target", "changes"),
    [
        ("claims", {"goal.exposure": "years", "goal.weight": "share", "steps": [{"op": "scale"}]}),
        ("claims", {"goal.exposure": "years", "steps": [{"op": "target_encode"}]}),
        ("claims", {"goal.exposure": "years", "steps": [{"op": "tree_leaves"}]}),
        ("size", {"goal.metric": "pinball", "goal.quantile": 0.8}),
        ("claimed", {"goal.weight": "share", "goal.monotone": {"age": "up"}}),
    ],
)
def test_weights_exposure_losses_and_constraints(target, changes, policies, make_run, compare):
    names = ["linear", "lightgbm", "catboost", "mlp"]
    params = {each: {"iterations": 8} for each in names[1:]}
    goal = {"goal.target": target, "models.names": names, "models.params": params}
    rows = policies(target, 300)
    rows.loc[0, "share"] = 0
    context, run = make_run(rows, goal | changes)
    done = [name for name in names if name in {entry.model for entry in run.done}]
    ship(context, with_blend(context, run, dict.fromkeys(done, 1 / len(done))).id, "blend")
    compare(context, policies(target, 20, 1).drop(columns=changes.get("goal.weight", [])))


@pytest.mark.parametrize("keys", [{}, {"goal.group": "shop"}])
def test_text_and_its_score(keys, reviews, make_run, compare):
    names, params = ["linear", "sparse_linear", "lightgbm"], {"lightgbm": {"iterations": 8}}
    goal = {"goal.target": "liked", "models.names": names, "models.params": params}
    context, run = make_run(reviews(), goal | keys)
    ship(context, with_blend(context, run, dict.fromkeys(names, 1 / 3)).id, "blend")
    new = reviews(20, 1)
    new.loc[0, "review"] = None
    assert "TextRidge" in compare(context, new)


@pytest.mark.parametrize(
    ("target", "keys"),
    [("delay", {}), ("band", {"goal.group": "gate"}), ("delay", {"goal.time": "leaves"})],
)
def test_means_of_combinations(target, keys, departures, make_run, compare):
    names = ["lightgbm_combined", "mlp_combined"]
    goal = {"goal.target": target, "models.names": ["linear", *names]}
    goal["models.params"] = {name: {"iterations": 8} for name in names}
    context, run = make_run(departures(target), goal | keys)
    ship(context, with_blend(context, run, dict.fromkeys(names, 0.5)).id, "blend")
    new = departures(target, 30, 1)
    new.loc[0, ["airport", "leaves", "gate"]] = ["port Z", None, 99]
    assert "CellMeans" in compare(context, new)


@pytest.mark.parametrize("trained", [(1, 0), (True, False), ("Yes", "No")], ids=str)
def test_yes_and_no_may_be_spelt_otherwise_in_a_new_file(trained, table, make_shipped, compare):
    rows, new = table("spend"), table("spend", 30, 1)
    rows["member"] = np.where(rows.spend > 60, *trained)
    new["member"] = np.resize(["1", "0", "TRUE", "false", "y", "No", "", "1.0"], len(new))
    compare(make_shipped(rows, {"goal.target": "spend"}, "linear"), new)
