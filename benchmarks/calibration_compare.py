"""How often Compare's intervals cover and its tests raise a false alarm, on generated tables.

Run with `python benchmarks/calibration_compare.py [--repeats N] [--seed N] [WORD ...]`, where the
words pick settings by name. Each repeat draws two tables: one whose arms differ by a known amount,
for the intervals, and one whose arms do not, for the tests.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import signal, special, stats

from workbench.checks.sample_ratio import DOUBTFUL
from workbench.data.compare.allocation import allocation
from workbench.data.compare.comparison import ALPHA, Scale
from workbench.data.compare.contrasts import Inference, infer, textbook_tests
from workbench.data.compare.estimation import lifts
from workbench.data.compare.facts import both_tests_hold
from workbench.data.compare.pair import Pair
from workbench.data.compare.samples import Samples

LIFT = 0.5
SIZES = (50, 500, 5_000)
QUANTILES = stats.norm.ppf((np.arange(2_000) + 0.5) / 2_000)


@dataclass(frozen=True)
class Law:
    """`of(z, factor)` turns standard Gaussian noise into values whose mean is `mean * factor`."""

    of: Callable[[np.ndarray, np.ndarray], np.ndarray]
    mean: float
    scale: Scale = "mean"


def rate(share: float) -> Law:
    return Law(lambda z, factor: 1.0 * (special.ndtr(z) < share * factor), share, "rate")


def lognormal(sigma: float) -> Law:
    return Law(lambda z, factor: factor * np.exp(sigma * z), math.exp(sigma**2 / 2))


def mostly_zero(share: float) -> Law:
    """A `share` of the rows is exponential, and the rest is zero."""
    return Law(lambda z, factor: factor * np.maximum(-np.log(special.ndtr(-z) / share), 0), share)


LAWS = {
    "Gaussian": Law(lambda z, factor: factor * (5 + z), 5),
    "lognormal": lognormal(1),
    "very skewed": lognormal(1.5),
    "75% zeros": mostly_zero(0.25),
    "95% zeros": mostly_zero(0.05),
    "rate of 30%": rate(0.3),
    "rate of 2%": rate(0.02),
    "four levels": Law(lambda z, _: np.digitize(z, [-0.3, 0.6, 1.8]), math.nan, "mix"),
}

# A design gives a table of `arm`, standard Gaussian noise `z`, and perhaps `unit` and `day`.
Table = dict[str, np.ndarray]
Design = Callable[[np.random.Generator, int], Table]


def plain(*shares: float) -> Design:
    def draw(rng: np.random.Generator, rows: int) -> Table:
        arm = np.searchsorted(np.cumsum(shares), (np.arange(rows) + 0.5) / rows)
        return {"arm": arm, "z": rng.normal(size=rows)}

    return draw


def grouped(groups: Callable[[int], int], uneven: float = 0, within: bool = False) -> Design:
    """Half of the variance lies between groups. If `within`, each group is in both arms."""

    def draw(rng: np.random.Generator, rows: int) -> Table:
        many = groups(rows)
        weights = rng.lognormal(0, uneven, many)
        extra = rng.choice(many, rows - 2 * many, p=weights / weights.sum())
        unit = np.concatenate([np.arange(many), np.arange(many), extra])
        arm, shared = unit % 2, rng.normal(size=many)[unit]
        if within:
            arm = np.concatenate([np.repeat([0, 1], many), rng.integers(2, size=len(extra))])
            shared = 0.8 * shared + 0.6 * rng.normal(size=(many, 2))[unit, arm]
        z = (shared + rng.normal(size=rows)) / math.sqrt(2)
        return {"arm": arm, "z": z, "unit": unit}

    return draw


def drifting(rng: np.random.Generator, periods: int, correlation: float) -> np.ndarray:
    shocks = rng.normal(size=periods)
    shocks[1:] *= math.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks)


def in_time(layout: str, correlation: float) -> Design:
    def draw(rng: np.random.Generator, rows: int) -> Table:
        day, z = np.arange(rows), drifting(rng, rows, correlation)
        arm = {"by lot": rng.permutation(rows) % 2, "weekly": day // 7 % 2}.get(layout)
        if arm is None:
            arm = 2 * day // rows
        if layout == "two series":
            day, z[rows // 2 :] = day % (rows // 2), drifting(rng, rows // 2, correlation)
        return {"arm": arm, "z": z, "day": day}

    return draw


def fortnight(rng: np.random.Generator, rows: int) -> Table:
    """Rows drawn by lot on 14 days, whose ups and downs both arms share.

    As for any experiment, the truth is the effect on those days, which `population` stands for.
    """
    day, levels = rng.integers(14, size=rows), 0.5 * drifting(rng, 14, 0.7)
    z = levels[day] + math.sqrt(0.75) * rng.normal(size=rows)
    population = np.add.outer(levels, math.sqrt(0.75) * QUANTILES).ravel()
    return {"arm": rng.permutation(rows) % 2, "z": z, "day": day, "population": population}


def panel(rng: np.random.Generator, rows: int) -> Table:
    """The same ten groups before and after, with ups and downs that they all share."""
    day, unit = np.divmod(np.arange(rows), 10)
    parts = drifting(rng, day[-1] + 1, 0.7)[day], rng.normal(size=10)[unit], rng.normal(size=rows)
    arm = 2 * day // (day[-1] + 1)
    return {"arm": arm, "z": sum(parts) / math.sqrt(3), "day": day, "unit": unit}


SOME = ("Gaussian", "lognormal", "rate of 30%")
# Each design, and the laws that it is tried with.
DESIGNS: dict[str, tuple[Design, tuple[str, ...]]] = {
    "plain rows": (plain(0.5, 0.5), tuple(LAWS)),
    "plain rows, 90:10": (plain(0.9, 0.1), tuple(LAWS)),
    "four arms": (plain(0.25, 0.25, 0.25, 0.25), (*SOME, "75% zeros", "rate of 2%")),
    "6 groups": (grouped(lambda _: 6), SOME),
    "15 uneven groups": (grouped(lambda _: 15, uneven=1), SOME),
    "groups of 5 rows": (grouped(lambda rows: rows // 5, uneven=1), tuple(LAWS)),
    "pairs": (grouped(lambda rows: rows // 2, within=True), (*SOME, "rate of 2%")),
    "10 groups in both arms": (grouped(lambda _: 10, within=True), SOME),
    "before and after, 0.5": (in_time("before", 0.5), SOME),
    "before and after, 0.95": (in_time("before", 0.95), SOME),
    "two series, 0.8": (in_time("two series", 0.8), SOME),
    "weekly switches, 0.8": (in_time("weekly", 0.8), ("Gaussian", "four levels")),
    "by lot in time, 0.9": (in_time("by lot", 0.9), ("Gaussian",)),
    "a fortnight": (fortnight, ("Gaussian", "rate of 2%")),
    "groups before and after": (panel, ("Gaussian",)),
}
SETTINGS = {
    f"{name}; {law}; {rows:,} rows": (design, LAWS[law], rows)
    for name, (design, laws) in DESIGNS.items()
    for law in laws
    for rows in SIZES
}
PROMISED = {
    "compare: difference covers": 1 - ALPHA,
    "compare: lift covers": 1 - ALPHA,
    "compare: false alarm": ALPHA,
    "compare: z false alarm": ALPHA,
    "compare: Welch false alarm": ALPHA,
    "compare: KS false alarm": ALPHA,
    "compare: sample-ratio false alarm": DOUBTFUL,
}


def outcomes(rng: np.random.Generator, setting: str) -> Iterator[tuple[str, bool | None]]:
    """What happened in one repeat, or None where Compare showed nothing."""
    design, law, rows = SETTINGS[setting]

    def compared(table: Table, lift: float) -> list[tuple[Samples, Inference]]:
        """Each arm against the first, as `compare_values` has it, less the plots."""
        arm, values = table["arm"], law.of(table["z"], 1 + lift * (table["arm"] > 0))
        names = [name if name in table else None for name in ("unit", "day")]
        whole = Samples(values, 1 * (arm > 0), table.get("unit"), table.get("day"), *names)
        pairs = [whole.only(np.isin(arm, [0, k])) for k in range(1, arm.max() + 1)]
        found = [(each, infer(each, law.scale, ALPHA / len(pairs))) for each in pairs]
        return [each for each in found if not each[1].unsupported]

    if law.scale != "mix":
        table = design(rng, rows)
        shown, base, other = compared(table, LIFT), law.mean, law.mean * (1 + LIFT)
        if "population" in table:
            base, other = (law.of(table["population"], each).mean() for each in (1, 1 + LIFT))
        covers = [x.interval[0] <= other - base <= x.interval[1] for _, x in shown]
        yield "difference covers", all(covers) if covers else None
        ends = filter(None, (lifts(Pair(each, law.scale), found) for each, found in shown))
        covers = [each["lift_low"] <= other / base - 1 <= each["lift_high"] for each in ends]
        yield "lift covers", all(covers) if covers else None
    table = design(rng, rows)
    shown = compared(table, 0)
    alarms = [found.p_value < ALPHA / table["arm"].max() for _, found in shown]
    yield "false alarm", any(alarms) if alarms else None
    if shown and shown[0][1].independent and law.scale != "mix" and table["arm"].max() == 1:
        samples, found = shown[0]
        tests = textbook_tests(samples, law.scale)
        yield "KS false alarm", tests["ks_p"] < ALPHA
        if both_tests_hold(found.test, samples.rows.min(), samples.values.mean()):
            yield "z false alarm", tests["z_p"] < ALPHA
            yield "Welch false alarm", tests["welch_p"] < ALPHA
    if law is LAWS["Gaussian"] and "day" not in table:  # the same rows, or groups, drawn by lot
        units = table.get("unit", np.arange(rows))
        drawn = pd.DataFrame({"arm": 1 * (rng.random(rows) < 0.3)[units], "unit": units})
        if drawn["arm"].nunique() == 2:
            split = allocation(drawn, "arm", "70:30", "unit")
            yield "sample-ratio false alarm", split.p_value < DOUBTFUL


def measure_setting(setting: str, repeats: int, seed: int) -> list[dict]:
    rng, seen = np.random.default_rng([seed, crc32(setting.encode())]), defaultdict(list)
    for _ in range(repeats):
        for what, happened in outcomes(rng, setting):
            seen[f"compare: {what}"] += [] if happened is None else [happened]
    return [
        {
            "what": what,
            "setting": setting,
            "promised": PROMISED[what],
            "measured": float(np.mean(shown)) if shown else math.nan,
            "shown": len(shown) / repeats,
            "repeats": repeats,
        }
        for what, shown in seen.items()
    ]


def measure(repeats: int, seed: int) -> list[dict]:
    """A row for each figure in each setting. `measured` is NaN if it was never shown."""
    return [row for setting in SETTINGS for row in measure_setting(setting, repeats, seed)]


def falls_short(row: dict, level: float = 0.01) -> bool:
    """Whether it misses the promise by more than simulation error. 92% passes for 95%."""
    shown = round(row["shown"] * row["repeats"])
    if not shown:
        return False
    covers = row["promised"] > 0.5
    wrong = round(shown * (1 - row["measured"] if covers else row["measured"]))
    allowed = 0.08 if covers else row["promised"]
    return bool(stats.binom.sf(wrong - 1, shown, allowed) < level)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for setting in SETTINGS:
        if all(word in setting for word in given.words):
            for row in measure_setting(setting, given.repeats, given.seed):
                figures = f"{row['measured']:.3f} of {row['shown']:4.0%} shown"
                mark = "  MISS" * falls_short(row)
                print(f"{setting:52} {row['what'][9:]:25} {figures}{mark}", flush=True)


if __name__ == "__main__":
    main()
