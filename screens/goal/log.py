"""The goal of a log: who, when, the window and the outcome."""

from functools import partial

from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option, column_options
from screens.goal.form import FOLLOWERS, FOLLOWERS_OF_AMOUNTS, GoalView
from screens.goal.log_start import leave_log, time_columns
from screens.widgets.form import Field
from workbench.base.text import percent
from workbench.sources.log.entities import idle_share
from workbench.store import Store

# The fields of an ordinary goal that follow from these.
DERIVED = ("Target", "Task", "Group column", "Time column")
OUTCOMES = [
    Option("any", "any", "whether it has an event"),
    Option("none", "none", "whether it has none, as in churn"),
    Option("count", "count", "how many events it has"),
]
MOSTLY_IDLE = 0.25  # of the rows


class LogGoalView(GoalView):
    COVERS = ("entity, time, window, outcome, active lately",)
    HELP = """The table is a log: each row is an event of some entity, such as a customer's order.
    It is cut at a series of times. At each, an entity's past is summed up from the events before,
    and its outcome is what it did in the window after. Data shows the rows that this makes.

    A window that has not ended gives no row. Folds and the holdout leave a whole window between
    what a model learns from and what it is scored on.

    Entities that left long ago are easy to predict, and flatter the score. Active keeps only those
    with an event lately, in training and in predictions."""

    @classmethod
    def applies(cls, store: Store) -> bool:
        return bool(store.recipe.goal.entity)

    def fields(self) -> list[Field]:
        question, *rest = (each for each in super().fields() if each.label not in DERIVED)
        kinds = self.store.table.events.as_read.kinds
        times = column_options(kinds, time_columns(kinds))
        time = self.choice_field("When", "goal.time", times, "When each event happened.")
        return [question, self._who(), time, self._window(), self._outcome(), self._active(), *rest]

    def _who(self) -> Field:
        entity = self.store.recipe.goal.entity
        options = column_options(self.store.table.events.as_read.kinds)
        options.append(Option(None, "none: the table is no log"))

        def choose(name: str | None) -> None:
            if name:
                self.put("Who", "goal.entity", name)
            else:
                leave_log(self.store)

        edit = partial(Choose, "Who", options, choose, entity)
        hint = "The entity: whose each event is. Each one gets a prediction."
        return Field("Who", entity or "", edit, hint, reset=lambda: choose(None))

    def _ask_again(self, label: str, changes: dict[str, str]) -> None:
        """A metric or a threshold was chosen for another outcome."""
        unset = dict.fromkeys(f"goal.{key}" for key in (*FOLLOWERS, *FOLLOWERS_OF_AMOUNTS))
        if self.store.recipe.edit(changes) != self.store.recipe:
            self.store.edit(unset | changes, label)

    def _window(self) -> Field:
        window = self.store.recipe.goal.window or ""
        hint = "How far ahead to look, such as 30 days or 6 months."

        def put(typed: str) -> None:
            self._ask_again("change the window", {"goal.window": typed or window})

        return Field("Window", window, partial(Ask, "Window", put, window, hint), hint)

    def _outcome(self) -> Field:
        goal, kinds = self.store.recipe.goal, self.store.table.events.kinds
        numbers = [n for n in kinds if kinds[n] == "numeric" and n not in (goal.entity, goal.time)]
        options = [*OUTCOMES, *(Option(f"sum({n})", f"sum({n})") for n in numbers)]

        def put(outcome: str) -> None:
            self._ask_again("change the outcome", {"goal.outcome": outcome})

        aside = next((each.aside for each in options if each.value == goal.outcome), "")
        edit = partial(Choose, "Outcome", options, put, goal.outcome)
        hint = "What to predict of each entity's next window."
        return Field("Outcome", goal.outcome or "", edit, hint, aside)

    def _active(self) -> Field:
        hint = "Keep only the entities with an event within so long, such as 1 year."
        idle, length = self.derive(idle_share, self.store.table)
        offer = f"; {percent(idle)} are idle for {length}" if idle >= MOSTLY_IDLE else ""
        return self.text_field("Active", "goal.active", hint, f"all{offer}")
