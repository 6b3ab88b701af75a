"""Totals of real panels: their error beside a run on the summed table, the cover of their
intervals, and how often the verdict on the last forecast is an alarm.

    python benchmarks/totals.py DATA [--laid-out FOLDER] [--only NAME]

DATA has `panels/` and `superstore.csv`. FOLDER is one that forecast_panels.py wrote, whose panels
are then measured instead. Each panel is raced once, and then forecast from up to six later origins,
as `forecast --history` would. Nothing is known to have changed in these histories, so every alarm
counts as false. To see true ones, the values after the origin are multiplied.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

import workbench
from workbench.base.project import Project
from workbench.problem.context import Context
from workbench.tasks.forecast.card import load_forecast
from workbench.tasks.forecast.evaluation import Raced
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.intervals import BOUNDS
from workbench.tasks.forecast.outlook import Outlook
from workbench.tasks.forecast.panel import Panel, panel_of
from workbench.tasks.forecast.review import Issued, review
from workbench.tasks.forecast.totals import Groups

MOST_ORIGINS, MOST_SERIES = 6, 150
ALARMS = ("watch", "retrain")
SHIFTS = {"as it was": 1, "half": 0.5, "double": 2}


@dataclass
class Case:
    """Its rows have `date` and `y`."""

    name: str
    rows: pd.DataFrame
    series: list[str]
    horizon: int
    known: list[str] = field(default_factory=list)

    def summed(self, by: list[str]) -> "Case":
        how = {"y": "sum"} | dict.fromkeys(self.known, "mean")
        return replace(
            self, rows=self.rows.groupby([*by, "date"]).agg(how).reset_index(), series=by
        )


def shared_cases(data: Path) -> Iterator[Case]:
    for about in json.loads((data / "panels/panels.json").read_text()):
        rows = pd.read_csv(data / "panels" / about["file"], parse_dates=[about["time"]])
        rows = rows.rename(columns={about["time"]: "date", about["target"]: "y"})
        series, known = about["series"], [n for n in about["known"] if n in ("open", "promo")]
        rows = rows[rows.groupby(series).ngroup() < MOST_SERIES][[*series, "date", "y", *known]]
        rows = rows[rows.groupby(series).y.transform("size") == rows.date.nunique()]
        yield Case(about["file"].partition("_")[0], rows, series, about["horizon"], known)
    lines = pd.read_csv(data / "superstore.csv", sep=";", decimal=",", encoding_errors="replace")
    days = pd.to_datetime(lines["Order Date"], dayfirst=True)
    for name, series, period, horizon in (
        ("superstore, categories", ["Category"], "M", 3),
        ("superstore, 68 series", ["Region", "Sub-Category"], "M", 3),
        ("superstore, weeks", ["Category", "Region"], "W", 13),
    ):
        dates = days.dt.to_period(period).dt.start_time.rename("date")
        wide = lines.pivot_table("Sales", series, dates, "sum", fill_value=0)
        wide = wide.iloc[:, 1:-1] if period == "W" else wide
        yield Case(name, wide.stack().rename("y").reset_index(), series, horizon)


def laid_out_cases(folder: Path) -> Iterator[Case]:
    for cut in sorted(folder.glob("*/1")):
        parts = (pd.read_csv(cut / f"{n}.csv", parse_dates=["date"]) for n in ("history", "actual"))
        horizon = json.loads((cut / "panel.json").read_text())["horizon"]
        yield Case(cut.parent.name, pd.concat(parts)[["series", "date", "y"]], ["series"], horizon)


def forecasts(case: Case) -> list[tuple[Outlook, Panel]]:
    """From each later origin, with the panel as it was a horizon after."""
    dates = np.sort(case.rows.date.unique())
    later = int(np.clip(len(dates) // 3 // case.horizon, 1, MOST_ORIGINS))
    origins = len(dates) - case.horizon * np.arange(later, 0, -1)
    goal = {"time": "date", "series": case.series, "horizon": case.horizon, "available": case.known}
    settings = {f"goal.{key}": value for key, value in goal.items()} | {"models.budget": 600}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "p"))
        first = case.rows[case.rows.date < dates[origins[0]]]
        workbench.run(first, project.folder, target="y", settings=settings)
        card = load_forecast(project)
        raced = Raced.open(Context(project.read_recipe(), project), card.run)
        whole, made = panel_of(case.rows, raced.context.recipe), []
        whole = replace(whole, seasons=raced.panel.seasons)
        for origin in origins:
            panel = until(whole, origin)
            predicted = card.forecast(inputs := Inputs(panel), panel.origins)
            outlook = Outlook(inputs, predicted, panel.due, raced.test, raced.predicted(card.model))
            made.append((outlook, until(whole, origin + case.horizon)))
    return made


def until(panel: Panel, end: int) -> Panel:
    ahead = {name: each[:, : end + panel.horizon] for name, each in panel.ahead.items()}
    return replace(panel, values=panel.values[:, :end], ahead=ahead)


def totals(made: list[tuple[Outlook, Panel]], by: list[str], length: int) -> tuple[float, float]:
    """Of totals of so many periods: the RMSE, and the share that the intervals held."""
    errors, inside = [], []
    for outlook, after in made:
        spans = [range(k, k + length) for k in range(0, after.horizon, length)]
        forecast, (lower, upper) = outlook.totals(by, spans, BOUNDS)
        happened = Groups.of(outlook.inputs, by).sum(after.values[:, -after.horizon :])
        actual = np.column_stack([happened[:, span].sum(axis=1) for span in spans])
        errors.append(forecast - actual)
        inside.append((lower <= actual) & (actual <= upper))
    return float(np.sqrt(np.mean(np.square(errors)))), float(np.mean(inside))


def verdicts(made: list[tuple[Outlook, Panel]], factor: float) -> Iterator[str]:
    """After one period, and after the whole horizon."""
    for outlook, after in made:
        origin = outlook.inputs.panel.periods
        shifted = after.values * np.where(np.arange(after.periods) < origin, 1, factor)
        for end in (origin + 1, after.periods):
            inputs = Inputs(until(replace(after, values=shifted), end))
            issued = Issued(inputs, origin, outlook.predicted)
            decay = review(issued, outlook.test, outlook.tried)
            yield "cannot tell" if decay.severity == "info" else decay.verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--laid-out", type=Path)
    parser.add_argument("--only", default="")
    given, found, said = parser.parse_args(), {}, defaultdict(list)
    for case in laid_out_cases(given.laid_out) if given.laid_out else shared_cases(given.data):
        if given.only not in case.name:
            continue
        made, row = forecasts(case), {}
        groupings = {"total": [], "groups": case.series[:1]} if case.series[1:] else {"total": []}
        for name, by in groupings.items():
            error, row[f"{name}: cover"] = totals(made, by, 1)
            row[f"{name}, all periods: cover"] = totals(made, by, case.horizon)[1]
            row[f"{name}: over alone"] = error / totals(forecasts(case.summed(by)), by, 1)[0]
        row["series, all periods: cover"] = totals(made, case.series, case.horizon)[1]
        for name, factor in SHIFTS.items():
            said[name] += verdicts(made, factor)
        row["false alarms"] = sum(map(said["as it was"][-2 * len(made) :].count, ALARMS))
        found[case.name] = row | {"origins": len(made)}
        print(case.name, {name: round(each, 3) for name, each in row.items()}, flush=True)
    table = pd.DataFrame(found).T
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(3).T.to_string())
    print(pd.DataFrame({name: pd.Series(each).value_counts() for name, each in said.items()}))


if __name__ == "__main__":
    main()
