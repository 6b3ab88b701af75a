"""The goal, as a form whose every field has a default with a reason."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, Option, column_options
from screens.dialogs.payoff import PayoffDialog
from screens.goal.log_start import log_dialog, offer_line, proposed_log, start_log
from screens.goal.picture import TargetPicture
from screens.metrics import direction, goal_text
from screens.settings import SettingsView
from screens.style import QUIET, failed, line
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS, Metric
from workbench.base.task_type import TaskType
from workbench.base.text import number, percent
from workbench.problem.derived_target import target_changes
from workbench.problem.goal import (
    label_shares,
    scale_of,
    suggest_loss,
    suggest_target,
    suggest_task,
)
from workbench.problem.problem import Problem
from workbench.store import Store
from workbench.tasks.catalog import task_for

# These were chosen for one target and task, and would be wrong for another.
FIRST_ROWS = 10_000
FOLLOWERS = ("metric", "positive", "success", "transform", "threshold", "payoff", "better", "cost")
FOLLOWERS_OF_AMOUNTS = ("exposure", "monotone", "power", "quantile")
DERIVE = Option(..., "a new column…", "from an expression")
SEVERAL = Option(..., "several columns…", "such as a year and a month")
PARAMETERS = {
    "tweedie": ("Power", "power", "Between 1, as for counts, and 2, as for amounts without zeros."),
    "pinball": ("Quantile", "quantile", "At 0.9, nine rows in ten stay below the prediction."),
}


class GoalView(SettingsView):
    TITLE = "Goal"
    KEPT_TASK: ClassVar[TaskType | None] = None  # if a new target does not suggest a new one
    COVERS: ClassVar[tuple[str, ...]] = (
        "target, task, metric, positive class",
        "log scale for the target",
        "latency",
    )
    HELP = """Say what you want to predict and how good is good enough, before you see any score.
    Every field has a default, so you can press n at once.

    Set a group column when several rows belong to one customer, patient or site, and a time column
    when the model will predict the future. Both change how rows are split, so that the score is
    the one you will get in use."""

    @classmethod
    def applies(cls, store: Store) -> bool:
        return not store.recipe.goal.entity

    def build(self) -> list[Widget]:
        self.verdict = Prose(classes="ruled bottom")
        self.as_log: dict[str, Any] = {}  # the recipe changes to propose
        self.picture = TargetPicture()
        return [Split(*super().build(), self.picture), self.verdict]

    def show(self) -> None:
        scale = self.derive(scale_of, self.store.table)
        self._problem: Problem | None = None
        try:
            self._problem = self.problem
            rows = line(("Rows   ", QUIET), _rows_in_use(self._problem))
        except Waiting:
            rows = line(("Rows   counting…", QUIET))
        except WorkbenchError as error:
            rows = failed(str(error))
        if self.store.lacks_sample:
            rows = line(("Rows   drawing the sample…", QUIET))
        self.as_log = proposed_log(self)
        super().show()
        size = None if self.store.table.logged else line(("Scale  ", QUIET), scale.verdict)
        self.verdict.show(offer_line(self.as_log), size, rows)
        self.picture.show_target(self)

    @action("e", "predict what each entity of this log does next", footer="log", when="as_log")
    def accept_log(self) -> None:
        start_log(self.store, self.as_log)

    @action("", "treat the table as a log of events: entity, window, outcome")
    def ask_log(self) -> None:
        self.shell.open(log_dialog(self))

    def _suggested_task(self) -> tuple[TaskType, str]:
        table, goal = self.store.table, self.store.recipe.goal
        target = goal.target if goal.target in table.kinds else None
        return self.derive(suggest_task, table, target, goal.is_amount)

    def _likely_metric(self, task: TaskType) -> Metric:
        """While the rows are being counted."""
        goal, first = self.store.recipe.goal, self.store.table.frame.head(FIRST_ROWS)
        classes = first[goal.target].nunique() if goal.target in first else 0
        return METRICS.get(goal.metric or "") or METRICS[task.default_metric(classes)]

    def fields(self) -> list[Field]:
        goal, classes = self.store.recipe.goal, self._problem.classes if self._problem else []
        task = goal.task or self._suggested_task()[0]
        metric = self._problem.metric if self._problem else self._likely_metric(task)
        question = "What you ask, in your own words. It heads the report."
        fields = [
            self.text_field("Question", "goal.question", question),
            self._target(),
            self._task_field(),
        ]
        if not self.store.task.has_target:
            return fields
        fields.append(self._metric(task, metric))
        if metric.name in PARAMETERS:
            label, key, hint = PARAMETERS[metric.name]
            usual = number(getattr(METRICS[metric.name], key))
            fields.append(self.number_field(label, f"goal.{key}", hint, usual))
        if len(classes) == 2:
            fields.append(self._positive(classes))
        if task.predicts_number and not metric.power:
            fields.append(self._scale())
        return [
            *fields,
            self.number_field(
                "Success",
                "goal.success",
                f"The {metric.label} that would make the model worth using. Decide it now: "
                "afterwards, any score looks like the one you wanted.",
                shown=partial(goal_text, metric),
            ),
            self._column(
                "Group column",
                "goal.group",
                "If rows share a customer, patient or site, keep each on one side of every split.",
            ),
            self._time(
                "If the model will predict the future, train on the past and score what follows."
            ),
            self.number_field(
                "Latency allowed",
                "goal.latency_ms",
                "The longest that one prediction may take, in milliseconds.",
                unset="any",
                shown=lambda value: f"{number(value)} ms",
            ),
        ]

    def _columns(self, none: str) -> list[Option]:
        return [*column_options(self.store.table.kinds), Option(None, none)]

    def _column(self, label: str, key: str, hint: str) -> Field:
        options = [o for o in self._columns("none") if o.value != self.store.recipe.goal.target]
        return self.choice_field(label, key, [options[-1], *options[:-1]], hint)

    def _time(self, hint: str) -> Field:
        goal, put = self.store.recipe.goal, partial(self.put, "Time column", "goal.time")
        kinds = self.store.table.without_time.as_read.kinds
        own = [each for each in column_options(kinds) if each.value != goal.target]

        def join(parts: list[str]) -> None:
            put(",".join(parts))

        def accept(chosen: Any) -> None:
            if chosen is not SEVERAL.value:
                put(chosen)
                return
            note = "Space marks each part: a year and a month, or a date and an hour."
            self.shell.open(
                ChooseMany("Time columns", own, join, (goal.time or "").split(","), note)
            )

        options = [each for each in self._columns("none")[:-1] if each.value != goal.target]
        edit = partial(
            Choose, "Time column", [Option(None, "none"), *options, SEVERAL], accept, goal.time
        )
        return Field(
            "Time column",
            goal.time or "",
            edit,
            hint,
            "" if goal.time else "none",
            lambda: put(None),
        )

    def _start_over(
        self, label: str, target: str | None, task: TaskType | None, definition: str = ""
    ) -> None:
        recipe, derived = self.store.recipe, self.store.table.derived
        goal = recipe.goal
        if derived and (definition or target != goal.target):  # or it would stay, as a feature
            recipe = recipe.edit({"steps": [s for s in recipe.steps if s != derived[1][-1]]})
        changes: dict[str, object] = {
            f"goal.{key}": None for key in (*FOLLOWERS, *FOLLOWERS_OF_AMOUNTS)
        }
        changes["goal.unavailable"] = [name for name in goal.unavailable if name != target]
        changes |= {
            f"goal.{r}": None for r in ("group", "time", "weight") if getattr(goal, r) == target
        }
        changes |= {"goal.target": target, "goal.task": task}
        if (chosen := task_for(task)) is not self.store.task:
            changes |= {"models.names": None, "models.params": None, "tuning": None}
            changes |= dict.fromkeys(self.store.task.own_keys)
            changes |= chosen.proposal(self.store.table, goal.model_copy(update={"target": target}))
        changes |= target_changes(recipe, definition) if definition else {}
        if definition and changes["goal.target"] in self.store.table.as_read.frame:
            raise WorkbenchError(f"There is a column `{changes['goal.target']}`. Use another name.")
        self.store.apply(recipe.edit(changes), label)

    def _target(self) -> Field:
        target = self.store.recipe.goal.target
        suggested, why = self.derive(suggest_target, self.store.table)

        kept = self.KEPT_TASK
        derived = self.store.table.derived
        written = derived[1][-1].summary() if derived else ""

        def derive(definition: str) -> None:
            self._start_over("derive the target", None, kept, definition or " ")

        def choose(name: Any) -> None:
            if name is DERIVE.value:
                note = "Such as late = arr_delay > 15. No model sees the columns that it reads."
                self.shell.open(Ask("A new column as the target", derive, written, note))
                return
            if name != target:
                self._start_over("change the target", name, kept if name else TaskType.CLUSTERING)
            self.store.suggested = None

        def edit() -> None:
            *columns, none = self._columns("none: find segments")
            options = [*columns, DERIVE, none]
            self.shell.open(Choose("Target", options, choose, target))

        aside = ""
        if target is None:
            aside = "none"
        elif target == suggested == self.store.suggested and not derived:
            aside = f"suggested: {why}"
        return Field("Target", written or target or "", edit, "The column to predict.", aside)

    def _current_task(self) -> TaskType:
        return self.KEPT_TASK or self.store.recipe.goal.task or self._suggested_task()[0]

    def _choose_task(self, chosen: TaskType | None) -> None:
        if (chosen or self._suggested_task()[0]) != self._current_task():
            target = self.store.recipe.goal.target or suggest_target(self.store.table)[0]
            self._start_over(
                "change the task", None if chosen == TaskType.CLUSTERING else target, chosen
            )

    def ask_task(self, task: TaskType) -> None:
        """With the cursor on this one."""
        if self.store.recipe.goal.entity:
            raise WorkbenchError(f"For {task}, first set Who to none: the table is now a log.")
        options = [Option(each, each, each.line) for each in TaskType]
        self.shell.open(Choose("Task", options, self._choose_task, task))

    def _task_field(self) -> Field:
        task, (suggested, why) = self._current_task(), self._suggested_task()
        return Field(
            "Task",
            task,
            partial(self.ask_task, task),
            f"Suggested: {suggested}, because {why}.",
            task.line,
            partial(self._choose_task, None),
        )

    def _metric(self, task: TaskType, metric: Metric) -> Field:
        options = [Option(m.name, m.label, hint=m.line) for m in METRICS.values() if m.task == task]
        goal, aside = self.store.recipe.goal, direction(metric)
        if goal.metric is None and (
            suited := self.derive(suggest_loss, self.store.table, goal.target)
        ):
            better = METRICS[suited[0]]
            aside = (
                f"suggested: {suited[1]}"
                if better == metric
                else f"{suited[1]}: try {better.label}"
            )
            if better.task != task:
                options.append(Option(better.name, better.label, "as a number", better.line))

        def choose(name: str | None) -> None:
            changes: dict[str, object] = {"goal.metric": name, "goal.success": None}
            changes |= {"goal.power": None, "goal.quantile": None}
            if name and METRICS[name].power:
                changes |= {
                    "goal.task": TaskType.REGRESSION,
                    "goal.transform": None,
                    "goal.positive": None,
                }
            if name == "profit":
                classes = self.problem.classes
                if len(classes) != 2:
                    raise WorkbenchError("Profit needs a target with two classes.")
                if self.store.recipe.goal.payoff is None:
                    changes["goal.payoff"] = {"tp": 1, "fp": -1}
                self.shell.open(PayoffDialog(self.store, classes))
            if name != metric.name:
                self.store.edit(changes, "change the metric")

        return Field(
            "Metric",
            metric.label,
            lambda: self.shell.open(Choose("Metric", options, choose, metric.name)),
            metric.line,
            aside,
            lambda: choose(None),
        )

    def _scale(self) -> Field:
        hint = "Models learn the log, and scores stay in the target's own units. It harms RMSE "
        hint += "as often as it helps, so compare the two in Runs."
        options = [Option(None, "as it is"), Option("log", "log")]
        return self.choice_field("Target scale", "goal.transform", options, hint)

    def _positive(self, classes: list[str]) -> Field:
        shares = self.derive(label_shares, self.store.table, self.store.recipe.goal.target)
        options = [Option(c, c, f"{percent(shares.get(c, 0))} of the file") for c in classes]
        hint = "The class you would act on. Precision, recall and the threshold are about it."
        field = self.choice_field("Positive class", "goal.positive", options, hint)
        return replace(field, value=classes[1], aside=options[1].aside)


def _rows_in_use(problem: Problem) -> str:
    aside = len(problem.y_holdout)
    held = f", and {aside:,} set aside as a holdout" if aside else ""
    if gap := len(problem.y_all) - len(problem.y) - aside:
        held = f", {gap:,} left as a gap{held}"
    return " ".join([f"{len(problem.y):,} to learn from{held}.", *problem.notes[:2]])
