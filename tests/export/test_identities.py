"""Keys and groups stay out of the card and of every export, or the export says that it has them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from tests.conftest import QUICK
from workbench.base.recipe import parse_recipe

DOMAIN = "example.org"
ADDRESSES = np.array([f"person{k}@{DOMAIN}" for k in range(60)])
HANDLES = np.char.replace(ADDRESSES, "@", " at ")  # read as categories, where addresses are ids
EV = {"name": "ev", "path": "ev.csv", "on": {"email": "email"}, "time": "at"}


def train(who, goal, related=(), people=ADDRESSES):
    """Generated: `y` is the person's usual amount. One address is also written in capitals."""
    rng, start = np.random.default_rng(0), pd.Timestamp("2024-01-01")
    usual, buyer = rng.uniform(10, 50, 60), rng.integers(0, 60, 600)
    events = {"email": people[buyer], "amount": (usual[buyer] + rng.normal(size=600)).round(2)}
    events["at"] = start + pd.to_timedelta(rng.integers(0, 2200, 600), "h")
    rows = {"email": people[who], "x": rng.normal(size=len(who)).round(2)}
    rows["when"] = start + pd.to_timedelta(rng.integers(60, 90, len(who)), "D")
    rows["y"] = (usual[who] + rows["x"]).round(2)
    for name, columns in {"ev.csv": events, "rows.csv": rows}.items():
        columns["email"][0] = columns["email"][0].upper()
        pd.DataFrame(columns).to_csv(name, index=False)
    data = {"path": "rows.csv", "related": related}
    recipe = parse_recipe({"format": 2, "data": data, "goal": {"target": "y", **goal}})
    Path("recipe.toml").write_text(recipe.edit(QUICK | {"models.names": ["linear"]}).toml())
    return workbench.run("recipe.toml", "p")


def holding_addresses(*paths):
    def contents(file):
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                return b"".join(map(archive.read, archive.namelist()))
        return (
            pd.read_parquet(file).to_csv().encode()
            if file.suffix == ".parquet"
            else file.read_bytes()
        )

    files = [
        file for path in map(Path, paths) for file in (path, *path.rglob("*")) if file.is_file()
    ]
    assert len(files) >= len(paths)
    return [str(file) for file in files if DOMAIN.encode() in contents(file).lower()]


ONCE, REPEATED = np.arange(60), np.arange(300) % 60
EXPORTS = ["--model", "folder", "--script", "train.py", "--report", "report.html"]


@pytest.mark.parametrize(
    ("who", "goal", "related"),
    [
        (ONCE, {"time": "when"}, [EV]),
        (REPEATED, {"time": "when"}, [EV]),
        (REPEATED, {"time": "when", "group": "email"}, [EV]),
        (REPEATED, {"group": "email"}, []),
    ],
)
def test_no_address_leaves_the_project(cli, who, goal, related):
    train(who, goal, related)
    exports = EXPORTS if related else [*EXPORTS, "--onnx", "model.onnx"]
    assert cli("export", "p", *exports).exit_code == 0
    assert holding_addresses("p/model/manifest.json", *exports[1::2]) == []
    assert "It holds no training rows" in Path("folder/README.md").read_text()


def test_a_model_that_learns_its_groups_says_so_and_its_report_names_none(cli):
    train(REPEATED, {"time": "when", "group": "email"}, people=HANDLES)
    done = cli("export", "p", *EXPORTS, "--onnx", "model.onnx")
    readme, said = Path("folder/README.md").read_text(), "60 different cells of `email` word for"
    assert said in readme and "no training rows" not in readme and done.output.count(said) == 2
    assert "It holds cells of `email`" in done.output and holding_addresses("report.html") == []


@pytest.mark.parametrize("people", [ADDRESSES, HANDLES], ids=["addresses", "handles"])
def test_a_card_that_lists_the_keys_predicts_the_same_and_exports_none(cli, people):
    expected = train(ONCE, {"time": "when"}, [EV], people).predict("rows.csv")
    card = json.loads((path := Path("p/model/manifest.json")).read_text())
    (link,) = card["related"]
    link["formats"]["email"] |= {"kind": "categorical", "levels": people.tolist()}
    link["query"]["keys"][0]["match"] = "any case"
    del link["domain"], link["query"]["whole_days"], link["query"]["last_may_be_empty"]
    path.write_text(json.dumps(card))
    with pytest.warns(UserWarning, match="without the ranges of `ev`"):
        pd.testing.assert_frame_equal(workbench.load("p").predict("rows.csv"), expected)
    assert cli("export", "p", *EXPORTS).exit_code == 0
    assert holding_addresses(*EXPORTS[1::2]) == []


@pytest.mark.parametrize("key", ["email", "customer_id"])
def test_the_report_of_segments_names_no_one(cli, key):
    """A few people each make up a segment, whether or not the model reads who they are."""
    rng = np.random.default_rng(0)
    who = np.r_[np.arange(60), rng.integers(0, 2, 300)]
    rows = pd.DataFrame({key: HANDLES[who], "x": (9 * (who == 1) + rng.normal(size=360)).round(2)})
    rows.to_csv("rows.csv", index=False)
    group = ["--group", "email"] * (key == "email")
    cli("run", "rows.csv", "--task", "clustering", "--models", "kmeans", *group, "--out", "p")
    cli("export", "p", "--report", "report.html")
    assert "high x" in Path("report.html").read_text() and not holding_addresses("report.html")
