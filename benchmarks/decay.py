"""How often `workbench drift` says to retrain, on real tables that have and have not changed.

    uv run python benchmarks/decay.py RESULTS.csv [FOLDER ...] [--only FILE] [--seeds N]

The folders hold the tables of suite.json and tuning.json. A model is raced on a random half of
each, and files are drawn from the other half: as they are, or with generated decay. Where there
are groups or days, whole ones are drawn, and the days are first put in a random order. Results
are added to RESULTS.csv, and all that it holds are summed up.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from workbench.base.project import Project
from workbench.checks.decay import judge
from workbench.checks.evidence.new_labels import Labels, scorable
from workbench.cli.options import recipe_for
from workbench.deploy.monitor.reliance import reliance_on
from workbench.deploy.monitor.sampled_rows import read_new_rows
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import out_of_fold
from workbench.deploy.save_model import ship
from workbench.models.run import load_run
from workbench.problem.context import Context
from workbench.tasks.catalog import RACE

PLAIN = (
    *("titanic.csv", "students.csv", "telco_churn.csv", "adult.csv", "concrete.csv", "ames.tsv"),
    *("kernlab.spam.csv", "mlbench.Satellite.csv", "kernlab.ticdata.csv"),
    "openintro.loans_full_schema.csv",
)
TIED = {
    "lme4.InstEval.csv": ("group", "d"),
    "sampleSelection.RandHIE.csv": ("group", "zper"),
    "causaldata.scorecard.csv": ("group", "unitid"),
    "bike_hour.csv": ("time", "dteday"),
    "nycflights13.flights.csv": ("time", "date"),
}
MOST_ROWS, BUDGET = 20_000, 5
SIZES, DRAWS = (50, 200, 1000), 20
SHUFFLED = {"10% of labels": 0.1, "25% of labels": 0.25, "all labels": 1.0}


def halves(path: Path, case: dict, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_csv(path, low_memory=False, **case.get("read", {}))
    role, column = TIED.get(path.name, (None, None))
    if column == "date":
        rows = rows.assign(date=rows.pop("time_hour").str[:10])
    rows = rows.drop(columns=[name for name in case.get("drop", []) if name != column])
    rows = rows.sample(min(len(rows), MOST_ROWS), random_state=rng)
    units = pd.factorize(rows[column])[0] if column else np.arange(len(rows))
    units = rng.permutation(units.max() + 1)[units]
    if role == "time":
        rows[column] = pd.Timestamp("2020") + pd.to_timedelta(units, "D")
    return rows[units < np.median(units)], rows[units >= np.median(units)]


def saved_model(folder: Path, rows: pd.DataFrame, changes: dict) -> tuple[Project, Predictor]:
    rows.to_csv(folder / "old.csv", index=False)
    context = Context(recipe_for(folder / "old.csv", {}, changes), Project(folder / "project"))
    run = load_run(context.home, context.result(RACE).run)
    ship(context, run.id, run.chosen(context.recipe))
    return context.home, Predictor.open(context.home, context.recipe)


def verdicts(path: Path, case: dict, seed: int, folder: Path) -> list[dict]:
    rng, (role, column) = np.random.default_rng(seed), TIED.get(path.name, (None, None))
    old, new = halves(path, case, rng)
    changes = {f"goal.{key}": case[key] for key in ("target", "task")} | {"models.budget": BUDGET}
    project, model = saved_model(folder, old, changes | ({f"goal.{role}": column} if role else {}))
    new.to_csv(folder / "new.csv", index=False)
    card, read = model.card, read_new_rows(project, model, folder / "new.csv", {})
    y = Labels.of(read.typed, model.recipe, card.context, card.classes).y
    reliance = reliance_on(model, read.inputs, card.columns)
    top = max(reliance, key=reliance.get)
    broken = read.inputs.assign(**{top: read.inputs[top].sample(frac=1, random_state=rng).array})
    asked = (model.recipe, card.context, card.scored_by(), model.threshold)
    pool, other = (scorable(read.typed, y, model.raw(x), *asked) for x in (read.inputs, broken))
    pools = {"nothing": pool, "the top column": other}
    for name, share in SHUFFLED.items():
        mixed = np.where(rng.random(len(pool.y)) < share, rng.permutation(pool.y), pool.y)
        pools[name] = replace(pool, y=mixed)
    expected, found = out_of_fold(project, card, model.recipe), []
    units = pd.factorize(pool.X[column])[0] if column else np.arange(len(pool.y))
    for size in (each for each in SIZES if each <= len(pool.y)):
        for _ in range(DRAWS):
            wanted = max(round(size * (units.max() + 1) / len(units)), 1)
            drawn = np.flatnonzero(np.isin(units, rng.permutation(units.max() + 1)[:wanted]))
            for name, rows in pools.items():
                said = judge(expected, rows.take(drawn)).model_dump(include={"verdict", "severity"})
                about = {"table": path.name, "ties": role or "none", "seed": seed, "rows": size}
                found.append(about | {"shuffled": name, **said})
    return found


def summary(results: pd.DataFrame) -> None:
    retrain = results.assign(share=100 * (results.verdict == "retrain"))
    print("% told to retrain")
    print(retrain.pivot_table("share", ["ties", "rows"], "shuffled", sort=False).round(1))
    print("\nUnchanged files, %")
    same = results[results.shuffled == "nothing"]
    said = same.verdict + " " + same.severity.fillna("")
    print((100 * pd.crosstab(same.rows, said, normalize="index", margins=True)).round(1), len(same))
    print(100 * (same.verdict == "retrain").groupby(same.table).mean().round(3))
    print("\n% told to keep")
    kept = results.assign(share=100 * (results.verdict == "keep"))
    print(kept.pivot_table("share", "rows", "shuffled", sort=False).round(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("results", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--only")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    lists = (Path(__file__).with_name(name).read_text() for name in ("suite.json", "tuning.json"))
    cases = {case["file"]: case for each in lists for case in json.loads(each)}
    names = [given.only] if given.only else [*PLAIN, *TIED]
    for path in (folder / name for name in names for folder in given.folders):
        for seed in range(given.seeds if path.exists() else 0):
            with TemporaryDirectory() as scratch:
                found = pd.DataFrame(verdicts(path, cases[path.name], seed, Path(scratch)))
            found.to_csv(given.results, mode="a", header=not given.results.exists(), index=False)
    summary(pd.read_csv(given.results))
