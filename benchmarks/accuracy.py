"""Loss on unseen rows, for Workbench and its peers: same split, same budget, same run.

    python benchmarks/accuracy.py DATA --peer-python PEERS/bin/python --budget 30

DATA holds the tables that the suite names. The peers live in their own environment; see
docs/benchmarks.md. The loss is log loss or RMSE on a quarter of the rows. The contender `released`
is another version of Workbench, installed for `--released-python`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

HERE = Path(__file__).resolve().parent
PEERS = ("autogluon", "autogluon_best", "catboost")
PATIENCE = 120  # seconds past its budget, after which a peer has no result


def write_split(case: dict, data: Path, folder: Path, seed: int) -> pd.Series:
    """Write train.csv and test.csv, and return the labels that the latter lacks."""
    rows = pd.read_csv(data / case["file"], **case.get("read", {}))
    rows, target = rows.drop(columns=case.get("drop", [])), case["target"]
    labelled = case["task"] == "classification"
    if labelled:
        rows[target] = "c_" + rows[target].astype(str)  # so that no reader takes them for numbers
    strata = rows[target] if labelled else None
    train, test = train_test_split(rows, test_size=0.25, random_state=seed, stratify=strata)
    train.to_csv(folder / "train.csv", index=False, lineterminator="\r\n")
    test.drop(columns=target).to_csv(folder / "test.csv", index=False, lineterminator="\r\n")
    return test[target]


def commands(contender: str, case: dict, options: argparse.Namespace) -> list[list[str]]:
    target, task, budget = case["target"], case["task"], options.budget
    if contender in PEERS:
        peer = [options.peer_python, str(HERE / "peers.py"), contender, target, task, str(budget)]
        return [[*peer, *["--speed"] * options.speed]]
    python = options.released_python if contender == "released" else sys.executable
    workbench = [python, "-m", "workbench"]
    goal = ["--target", target, "--task", task, "--budget", str(budget), "--holdout", "0"]
    goal += ["--metric", "rmse" if task == "regression" else "log_loss"]
    speed = [python, str(HERE / "predict_speed.py"), "project", "test.csv"]
    return [
        [*workbench, "run", "train.csv", *goal, "--out", "project"],
        [*workbench, "predict", "project", "test.csv", "--out", "predicted.csv"],
        *[speed] * options.speed,
    ]


def contest(contender: str, case: dict, options: argparse.Namespace) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        actual = write_split(case, options.data, folder, options.seed)
        started, ran = time.time(), []
        row = {"contender": contender, "table": case["file"], "budget": options.budget}
        patience = options.budget + PATIENCE if contender in PEERS else None
        for command in commands(contender, case, options):
            try:
                ended = subprocess.run(
                    command, cwd=folder, capture_output=True, text=True, timeout=patience
                )
            except subprocess.TimeoutExpired:
                return row | {"seconds": patience, "loss": None}
            ran.append(time.time() - started)
            if ended.returncode:
                sys.exit(f"{contender} failed on {case['file']}:\n{ended.stderr}")
        row["seconds"] = (folder / "predicted.csv").stat().st_mtime - started
        for timed in folder.glob("speed.json"):
            row |= json.loads(timed.read_text())
        if contender not in PEERS:
            row["run_seconds"] = ran[0]
        predicted = pd.read_csv(folder / "predicted.csv")
    if case["task"] == "regression":
        return row | {"loss": root_mean_squared_error(actual, predicted["prediction"])}
    probabilities = predicted[[f"proba_{label}" for label in sorted(set(actual))]]
    return row | {"loss": log_loss(actual, probabilities.div(probabilities.sum(axis=1), axis=0))}


def report(rows: pd.DataFrame) -> None:
    losses = rows.astype({"loss": float}).pivot_table("loss", "table", "contender", sort=False)
    peers = [name for name in PEERS if name in losses]
    ratios = losses[peers].rdiv(losses["workbench"], axis=0) if "workbench" in losses else None
    if peers and ratios is not None:
        losses["over best peer"] = ratios.max(axis=1)
    print(losses.to_string(float_format="{:.5g}".format))
    if peers and ratios is not None:
        print("\nWorkbench's loss over each peer's, geometric mean")
        ratios["best peer"] = losses["over best peer"]
        print(np.exp(np.log(ratios).mean()).round(3).to_string())
    if {"workbench", "released"} <= set(losses):
        over = (losses["workbench"] / losses["released"]).to_frame("loss")
        over.loc["geometric mean"] = np.exp(np.log(over).mean())
        print(f"\nOver the released version\n{over.round(3).to_string()}")
    for figure in rows.columns.intersection(["one_row_ms", "rows_per_second", "megabytes"]):
        print(f"\n{figure}\n{rows.pivot_table(figure, 'table', 'contender', sort=False).round(1)}")
    print("\nSeconds from start to predictions, imports included")
    print(rows.groupby("contender")["seconds"].agg(["median", "max"]).round(1).to_string())
    if "run_seconds" in rows:
        over = (rows["run_seconds"] / rows["budget"]).groupby(rows["contender"])
        print(f"\n`run` over its budget\n{over.agg(['median', 'max']).dropna().round(2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of tables")
    parser.add_argument("--peer-python", default=sys.executable, help="the peers' interpreter")
    parser.add_argument("--released-python", help="the interpreter of the contender `released`")
    parser.add_argument("--contenders", default=",".join(["workbench", *PEERS]))
    parser.add_argument("--budget", type=float, default=30)
    parser.add_argument("--suite", type=Path, default=HERE / "suite.json")
    parser.add_argument("--only", default="", help="only files whose name holds this")
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--speed", action="store_true", help="time the saved models too")
    parser.add_argument("--log", type=Path, help="JSON Lines; what it holds is not run again")
    options = parser.parse_args()
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    known = {(r["contender"], r["table"], r["budget"]): r for r in map(json.loads, logged)}
    rows = []
    for case in json.loads(options.suite.read_text()):
        for contender in options.contenders.split(",") if options.only in case["file"] else []:
            if (row := known.get((contender, case["file"], options.budget))) is None:
                row = contest(contender, case, options)
                print(json.dumps(row), file=sys.stderr, flush=True)
                if options.log:
                    with options.log.open("a") as log:
                        print(json.dumps(row), file=log)
            rows.append(row)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
