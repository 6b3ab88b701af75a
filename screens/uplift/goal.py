"""The treatment and its outcome, and which columns were known before it."""

from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.goal.form import GoalView
from screens.settings import SettingsView
from screens.style import ACCENT, ERROR, GOOD, QUIET, failed, line, styled
from screens.view import Part, View
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.costs import costs_in
from workbench.base.errors import WorkbenchError, listed
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.tasks.uplift.roles import arm_names
from workbench.tasks.uplift.study import Study, build_study
from workbench.tasks.uplift.task import STUDY_NEEDS


def study_in(part: Part) -> Study:
    """The current recipe's arms and columns. May raise `Waiting`."""
    table, recipe = part.store.table, part.store.recipe
    key = (table, recipe.fingerprint(STUDY_NEEDS))
    return part.workspace.derived.get(build_study, (table, recipe), key)


def _study_or_why(part: Part) -> tuple[Study | None, Text]:
    try:
        study = study_in(part)
    except Waiting:
        return None, styled("Comparing the arms…", QUIET)
    except WorkbenchError as error:
        return None, failed(str(error))
    arms, columns = study.arms.names, study.columns
    left_out = f"; left out: {listed(columns.left_out, 3)}" if columns.left_out else ""
    return study, styled(f"{len(arms)} arms, {count(len(columns.used), 'column')}{left_out}.")


class UpliftGoalView(GoalView):
    KEPT_TASK = TaskType.UPLIFT
    COVERS = ("treatment, control, assigned by lot, cost, whom to treat",)
    HELP = """Uplift models predict how much a treatment changes the target for each row, and so
    whom to treat. That is not who is likeliest to buy or to leave: some would anyway.

    The treatment is a column of 2 to 10 arms, and effects are against its control. If the arms
    were not drawn by lot, effects are adjusted for the other columns, and hold only if nothing else
    decided both the arm and the outcome.

    The cost and the direction can be changed after the race, with no refit."""

    def show(self) -> None:
        self._study, said = _study_or_why(self)
        SettingsView.show(self)
        self.verdict.show(said)

    def fields(self) -> list[Field]:
        study = self._study
        assigned = [
            Option("random", "random", "by lot, as in an experiment"),
            Option("observed", "observed", "by choice or circumstance"),
        ]
        lot = "A column that differs by arm is left out after a lot, and otherwise adjusted for."
        better = self.choice_field(
            "Better", "goal.better", ["higher", "lower"], "Lower for the likes of churn or a cost."
        )
        classes = study.problem.classes if study else []
        return [
            self.text_field("Question", "goal.question", "What you want to know, in your words."),
            replace(self._target(), hint="The outcome that the treatment is meant to change."),
            self._task_field(),
            self._treatment(),
            self._control(),
            _or_else(self.choice_field("Assigned", "goal.assigned", assigned, lot), "not said"),
            *([self._positive(classes)] if classes else []),
            _or_else(better, f"suggested: {study.arms.better}" if study else ""),
            self._cost(),
            self._column("Group column", "goal.group", "If rows share a customer or a shop."),
            self._time("Train on the past, and value the policy on what follows."),
            self._column("Weight", "goal.weight", "How much each row counts."),
        ]

    def _treatment(self) -> Field:
        goal = self.store.recipe.goal
        options = [each for each in self._columns("")[:-1] if each.value != goal.target]

        def choose(name: str) -> None:
            if name != goal.treatment:
                changes = dict.fromkeys(["goal.control", "goal.assigned", "goal.cost"])
                self.store.edit(changes | {"goal.treatment": name}, "change the treatment")

        edit = partial(Choose, "Treatment", options, choose, goal.treatment)
        return Field("Treatment", goal.treatment or "", edit, "The column that names each arm.")

    def _control(self) -> Field:
        arms = self.derive(arm_names, self.store.table, self.store.recipe.goal.treatment)
        field = self.choice_field("Control", "goal.control", arms, "The arm of the untreated.")
        return _or_else(field, f"suggested: {self._study.arms.names[0]}" if self._study else "")

    def _cost(self) -> Field:
        cost, put = self.store.recipe.goal.cost, partial(self.put, "Cost", "goal.cost")
        if isinstance(cost, dict):
            written = "; ".join(f"{arm}={each:g}" for arm, each in cost.items())
        else:
            written = f"{cost:g}" if cost else ""
        hint = "In the target's units: 2 to treat, against 50 a sale, is 0.04. Or ARM=N; ARM=N."

        def accept(typed: str) -> None:
            changed = costs_in(typed.split(";")) if typed else None
            if self._study:  # which refuses a cost that cannot be meant
                self._study.arms.policy(self.store.recipe.edit({"goal.cost": changed}).goal)
            put(changed)

        edit = partial(Ask, "Cost of treating a row", accept, written, hint)
        return Field("Cost", written, edit, hint, "" if cost else "none", lambda: put(None))


def _or_else(field: Field, unset: str) -> Field:
    return field if field.value else replace(field, aside=unset)


class BeforeView(View):
    TITLE = "Known when"
    COVERS = ("columns known before the treatment, other outcomes",)
    HELP = """Only what was known before the treatment can say whom to give it. Another outcome, or
    anything that the treatment changed, hides part of the effect and is unknown when you choose.

    A column is left out if it and the target occur only with each other, or if it differs between
    arms that were drawn by lot. No test finds every such column, so read the list. Your answer
    stands over any test."""

    def build(self) -> list[Widget]:
        self.ask, self.rows, self.verdict = Prose(), Rows(), Prose(classes="ruled bottom")
        return [self.ask, self.rows, self.verdict]

    def show(self) -> None:
        (study, said), goal = _study_or_why(self), self.store.recipe.goal
        kinds = self.store.table.kinds
        answers = {n: Text() for n in kinds if kinds[n] not in ("id", "empty")}
        if study:
            columns = study.columns
            answers |= dict.fromkeys(columns.used, styled("taken to be", QUIET))
            answers |= dict.fromkeys(columns.differing, styled("taken to be; the arms differ"))
            answers |= dict.fromkeys(columns.outcomes, styled("✗ another outcome", ERROR))
            answers |= dict.fromkeys(columns.changed, styled("✗ the treatment changed it", ERROR))
        answers |= dict.fromkeys(goal.available, styled("✓ yes", GOOD))
        answers |= dict.fromkeys(goal.unavailable, styled("✗ no", ERROR))
        names = [name for name in answers if name not in (goal.target, goal.treatment)]
        keys = (("a", ACCENT), " yes, ", ("x", ACCENT), " no.")
        self.ask.show(line("Was it known before the treatment? ", *keys))
        self.rows.show(["Column", "Known"], [(name, answers[name]) for name in names], names)
        self.verdict.show(said)

    def _answer(self, is_known: bool) -> None:
        if not isinstance(name := self.rows.key, str):
            raise WorkbenchError("There is no column here.")
        answered = self.store.recipe.goal.answered
        changes = answered(known=[name]) if is_known else answered(unknown=[name])
        self.store.edit(changes, f"mark {name} as from {'before' if is_known else 'after'}")

    @action("a", "mark this column as known before the treatment", footer="before")
    def before(self) -> None:
        self._answer(True)

    @action("x", "mark this column as from after the treatment", footer="after")
    def after(self) -> None:
        self._answer(False)
