"""What the pretrained models cost on one core, over what a race expects of them.

    python benchmarks/pretrained.py [--tabicl FOLDER]

It needs the extra `pretrained`, and downloads the weights that are not at hand. The tables and
series are generated, since the cost does not depend on the values. Nor does it on the weights, so
a FOLDER with a full-sized network that was never trained will do.
"""

import argparse
import os
from pathlib import Path

import numpy as np

from workbench.base.pretrained.networks import chronos_quantiles
from workbench.base.pretrained.process import TORCH
from workbench.base.pretrained.speed import core_seconds
from workbench.base.pretrained.weights import CHRONOS, TABICL_CLASSIFIER, fetch
from workbench.estimators.models.in_context import InContextClassifier
from workbench.models import pretrained
from workbench.tasks.forecast import chronos_plan

TABLES = [(300, 10), (300, 60), (1000, 20), (3000, 10)]  # rows and columns
RNG = np.random.default_rng(0)


def report(name, operations, work, *arguments):
    before = TORCH.seconds
    work(*arguments)
    taken = TORCH.seconds - before
    print(f"{name}: {taken:.2f} s, {taken / core_seconds(operations):.2f} of what is expected")


def tabicl(folder):
    weights = fetch(TABICL_CLASSIFIER, folder and str(folder.resolve()), print).model_dump()

    def fold(rows, columns):
        X, y = RNG.normal(size=(rows + rows // 4, columns)), np.arange(rows) % 2
        InContextClassifier(weights, 1).fit(X[:rows], y).predict(X[rows:])

    report("TabICL, starting", pretrained.STARTING, fold, 8, 2)
    for rows, columns in TABLES:
        operations = pretrained.operations(rows, columns, rows // 4)
        report(f"TabICL, {rows} rows of {columns} columns", operations, fold, rows, columns)


def chronos():
    weights = fetch(CHRONOS, None, print)

    def forecast(count, periods):
        series = [{"target": RNG.normal(size=periods)} for _ in range(count)]
        TORCH.call(chronos_quantiles, weights.folder(), weights.digest, series, 16, 1)

    report("Chronos-2, starting", chronos_plan.STARTING_OPERATIONS, forecast, 1, 16)
    for count, periods in ((100, 48), (16, 512), (4, 2048)):
        operations = chronos_plan.TOKEN_OPERATIONS * count * (periods / 16 + 2)
        report(f"Chronos-2, {count} series of {periods}", operations, forecast, count, periods)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tabicl", type=Path)
    os.environ["WORKBENCH_THREADS"] = "1"
    tabicl(parser.parse_args().tabicl)
    TORCH.stop()
    chronos()
