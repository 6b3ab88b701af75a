"""Choose the default portfolio and its order from what portfolio_measure.py has measured.

    python benchmarks/portfolio_choose.py CACHE --write

It adds whichever setting takes most off the blend's loss for its cost, over all the tables. The
choice is judged on tables that it left out, by the product's own blend, against the portfolio that
was the default when the cache began. The races are simulated, with no variants and no pacing.
"""

import argparse
import json
import pickle
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from portfolio_measure import Table, path_of, settings
from scipy.optimize import nnls

from workbench.base.metrics import measure
from workbench.estimators.blend import calibrate, power_mean
from workbench.estimators.models.catalog import models
from workbench.estimators.models.spec import Family
from workbench.models import portfolio
from workbench.models.blend import fit_blend, power_for
from workbench.models.budget import growth
from workbench.models.candidates import shape_of
from workbench.models.costs import fold_cost
from workbench.models.portfolio import Row, slot_of, suited_rows
from workbench.models.scoring import training_loss

# What two cores leave for the models, and about how many fits of a fold each model then costs.
RACES = {"8 s": (8.0, 3.0), "30 s": (45.0, 5.0)}
PLAIN = {Family.BOOSTING: "lightgbm", Family.NETWORK: "mlp"}  # whose effort is 1
LEAST_GAIN = 0.00002  # in the mean logarithm of the loss
OVERHEAD = 0.03  # of the longest race, added to each cost, so that the free do not all go first
PARTS, GROUPS = 4, 5  # of a table's rows; of the tables, each left out in turn
LEAST_SHARE = 0.3
COMBINED = ["lightgbm_combined", "mlp_combined"]  # which the product adds where they suit
# The one gives `mlp_combined` its parameters, and the other is of the few that obey constraints.
NEEDED = ["mlp_smooth", "splines"]
TRUSTED_ROWS = 1000  # a table with fewer counts for less, since its gains are more luck
HEADING = """\
# The models that race by default, in order of what each adds to a blend for its cost.
# Of the rows with one name, the first whose `when` the table meets is the one that races.
# `Row` and `When` in portfolio.py explain the keys.
#
# Written by benchmarks/portfolio_choose.py, from benchmarks/portfolio_settings.toml.
"""


@dataclass
class Measured:
    """A table, with the results of the settings by name and of the old default portfolio.

    The `leaders` go before whatever is chosen, in the order that they had in that.
    """

    name: str
    table: Table
    results: dict[str, dict]
    default: list[dict]
    leaders: list[str]
    _blends: dict[frozenset, tuple[float, dict]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        problem, each = self.table.problem, self.results.values()
        tested = np.arange(len(self.table.y_test))
        pooled = np.stack(
            [
                np.r_[r["out_of_fold"][problem.scored], r["test"][tested % len(r["test"]), tested]]
                for r in each
            ]
        )
        y = np.r_[problem.y[problem.scored], self.table.y_test]
        if problem.classes:
            self.judged = pooled[:, np.arange(len(y)), y]
            errors = 2 - self.judged / self.judged.mean(axis=0)  # log loss, to second order
        else:
            self.judged = pooled - y
            errors = self.judged / self.judged.std()
        self.parts = np.array_split(np.random.default_rng(0).permutation(len(y)), PARTS)
        self.factors = [np.linalg.qr(errors[:, p].T, "r") / len(p) ** 0.5 for p in self.parts]

    def cost(self, result: dict) -> float:
        """Of a fold of the whole table. Its preparation is shared with about one other model."""
        entry, more = result["entry"], self.table.rows / len(self.table.problem.X)
        return entry.seconds / entry.folds_done * growth(more) + entry.preparing * more / 2

    def in_time(self, results: list[dict], race: str) -> list[dict]:
        (left, fits), raced = RACES[race], []
        for result in results:
            if (cost := fits * self.cost(result)) <= left or not raced:
                raced, left = [*raced, result], left - cost
        return raced

    def raced(self, order: list[str], race: str) -> list[dict]:
        names = dict.fromkeys([*self.leaders, *order])
        return self.in_time([self.results[name] for name in names if name in self.results], race)

    def quick_blend(self, order: list[str], race: str) -> tuple[float, dict[str, float]]:
        """For the search: the logarithm of the loss by least-squares weights, and the weights."""
        names = [result["entry"].model for result in self.raced(order, race)]
        if (key := frozenset(names)) not in self._blends:
            used = [list(self.results).index(name) for name in names]
            each = np.array([simplex_weights(factor[:, used]) for factor in self.factors])
            others = (each.sum(axis=0) - each) / (PARTS - 1)
            pairs = zip(others, self.parts, strict=True)
            mixed = np.concatenate([w @ self.judged[np.ix_(used, part)] for w, part in pairs])
            is_number = not self.table.problem.classes
            loss = np.mean(mixed**2) ** 0.5 if is_number else -np.log(mixed).mean()
            self._blends[key] = np.log(loss), dict(zip(names, each.mean(axis=0), strict=True))
        return self._blends[key]


def simplex_weights(factor: np.ndarray) -> np.ndarray:
    """Those that add up to 1 and give the least `|factor @ weights|`."""
    matrix = np.vstack([factor, np.ones(factor.shape[1])])
    weights = nnls(matrix, np.r_[np.zeros(len(factor)), 1])[0]
    return weights / weights.sum()


def blend_loss(table: Table, members: list[dict]) -> float:
    """Of the product's blend on the test rows: the mean over the folds' models."""
    problem, costs = table.problem, np.array([each["entry"].row_seconds for each in members])
    stack = np.stack([each["out_of_fold"] for each in members])
    weights, scale, shift = fit_blend(problem, stack, problem.scored, costs)
    mixed = power_mean([each["test"] for each in members], weights, power_for(problem))
    loss = training_loss(problem)
    return np.mean([measure(loss, table.y_test, calibrate(m, scale, shift)) for m in mixed])


def read(cache: Path) -> Measured | None:
    """None if some setting has yet to be measured. The combined models go with either portfolio."""
    table = Table(**pickle.loads((cache / "table.pickle").read_bytes()))
    default = pickle.loads((cache / "default.pickle").read_bytes())
    rows = suited_rows(table.problem, settings("first") + settings("rows"))
    slots = [slot_of(table.problem, row) for row in rows]
    slots += [slot for slot in default if slot.name in COMBINED]
    if not all(path_of(cache, slot.candidate).exists() for slot in slots + default):
        return None

    def result(slot: portfolio.Slot) -> dict:
        found = pickle.loads(path_of(cache, slot.candidate).read_bytes())
        return found | {"entry": found["entry"].model_copy(update={"model": slot.name})}

    results = {slot.name: result(slot) for slot in slots}
    first = [row.key for row in suited_rows(table.problem, settings("first"))] + COMBINED
    leaders = [slot.name for slot in default if slot.name in first]
    return Measured(cache.name, table, results, [result(slot) for slot in default], leaders)


def chosen(tables: list[Measured]) -> list[str]:
    def loss(order: list[str]) -> float:
        losses = [np.mean([t.quick_blend(order, race)[0] for race in RACES]) for t in tables]
        return np.average(losses, weights=[min(t.table.rows, TRUSTED_ROWS) for t in tables])

    def cost(name: str) -> float:
        seconds, fits = max(RACES.values())
        each = [t.cost(t.results[name]) if name in t.results else 0 for t in tables]
        return OVERHEAD + np.mean(np.minimum(np.array(each) * fits / seconds, 1))

    order: list[str] = []
    while True:
        others = dict.fromkeys(row.key for row in settings("rows") if row.key not in order)
        gains = {name: loss(order) - loss([*order, name]) for name in others}
        if not (worth := {n: gain / cost(n) for n, gain in gains.items() if gain > LEAST_GAIN}):
            return list(dict.fromkeys([*order, *NEEDED]))
        order.append(max(worth, key=worth.__getitem__))


def judged(tables: list[Measured]) -> pd.DataFrame:
    """Each table's loss over the old portfolio's, by an order that was chosen without it."""
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for group in range(GROUPS):
        order = chosen([each for k, each in enumerate(tables) if k % GROUPS != group])
        for each in tables[group::GROUPS]:
            for race in RACES:
                new, old = each.raced(order, race), each.in_time(each.default, race)
                ratios[race][each.name] = blend_loss(each.table, new) / blend_loss(each.table, old)
    return pd.DataFrame(ratios).sort_index()


def with_claims(row: Row, order: list[str], tables: list[Measured]) -> Row:
    """With its measured effort, and its share of the time.

    If a model's excess loss falls as one over its time, the best share is the root of its weight
    times its cost.
    """
    tables = [each for each in tables if row.key in each.results]

    def cost(name: str) -> float:
        return sum(each.cost(each.results[name]) for each in tables)

    def usual(name: str) -> float:
        return sum(fold_cost(shape_of(t.table.problem), t.results[name]["entry"]) for t in tables)

    weight = np.mean([each.quick_blend(order, "30 s")[1].get(row.key, 0) for each in tables])
    share = (weight * len(order) * cost(row.key) / cost("lightgbm")) ** 0.5
    plain = PLAIN.get(models()[row.model].family, row.key)
    claims = {"share": max(share, LEAST_SHARE), "effort": usual(row.key) / usual(plain)}
    return row.model_copy(update={key: round(float(value), 1) for key, value in claims.items()})


def inline(value: object) -> str:
    """As TOML on one line, which tomli-w does not write."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {inline(each)}" for key, each in value.items()) + " }"
    return json.dumps(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cache", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the product's portfolio.toml")
    options = parser.parse_args()
    begun = sorted(path.parent for path in options.cache.glob("*/default.pickle"))
    tables = list(filter(None, map(read, begun)))
    ratios = judged(tables)
    summary = {"geometric mean": np.exp(np.log(ratios).mean()), "median": ratios.median()}
    print(pd.concat([ratios, pd.DataFrame(summary | {"worst": ratios.max()}).T]).round(4))
    order, rows = chosen(tables), settings("first")
    for name in order:
        rows += [with_claims(row, order, tables) for row in settings("rows") if row.key == name]
    lines = "".join(f"  {inline(row.model_dump(exclude_defaults=True))},\n" for row in rows)
    print(text := f"{HEADING}\nrows = [\n{lines}]\n")
    if options.write:
        Path(portfolio.__file__).with_suffix(".toml").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
