"""What a seed stands for: a kind of table, where it is kept, and a recipe."""

from dataclasses import dataclass

import numpy as np

from workbench.base.task_type import TaskType
from workbench.estimators.clustering.catalog import CLUSTERERS
from workbench.estimators.models.catalog import models

TARGETS = ("amount", "amount", "count", "yes or no", "yes or no", "rare", "classes", "none")
COLUMNS = ("code", "flag", "note", "joined", "zoned", "order_id", "constant")
FILES = ("csv", "tsv", "parquet", "jsonl", "xlsx")
STREAMED = ("csv", "parquet", "jsonl", "csv folder", "parquet folder", "sqlite", "duckdb")
HELD = (*FILES, "csv folder", "parquet folder", "sqlite", "duckdb", "postgres", "frame")
METRICS = {
    "amount": ["rmse", "rmse", "mae", "r2", "gamma"],
    "count": ["poisson", "poisson", "rmse", "tweedie"],
    "yes or no": ["roc_auc", "log_loss", "accuracy", "f1"],
    "rare": ["roc_auc", "log_loss"],
    "classes": ["log_loss", "log_loss", "accuracy"],
}
SHORT = {"iterations": 60, "n_estimators": 15, "steps": 5, "evolve": False, "size": 6}
NUMBERS = {"columns": ["size", "visits"]}
# Each with the column that it needs, if not every table has it.
STEPS = [
    (None, {"op": "filter_rows", "where": "visits != 7"}),
    (None, {"op": "filter_rows", "where": "visits != 8", "scope": "training"}),
    (None, {"op": "drop_duplicates"}),
    (None, {"op": "drop_missing", "columns": ["size"]}),
    (None, {"op": "as_missing", "columns": ["visits"], "values": [0]}),
    (None, {"op": "merge_levels", "columns": ["shop"], "values": ["east", "北京"], "into": "far"}),
    ("code", {"op": "drop_columns", "columns": ["code"]}),
    ("note", {"op": "strip_html"}),
    (None, {"op": "derive", "name": "per visit", "expression": "size / (1 + visits)"}),
    (None, {"op": "derive", "name": "big", "expression": "where(shop == 'None', x, size > 2)"}),
    (None, {"op": "lag", "columns": ["x"], "periods": [1, 2]}),
    (None, {"op": "rolling", "columns": ["size"], "periods": [3]}),
    (None, {"op": "impute", "method": "previous", "columns": ["size"]}),
    (None, {"op": "impute", "method": "median", "columns": ["size"], "indicator": True}),
    (None, {"op": "impute", "method": "mode", "columns": ["shop"]}),
    (None, {"op": "impute", "method": "model", "columns": ["size"]}),
    (None, {"op": "clip"}),
    (None, {"op": "transform", "method": "log", "columns": ["size"]}),
    (None, {"op": "interact", "method": "product", "columns": ["x", "shop"]}),
    (None, {"op": "interact", "method": "difference", **NUMBERS}),
    (None, {"op": "polynomial", "degree": 2, **NUMBERS}),
    (None, {"op": "scale", "method": "robust"}),
    (None, {"op": "scale", "method": "minmax", **NUMBERS}),
    (None, {"op": "bin", "columns": ["x"], "keep": True}),
    (None, {"op": "bin", "method": "edges", "columns": ["visits"], "edges": [0, 5, 20]}),
    ("joined", {"op": "date_parts", "columns": ["joined"]}),
    ("zoned", {"op": "date_parts", "columns": ["zoned"], "parts": ["hour"], "keep": True}),
    ("note", {"op": "text_vectors", "columns": ["note"], "dimensions": 3}),
    ("code", {"op": "target_encode", "columns": ["code"]}),
    (None, {"op": "ordinal", "columns": ["shop"]}),
    (None, {"op": "one_hot"}),
    (None, {"op": "select"}),
    (None, {"op": "tree_leaves", "trees": 4}),
]
# None mixes rows, so that every way out takes the file's own.
QUERIES = [
    "SELECT *, x * size AS product, upper(shop) AS capitals FROM data",
    "SELECT * REPLACE (size * 2 AS size) FROM data",
    "SELECT * FROM data WHERE visits IS DISTINCT FROM 9",
    "SELECT * REPLACE (CASE WHEN shop = 'east' THEN 'west' ELSE shop END AS shop) FROM data",
]


@dataclass(frozen=True)
class Draw:
    seed: int
    target: str
    rows: int
    columns: tuple[str, ...]
    lone_level: bool
    key: str  # how a customer is written
    group: bool
    time: bool
    weight: bool
    exposure: bool
    related: str | None  # `events` has many rows for a key, and `profiles` one
    related_source: str
    source: str
    sample: int  # rows to hold; 0 for all
    steps: tuple[dict, ...]
    models: tuple[str, ...]
    metric: str | None
    forced: bool  # every model gets an equal share of the blend, and the blend is saved
    holdout: float
    door: str
    queries: tuple[str, ...]

    @property
    def task(self):
        if self.target == "none":
            return TaskType.CLUSTERING
        return (
            TaskType.REGRESSION if self.target in ("amount", "count") else TaskType.CLASSIFICATION
        )

    @property
    def reads_other_rows(self):
        return any(
            s["op"] in ("lag", "rolling") or s.get("method") == "previous" for s in self.steps
        )

    def settings(self):
        """As dotted keys of the recipe, but for where the tables are."""
        catalog = models() if self.task.supervised else {}
        params = {
            name: {key: value for key, value in SHORT.items() if key in catalog[name].parameters}
            for name in self.models
            if name in catalog and name != "lightgbm"  # which is left to stop by itself
        }
        settings = {
            "goal.target": "y" if self.task.supervised else None,
            "goal.task": self.task.value,
            "goal.metric": self.metric,
            "goal.group": "customer" if self.group else None,
            "goal.time": "at" if self.time else None,
            "goal.weight": "weight" if self.weight else None,
            "goal.exposure": "years" if self.exposure else None,
            "data.sample": self.sample or None,
            "data.shape": list(self.queries) or None,
            "steps": list(self.steps),
            "models.names": list(self.models),
            "models.params": {name: each for name, each in params.items() if each},
            "models.use": "blend" if self.forced else None,
            "models.budget": 600,  # never reached, so a seed replays on any machine
            "validation.folds": 3,
            "validation.holdout": self.holdout,
            "validation.seed": self.seed % 1000,
        }
        return {key: value for key, value in settings.items() if value is not None}


def draw(seed):
    rng = np.random.default_rng(seed)

    def chance(share):
        return bool(rng.random() < share)

    def one_of(options):
        return options[rng.integers(len(options))]

    def some_of(options, count):
        return tuple(options[k] for k in np.sort(rng.permutation(len(options))[:count]))

    target = one_of(TARGETS)
    supervised, streamed = target != "none", chance(0.5 if target == "rare" else 0.15)
    columns = tuple(name for name in COLUMNS if chance(0.4))
    steps = [step for needed, step in STEPS if needed in (None, *columns)]
    task = TaskType.REGRESSION if target in ("amount", "count") else TaskType.CLASSIFICATION
    suited = [name for name, spec in models().items() if task in spec.tasks and name != "baseline"]
    rows = int(rng.integers(250, 700))
    if streamed or target == "rare":
        rows = int(rng.integers(5000, 7000) if streamed else rng.integers(1200, 1800))
    return Draw(
        seed=seed,
        target=target,
        rows=rows,
        columns=columns,
        lone_level=chance(0.6),
        group=supervised and chance(0.25),
        time=supervised and chance(0.3),
        weight=supervised and chance(0.25),
        exposure=target == "count" and chance(0.6),
        related=one_of(("events", "events", "profiles"))
        if chance(0.05 if streamed else 0.3)
        else None,
        related_source=one_of(("csv", "csv", "parquet", "sqlite", "postgres")),
        source=one_of(STREAMED if streamed else HELD),
        sample=int(rng.integers(400, 700)) if streamed else 0,
        steps=some_of(steps, one_of((0, 0, 1, 2, 3, 5))),
        models=some_of(suited, rng.integers(2, 6)) if supervised else some_of(list(CLUSTERERS), 2),
        metric=one_of(METRICS[target]) if supervised else None,
        forced=supervised and chance(0.8),
        holdout=one_of((0.2, 0.2, 0.0)),
        door=one_of(("command line", "python")),
        key=one_of(("u{:05x}@mail.example", "CUSTOMER-{:05X}")),
        # A query's result is held whole, and most streamed tables are to stay streamed.
        queries=some_of(QUERIES, one_of((0, 0, 0, 0, 0 if streamed else 1, 3))),
    )
