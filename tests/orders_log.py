"""A generated log of orders, whose customers buy at their own rates until they leave."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2021-01-04")
ASKED = {"goal.entity": "customer", "goal.time": "date", "goal.window": "60 days"}


def orders_log(seed=0, customers=150, days=600):
    """`status` and `segment` are written with hindsight, and `shipped` is filled in later."""
    rng = np.random.default_rng(seed)
    joins, rates = rng.uniform(0, 0.7 * days, customers), rng.gamma(2, 1 / 50, customers)
    leaves = np.minimum(joins + rng.exponential(days, customers), days)
    who = np.repeat(np.arange(customers), 1 + rng.poisson(rates * (leaves - joins)))
    day = np.floor(rng.uniform(joins[who], leaves[who]))
    orders = pd.DataFrame(
        {
            "customer": [f"person{k:04}@example.org" for k in who],
            "date": START + pd.to_timedelta(day, "D"),
            "amount": (rng.gamma(4, 5, customers)[who] * rng.gamma(9, 1 / 9, len(who))).round(2),
            "channel": np.array(["web", "shop", "phone"])[(who + day.astype(int)) % 3],
            "segment": np.where(leaves[who] < days, "lost", "loyal"),
        }
    ).sort_values("date", kind="stable", ignore_index=True)
    is_last = orders.date == orders.groupby("customer").date.transform("max")
    shipped = orders.date + pd.Timedelta(days=9)
    return orders.assign(
        status=np.where(is_last & (orders.segment == "lost"), "cancelled", "delivered"),
        shipped=shipped.where(shipped <= orders.date.max()),
    )
