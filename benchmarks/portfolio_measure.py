"""Measure many settings of the models on the tuning tables, for portfolio_choose.py.

    python benchmarks/portfolio_measure.py CACHE DATA [DATA ...] --only abalone,yeast

The settings are the rows of portfolio_settings.toml and the default portfolio's. Each is fitted as
a race fits it, on one core. Its predictions and processor time go in CACHE, and are not made again.
"""

import argparse
import json
import math
import pickle
import time
import tomllib
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd

from workbench.base.recipe import digest
from workbench.cli.options import recipe_for
from workbench.estimators.blend import response
from workbench.models.cross_validation import conclude
from workbench.models.fitting import FoldData, fit_fold, only_member
from workbench.models.portfolio import Row, default_slots, slot_of, suited_rows
from workbench.models.run import Candidate, Entry
from workbench.problem.context import Context
from workbench.problem.problem import Problem

HERE = Path(__file__).resolve().parent
MOST_TRAINING_ROWS, MOST_TEST_ROWS, FEWEST_SCORED_ROWS = 12_000, 5000, 1800
FOLD_SECONDS = 2.5  # about the most that a race of 30 s on two cores gives to a fit
# So that a busy machine does not change what a fit gets.
PROCESSOR_CLOCK = SimpleNamespace(
    monotonic=time.process_time, perf_counter=time.process_time, process_time=time.process_time
)


@dataclass(frozen=True)
class Table:
    """`rows` is how many training rows it had, before the `problem` took a sample of them."""

    problem: Problem
    rows: int
    X_test: pd.DataFrame
    y_test: np.ndarray


def settings(part: str) -> list[Row]:
    text = (HERE / "portfolio_settings.toml").read_text(encoding="utf-8")
    return [Row(**row) for row in tomllib.loads(text)[part]]


def read_table(case: dict, folders: list[Path], cache: Path) -> Table:
    if (kept := cache / "table.pickle").exists():
        return Table(**pickle.loads(kept.read_bytes()))
    path = next(folder / case["file"] for folder in folders if (folder / case["file"]).exists())
    rows = pd.read_csv(path, **case.get("read", {})).drop(columns=case.get("drop", []))
    cache.mkdir(parents=True, exist_ok=True)
    rows.to_csv(cache / "rows.csv", index=False)
    metric = "rmse" if case["task"] == "regression" else "log_loss"
    changes = {"goal.target": case["target"], "goal.task": case["task"], "goal.metric": metric}
    recipe = recipe_for(cache / "rows.csv", {}, changes | {"validation.holdout": 0.25})
    whole = Context(recipe).problem
    problem = whole.sample(MOST_TRAINING_ROWS)
    problem = problem.on_last_folds(math.ceil(FEWEST_SCORED_ROWS / len(problem.folds[0][1])))
    tested = np.random.default_rng(0).permutation(len(whole.y_holdout))[:MOST_TEST_ROWS]
    table = Table(problem, len(whole.X), whole.X_holdout.iloc[tested], whole.y_holdout[tested])
    kept.write_bytes(pickle.dumps(vars(table)))
    return table


def path_of(cache: Path, candidate: Candidate) -> Path:
    """Settings that resolve alike share a file, whatever their names."""
    key = digest([candidate.params, candidate.target, candidate.seed])
    return cache / f"{candidate.model}-{key[:10]}.pickle"


def measured(table: Table, data: FoldData, candidate: Candidate, tests: dict) -> dict:
    """Its entry, its out-of-fold predictions, and each fold model's for the test rows."""
    problem, folds = table.problem, range(len(table.problem.folds))
    with patch.multiple("workbench.models.fitting", time=PROCESSOR_CLOCK, PACKED_SHARE=math.inf):
        fits = [fit_fold(data, candidate, fold, FOLD_SECONDS) for fold in folds]
    entry = Entry(model=candidate.name, status="done", candidate=candidate, folds_done=len(fits))
    result = conclude(problem, entry, fits)
    entry = result.entry.model_copy(update={"seconds": sum(fit.seconds for fit in fits)})
    tested = []
    for fold, fit in enumerate(fits):
        ready, model = data.prepared(fold, candidate), fit.model(candidate, entry.iterations[fold])
        if (key := (fold, ready.preparation.style)) not in tests:
            tests[key] = ready.preparation.transform(ready.steps.transform(table.X_test))
        tested.append(model[-1].mix([response(only_member(model)[1], tests[key])], table.X_test))
    return {"entry": entry, "out_of_fold": result.predicted, "test": np.stack(tested) * entry.scale}


def measure(table: Table, cache: Path, names: list[str]) -> None:
    problem, data, tests = table.problem, FoldData.of(table.problem), {}
    if not (kept := cache / "default.pickle").exists():
        kept.write_bytes(pickle.dumps(default_slots(problem)))
    suited = suited_rows(problem, settings("first") + settings("rows"))
    for slot in pickle.loads(kept.read_bytes()) + [slot_of(problem, row) for row in suited]:
        path = path_of(cache, slot.candidate)
        if not path.exists() and (not names or slot.name in names):
            path.write_bytes(pickle.dumps(measured(table, data, slot.candidate, tests)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cache", type=Path)
    parser.add_argument("data", type=Path, nargs="+", help="the folders of tables")
    parser.add_argument("--suite", type=Path, default=HERE / "tuning.json")
    parser.add_argument("--only", default="", help="files whose names hold one of these, in turn")
    parser.add_argument("--settings", default="", help="only those of these names")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cases, names = json.loads(options.suite.read_text()), options.settings.split(",")
    for part in options.only.split(","):
        for case in [case for case in cases if part in case["file"]]:
            cache, started = options.cache / Path(case["file"]).stem, time.process_time()
            measure(read_table(case, options.data, cache), cache, list(filter(None, names)))
            print(f"{cache.name}: {time.process_time() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
