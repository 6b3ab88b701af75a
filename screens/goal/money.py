"""Weights, exposure and constraints, for those who ask for them."""

from screens.dialogs.choose import Choose, Option
from screens.settings import SettingsView
from screens.widgets.form import Field
from workbench.store import Store

WAYS = {"up": "never lowers it", "down": "never raises it"}


class MoneyView(SettingsView):
    TITLE = "Money, risk"
    COVERS = ("weight, exposure, offset", "monotone constraints")
    HELP = """A weight says how much each row counts, in fitting and in every score: a survey's
    weights, or the size of a loan. An exposure is what a count or an amount builds up over, such as
    the years that a policy ran. Models then learn a rate, and predict it times the exposure.
    Neither column is a feature, and rows where one is empty or zero are left out.

    A monotone constraint makes the prediction move only one way as a column rises, whatever the
    other columns hold. Models that cannot promise that are left out of the race, and the
    leaderboard says what the constraints cost."""

    @classmethod
    def applies(cls, store: Store) -> bool:
        return store.recipe.goal.target is not None

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        goal = store.recipe.goal
        return bool(goal.weight or goal.exposure or goal.monotone)

    def fields(self) -> list[Field]:
        goal, kinds = self.store.recipe.goal, self.store.table.kinds
        numbers = [n for n, kind in kinds.items() if kind == "numeric" and n != goal.target]
        options: list[Option | str] = [Option(None, "none"), *numbers]
        weight = "How much each row counts, in fitting and in every score."
        exposure = "The prediction is a rate times this column, such as the years insured."
        hint = "The prediction, or the positive class's probability, may only move one way."
        return [
            self.choice_field("Weight", "goal.weight", options, weight),
            self.choice_field("Exposure", "goal.exposure", options, exposure),
            Field(
                "Monotone",
                ", ".join(f"{name} {way}" for name, way in goal.monotone.items()),
                lambda: self._choose_column(numbers),
                hint,
                "" if goal.monotone else "none",
                lambda: self.put("Monotone", "goal.monotone", None),
            ),
        ]

    def _choose_column(self, numbers: list[str]) -> None:
        goal, steps = self.store.recipe.goal, self.store.recipe.steps
        derived = [name for step in steps if (name := getattr(step, "name", None))]
        names = [
            n for n in dict.fromkeys([*numbers, *derived]) if n not in (goal.weight, goal.exposure)
        ]
        options = [Option(name, name, goal.monotone.get(name, "")) for name in names]
        self.shell.open(Choose("The column to constrain", options, self._choose_way))

    def _choose_way(self, name: str) -> None:
        given = self.store.recipe.goal.monotone

        def accept(way: str | None) -> None:
            ways = {key: each for key, each in (given | {name: way}).items() if each}
            self.put("Monotone", "goal.monotone", ways)

        options = [
            *(Option(way, way, f"more {says}") for way, says in WAYS.items()),
            Option(None, "free"),
        ]
        self.shell.open(
            Choose(f"The prediction, as {name} rises", options, accept, given.get(name, "up"))
        )
