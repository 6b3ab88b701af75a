"""Generated tables as they really are, from a law that fresh rows follow too."""

import numpy as np
import pandas as pd
from scipy.special import expit

SHOPS = {"north": 0.8, "south": -0.6, "east": 0.2, "None": -1.0, "北京": 0.5, 'Zoë\'s, "new"': 0.0}
WORDS = {
    "<b>good</b>": 0.3,
    "bad": -0.3,
    "很好": 0.2,
    "so &amp; so": 0.0,
    "late": -0.2,
    "kind": 0.0,
}
CODES, CUSTOMERS = 60, 150  # fresh rows of a grouped table have so many customers of their own
START, TRAINING_DAYS, FRESH_DAYS = pd.Timestamp("2023-01-02"), 400, 40


class World:
    def __init__(self, draw):
        self.draw, rng = draw, np.random.default_rng([draw.seed, 1])
        self.customers = CUSTOMERS * (4 if draw.sample else 1)
        self.codes = rng.normal(0, 0.4, CODES)
        self.loyalty = rng.uniform(-0.8, 0.8, 2 * self.customers)
        self.keys = np.array([draw.key.format(n) for n in rng.permutation(2**20)[:2400]])

    def training(self):
        rows = self._rows(self.draw.rows, 2, fresh=False)
        if self.draw.lone_level:
            rows.loc[len(rows) // 3, "shop"] = "annex"  # which sorts before the others
        return rows

    def fresh(self, count):
        return self._rows(count, 3, fresh=True)

    def _rows(self, count, stream, fresh):
        draw, rng = self.draw, np.random.default_rng([self.draw.seed, stream])

        def with_blanks(values, share):
            return pd.Series(values).mask(rng.random(count) < share)

        x, size = rng.uniform(-1.7, 1.7, count), np.exp(rng.uniform(-1, 2, count))
        shop, code = rng.choice(list(SHOPS), count), rng.integers(CODES, size=count)
        words, flag = rng.choice(list(WORDS), (count, 5)), rng.random(count) < 0.4
        customer = rng.integers(self.customers, size=count)
        customer += self.customers if fresh and draw.group else 0
        first, days = (TRAINING_DAYS, FRESH_DAYS) if fresh and draw.time else (0, TRAINING_DAYS)
        minutes = np.sort(rng.choice(days * 1440, count, replace=False)) + first * 1440
        hours = rng.integers(24 * 365, size=count)
        optional = {
            "code": (pd.Series(code).map("0{:02}-k".format), self.codes[code]),
            "flag": (flag, 0.5 * (flag - 0.4)),
            "note": (
                with_blanks([" ".join([*each, f"ref {k}"]) for k, each in enumerate(words)], 0.05),
                np.vectorize(WORDS.get)(words).sum(axis=1),
            ),
            "joined": (with_blanks(START - pd.to_timedelta(hours // 12, "D"), 0.05), 0),
            "zoned": (START.tz_localize("Europe/Berlin") + pd.to_timedelta(hours, "h"), 0),
            "order_id": ([f"O-{stream}{k:06}" for k in range(count)], 0),
            "constant": ("same", 0),
        }
        table = pd.DataFrame(
            {
                "x": x.round(4),
                "size": with_blanks(size.round(3), 0.08),
                "visits": rng.integers(0, 30, count),
                "shop": with_blanks(shop, 0.04),
                **{name: optional[name][0] for name in draw.columns},
            }
        )
        signal = 0.8 * x + 0.5 * (np.log(size) - 0.5) + np.vectorize(SHOPS.get)(shop)
        signal += sum(optional[name][1] for name in draw.columns)
        if draw.group or draw.related:
            table["customer"] = self.keys[customer]
            signal += self.loyalty[customer]
        if draw.time:
            table["at"] = START + pd.to_timedelta(minutes, "min")
        if draw.weight:
            table["weight"] = (rng.uniform(0.5, 1.5, count) * np.where(x > 0, 3, 1)).round(2)
        if draw.exposure:
            table["years"] = rng.uniform(0.2, 2, count).round(2)
        if draw.target != "none":
            table["y"] = self._target(signal, table.get("years", 1), rng)
        return table

    def _target(self, signal, years, rng):
        luck = rng.random(len(signal))
        match self.draw.target:
            case "amount":
                return (60 + 10 * (signal + rng.uniform(-0.8, 0.8, len(signal)))).round(2)
            case "count":
                return rng.poisson(4 * expit(signal) * years)
            case "yes or no":
                return np.where(luck < expit(2 * signal), "yes", "no")
            case "rare":
                return (luck < 0.07 * expit(2 * signal - 1)).astype(int)
        ranked = np.digitize(signal + rng.normal(0, 0.5, len(signal)), [-0.6, 0.6])
        return np.where(luck < 0.02, "odd", np.take(["low", "mid", "high"], ranked))

    def related(self):
        """It shows each customer's loyalty, through all the days of training and fresh rows."""
        rng = np.random.default_rng([self.draw.seed, 4])
        known = np.flatnonzero(rng.random(len(self.loyalty)) < 0.95)
        who = known if self.draw.related == "profiles" else rng.choice(known, 12 * len(known))
        table = pd.DataFrame(
            {
                "email": self.keys[who],
                "amount": (50 + 30 * self.loyalty[who] + rng.normal(0, 4, len(who))).round(2),
                "kind": rng.choice(["web", "phone", "None"], len(who)),
            }
        )
        table["amount"] = table.amount.mask(rng.random(len(who)) < 0.05)
        if self.draw.related == "events" and self.draw.time:
            minutes = rng.integers(-200 * 1440, (TRAINING_DAYS + FRESH_DAYS) * 1440, len(who))
            table["when"] = START + pd.to_timedelta(minutes, "min")
        return table
