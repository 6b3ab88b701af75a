"""The commands on each job's page run as they are written, on generated files of those names."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.orders_log import orders_log

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_data"


def sample(name):
    return pd.read_csv(SAMPLES / f"{name}.csv")


def rows(count, seed=0):
    """A generator, and a column of noise to build on."""
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame({"age": rng.integers(18, 80, count)})


def churn():
    customers = sample("churn").assign(phone="555", email="none")
    old, new = customers[:700], customers[700:]
    unlabelled = new.drop(columns="churn")
    risk = 0.2 + 0.3 * (new.contract == "monthly") + new.support_calls / 40
    scored = new.assign(xgb=risk, old_score=risk.round(1))
    names = {"churn": old, "train": old, "customers": old, "march": new, "scored": scored}
    return names | {"new": unlabelled, "test": unlabelled}


def houses():
    homes = sample("houses")
    return {"houses": homes, "train": homes[:600], "new": homes[600:].drop(columns="price")}


def trial():
    rng, players = rows(600)
    version, rounds = rng.choice(["old", "new"], 600), rng.poisson(20, 600)
    played = players.assign(version=version, retained=rng.random(600) < 0.4, rounds=rounds)
    return churn() | {"trial": played}


def flights():
    rng, _ = rows(400)
    delay = rng.exponential(20, 400).round()
    columns = {"distance": rng.integers(100, 3000, 400), "hour": rng.integers(5, 23, 400)}
    columns |= {"dep_delay": delay, "arr_time": rng.integers(0, 2400, 400)}
    return {"flights": pd.DataFrame(columns).assign(late=delay + rng.normal(0, 9, 400) > 15)}


def orders():
    newer = orders_log(customers=120, days=900)[["customer", "date", "amount", "channel"]]
    return {"orders": newer[newer.date < newer.date.quantile(0.8)], "newer": newer}


def sales():
    newer = sample("sales")
    return {"sales": newer[newer.day < sorted(set(newer.day))[-14]], "newer": newer}


def risks():
    rng, people = rows(500)
    people = people.assign(sex=rng.choice(["f", "m"], 500), region=rng.choice(["n", "s"], 500))
    years, income = rng.uniform(0.1, 2, 500).round(2), rng.lognormal(3, 0.5, 500).round(1)
    policies = people.assign(years=years, claims=rng.poisson(years * 30 / people.age))
    loans = people.assign(income=income, amount=rng.integers(1, 9, 500))
    defaults = rng.random(500) < 5 / (5 + income)
    return {"policies": policies, "loans": loans.assign(default=defaults), "new": loans[:20]}


def mailing():
    rng, people = rows(900)
    people["history"], segment = rng.gamma(2, 50, 900).round(), rng.choice(["mail", "none"], 900)
    visit = rng.random(900) < 0.1 + 0.5 * (segment == "mail") * (people.age < 40)
    return {"mailing": people.assign(segment=segment, visit=visit), "customers": people}


def shop():
    """The same orders in a database, and in a file for each quarter."""
    rng, orders = rows(120)
    orders["amount"] = (orders.age * rng.uniform(1, 2, 120)).round(2)
    with closing(sqlite3.connect("shop.db")) as database:
        orders.to_sql("orders", database, index=False)
    Path("orders").mkdir()
    return {"orders/2024-q1": orders[:60], "orders/2024-q2": orders[60:]}


def samples_only():
    return {}


CHURN_MODEL = "run churn.csv --target churn --out churn.workbench"
# By page: its files, what it takes to be there already, and the quick model that its races get.
JOBS = {
    "../README": (houses, None, "linear"),
    "audit": (churn, None, None),
    "availability": (flights, "run flights.csv --target late --out flights.workbench", "linear"),
    "checks": (churn, CHURN_MODEL, "linear"),
    "clustering": (samples_only, None, "kmeans"),
    "commands": (samples_only, None, "linear"),
    "compare": (trial, None, None),
    "data": (samples_only, None, None),
    "deploy": (churn, CHURN_MODEL, "linear"),
    "events": (orders, None, "linear"),
    "export": (churn, CHURN_MODEL, "linear"),
    "forecast": (sales, None, "smoothing"),
    "formula": (samples_only, None, None),
    "money": (risks, None, "linear"),
    "monitor": (churn, CHURN_MODEL, "linear"),
    "related": (samples_only, None, "linear"),
    "runs": (houses, None, "linear"),
    "sources": (shop, None, "linear"),
    "steps": (samples_only, None, None),
    "uplift": (mailing, None, "dr_linear"),
}
OPEN_THE_APP = ("lesson", "serve")


def commands_on(page):
    """Those of Workbench, less any that open the app or wait for requests."""
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    for line in "".join(re.findall("```sh\n(.*?)```", text, re.S)).splitlines():
        words = shlex.split(re.sub(r"^uv run | > \S+$", "", line), comments=True)
        if len(words) > 2 and words[0] == "workbench" and words[1] not in OPEN_THE_APP:
            yield words[1:]


@pytest.mark.parametrize("page", JOBS)
def test_the_commands_of_a_page(page, cli):
    files, before, model = JOBS[page]
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    for name, frame in files().items():
        frame.to_csv(f"{name}.csv", index=False)
    shown = list(commands_on(page))
    assert shown
    for words in [*([before.split()] if before else []), *shown]:
        is_race = words[0] == "run" and "--models" not in words
        done = cli(*words, *(["--models", model, "--folds", 2] if is_race else []))
        is_a_verdict = "--fail-on" in words and done.exit_code == 1
        assert done.exit_code == 0 or is_a_verdict, (words, done.stderr)
        written = words[words.index("--out") + 1] if "--out" in words else "."
        assert Path(written).exists()
