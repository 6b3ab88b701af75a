"""Generated tables with one pitfall planted in each, and their clean twins.

A twin has the same rows, and where it can a harmless look-alike in the pitfall's place.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

TASKS = ("regression", "binary", "multiclass")


@dataclass
class Case:
    """`columns` must all be named by the finding. With `models`, they are raced first."""

    frame: pd.DataFrame
    columns: list[str] = field(default_factory=list)
    test: pd.DataFrame | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    models: list[str] | None = None


class World:
    """An ordinary table: numbers of several shapes, categories and gaps, adding up to a signal."""

    def __init__(self, seed: int, rows: int | None = None) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.rows = rows or int(np.exp(rng.uniform(np.log(400), np.log(6_000))))
        self.task = str(rng.choice(TASKS, p=[0.45, 0.4, 0.15]))
        self.X, self.signal = pd.DataFrame(index=range(self.rows)), np.zeros(self.rows)
        shared = rng.normal(size=self.rows) * rng.uniform(0, 0.8)
        for index in range(int(rng.choice([4, 6, 10, 16, 30]))):
            z = (shared + rng.normal(size=self.rows)) / np.hypot(1, shared.std())
            shape = 0 if index == 0 else rng.integers(6)
            self.X[f"x{index}"], effect = self.column(z, shape)
            if index < 3 or rng.random() < 0.25:
                self.signal += effect * rng.uniform(0.5, 1.5) * rng.choice([-1, 1])
        for name in self.X.columns[3:]:
            if rng.random() < 0.15:
                self.X[name] = self.X[name].mask(rng.random(self.rows) < rng.uniform(0.01, 0.3))
        self.signal = standard(self.signal)
        self.noise = rng.normal(size=self.rows) * rng.uniform(0.35, 1.0)

    def column(self, z: np.ndarray, shape: int) -> tuple[Any, np.ndarray]:
        rng = self.rng
        if shape == 4:
            codes = np.digitize(z, np.linspace(-1, 1, rng.integers(2, 7)))
            return np.array(list("abcdefgh"))[codes], standard(rng.permutation(8)[codes])
        values = {
            2: np.exp(0.6 * z + rng.uniform(0, 8)).round(2),
            3: rng.poisson(np.exp(0.3 * z + rng.uniform(0, 3))),
            5: (z > rng.uniform(-1, 1)).astype(int),
        }.get(int(shape), (z * rng.uniform(0.5, 20) + rng.uniform(-20, 100)).round(3))
        return values, standard(values)

    def normal(self) -> np.ndarray:
        return self.rng.normal(size=self.rows)

    def chance(self, low: float, high: float) -> np.ndarray:
        """Marks a random share of the rows, between `low` and `high`."""
        return self.rng.random(self.rows) < self.rng.uniform(low, high)

    def table(self, extra: Any = 0.0, **columns: Any) -> pd.DataFrame:
        """The columns with a target `y`, which `extra` adds to."""
        latent = standard(self.signal + extra + self.noise)
        y: Any = (50 + 10 * latent).round(3)
        if self.task == "binary":
            y = np.where(latent > 0.3, "yes", "no")
        elif self.task == "multiclass":
            y = np.array(["low", "mid", "top"])[np.digitize(latent, [-0.5, 0.5])]
        return self.X.assign(**columns, y=y)


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


Twins = tuple[Case, Case]
PITFALLS: dict[str, tuple[str, Callable[[World], Twins]]] = {}


def plants(check: str) -> Callable[[Callable[[World], Twins]], Callable[[World], Twins]]:
    def register(plant: Callable[[World], Twins]) -> Callable[[World], Twins]:
        PITFALLS[plant.__name__] = (check, plant)
        return plant

    return register


@plants("target-leak")
def copied_target(world: World) -> Twins:
    table, rng = world.table(), world.rng
    if world.task == "regression":
        leak = table.y * rng.uniform(0.1, 5) * (1 + world.normal() * rng.uniform(0, 0.03))
        leak = np.log(leak) if rng.random() < 0.3 else leak
    else:
        codes = pd.factorize(table.y.mask(world.chance(0, 0.06), rng.permutation([*table.y])))[0]
        leak = codes if rng.random() < 0.5 else codes + world.normal() * rng.uniform(0.05, 0.2)
    cause = world.normal()
    return Case(table.assign(p=leak), ["p"]), Case(world.table(2 * cause, p=cause))


@plants("target-leak")
def leak_in_two_columns(world: World) -> Twins:
    table, rng = world.table(), world.rng
    p = np.exp(world.normal() * 0.4) * 30
    if world.task == "regression":
        q = [table.y - p, table.y + p, table.y / p, table.y * p][rng.integers(4)]
    else:
        q = p + 4 * pd.factorize(table.y)[0] + rng.uniform(0, 3, world.rows)
    a, b = world.normal(), world.normal()
    return Case(table.assign(p=p, q=q), ["p", "q"]), Case(world.table(1.5 * (a + b), p=a, q=b))


@plants("target-leak")
def leak_in_gaps(world: World) -> Twins:
    table, values = world.table(), pd.Series(world.normal())
    top = table.y > table.y.quantile(0.7) if world.task == "regression" else table.y == table.y[0]
    empty = (top ^ world.chance(0, 0.02)) ^ (world.rng.random() < 0.5)
    informative = world.signal + 2 * world.normal() > 0.5
    return Case(table.assign(p=values.mask(empty)), ["p"]), Case(
        table.assign(p=values.mask(informative))
    )


@plants("hidden-signal")
def hidden_pattern(world: World) -> Twins:
    p, q, form = world.normal(), world.normal(), world.rng.integers(3)
    side = np.where(q > 0, "left", "right")
    pattern = [p * q, standard(p**2), p * np.sign(q)][form] * world.rng.uniform(0.8, 1.5)
    columns = {"p": p, "q": side if form == 2 else q}
    return Case(world.table(pattern, **columns), ["p"]), Case(world.table(0.5 * p, **columns))


@plants("biased-importance")
def noise_above_flags(world: World) -> Twins:
    world.task = world.rng.choice(TASKS[:2])
    world.rows = max(world.rows, 2_000)
    flags = {f"f{k}": world.chance(0.3, 0.7).astype(int) for k in range(world.rng.integers(4, 8))}
    world.X, world.noise = pd.DataFrame(flags), world.normal()
    world.signal = sum(world.rng.uniform(0.5, 0.8) * each for each in flags.values())
    p = world.normal()
    return Case(world.table(p=p), ["p"]), Case(world.table(0.6 * p, p=p))


@plants("small-effect")
def tiny_lift(world: World) -> Twins:
    world = World(world.rng.integers(2**31), world.rng.integers(15_000, 25_000))
    world.task, world.X = world.rng.choice(TASKS[:2]), world.X.iloc[:, :4]
    arm = world.rng.integers(2, size=world.rows)
    tiny, large = (
        world.table(lift * arm, variant=np.array(["A", "B"])[arm]) for lift in (0.14, 1.2)
    )
    return Case(tiny, ["variant"]), Case(large)


@plants("id-column")
def row_names(world: World) -> Twins:
    order, rng = world.rng.permutation(world.rows), world.rng
    p = [order + 1_000, [f"R-{each:05d}" for each in order], np.sort(order) * 10 + 7][
        rng.integers(3)
    ]
    amounts = np.exp(world.normal() + 13).astype(int)
    return Case(world.table(p=p), ["p"]), Case(world.table(p=amounts))


@plants("duplicate-rows")
def repeated_rows(world: World) -> Twins:
    table = world.table()
    copies = table.sample(frac=world.rng.uniform(0.03, 0.3), random_state=world.rng)
    return Case(pd.concat([table, copies]).sample(frac=1, random_state=world.rng)), Case(table)


@plants("disguised-missing")
def coded_gaps(world: World) -> Twins:
    p = pd.Series(np.clip(45 + 9 * world.normal(), 18, 80).round(world.rng.integers(2)))
    code, gaps = world.rng.choice([-999, -1, -200, 9999, 999, 0, -99]), world.chance(0.02, 0.2)
    zeros = (np.exp(world.normal()) * 100).round() * world.chance(0.3, 0.9)
    return Case(world.table(p=p.mask(gaps, code)), ["p"]), Case(
        world.table(p=p.mask(gaps), q=zeros)
    )


@plants("collinear")
def near_copy(world: World) -> Twins:
    x, rng = standard(world.X.x0.to_numpy()), world.rng
    near, related = (
        3 * (x + world.normal() * rng.uniform(*ends)) for ends in ((0, 0.15), (0.5, 1))
    )
    return Case(world.table(p=near), ["x0", "p"]), Case(world.table(p=related))


@plants("class-imbalance")
def few_positives(world: World) -> Twins:
    rank = pd.Series(world.signal + world.noise).rank(pct=True)
    few, some = (rank < world.rng.uniform(*ends) for ends in ((0.03, 0.06), (0.2, 0.5)))
    return Case(world.X.assign(y=few.astype(int)), ["y"]), Case(world.X.assign(y=some.astype(int)))


@plants("rare-class")
def stray_class(world: World) -> Twins:
    world.task = "multiclass"
    table = world.table()
    few, many = (table.index < rows for rows in (world.rng.integers(1, 9), 40))
    rare, small = (table.assign(y=table.y.mask(rows, "odd")) for rows in (few, many))
    return Case(rare, ["y"]), Case(small)


@plants("group-leak")
def repeated_people(world: World) -> Twins:
    rng, groups = world.rng, world.rows // world.rng.integers(5, 15)
    who, name = rng.integers(groups, size=world.rows), rng.choice(["patient_id", "user", "p"])
    labels = {name: who if rng.random() < 0.5 else [f"G{each}" for each in who]}
    traits = {f"t{k}": rng.normal(size=groups)[who].round(3) for k in range(3)}
    own = rng.normal(size=groups)[who] * rng.uniform(1.5, 3)
    return Case(world.table(own, **labels, **traits), [name]), Case(world.table(**labels, **traits))


@plants("time-order")
def moving_target(world: World) -> Twins:
    rng = world.rng
    days = np.sort(rng.integers(rng.integers(100, 1_500), size=world.rows))
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    trend = standard(days) * rng.uniform(1, 2)
    if rng.random() < 0.5:  # the relation itself changes
        trend = -world.signal * (days > np.quantile(days, 0.7)) * 2
    tables = [world.table(extra, when=when) for extra in (trend, 0)]
    if rng.random() < 0.5:
        tables = [each.sample(frac=1, random_state=1) for each in tables]
    return Case(tables[0], ["when"]), Case(tables[1])


def _split(table: pd.DataFrame, new: np.ndarray, columns: list[str], labelled: bool) -> Case:
    return Case(table[~new], columns, table[new] if labelled else table[new].drop(columns="y"))


@plants("drift")
def shifted_column(world: World) -> Twins:
    new, p, rng = world.chance(0.35, 0.5), world.normal(), world.rng
    moved = np.where(new, p + rng.uniform(0.7, 1.5), p)
    if rng.random() < 0.4:
        moved, p = (np.array(list("abcd"))[np.digitize(each, [-1, 0, 1])] for each in (moved, p))
    labelled = rng.random() < 0.5
    return _split(world.table(p=moved), new, ["p"], labelled), _split(
        world.table(p=p), new, [], labelled
    )


@plants("extrapolation")
def wider_range(world: World) -> Twins:
    world.task, rng = "regression", world.rng
    new, p = world.chance(0.2, 0.4), rng.uniform(-1, 1, world.rows)
    wide, labelled = np.where(new, p * rng.uniform(2, 4), p), rng.random() < 0.6
    planted, clean = (world.table(3 * each, p=each) for each in (wide, p))
    return _split(planted, new, ["p"], labelled), _split(clean, new, [], labelled)


@plants("extreme-target")
def mistyped_targets(world: World) -> Twins:
    world.task = "regression"
    table = world.table()
    rows = world.rng.choice(world.rows, max(world.rows // 150, 3), replace=False)
    planted = table.assign(y=table.y.mask(table.index.isin(rows), table.y * 100))
    return Case(planted, ["y"]), Case(table)


@plants("no-skill")
def random_labels(world: World) -> Twins:
    table, models = world.table(), ["linear", "tree", "lightgbm"]
    shuffled = table.assign(y=world.rng.permutation(table.y))
    return Case(shuffled, ["y"], models=models), Case(table, models=models)


@plants("overfit")
def unpruned_tree(world: World) -> Twins:
    world.noise = world.normal()
    deep = {"models.params": {"tree": {"max_depth": 40, "min_samples_leaf": 1}}}
    table = world.table()
    return Case(table, recipe=deep, models=["tree"]), Case(table, models=["linear"])


@plants("miscalibrated")
def reweighted_classes(world: World) -> Twins:
    table = world.X.assign(y=(world.signal + world.normal() > 1.3).astype(int))
    weighted = {"models.class_weight": "balanced"}
    return Case(table, recipe=weighted, models=["linear"]), Case(table, models=["linear"])


@plants("too-slow")
def tight_latency(world: World) -> Twins:
    tight, loose = ({"goal.latency_ms": limit} for limit in (0.001, 60_000))
    table = world.table()
    return Case(table, recipe=tight, models=["linear"]), Case(
        table, recipe=loose, models=["linear"]
    )
