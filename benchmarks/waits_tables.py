"""The generated tables of waits.py, and the recipe of each task. No setting was tuned on them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tomli_w

START = np.datetime64("2022-01-01")
DAYS = 500
EXPLAINED = 5  # one row in so many gets reasons
PROFILED = 10  # times the rows, for the table that is only read
BOUGHT = {"target": "bought"}
TREES = {"iterations": 100, "num_leaves": 31, "learning_rate": 0.1}
DEEP_TREES = {"iterations": 300, "num_leaves": 63, "learning_rate": 0.01}
LIGHTGBM = {"names": ["lightgbm"], "params": {"lightgbm": TREES}}
# Models are named, so that a race's time is that of its work, and not its budget.
RECIPES = {
    "plain": {
        "goal": BOUGHT,
        "models": LIGHTGBM,
        "compare": {"values": ["bought", "x1"], "by": "offer", "assigned": "random"},
    },
    "deep": {
        "goal": BOUGHT,
        "validation": {"folds": 2, "holdout": 0},
        "models": {"names": ["lightgbm"], "params": {"lightgbm": DEEP_TREES}, "budget": 120},
    },
    "uplift": {
        "goal": BOUGHT | {"treatment": "offer", "assigned": "random"},
        "models": {"names": ["t_lightgbm"]},
    },
    "clustering": {"goal": {"task": "clustering"}, "models": {"names": ["kmeans"]}},
    "forecast": {
        "data": {"path": "../sales.csv"},
        "goal": {"target": "units", "time": "day", "series": ["shop"], "horizon": 14},
        "models": {"names": ["lightgbm"]},
    },
    "log": {
        "data": {"path": "../orders.csv"},
        "goal": {"entity": "customer", "time": "day", "window": "60 days", "outcome": "any"},
        "models": LIGHTGBM,
    },
    "audit": {
        "data": {"path": "../scored.csv"},
        "goal": BOUGHT,
        "audit": {"predictions": ["score"]},
    },
}


def customers(rows: int, seed: int, decimals: int = 4) -> pd.DataFrame:
    """12 measures, 3 counts, 3 categories, a random `offer`, and whether they `bought`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(12, rows))
    columns = {f"x{k}": (k + (k + 1) * each).round(decimals) for k, each in enumerate(x)}
    columns["x11"][rng.random(rows) < 0.05] = np.nan
    columns |= {f"n{k}": rng.poisson(3 * 30**k, rows) for k in range(3)}
    frame, odds = pd.DataFrame(columns), x[0] + x[1] * x[2] + np.sin(2 * x[3]) - 1
    for name, levels in {"region": 5, "product": 30, "shop": 200}.items():
        codes = rng.integers(levels, size=rows)
        odds += np.cos(codes) / 2
        frame[name] = pd.Categorical.from_codes(codes, [f"{name} {k}" for k in range(levels)])
    treated = rng.integers(2, size=rows)
    bought = odds + treated * (x[4] > 0) + rng.logistic(size=rows) > 0
    offer = pd.Categorical.from_codes(treated, ["control", "coupon"])
    return frame.assign(offer=offer, bought=bought.astype(int))


def sales(rows: int) -> pd.DataFrame:
    rng, shops = np.random.default_rng(3), rows // DAYS
    shop, day = np.divmod(np.arange(shops * DAYS), DAYS)
    rate = rng.gamma(4, 10, shops)[shop] * (1 + 0.3 * (day % 7 > 4)) * (1 + day / 2000)
    names = np.char.add("shop ", shop.astype(str))
    return pd.DataFrame(
        {"shop": names, "day": (START + day).astype(str), "units": rng.poisson(rate)}
    )


def orders(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(4)
    rates = rng.gamma(1, 1, rows // 20)
    who = rng.choice(len(rates), rows, p=rates / rates.sum())
    days = START + np.sort(rng.integers(DAYS, size=rows))
    amounts = rng.gamma(2, 20, rows).round(2)
    names = np.char.add("C", who.astype(str))
    return pd.DataFrame({"customer": names, "day": days.astype(str), "amount": amounts})


def write_tables(folder: Path, rows: int) -> None:
    newer = customers(rows, 1)
    tables = {
        "table": customers(rows, 0),
        "long": customers(PROFILED * rows, 2, decimals=15),
        "newer": newer,
        "some": newer.head(rows // EXPLAINED),
        "one": newer.head(1),
        "scored": newer.assign(score=(1 / (1 + np.exp(1 - newer["x0"]))).round(4)),
        "sales": sales(rows),
        "orders": orders(rows),
    }
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    for name, frame in tables.items():
        table = pa.Table.from_pandas(frame, preserve_index=False)
        pyarrow.csv.write_csv(table, folder / f"{name}.csv", unquoted)
    for name, recipe in RECIPES.items():
        whole = {"format": 2, "data": {"path": "../table.csv"}} | recipe
        (folder / name).mkdir()
        (folder / name / "recipe.toml").write_text(tomli_w.dumps(whole))
