"""Drift, retraining and the audit know a training row, whatever it has been saved as."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench
from workbench.base.step_context import StepContext
from workbench.checks.evidence.seen_rows import hashed, row_keys, same_rows
from workbench.deploy.card import load_card
from workbench.deploy.reference import training_rows
from workbench.deploy.versions import KEYS


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)),
            "large": rng.integers(10**8, 2 * 10**8, 200) // 10**6 * 10**6 + 1,
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.uniform(0, 1e7, 200), "s"),
            "shop": rng.choice(["north", "south", None], 200),
            "member": rng.random(200) < 0.5,
        }
    )
    return frame.assign(y=3 * frame.x.fillna(0) + rng.normal(size=200))


@pytest.fixture(scope="module")
def trained(make_shipped, rows):
    return make_shipped(rows, {"goal.target": "y"}, "linear")


def narrow(rows):
    return rows.astype(dict.fromkeys(["x", "large", "y"], "float32"))


SAVERS = {
    "narrow.parquet": lambda rows, path: narrow(rows).to_parquet(path),
    "narrow.csv": lambda rows, path: narrow(rows).to_csv(path, index=False),
    "wide.parquet": lambda rows, path: rows.to_parquet(path),
    "sheet.xlsx": lambda rows, path: rows.to_excel(path, index=False),
    "lines.jsonl": lambda rows, path: rows.to_json(
        path, orient="records", lines=True, date_format="iso", double_precision=15
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_command_knows_the_training_rows(name, trained, copied, rows, cli):
    SAVERS[name](rows.iloc[:100][::-1], name)
    folder = copied(trained).project.folder
    assert cli("drift", folder, name, "--json").json["seen"] == 100
    assert "already learnt" in cli("retrain", folder, name).stderr
    audited = workbench.audit(rows.assign(p=rows.x.fillna(0)), "y", "p", train=name)
    (found,) = (each for each in audited.findings if each.check == "duplicate-rows")
    assert found.evidence["rows"] == 100


@pytest.mark.parametrize(("left", "seen"), [("sample", 200), ("training file", 200), ("part", 50)])
def test_a_model_with_earlier_hashes_knows_the_rows_that_are_left(
    left, seen, trained, copied, rows, cli
):
    context = copied(trained)
    project, card = context.project, load_card(context.project)
    saved = training_rows(project, card)
    pd.DataFrame({"inputs": range(len(saved))}).to_parquet(card.path(project, KEYS))
    narrow(rows).to_parquet("narrow.parquet")
    if left != "sample":
        saved.head(50).to_parquet(card.path(project, "rows.parquet"))
    if left != "training file":
        Path(context.table.path).unlink()
    done = cli("drift", project.folder, "narrow.parquet", "--json")
    assert done.json["seen"] == seen
    assert ("Only some of the training rows are known" in done.output) == (seen < 200)


def test_the_hashes_that_saved_models_hold_do_not_change():
    row = pd.DataFrame({"a": [0.1], "b": ["north"], "c": pd.to_datetime(["2024-01-02"])})
    assert hashed(row).tolist() == [11759689536650459677]


@pytest.mark.parametrize(("levels", "in_order"), [(200, False), (4, True)])
def test_no_old_row_is_taken_for_a_new_one_that_equals_it_by_chance(levels, in_order):
    def keys(seed):
        drawn = pd.DataFrame(np.random.default_rng(seed).integers(levels, size=(1000, 2)))
        drawn = drawn.sort_values([0, 1]) if in_order else drawn
        return row_keys(drawn.set_axis(["a", "b"], axis=1), ["a", "b"], StepContext("y"), {})

    old, new = keys(0), keys(1)
    assert new.cells.isin(old.cells).sum() > 10 and not same_rows(old, new).old.any()
    assert same_rows(old, pd.concat([old, new])).old.all()
