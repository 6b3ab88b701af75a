"""Writes the generated samples: `python -m sample_data.generate`. Nobody in them is real."""

from pathlib import Path

import numpy as np
import pandas as pd


def churn(rows: int = 1200) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    contract = rng.choice(["monthly", "one year", "two years"], rows, p=[0.55, 0.25, 0.2])
    months = np.minimum(rng.exponential(np.where(contract == "monthly", 16, 36)), 72).astype(int)
    fibre = rng.random(rows) < 0.45
    bill = np.round(rng.normal(np.where(fibre, 85, 45), 12).clip(15), 2)
    calls = rng.poisson(1.2, rows)
    risk = -2.4 + 1.5 * (contract == "monthly") + 1.6 * np.exp(-months / 8)
    risk += 0.025 * (bill - 60) + 0.9 * np.maximum(calls - 2, 0)
    age = pd.Series(rng.integers(18, 81, rows), dtype="Int64").mask(rng.random(rows) < 0.08)
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in rng.permutation(rows)],
            "age": age,
            "contract": contract,
            "months": months,
            "internet": np.where(fibre, "fibre", "DSL"),
            "monthly_bill": bill,
            "support_calls": calls,
            "churn": np.where(rng.random(rows) < 1 / (1 + np.exp(-risk)), "yes", "no"),
        }
    )


def houses(rows: int = 800) -> pd.DataFrame:
    rng = np.random.default_rng(2)
    levels = {"Centre": 0.35, "Harbour": 0.2, "Hills": 0.05, "Meadows": -0.1, "Works": -0.3}
    district = pd.Series(rng.choice(list(levels), rows))
    area = np.round(rng.lognormal(4.6, 0.35, rows))
    built = rng.integers(1900, 2021, rows)
    station = np.round(rng.gamma(2, 0.7, rows), 1)
    garden = rng.random(rows) < 0.4
    log_price = 8.6 + 0.85 * np.log(area) + district.map(levels) + 0.08 * garden
    log_price += 0.18 * ((built - 1965) / 60) ** 2 - 0.12 * np.log1p(station)
    return pd.DataFrame(
        {
            "district": district,
            "area_m2": area.astype(int),
            "rooms": np.maximum(np.round(area / 28 + rng.normal(0, 0.6, rows)), 1).astype(int),
            "built": built,
            "station_km": pd.Series(station).mask(rng.random(rows) < 0.05),
            "garden": np.where(garden, "yes", "no"),
            "price": np.exp(log_price + rng.normal(0, 0.1, rows)).round(-2).astype(int),
        }
    )


def shoppers(rows: int = 600) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    typical = np.array([[48, 18, 6, 12], [12, 110, 22, 8], [20, 40, 14, 60], [3, 35, 140, 20]])
    values = typical[rng.choice(4, rows, p=[0.35, 0.2, 0.25, 0.2])] * rng.lognormal(
        0, 0.22, (rows, 4)
    )
    columns = ["visits_a_year", "basket_value", "days_since_visit", "discounted_percent"]
    return pd.DataFrame(np.maximum(values.round(), 1).astype(int), columns=columns)


if __name__ == "__main__":
    for make in (churn, houses, shoppers):
        make().to_csv(Path(__file__).with_name(f"{make.__name__}.csv"), index=False)
