"""The task `uplift` where the true effects are known.

    python benchmarks/uplift.py accuracy FOLDER tuning|held-back PEERS_PYTHON
    python benchmarks/uplift.py simulations FIRST_SEED LAST_SEED

`accuracy` compares it with DoubleML and EconML on the tables of `uplift_tables.py`. The peers'
results are kept in FOLDER. `simulations` generates, for each seed, a table of each setting
with and without differences between rows, and counts false announcements and intervals that miss.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit
from uplift_tables import REPLICATES, SUITES, errors, replicate

import workbench
from workbench.base.jobs.attempt import attempt
from workbench.base.project import Project
from workbench.deploy.inference import responses
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.opening import context_of
from workbench.problem.context import Context
from workbench.tasks.catalog import task_of
from workbench.tasks.uplift.evaluation import EFFECTS
from workbench.tasks.uplift.portfolio import PORTFOLIO
from workbench.tasks.uplift.race import DIFFER
from workbench.tasks.uplift.replay import RacedStudy

GOAL = {"goal.target": "y", "goal.treatment": "treated", "goal.assigned": "observed"}
QUICK = [name for name in PORTFOLIO if not name.endswith(("catboost", "process"))]
# The rows of each, and the recipe's keys.
SETTINGS = {
    "small experiment": (300, {"goal.assigned": "random"}),
    "rare outcome": (5000, {"goal.assigned": "random"}),
    "groups": (1500, {"goal.assigned": "random", "goal.group": "shop"}),
    "three arms, weights": (1500, {"goal.assigned": "random", "goal.weight": "weight"}),
    "confounded": (1500, {}),
    "poor overlap": (1500, {}),
}
FRESH_ROWS = 20_000


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def ours(rows: pd.DataFrame, true: np.ndarray) -> list[dict]:
    """The saved model, and the doubly robust average over all rows that Compare shares.

    The budget is never reached, so the CPU seconds are those of the whole portfolio on any machine.
    """
    with tempfile.TemporaryDirectory() as folder:
        started, out = cpu_seconds(), Path(folder) / "project"
        model = workbench.run(rows, out, settings=GOAL | {"models.budget": 600})
        seconds, effects = cpu_seconds() - started, model.predict(rows)["prediction"].to_numpy()
        project = Project(out)
        raced = RacedStudy.of(Replay.open(Context(project.read_recipe(), project), "1"))
        average = raced.cross_fit("all").effect().value
    return [
        {"tool": "Workbench", **errors(effects.mean(), effects, true), "seconds": seconds},
        {"tool": "Workbench scores", **errors(average, None, true)},
    ]


def accuracy(folder: str, half: str, python: str) -> None:
    kept = Path(folder) / f"peers-{half}.jsonl"
    if not kept.exists():
        script = Path(__file__).with_name("uplift_peers.py")
        kept.write_bytes(subprocess.check_output([python, script, folder, half]))
    found = [
        {"suite": suite, "replicate": number} | each
        for suite in SUITES
        for number in REPLICATES[half]
        for each in ours(*replicate(Path(folder), suite, number))
    ]
    results = pd.concat([pd.DataFrame(found), pd.read_json(kept, lines=True)])
    for suite, rows in results.groupby("suite"):
        for error in ("average", "rows", "seconds"):
            table = rows.pivot(index="tool", columns="replicate", values=error).dropna()
            table["mean"] = table.mean(axis=1)
            peers = table[~table.index.str.startswith("Workbench")]
            best = peers["mean"].idxmin()
            table.loc[f"Workbench over {best}"] = table.loc["Workbench"] / peers.loc[best]
            print(f"\n{suite}: {error}\n{table.round(3).to_string()}")


class InlinePool:
    """For the simulations, whose fits are so small that workers would take most of the time."""

    size = 1

    def __init__(self, shared, *_):
        self.shared, self.done = shared, []

    @property
    def idle(self):
        return 1 - len(self.done)

    def submit(self, tag, function, *arguments):
        self.done.append(attempt(tag, function, self.shared, *arguments))

    def wait(self, seconds):
        done, self.done = self.done, []
        return done

    def close(self):
        pass


def generated(setting: str, rows: int, differs: bool, rng: np.random.Generator):
    """A table, and each row's expected outcome in each arm."""
    a, b, c, d = rng.normal(size=(4, rows))
    town, shop = rng.choice(list("pqrs"), rows), np.arange(rows) // 15
    table = pd.DataFrame({"a": a, "b": b, "c": np.exp(c), "d": d, "town": pd.Categorical(town)})
    base = a + np.sin(2 * b) + 0.5 * a * b + (town == "p")
    effect = 0.4 + differs * (0.5 * a + 0.6 * ((d > 0) - 0.5))
    odds = {"confounded": 0.7 * a - 0.7 * (b > 0), "poor overlap": 2.5 * a + b}.get(setting, 0)
    arms, noise = (rng.random(rows) < expit(odds)).astype(int), rng.normal(size=rows)
    means = np.column_stack([base, base + effect])
    if setting == "groups":
        arms, noise = rng.integers(2, size=rows)[shop], noise + rng.normal(0, 0.7, rows)[shop]
        table["shop"] = shop
    if setting == "three arms, weights":
        arms, means = rng.integers(3, size=rows), np.column_stack([means, base + 0.8 - effect])
        table["weight"] = np.exp(0.4 * d)
    y = means[np.arange(rows), arms] + noise
    if setting == "rare outcome":
        means = 0.02 + 0.04 * expit(base)[:, None] + np.outer(0.04 * effect.clip(-0.4), [0, 1])
        y = (rng.random(rows) < means[np.arange(rows), arms]).astype(int)
    return table.assign(treated=arms, y=y), means


def simulated(setting: str, differs: bool, seed: int) -> dict:
    (rows, keys), rng = SETTINGS[setting], np.random.default_rng([seed, differs])
    cost = 0.012 if setting == "rare outcome" else 0.3
    keys = GOAL | keys | {"goal.cost": cost, "models.names": QUICK, "models.budget": 600}
    with tempfile.TemporaryDirectory() as folder:
        generated(setting, rows, differs, rng)[0].to_parquet(file := Path(folder) / "rows.parquet")
        context = context_of(file, keys)
        context.project = Project(Path(folder) / "project")
        context.project.save_recipe(context.recipe)
        run = load_run(context.project, task_of(context.recipe).race(context).run)
        found = context.result(EFFECTS, run=run.id, model=run.recommended, holdout=True)
        raced = RacedStudy.of(Replay.open(context, run.id))
        fresh, means = generated(setting, FRESH_ROWS, differs, rng)
        outputs = responses(raced.fitted(run.recommended, "training"), fresh)
    actions = raced.study.arms.policy(context.recipe.goal).actions(outputs[:, :-1])
    weights = fresh.get("weight", 1) * (outputs[:, -1] <= (0.5 if found.without_overlap else 2))
    values = means[np.arange(FRESH_ROWS), actions] - cost * (actions > 0)
    value, gain = (
        float(np.average(each, weights=weights)) for each in (values, values - means[:, 0])
    )
    policy, first = found.targeting.rules[0], next(iter(found.averages.values()))
    average = float(np.average(means[:, 1] - means[:, 0], weights=weights))
    return {
        "setting": setting,
        "differs": differs,
        "announced": DIFFER in run.notes,
        "value covered": policy.value.low <= value <= policy.value.high,
        "gain covered": policy.gain.low <= gain <= policy.gain.high,
        "average covered": first.low <= average <= first.high,
    }


@patch("workbench.base.jobs.pool.LocalPool", InlinePool)
def simulations(first: str, last: str) -> None:
    found = []
    for seed, setting, differs in product(
        range(int(first), int(last) + 1), SETTINGS, (False, True)
    ):
        found.append(simulated(setting, differs, seed))
        print(json.dumps(found[-1]), file=sys.stderr)
    results = pd.DataFrame(found)
    print(results.groupby(["differs", "setting"]).mean().round(3))
    print(results.drop(columns="setting").groupby("differs").mean().round(3))
    print(f"{len(results)} tables in {cpu_seconds():.0f} CPU seconds")


if __name__ == "__main__":
    {"accuracy": accuracy, "simulations": simulations}[sys.argv[1]](*sys.argv[2:])
