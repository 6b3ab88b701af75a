"""The peers' forecasts of the panels in a folder, kept beside each as `peers.csv`.

    PEER/bin/python benchmarks/forecast_peers.py FOLDER

It needs `statsforecast` and `chronos-forecasting`, which want an environment of their own.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from chronos import Chronos2Pipeline
from statsforecast import StatsForecast
from statsforecast.models import AutoETS, AutoTheta, SeasonalNaive

KEYS = ["series", "date"]
STATISTICAL = {"ets": AutoETS, "theta": AutoTheta, "naive": SeasonalNaive}


def forecasts(cut: Path, chronos: Chronos2Pipeline) -> pd.DataFrame:
    panel = json.loads((cut / "panel.json").read_text())
    history = pd.read_csv(cut / "history.csv", parse_dates=["date"])
    future = pd.read_csv(cut / "future.csv", parse_dates=["date"])
    found = {}
    for name, model in STATISTICAL.items():
        fitter = StatsForecast([model(panel["season"], alias=name)], panel["frequency"])
        rows = fitter.forecast(
            panel["horizon"], history[[*KEYS, "y"]], level=[90], id_col="series", time_col="date"
        )
        found[name] = rows.set_index(KEYS)[[name, f"{name}-lo-90", f"{name}-hi-90"]]
    rows = chronos.predict_df(
        history,
        future if list(future) != KEYS else None,
        id_column="series",
        timestamp_column="date",
        target="y",
        prediction_length=panel["horizon"],
        quantile_levels=[0.05, 0.95],
        context_length=1024,
    )
    found["chronos"] = rows.set_index(KEYS)[["predictions", "0.05", "0.95"]]
    columns = ["prediction", "lower", "upper"]
    return pd.concat({n: each.set_axis(columns, axis=1) for n, each in found.items()}, names=["by"])


if __name__ == "__main__":
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    for described in sorted(Path(sys.argv[1]).rglob("panel.json")):
        if not (out := described.with_name("peers.csv")).exists():
            forecasts(described.parent, pipeline).to_csv(out)
            print(out, flush=True)
