"""Forecasts of real panels by the command line's defaults, beside the best peer on each.

    python benchmarks/forecast.py FOLDER/tuning      # or FOLDER/held-back

Other flags go to `workbench run`, such as `--pretrained off` or `--budget 600`.

`forecast_panels.py` lays FOLDER out, and `forecast_peers.py` adds the forecasts of Chronos-2,
AutoETS, AutoTheta and seasonal naive. Errors are pooled over two origins, with each series divided
by its mean. `rmse` and `interval`, the Winkler score of the 90% intervals, are ratios to the best
peer's. `total` is the sum forecast over the sum observed. `cover` is the share of values inside
their intervals, and `total cover` that of the sums over all the series.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from terminal import WORKBENCH

KEYS = ["series", "date"]
MISS_COST = 20  # 2 / α, for intervals of 90%


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, parse_dates=["date"], low_memory=False)


def forecasts(cut: Path, flags: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of each series, and of their total."""
    future = read(cut / "future.csv")
    run = ["run", str(cut / "history.csv"), "--target", "y", "--time", "date", "--series", "series"]
    run += ["--horizon", str(future.date.nunique()), "--holdout", "0", "--out", "p", *flags]
    ahead = ["forecast", "p"]
    if known := list(future.columns.drop(KEYS)):
        run += ["--available", ",".join(known)]
        ahead += ["--future", str(cut / "future.csv")]
    each, total = [*ahead, "--out", "each.csv"], [*ahead, "--by", "none", "--out", "total.csv"]
    with tempfile.TemporaryDirectory() as folder:
        for command in (run, each, total):
            done = subprocess.run(
                [*WORKBENCH, *command], cwd=folder, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
        return read(Path(folder, "each.csv")), read(Path(folder, "total.csv"))


def beside_actual(actual: pd.DataFrame, found: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A period that is left out of a forecast, as closed, counts as a forecast of zero."""
    return actual.merge(found[[*keys, "prediction", "lower", "upper"]], "left", keys).fillna(0)


def cover(rows: pd.DataFrame) -> float:
    return float(rows.y.between(rows.lower, rows.upper).mean())


def scores(panel: Path, flags: list[str]) -> dict[str, object]:
    tried, totals, started = [], [], time.monotonic()
    for cut in sorted(panel.iterdir()):
        means = read(cut / "history.csv").groupby("series").y.mean().rename("scale")
        actual = read(cut / "actual.csv")[[*KEYS, "y"]].join(means, on="series")
        ours, total = forecasts(cut, flags)
        for name, found in [("workbench", ours), *read(cut / "peers.csv").groupby("by")]:
            tried.append(beside_actual(actual, found, KEYS).assign(by=name).query("scale > 0"))
        totals.append(beside_actual(actual.groupby("date").y.sum().reset_index(), total, ["date"]))
    rows = pd.concat(tried, ignore_index=True)
    missed = np.maximum(rows.lower - rows.y, rows.y - rows.upper).clip(lower=0)
    interval = ((rows.upper - rows.lower + MISS_COST * missed) / rows.scale).groupby(rows.by).mean()
    rmse = np.sqrt((((rows.prediction - rows.y) / rows.scale) ** 2).groupby(rows.by).mean())
    ours = rows[rows.by == "workbench"]
    return {
        "series": ours.series.nunique(),
        "rmse": rmse.workbench / rmse.drop("workbench").min(),
        "best peer": rmse.drop("workbench").idxmin(),
        "over chronos": rmse.workbench / rmse.chronos,
        "interval": interval.workbench / interval.drop("workbench").min(),
        "cover": cover(ours),
        "total": ours.prediction.sum() / ours.y.sum(),
        "total cover": cover(pd.concat(totals)),
        "seconds": round(time.monotonic() - started),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="these panels")
    (given, flags), found = parser.parse_known_args(), {}
    for panel in sorted(given.folder.resolve().iterdir()):
        if not given.only or panel.name in given.only:
            found[panel.name] = scores(panel, flags)
            print(panel.name, found[panel.name], flush=True)
    table = pd.DataFrame.from_dict(found, orient="index")
    print(table.round(3).to_string())
    for name in ("rmse", "over chronos", "interval"):
        mean = np.exp(np.log(table[name]).mean())
        print(f"{name}: geometric mean {mean:.3f}, worst {table[name].max():.3f}")
    for name in ("cover", "total cover"):
        each = table[name]
        print(f"{name}: mean {each.mean():.1%}, from {each.min():.1%} to {each.max():.1%}")


if __name__ == "__main__":
    main()
