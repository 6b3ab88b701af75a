"""Fixtures: projects with a saved model, on a generated table."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

from workbench.base.project import Project
from workbench.problem.context import Context
from workbench.tasks.catalog import task_of


def customers(rows=300, seed=0):
    """Generated: `spend` and `churn` follow from the size, the city and the visits."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{seed}{k:05}" for k in range(rows)],
            "size": rng.lognormal(size=rows).round(3),
            "visits": rng.integers(0, 30, rows),
            "city": rng.choice(["Oslo", "None", "北京"], rows),
            "postcode": rng.choice(["02116", "02139", "10001"], rows),
            "joined": [f"{day:02}.01.2024" for day in rng.integers(1, 29, rows)],
        }
    )
    signal = np.log(frame["size"]) + (frame.city == "Oslo") + frame.visits / 15
    frame["spend"] = (50 + 10 * signal + rng.normal(0, 3, rows)).round(2)
    frame["churn"] = np.where(signal + rng.normal(0, 0.7, rows) > 1.8, "yes", "no")
    return frame


@pytest.fixture(scope="session")
def generated():
    return customers


@pytest.fixture(scope="session")
def make_shipped(make_run):
    """A context whose project has a saved model: the chosen one, or `model`."""

    def make(table, changes, model=None):
        context, run = make_run(table, {"models.names": ["linear"]} | changes)
        task_of(context.recipe).save(context, run.id, model or run.chosen(context.recipe))
        return context

    return make


@pytest.fixture(scope="session")
def churn(make_shipped):
    return make_shipped(customers().drop(columns="spend"), {"goal.target": "churn"}, "linear")


@pytest.fixture(scope="session")
def spend(make_shipped):
    return make_shipped(customers().drop(columns="churn"), {"goal.target": "spend"}, "linear")


@pytest.fixture(scope="session")
def segments(make_shipped):
    changes = {"goal.task": "clustering", "models.names": ["kmeans"], "clustering.k": 3}
    return make_shipped(customers(150)[["customer_id", "size", "visits", "city"]], changes)


@pytest.fixture
def copied(tmp_path):
    """A context's project and table in a folder of this test's own, to change at will."""

    def copy(context):
        shutil.copytree(context.project.folder.parent, tmp_path / "copy")
        project = Project(tmp_path / "copy" / "project")
        return Context(project.read_recipe(), project)

    return copy


@pytest.fixture
def predict(cli, tmp_path):
    """`workbench predict` on a frame or a path. Cells come back as text; `.said` is stderr."""

    def run(context, rows, *flags):
        if isinstance(rows, pd.DataFrame):
            rows.to_csv(tmp_path / "new.csv", index=False)
            rows = tmp_path / "new.csv"
        result = cli("predict", context.project.folder, rows, *flags)
        assert result.exit_code == 0, result.stderr
        run.said = result.stderr
        return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)

    return run
