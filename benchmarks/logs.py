"""A model of a log, beside hand-built features with CatBoost and beside BG/NBD.

    python benchmarks/logs.py FOLDER --peer-python PEER/bin/python [--held-back] [NAME ...]

Each log is cut one window before its end, and again two windows before. Every side learns from the
events before the cut, and is scored on each entity's window after it: by log loss for `any`, and by
RMSE for the amount. The peer's Python needs `lifetimes`.

FOLDER holds these public files; those from R packages are saved as CSV.

    superstore.csv           Tableau's sample of a fictional shop
    results.csv, races.csv   Formula 1, from the Ergast database
    CDNOW_master.txt         Fader and Hardie 2001, as in the package lifetimes
    onlineretail.csv         Chen 2012, UCI, as in the R package onlineretail
    groceryElog.csv          Platzer and Reutterer 2016, in the R package BTYDplus (held back)
    transactions_sample.csv  84.51's Complete Journey, in the R package completejourney (held back)
"""

import argparse
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

import workbench

PEER_CUTOFFS = 12


@dataclass(frozen=True)
class Case:
    """`read` gives the columns customer, date and, if there is one, amount."""

    read: Callable[[Path], pd.DataFrame]
    days: int
    purchases: bool = True
    held_back: bool = False


def events(who: pd.Series, when: pd.Series, amount: pd.Series | None = None) -> pd.DataFrame:
    frame = pd.DataFrame({"customer": who, "date": when}).assign(amount=amount)
    return frame.dropna(axis=1, how="all").dropna()


def superstore(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "superstore.csv", sep=";", decimal=",", encoding="cp1252")
    dates = pd.to_datetime(rows["Order Date"], dayfirst=True)
    return events(rows["Customer ID"], dates, rows["Sales"])


def formula_one(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "results.csv").merge(pd.read_csv(folder / "races.csv"), on="raceId")
    return events(rows["driverId"], pd.to_datetime(rows["date"]), rows["points"])


def cdnow(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "CDNOW_master.txt", sep=r"\s+")
    dates = pd.to_datetime(rows["date"], format="%Y%m%d")
    return events(rows["customer_id"], dates, rows["dollar_value"])


def online_retail(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "onlineretail.csv", parse_dates=["InvoiceDate"])
    return events(rows["CustomerID"], rows["InvoiceDate"], rows["Quantity"] * rows["UnitPrice"])


def grocery(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "groceryElog.csv", parse_dates=["date"])
    return events(rows["cust"], rows["date"])


def complete_journey(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "transactions_sample.csv", parse_dates=["transaction_timestamp"])
    return events(rows["household_id"], rows["transaction_timestamp"], rows["sales_value"])


CASES = {
    "superstore": Case(superstore, 90),
    "f1": Case(formula_one, 365, purchases=False),
    "cdnow": Case(cdnow, 90),
    "online-retail": Case(online_retail, 60),
    "grocery": Case(grocery, 90, held_back=True),
    "complete-journey": Case(complete_journey, 30, held_back=True),
}


def hand_built(log: pd.DataFrame, cutoff: pd.Timestamp, window: pd.Timedelta) -> pd.DataFrame:
    """Recency, frequency, spend and age, then the outcomes. Without amounts, each event is 1."""
    log = log.assign(day=log["date"].dt.normalize(), amount=log.get("amount", 1.0))
    past = log[log["date"] < cutoff].groupby("customer")
    after = log[log["date"].between(cutoff, cutoff + window, "left")].groupby("customer")
    rows = pd.DataFrame(
        {
            "recency": (cutoff - past["day"].max()).dt.days,
            "frequency": past["day"].nunique(),
            "spend": past["amount"].sum(),
            "age": (cutoff - past["day"].min()).dt.days,
        }
    )
    amount = after["amount"].sum().reindex(rows.index)
    return rows.assign(any=amount.notna(), amount=amount.fillna(0))


def catboost(log: pd.DataFrame, cutoff: pd.Timestamp, window: pd.Timedelta) -> pd.DataFrame:
    """With its defaults, on the same features at earlier cut-offs."""
    earlier = (hand_built(log, cutoff - k * window, window) for k in range(1, PEER_CUTOFFS + 1))
    train, now = pd.concat(rows for rows in earlier if len(rows)), hand_built(log, cutoff, window)
    names = ["recency", "frequency", "spend", "age"]
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    chance = CatBoostClassifier(**quiet).fit(train[names], train["any"].astype(int))
    amount = CatBoostRegressor(**quiet).fit(train[names], train["amount"])
    found = {"any": chance.predict_proba(now[names])[:, 1], "amount": amount.predict(now[names])}
    return pd.DataFrame(found)


def bg_nbd(now: pd.DataFrame, days: int, python: str, scratch: Path) -> pd.DataFrame:
    now.to_csv(given := scratch / "customers.csv")
    script, out = Path(__file__).with_name("log_peers.py"), scratch / "bg_nbd.csv"
    subprocess.run([python, script, given, str(days), out], check=True, capture_output=True)
    return pd.read_csv(out)


def ours(past: pd.DataFrame, days: int, outcome: str, budget: float, out: Path) -> pd.Series:
    asked = {"entity": "customer", "time": "date", "window": f"{days} days", "outcome": outcome}
    settings = {f"goal.{key}": value for key, value in asked.items()}
    model = workbench.run(past, out, settings=settings | {"models.budget": budget})
    answers = model.predict(past).set_index("customer")
    return answers["proba_yes" if outcome == "any" else "prediction"].rename(model.name)


def cached(path: Path, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        make().to_csv(path, index=False)
    return pd.read_csv(path)


def measured(name: str, back: int, given: argparse.Namespace, scratch: Path) -> list[dict]:
    case = CASES[name]
    log, window = case.read(given.folder), pd.Timedelta(days=case.days)
    # The day after an event, since that is where Workbench takes a log to end.
    cutoff = log["date"][log["date"] < log["date"].max().normalize() - back * window].max()
    cutoff = cutoff.normalize() + pd.Timedelta(days=1)
    past, now = log[log["date"] < cutoff], hand_built(log, cutoff, window)
    kept = given.folder / "peers" / f"{name}-{back}"
    peers = {"catboost": cached(kept.with_suffix(".cb"), lambda: catboost(past, cutoff, window))}
    if case.purchases:
        peers["bg_nbd"] = cached(
            kept.with_suffix(".bg"), lambda: bg_nbd(now, case.days, given.peer_python, scratch)
        )
    rows = []
    for column, outcome in (
        ("any", "any"),
        ("amount", "sum(amount)" if "amount" in log else "count"),
    ):
        found = ours(past, case.days, outcome, given.budget, scratch / f"{column}.workbench")
        sides = {"ours": found.loc[now.index]} | {n: each[column] for n, each in peers.items()}
        loss = log_loss if column == "any" else root_mean_squared_error
        losses = {side: loss(now[column], values) for side, values in sides.items()}
        row = {"log": name, "outcome": column, "back": back, "model": found.name}
        row |= {"loss": losses["ours"]} | {peer: losses["ours"] / losses[peer] for peer in peers}
        if column == "any":
            row |= {f"auc {side}": roc_auc_score(now[column], v) for side, v in sides.items()}
        print(
            {key: round(v, 3) if isinstance(v, float) else v for key, v in row.items()}, flush=True
        )
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--held-back", action="store_true")
    parser.add_argument("--budget", type=float, default=30)
    parser.add_argument("--cuts", type=int, default=2)
    given, rows = parser.parse_intermixed_args(), []
    warnings.simplefilter("ignore")
    for name in given.names or [n for n, c in CASES.items() if c.held_back == given.held_back]:
        for back in range(1, given.cuts + 1):
            with tempfile.TemporaryDirectory() as scratch:
                rows += measured(name, back, given, Path(scratch))
    ratios = pd.DataFrame(rows).set_index(["log", "outcome"]).filter(["catboost", "bg_nbd"])
    means = np.exp(np.log(ratios).groupby(["log", "outcome"], sort=False).mean())
    print("Our loss over the peer's:", means.round(3), sep="\n")
    print("Geometric mean:", np.exp(np.log(means).mean()).round(3).to_dict())
    print("Worst:", means.max().round(3).to_dict())


if __name__ == "__main__":
    main()
