"""Fixtures for every test: a private home, tables on disk, projects, and the command line."""

import gc
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

# Before NumPy loads: tests run side by side, and its threads would fight over the cores.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", WORKBENCH_THREADS="2")
# The races are the same with the extra `pretrained`, and download nothing.
os.environ.update(WORKBENCH_PRETRAINED="off", HF_HUB_OFFLINE="1")

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import sample_data
from tests.postgres import running_postgres
from workbench.base.project import Project
from workbench.cli.main import commands
from workbench.cli.options import recipe_for
from workbench.models.run import load_run
from workbench.problem.context import Context
from workbench.store import with_reading
from workbench.tasks.catalog import RACE

pytest_plugins = ["tests.shipped_models"]

SAMPLES = Path(sample_data.__file__).parent
# A race of these ends long before its budget, so its scores do not depend on the machine's load.
QUICK = {"models.names": ["linear", "lightgbm"], "models.budget": 600, "validation.folds": 3}

# Textual makes objects by the thousand, and each full collection walks every library's too.
gc.set_threshold(100_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="Accept what screens show.")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def make_context(tmp_path_factory):
    """`make_context(frame or sample name or path, {dotted recipe keys})`, with its own project."""

    def make(table, changes=None):
        folder = tmp_path_factory.mktemp("context")
        path = folder / "table.csv"
        if isinstance(table, str):
            path = folder / f"{table}.csv"
            path.write_bytes((SAMPLES / path.name).read_bytes())
        elif isinstance(table, Path):
            path = table
        else:
            table.to_csv(path, index=False)
        context = Context(recipe_for(path, {}, changes or {}), Project(folder / "project"))
        context.recipe = with_reading(context.recipe, context.table)
        context.project.save_recipe(context.recipe)
        return context

    return make


@pytest.fixture(scope="session")
def make_run(make_context):
    """The same, raced with `QUICK` unless the keys say otherwise. Returns the context and run."""

    def make(table, changes):
        context = make_context(table, QUICK | changes)
        return context, load_run(context.project, context.result(RACE).run)

    return make


@pytest.fixture
def cli():
    """Run a command in this process. With `--json` and success, `.json` is what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
        if "--json" in arguments and result.stdout:
            result.json = json.loads(result.stdout)
        return result

    return run


@pytest.fixture(scope="session")
def policies():
    """`policies(target)`: generated motor policies, with the true `rate` of claims left out."""

    def make(target, rows=900, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "age": rng.integers(18, 80, rows),
                "power": rng.normal(90, 25, rows).round(1),
                "area": rng.choice(["city", "town", "farm"], rows),
                "sex": rng.choice(["f", "m"], rows),
                "years": rng.uniform(0.1, 2, rows).round(3),
                "share": rng.lognormal(0, 0.8, rows).round(3),
            }
        )
        rate = np.exp(-0.03 * frame.age + 0.012 * frame.power + 0.6 * (frame.area == "city"))
        claims = rng.poisson(rate * frame.years)
        targets = {
            "claims": claims,
            "cost": (rng.gamma(2 * claims + 1e-9, 400)).round(2),
            "size": rng.gamma(4, 100 * rate).round(2),
            "claimed": np.where(claims > 0, "yes", "no"),
        }
        frame["power"] = frame.power.mask(rng.random(rows) < 0.05)
        return frame.assign(**{target: targets[target]})

    return make


@pytest.fixture(scope="session")
def departures():
    """Generated: the delay goes by the airport's weather that day, and by the gate and fare."""

    def make(target="delay", rows=1200, seed=0):
        fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
        airport, day, gate, fare = (rng.integers(most, size=rows) for most in (8, 20, 15, 10))
        delay = fixed.normal(0, 2, (8, 20))[airport, day] + fixed.normal(0, 1, (15, 10))[gate, fare]
        distance = rng.normal(size=rows).round(4)
        delay += distance + rng.normal(0, 0.5, rows)
        dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(24 * day + gate, "h")
        targets = {
            "delay": delay.round(2),
            "late": np.where(delay > 0, "yes", "no"),
            "band": pd.cut(delay, [-99, -1, 1, 99], labels=["early", "near", "late"]),
        }
        return pd.DataFrame(
            {
                "airport": np.take([None, *(f"port {k}" for k in "ABCDEFG")], airport),
                "leaves": dates,
                "gate": gate,
                "fare": np.where(fare == 0, np.nan, fare / 10 + 0.01),
                "distance": distance,
                target: targets[target],
            }
        )

    return make


@pytest.fixture(scope="session")
def reviews():
    """Generated: each has a few of 1,600 words that tell, none common enough for a flag."""

    def make(rows=1400, seed=0):
        spelt = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (1600, 7))
        words, rng = np.array(["".join(each) for each in spelt]), np.random.default_rng(seed)
        liked = rng.integers(2, size=rows)
        texts = [
            " ".join(["well it was", *words[rng.integers(800, size=6) + 800 * k]]) for k in liked
        ]
        shops = [f"shop {k}" for k in rng.integers(60, size=rows)]
        return pd.DataFrame(
            {"review": texts, "shop": shops, "liked": np.take(["no", "yes"], liked)}
        )

    return make


@pytest.fixture(scope="session")
def orders():
    """`orders(rows)`: generated orders, in the order of their days."""

    def make(rows=300, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "day": pd.Timestamp("2024-01-01")
                + pd.to_timedelta(np.arange(rows) * 90 // rows, "D"),
                "shop": rng.choice(["north", "south", "east"], rows),
                "km": rng.gamma(2, 10, rows).round(1),
                "items": rng.integers(1, 40, rows),
            }
        )
        bend = 8 * np.sin(frame["items"] / 4) + 6 * (frame.shop == "north")
        frame["delay"] = (0.4 * frame.km + bend + rng.normal(0, 2, rows)).round(1)
        return frame.assign(km=frame.km.mask(rng.random(rows) < 0.05))

    return make


@pytest.fixture
def shop_db(orders, tmp_path):
    """A SQLite file with the tables `orders` and `new orders`."""
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as file:
        orders().to_sql("orders", file, index=False)
        orders(40, 1).drop(columns="delay").to_sql("new orders", file, index=False)
    return path


@pytest.fixture(scope="session")
def postgres(orders):
    """The URL of a PostgreSQL server of the tests' own, with `orders`. Its user may write."""
    with running_postgres() as url:
        orders().to_sql("orders", url.replace("postgresql:", "postgresql+psycopg:"), index=False)
        yield url
