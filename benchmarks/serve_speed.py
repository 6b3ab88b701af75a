"""One row through `workbench serve`, against the model's own call and an empty round trip.

    python benchmarks/serve_speed.py [TABLE TARGET]

Without a table it uses the samples and a generated table of 200 columns. The target is a ratio of
at most 1: the served row against twice the pipeline call plus the framework's empty round trip.
"""

import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import sample_data
from workbench.base.project import Project
from workbench.cli.options import recipe_for
from workbench.deploy.json_rows import as_records
from workbench.deploy.predictor import Predictor
from workbench.deploy.save_model import ship
from workbench.problem.context import Context
from workbench.tasks.catalog import RACE

MODELS = ("linear", "lightgbm", "catboost")
ROUNDS = 300

EMPTY_SERVER = """
import socket, sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.post("/predict")
def predict(body: dict): return {}
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
"""


@contextmanager
def server(*arguments: str) -> Iterator[Callable[[object], None]]:
    """Start a Python server, and yield a function that posts to it over one connection."""
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, text=True) as child:
        try:
            found = (re.search(r"http://127.0.0.1:(\d+)", line) for line in child.stderr or ())
            port = int(next(filter(None, found))[1])
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:

                def post(body: object) -> None:
                    headers = {"Content-Type": "application/json"}
                    connection.request("POST", "/predict", json.dumps(body).encode(), headers)
                    reply = connection.getresponse()
                    assert reply.read() and reply.status == 200

                yield post
        finally:
            child.terminate()


def medians(*works: Callable[[], object]) -> list[float]:
    """Milliseconds for each. They take turns, so that a busy moment slows them all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(ROUNDS):
        for work, seconds in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - started)
    return [1000 * statistics.median(seconds) for seconds in times]


def measure(table: Path, target: str, model: str, folder: Path) -> list[float]:
    changes = {"goal.target": target, "models.names": [model], "models.budget": 10}
    context = Context(recipe_for(table, {}, changes | {"validation.folds": 2}), Project(folder))
    context.home.save_recipe(context.recipe)
    ship(context, context.result(RACE).run, model)
    predictor = Predictor.open(context.home, context.recipe)
    row = context.problem.X[predictor.card.columns].head(1)
    body = {"rows": as_records(row)}
    with ExitStack() as stack:
        served = stack.enter_context(server("-m", "workbench", "serve", str(folder), "--port", "0"))
        empty = stack.enter_context(server("-c", EMPTY_SERVER))
        return medians(lambda: served(body), lambda: predictor.raw(row), lambda: empty({}))


def tables(folder: Path) -> list[tuple[Path, str]]:
    if len(sys.argv) == 3:
        return [(Path(sys.argv[1]), sys.argv[2])]
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 200)).round(3)).add_prefix("x")
    wide.assign(y=wide.x0 + wide.x1 * wide.x2).to_csv(folder / "wide.csv", index=False)
    samples = Path(sample_data.__file__).parent
    return [
        (samples / "churn.csv", "churn"),
        (samples / "houses.csv", "price"),
        (folder / "wide.csv", "y"),
    ]


def main() -> None:
    print(f"{'table':14}{'model':10}{'served ms':>10}{'pipeline':>10}{'empty':>8}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        for table, target in tables(Path(scratch)):
            for model in MODELS:
                served, own, empty = measure(table, target, model, Path(scratch, table.stem, model))
                figures = f"{served:10.2f}{own:10.2f}{empty:8.2f}{served / (2 * own + empty):8.2f}"
                print(f"{table.stem:14}{model:10}{figures}", flush=True)


if __name__ == "__main__":
    main()
