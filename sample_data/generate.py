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


def gym(people: int = 150) -> dict[str, pd.DataFrame]:
    """Members on the first of each month, whether they will stay away for it, and their visits."""
    rng, days = np.random.default_rng(4), pd.date_range("2024-01-01", "2024-12-31")
    keenness = rng.normal(-2.3, 0.6, people) + rng.normal(0, 0.09, (len(days), people)).cumsum(0)
    day, member = np.nonzero(rng.random(keenness.shape) < 0.4 / (1 + np.exp(-keenness)))
    visits = pd.DataFrame(
        {
            "member_id": member + 1,
            "day": days[day],
            "minutes": (60 + 12 * keenness[day, member] + rng.normal(15, 9, len(day))).astype(int),
            "activity": rng.choice(["weights", "swim", "class"], len(day), p=[0.5, 0.2, 0.3]),
        }
    )
    months = pd.date_range("2024-03-01", "2024-12-01", freq="MS")
    grid = pd.MultiIndex.from_product([months, np.arange(people) + 1], names=["month", "member_id"])
    came = grid.isin([*zip(visits.day.dt.to_period("M").dt.start_time, member + 1, strict=True)])
    plan = np.tile(rng.choice(["monthly", "yearly"], people), len(months))
    members = grid.to_frame(index=False).assign(plan=plan, stays_away=np.where(came, "no", "yes"))
    return {"members": members, "visits": visits}


def sales() -> pd.DataFrame:
    """Daily, of six shops. One opened late, and all are shut on a few days."""
    rng, days = np.random.default_rng(5), pd.date_range("2024-01-01", "2024-10-27")
    week, parts = np.array([-0.15, -0.2, -0.1, 0, 0.2, 0.4, -0.1])[days.day_of_week], []
    for shop, size in zip("ABCDEF", (220, 140, 90, 310, 60, 120), strict=True):
        level = np.log(size) + rng.normal(0, 0.012, len(days)).cumsum()
        mean = np.exp(level + week * rng.uniform(0.6, 1.3) + rng.normal(0, 0.05, len(days)))
        part = pd.DataFrame({"day": days, "shop": f"shop {shop}", "sold": rng.poisson(mean)})
        parts.append(part.iloc[180 * (shop == "F") :])
    table = pd.concat(parts).sort_values(["day", "shop"])
    return table[~table.day.isin(pd.to_datetime(["2024-03-29", "2024-05-01"]))]


if __name__ == "__main__":
    tables = {make.__name__: make() for make in (churn, houses, shoppers, sales)} | gym()
    for name, table in tables.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False)
