"""What to forecast and how far, what is known ahead, and how rows become periods."""

from dataclasses import replace
from functools import partial
from typing import get_args

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import ChooseMany, Option
from screens.goal.form import GoalView
from screens.metrics import goal_text
from screens.settings import SettingsView
from screens.style import ACCENT, GOOD, QUIET, WARNING, failed, line, styled
from screens.view import Part, View
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import metrics_of
from workbench.base.recipe import Frequency
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.problem.analysis import PROBLEM
from workbench.tasks.forecast.backtest import aims_at_mean, forecast_metric
from workbench.tasks.forecast.catalog import PANEL_NEEDS
from workbench.tasks.forecast.panel import Panel, build_panel


def panel_in(part: Part) -> Panel:
    """The current recipe's series. May raise `Waiting`."""
    table, recipe = part.store.table, part.store.recipe
    key = (table, recipe.fingerprint([*PROBLEM, *PANEL_NEEDS]))
    return part.workspace.derived.get(build_panel, (table, recipe), key)


def _panel_or_why(part: Part) -> tuple[Panel | None, list[Text]]:
    try:
        panel = panel_in(part)
    except Waiting:
        return None, [styled("Counting…", QUIET)]
    except WorkbenchError as error:
        return None, [failed(str(error))]
    noun = panel.calendar.noun
    seasons = " and ".join(map(str, panel.seasons))
    said = (
        f"{count(len(panel.values), 'series', 'series')}, {panel.calendar.words} from "
        f"{panel.label(0)} to "
        f"{panel.label(panel.periods - 1)}, "
        + (f"repeating every {seasons} {noun}s." if seasons else "with no season.")
    )
    return panel, [styled(said), *(styled(note, QUIET) for note in panel.notes)]


def _worked_out(
    view: SettingsView, label: str, key: str, values: tuple[str, ...], hint: str, found: str
) -> Field:
    """A choice that is `found` from the rows until it is made."""
    unset = Option(None, f"worked out: {found}" if found else "worked out")
    return view.choice_field(label, f"forecast.{key}", [unset, *values], hint)


class ForecastGoalView(GoalView):
    KEPT_TASK = TaskType.FORECASTING
    COVERS = ("target, time, series, horizon, frequency, metric",)
    HELP = """A forecast continues each series for so many periods: the horizon. The series columns
    tell one shop, city or product from another; without any, there is one series.

    The periods are worked out from the times, without the days and hours that are closed. Order
    lines are added up by period. RMSSE and MASE are the error over that of repeating last season,
    so that series of any size count alike."""

    def show(self) -> None:
        self._panel, said = _panel_or_why(self)
        SettingsView.show(self)
        self.verdict.show(*said[:3])

    def fields(self) -> list[Field]:
        metric = forecast_metric(self.store.recipe)
        metrics = [
            Option(each.name, each.label, hint=each.line)
            for each in metrics_of(TaskType.FORECASTING)
        ]
        noun = self._panel.calendar.noun if self._panel else "period"
        scored = self.choice_field("Metric", "goal.metric", metrics, metric.line)
        return [
            self.text_field(
                "Question", "goal.question", "What you want to know, in your own words."
            ),
            self._target(),
            self._task_field(),
            self._time("When each value was observed."),
            self._series(),
            self._period(),
            self.number_field(
                "Horizon",
                "goal.horizon",
                "How many periods to look ahead.",
                shown=lambda n: count(n, noun),
            ),
            replace(scored, value=metric.label, aside="lower is better"),
            self._point(),
            self.number_field(
                "Success",
                "goal.success",
                f"The {metric.label} that would make the forecast worth using.",
                shown=partial(goal_text, metric),
            ),
        ]

    def _period(self) -> Field:
        found = self._panel.calendar.noun if self._panel else ""
        hint = "Rows are gathered into periods of this length."
        return _worked_out(self, "Period", "frequency", get_args(Frequency), hint, found)

    def _point(self) -> Field:
        recipe = self.store.recipe
        found = "mean" if aims_at_mean(recipe, forecast_metric(recipe)) else "median"
        hint = "Means add up over series and periods. A median is as often too high as too low."
        return _worked_out(self, "Point forecast", "point", ("mean", "median"), hint, found)

    def _series(self) -> Field:
        goal = self.store.recipe.goal
        options = [
            each for each in self._columns("")[:-1] if each.value not in (goal.target, goal.time)
        ]

        def put(names: list[str] | None = None) -> None:
            self.put("Series", "goal.series", names)

        def edit() -> None:
            self.shell.open(
                ChooseMany("Series", options, put, goal.series, "Space marks a column.")
            )

        hint = "The columns that tell one series from another, such as the shop and the product."
        return Field(
            "Series", ", ".join(goal.series), edit, hint, "" if goal.series else "one", put
        )


class PeriodsView(SettingsView):
    TITLE = "Periods"
    COVERS = ("season, missing and repeated periods", "backtest origins, holdout")
    HELP = """How rows become one value for each period of each series, and how forecasts are
    tested. A backtest forecasts from an earlier origin, knowing only what came before it. The
    holdout is the last horizon, which no backtest reaches."""

    def build(self) -> list[Widget]:
        self.verdict = Prose(classes="ruled bottom")
        return [*super().build(), self.verdict]

    def show(self) -> None:
        self._panel, said = _panel_or_why(self)
        super().show()
        self.verdict.show(*said)

    def fields(self) -> list[Field]:
        panel, holdout = self._panel, self.store.recipe.validation.holdout

        choice = partial(_worked_out, self)
        held = [Option(holdout or None, "the last horizon"), Option(0, "none")]
        gaps = "Zero, if a period with nothing to record has no row."
        found = "zero" if panel and panel.zeros else "unknown"
        return [
            self.number_field(
                "Season",
                "forecast.season",
                "In periods: 7 days, 12 months. 1 for none.",
                f"worked out: {panel.season}" if panel else "",
            ),
            choice(
                "Aggregation",
                "repeats",
                ("sum", "mean", "last"),
                "For one period of one series.",
                panel.repeats if panel else "",
            ),
            choice("Gaps", "gaps", ("unknown", "zero"), gaps, found if panel else ""),
            self.number_field(
                "Origins", "validation.folds", "Of the backtests. A few series get more."
            ),
            self.choice_field(
                "Holdout", "validation.holdout", held, "It is scored only when you ask."
            ),
        ]


class AheadView(View):
    TITLE = "Known when"
    COVERS = ("columns known ahead, future",)
    HELP = """A planned price or a holiday is known ahead: the models see its value in the period
    that they forecast, and you give those values when you forecast. The weather or the number of
    visitors is known only for the past, so the models see it up to the origin.

    A column that never changes within a series needs no answer. Until you answer, only a column's
    past is used."""

    def build(self) -> list[Widget]:
        self.ask, self.rows = Prose(), Rows()
        return [self.ask, self.rows]

    def show(self) -> None:
        panel, goal = panel_in(self), self.store.recipe.goal
        answers = dict.fromkeys(panel.past, line(("? ", WARNING), "only the past, for now"))
        answers |= dict.fromkeys(answers.keys() & set(goal.unavailable), styled("only the past"))
        answers |= dict.fromkeys(panel.ahead, styled("✓ ahead", GOOD))
        answers |= dict.fromkeys(
            set(panel.static) - set(goal.series), styled("one value for each series", QUIET)
        )
        names = sorted(answers)
        self.ask.show(
            line(
                "Is it known for the periods to come? ",
                ("a", ACCENT),
                " yes, ",
                ("x", ACCENT),
                " no.",
            )
            if names
            else None
        )
        self.rows.show(
            ["Column", "Known"],
            [(n, answers[n]) for n in names],
            names,
            "There are no other columns.",
        )

    def _answer(self, ahead: bool) -> None:
        if not isinstance(name := self.rows.key, str):
            raise WorkbenchError("There is no column here.")
        goal = self.store.recipe.goal
        changes = goal.answered([name], []) if ahead else goal.answered([], [name])
        self.store.edit(changes, f"mark {name} as known {'ahead' if ahead else 'for the past'}")

    @action("a", "mark this column as known ahead", footer="ahead")
    def known(self) -> None:
        self._answer(True)

    @action("x", "mark this column as known only for the past", footer="only the past")
    def not_known(self) -> None:
        self._answer(False)
