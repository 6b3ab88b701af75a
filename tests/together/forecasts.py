"""Generated series on a drawn calendar, and what must hold of any forecast of them."""

import io
import sys
import warnings
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from click.testing import CliRunner

import workbench
from tests.server import serving
from workbench.cli.main import commands

HORIZON = 3
DAYS = pd.date_range("2024-02-05", periods=91)
HOURS = pd.date_range("2024-03-18", periods=24 * 28, freq="h")  # Europe's clocks change in both
CALENDARS = {
    "days": DAYS,
    "no Sundays": DAYS[DAYS.day_of_week < 6],
    "opening hours": HOURS[(HOURS.hour >= 9) & (HOURS.hour < 15) & (HOURS.day_of_week < 5)],
    "weeks": pd.date_range("2020-06-01", periods=60, freq="W-MON"),
    "paydays": pd.date_range("2021-01-01", periods=70, freq="SMS"),
    "months": pd.date_range("2019-01-01", periods=50, freq="MS"),
    "lines": DAYS,
}
SPELLINGS = {"weeks": ["%G-W%V", "%G%V"], "months": ["%Y%m", "%b %Y", "01/%m/%Y"]}
ZONES = ["Europe/Berlin", "Europe/London", "America/New_York", "Asia/Kolkata", "Pacific/Auckland"]
FIGURES = ["prediction", "lower", "upper"]


@dataclass
class Drawn:
    kind: str
    rows: pd.DataFrame
    following: pd.DatetimeIndex
    rng: np.random.Generator


def draw(seed):
    rng, kind = np.random.default_rng(seed), list(CALENDARS)[seed % len(CALENDARS)]
    every = CALENDARS[kind][: len(CALENDARS[kind]) - rng.integers(6)]
    shops = []
    for shop in "abc"[: rng.integers(2, 4)]:
        at = every[:-HORIZON]
        if kind == "lines":
            at = at.repeat(rng.poisson(12, len(at)))
            at += pd.to_timedelta(rng.integers(8 * 3600, 20 * 3600, len(at)), "s")
        sold = rng.poisson(rng.integers(40, 200), len(at)) / 2
        shops.append(pd.DataFrame({"shop": shop, "at": at, "sold": sold}))
    rows = pd.concat(shops).sort_values(["at", "shop"], ignore_index=True)
    return Drawn(kind, rows, every[-HORIZON:], rng)


def trained(rows, project, time="at"):
    rows.to_csv(f"{project}.csv", index=False)
    goal = {"goal.time": time, "goal.series": ["shop"], "goal.horizon": HORIZON}
    settings = goal | {"models.names": ["seasonal_mean"]}
    workbench.run(Path(f"{project}.csv"), Path(project), target="sold", settings=settings)
    return workbench.load(project)


def wide(rows):
    spelt = rows.assign(at=rows["at"].astype("str"))
    return spelt.pivot(index="shop", columns="at", values="sold").reset_index()


def same_figures(first, second):
    np.testing.assert_allclose(first[FIGURES], second[FIGURES], 1e-9)


def any_zone_spelling_or_layout_gives_the_same(drawn, plain):
    rows, at, rng = drawn.rows, drawn.rows["at"], drawn.rng
    zone = rng.choice(ZONES).item()
    zoned = trained(rows.assign(at=at.dt.tz_localize(zone)), "zoned").forecast()
    same_figures(zoned, plain)
    assert list(pd.DatetimeIndex(zoned["at"]).tz_localize(None)) == list(plain["at"])
    spelling = rng.choice(SPELLINGS.get(drawn.kind, ["%d.%m.%Y %H:%M:%S"])).item()
    shuffled = rows.assign(at=at.dt.strftime(spelling)).sample(frac=1, random_state=rng)
    same_figures(trained(shuffled[["sold", "at", "shop"]], "spelt").forecast(), plain)
    if drawn.kind == "months":
        parts = rows.drop(columns="at").assign(year=at.dt.year, month=at.dt.month)
        found = trained(parts, "parts", "year,month").forecast()
        same_figures(found, plain)
        assert list(found["month"]) == list(plain["at"].dt.month)
    if drawn.kind != "lines":
        found = trained(wide(rows[:-9]), "wide").forecast(wide(rows))
        assert list(found["at"]) == list(plain["at"])
        same_figures(trained(wide(rows), "whole wide").forecast(), plain)


def two_parts_equal_the_whole(drawn):
    rows, rng = drawn.rows, drawn.rng
    cut = int(len(rows) * rng.uniform(0.8, 0.9))
    saved = trained(rows[:cut], "first part")
    whole = saved.forecast(rows)
    assert list(whole["at"][:HORIZON]) == list(drawn.following)
    for start in (cut, cut - rng.integers(1, 30)):
        pd.testing.assert_frame_equal(saved.forecast(rows[start:]), whole)
    return rows[cut:], whole


def every_way_out_agrees(newer, expected):
    newer.to_csv("newer.csv", index=False)
    result = CliRunner().invoke(commands, ["forecast", "first part", "--history", "newer.csv"])
    with serving(Path("first part")) as client:
        body = {"history": pd.read_csv("newer.csv").to_dict("records")}
        served = pd.DataFrame(client.post("/predict", json=body).json()["predictions"])
    for found in (pd.read_csv(io.StringIO(result.stdout)), served):
        same_figures(found, expected)
        assert list(pd.to_datetime(found["at"])) == list(expected["at"])


def hold(seed):
    """It writes to the current folder."""
    drawn = draw(seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        plain = trained(drawn.rows, "plain").forecast()
        assert list(plain["at"]) == list(drawn.following) * drawn.rows.shop.nunique()
        any_zone_spelling_or_layout_gives_the_same(drawn, plain)
        every_way_out_agrees(*two_parts_equal_the_whole(drawn))


if __name__ == "__main__":
    for each in range(int(sys.argv[1])):
        with TemporaryDirectory() as folder, chdir(folder):
            hold(each)
        print(each, "holds")
