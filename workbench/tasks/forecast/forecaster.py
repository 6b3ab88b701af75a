"""The next periods of a saved forecast, from its own history or from a newer one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError, nearest
from workbench.base.findings import Finding, Severity, at_least
from workbench.base.metrics import METRICS
from workbench.base.project import Project
from workbench.base.recipe import Output, Recipe
from workbench.base.text import count, number
from workbench.base.values import Result
from workbench.checks.decay import Decay
from workbench.checks.inspections import Inspection, merged, standing
from workbench.deploy.card import REFIT
from workbench.deploy.destination import predictions_file
from workbench.deploy.writer import as_text, with_times_as_text, write_frame
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.containers import file_digest
from workbench.tasks.forecast.backtest import Backtest, finished
from workbench.tasks.forecast.card import ForecastCard, load_forecast
from workbench.tasks.forecast.catalog import FORECAST_NEEDS
from workbench.tasks.forecast.checks import FORECAST_CHECKS, panel_findings
from workbench.tasks.forecast.evaluation import unknown_ahead
from workbench.tasks.forecast.history import History, Rows
from workbench.tasks.forecast.inputs import Inputs
from workbench.tasks.forecast.outlook import (
    Outlook,
    kept_apart,
    output_asked,
    series_table,
    spans_of,
)
from workbench.tasks.forecast.panel import Panel
from workbench.tasks.forecast.reconcile import Method
from workbench.tasks.forecast.review import REVIEW_CHECKS, past_forecasts, review, review_findings
from workbench.tasks.forecast.saving import save_forecast

FIRST_ROWS = 200
NEEDS_A_RACE = (
    "This forecast was saved without its backtests, so {} a new race: "
    "`workbench run PROJECT --point mean`."
)


class Forecasted(Result):
    """A file of forecasts in brief. `first` holds its first rows, under `header`.

    It was not `written` if a finding was too grave. `decay` is the verdict on the last forecast.
    """

    is_record = True

    run: str
    model: str
    out: str
    rows: int
    series: int
    header: list[str]
    first: list[list[str]]
    notes: list[str]
    history: str | None = None
    future: str | None = None
    output: Output = Output()
    written: bool = True
    findings: list[Finding] = []
    decay: Decay | None = None


@dataclass(frozen=True)
class Made:
    """`series` counts those in the `rows`, or behind their totals."""

    rows: pd.DataFrame
    series: int
    notes: list[str]
    findings: list[Finding] = field(default_factory=list)
    decay: Decay | None = None

    @property
    def warnings(self) -> list[str]:
        return [*map(str, at_least("warning", self.findings)), *self.notes]


@analysis("forecast", "Forecasting", ("output", "dismissed"))
def FORECAST(
    context: Context, *, run: str, model: str, out: str, history: str | None, future: str | None
) -> Forecasted:
    save_forecast(context, run, model)
    forecaster = Forecaster.open(context.home, context.recipe, context.progress)
    newer, plans = (Path(each) if each else None for each in (history, future))
    return forecaster.write(Path(out), newer, plans)


@dataclass(eq=False)
class Forecaster:
    """`recipe` is the forecast's own, and `current` the project's, which says what to write.

    Messages name an argument by putting its key into `spelling`.
    """

    project: Project
    card: ForecastCard
    recipe: Recipe
    current: Recipe
    saved_rows: pd.DataFrame
    saved_backtests: np.ndarray | None
    progress: Callable[[float, str], None]
    spelling: str

    @classmethod
    def open(
        cls,
        project: Project,
        current: Recipe,
        progress: Callable[[float, str], None] = lambda share, message: None,
        spelling: str = "`{}`",
    ) -> "Forecaster":
        card = load_forecast(project)
        if card.pretrained:
            card.pretrained.folder()  # so that a server does not start without them
        recipe = card.recorded_recipe()
        rows = _read(card.history_path(project))
        tried = _read(card.backtests_path(project)).to_numpy() if card.origins else None
        return cls(project, card, recipe, current, rows, tried, progress, spelling)

    def answer(self, tables: Mapping[str, Rows], **options: Any) -> tuple[pd.DataFrame, list[str]]:
        output = output_asked(self.current, **options)
        made = self.forecast(tables.get("history"), tables.get("future"), output=output)
        return made.rows, made.warnings

    def forecast(
        self,
        history: Rows | None = None,
        future: Rows | None = None,
        reading: Mapping[str, Any] | None = None,
        output: Output | None = None,
        checked: bool = False,
    ) -> Made:
        """`reading` says how `history` is laid out. A newer history is always `checked`."""
        notes, output = self._cautions(history is None), output or self.current.output
        known = History(self.card, self.recipe, self.saved_rows, notes)
        panel, wanted = known.panel(history, future, reading or {})
        self._require(panel, wanted, output)
        inputs, time = Inputs(panel), str(self.recipe.goal.time)
        lacking, method = self._lacking(panel, wanted), self.card
        if lacking.any():  # then the history of the totals is not known
            method = method.model_copy(update={"levels": []})
        predicted = method.forecast(inputs, panel.origins, self.progress)
        due = panel.due & wanted[:, None]
        if self._backtests:
            rows, said = Outlook(inputs, predicted, due, *self._backtests).table(time, output)
        else:
            bounds = _by_reaches(inputs, predicted, self.card.reaches)
            rows, said = series_table(panel, time, due, predicted, bounds, output), []
        if rows["lower"].isna().any():
            said.append("There were too few backtests to give intervals.")
        made = Made(rows, int(due.any(axis=1).sum()), [*notes, *said])
        if history is None and not checked:
            return made
        decay = None if history is None else self._review(method, inputs, wanted)
        found = [*panel_findings(panel, self.recipe), *review_findings(lacking, decay)]
        findings = standing(merged([Inspection(findings=found)]).findings, self.current)
        return replace(made, findings=[f for f in findings if not f.question], decay=decay)

    def _require(self, panel: Panel, wanted: np.ndarray, output: Output) -> None:
        """Refuse what cannot be had, before any model is fitted."""
        is_plain = output.per == "period" and not output.quantiles
        if not (self._backtests or (is_plain and output.by in (None, self.recipe.goal.series))):
            raise WorkbenchError(NEEDS_A_RACE.format("totals and quantiles need"))
        kept_apart(panel, output, self.card.mean)
        spans_of(panel, output.per)
        for name, (series, period) in unknown_ahead(panel, wanted).items():
            raise WorkbenchError(
                f"`{name}` is known ahead, and has no value for {panel.names[series]} at "
                f"{panel.label(period)}. Give the periods to forecast as "
                f"{self.spelling.format('future')}."
            )

    @cached_property
    def _saved(self) -> Panel:
        return History(self.card, self.recipe, self.saved_rows, []).panel(None, None, {})[0]

    def _lacking(self, panel: Panel, wanted: np.ndarray) -> np.ndarray:
        """Marks the series that a newer history does not have, and that had not ended."""
        if wanted.all():
            return ~wanted
        saved = self._saved
        running = pd.Index(saved.names)[saved.origins == saved.periods]
        return np.asarray(~wanted & pd.Index(panel.names).isin(running))

    @cached_property
    def _backtests(self) -> tuple[Backtest, np.ndarray] | None:
        """On the saved history, whatever a newer one says of the same periods."""
        if self.saved_backtests is None:
            return None
        card, panel = self.card, self._saved
        shape = len(card.origins), len(panel.values), panel.horizon
        if self.saved_backtests.size != np.prod(shape):
            raise WorkbenchError(f"{card.backtests_path(self.project)} is damaged. {REFIT}")
        test = Backtest(Inputs(panel), np.array(card.origins), METRICS[card.metric], card.mean)
        return test, self.saved_backtests.reshape(shape)

    def _review(self, method: Method, inputs: Inputs, wanted: np.ndarray) -> Decay:
        if not self._backtests:
            reason = NEEDS_A_RACE.format("judging the last one needs")
            return Decay(verdict="watch", severity="info", reason=reason)
        test, tried = self._backtests
        self.progress(0.9, "Scoring the last forecast")
        issued = past_forecasts(method, test.inputs, inputs, wanted)
        last = review(next(issued, None), test, tried)
        if last.verdict == "retrain":
            return last
        # The last forecast has seen some of any change, and so may hide it.
        first = review(next(issued, None), test, tried)
        return first if first.verdict == "retrain" else last

    def _cautions(self, is_own_history: bool) -> list[str]:
        recorded, cautions = self.card.recorded_recipe(), []
        if recorded.fingerprint(FORECAST_NEEDS) != self.current.fingerprint(FORECAST_NEEDS):
            cautions.append("The recipe has changed since the forecast was saved.")
        with suppress(OSError, WorkbenchError):
            if (
                is_own_history
                and file_digest(path := Path(self.current.data.path)) != self.card.digest
            ):
                cautions.append(
                    f"{path.name} has changed. To forecast from it, give it as "
                    f"{self.spelling.format('history')}."
                )
        return cautions

    def write(
        self,
        out: Path | None,
        history: Path | None = None,
        future: Path | None = None,
        reading: Mapping[str, Any] | None = None,
        fail_on: Severity | None = None,
    ) -> Forecasted:
        """Without `out`, to standard output. After a finding as grave as `fail_on`, nowhere."""
        inputs = filter(None, (history, future))
        destination = predictions_file(out, self.project, self.current, *inputs) if out else None
        made = self.forecast(history, future, reading, checked=bool(fail_on))
        rows, notes = made.rows, made.notes
        written = not (fail_on and at_least(fail_on, made.findings))
        if written and (formulas := write_frame(rows, destination)):
            notes.append(f"A spreadsheet would run {count(formulas, 'cell')} as a formula.")
        head = with_times_as_text(rows).head(FIRST_ROWS)
        figures = head.loc[:, "prediction":]
        shown = [
            head[n].map(number) if n in figures else as_text(head[n]).to_pylist() for n in head
        ]
        return Forecasted(
            run=self.card.run,
            model=self.card.model,
            out=str(out or "standard output"),
            rows=len(rows),
            series=made.series,
            header=list(rows),
            first=[list(row) for row in zip(*shown, strict=True)],
            notes=notes,
            history=str(history) if history else None,
            future=str(future) if future else None,
            output=self.current.output,
            written=written,
            findings=made.findings,
            decay=made.decay,
        )


def as_asked(recipe: Recipe, dismiss: Sequence[str], **output: Any) -> Recipe:
    """The recipe with the checks to pass over, and the keys of its `output` that are given."""
    known = [*(check.id for check in FORECAST_CHECKS), *REVIEW_CHECKS]
    for name in dismiss:
        if name.partition(":")[0] not in known:
            raise WorkbenchError(f"There is no check `{name}`. {nearest(name, known)}")
    changes = {"dismissed": [*recipe.dismissed, *dismiss]}
    return recipe.edit(changes | {"output": output_asked(recipe, **output).model_dump()})


def _read(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{path} is missing or damaged. {REFIT}") from error


def _by_reaches(inputs: Inputs, predicted: np.ndarray, reaches: list[float]) -> np.ndarray:
    """The bounds of a card that has no backtests."""
    origins = inputs.panel.origins
    widths = np.outer(inputs.noise[np.arange(len(origins)), origins - 1], reaches)
    if not (np.nan_to_num(predicted) % 1).any():
        widths = widths.round()
    lower = finished(inputs, (predicted - widths)[None], origins[None], False)[0]
    return np.array([lower, predicted + widths])
