"""Setting up a search, with its cost before it starts."""

from collections.abc import Callable
from functools import partial

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.settings import SettingsView
from screens.style import ACCENT, ERROR, styled
from screens.widgets.form import Field
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Range, Tuning
from workbench.base.task_type import TaskType
from workbench.base.text import count, duration, score
from workbench.estimators.models.catalog import model_for, models
from workbench.models.tuning.cost import COST
from workbench.models.tuning.search import SEARCH
from workbench.models.tuning.space import (
    Space,
    Values,
    default_space,
    grid_of,
    is_fractional,
    parameters_of,
    parse_values,
    space_of,
    trial_count,
    written,
    written_value,
)
from workbench.store import Store

METHODS = [
    Option("grid", "grid", hint="Every combination. Thorough for one or two parameters."),
    Option("random", "random", hint="Settings drawn at random. Covers many parameters better."),
    Option("tpe", "TPE", hint="Optuna's: it learns from each trial where to look next."),
]
VALUES_HINT = "A list such as 4, 6, 8 or a range such as 0.01 to 10; add log to spread it by ratio."


class TuningView(SettingsView):
    TITLE = "Tuning"
    HELP = """Searches for a model's best parameters.

    A search cross-validates one model with many settings, on the race's folds. The
    holdout takes no part. Tuning comes last: better features and a blend usually gain more.

    The cost is estimated by timing three fits. A search that is cancelled keeps its trials and goes
    on from them. While a search is set up, every race includes its best setting."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return store.recipe.tuning is not None

    @property
    def tuning(self) -> Tuning | None:
        return self.store.recipe.tuning

    def fields(self) -> list[Field]:
        problem, tuning = self.problem, self.tuning
        model = Field(
            "Model",
            tuning.model if tuning else "",
            self.choose_model,
            "The model to tune. Backspace removes the search from the recipe.",
            "" if tuning else "none: press Enter to choose one",
            lambda: self.store.edit({"tuning": None}, "remove the search"),
        )
        if tuning is None:
            return [model]
        fields = [model, self.choice_field("Method", "tuning.method", METHODS, "How to search.")]
        if tuning.method != "grid":
            fields.append(self.number_field("Trials", "tuning.trials", "How many settings to try."))
        try:
            trials = trial_count(tuning, space_of(problem, tuning))
        except WorkbenchError as error:
            fields += [self._parameter(tuning, key, False) for key in tuning.space]
            return [*fields, Field("Search", styled("cannot start", ERROR), self.start, str(error))]
        fields += [self._parameter(tuning, key, True) for key in self._space()]
        fits = trials * len(problem.folds)
        plan = f"{count(trials, 'trial')} × {count(len(problem.folds), 'fold')} = {fits:,} fits"
        hint = "Enter starts it. It runs in the background, and ctrl+c stops it."
        return [
            *fields,
            Field("Search", styled(plan, ACCENT), self.start, hint),
            Field("Time", self._cost(fits), self.start, hint),
        ]

    def _cost(self, fits: int) -> str:
        slot = self.store.slot(SEARCH)
        if slot.value or slot.job:
            return "running" if slot.job else "done: see Trials"
        try:
            cost = self.need(COST)
        except Waiting:
            return (
                "unknown: R times it again" if self.store.slot(COST).error else "timing a few fits…"
            )
        time = duration(max(round(cost.seconds(fits)), 1))
        return f"{'over' if cost.at_least else 'about'} {time} on {count(cost.workers, 'core')}"

    def _space(self) -> Space:
        """As it stands in the recipe, even if it cannot be searched, so that it can be mended."""
        if self.tuning is None:
            raise WorkbenchError("Choose a model first.")
        return dict(self.tuning.space or default_space(self.problem, self.tuning.model))

    def _parameter(self, tuning: Tuning, key: str, searchable: bool) -> Field:
        space, hint = self._space(), VALUES_HINT
        if tuning.method == "grid" and isinstance(space[key], Range) and searchable:
            hint = f"The grid takes {written(grid_of(space)[key])}. {hint}"
        return Field(
            f"  {key}",
            written(space[key]),
            partial(self._ask_values, key),
            hint,
            reset=lambda: self.put("the space", "tuning.space", None),
        )

    def _ask_values(self, key: str) -> None:
        assert self.tuning
        problem, model, space = self.problem, self.tuning.model, self._space()
        suggested = space.get(key) or model_for(model, problem.task).space.get(key)

        def accept(typed: str) -> None:
            self._put_space(space | {key: parse_values(typed, is_fractional(problem, model, key))})

        default = parameters_of(problem, model).get(key)
        note = VALUES_HINT
        if default is not None:
            note += f" Untuned, it is {written_value(default)}."
        self.shell.open(Ask(key, accept, written(suggested) if suggested else "", note))

    def _put_space(self, space: dict[str, Values]) -> None:
        assert self.tuning
        # As a random search, so that a grid that has grown too large can be cut down in steps.
        space_of(self.problem, Tuning(model=self.tuning.model, method="random", space=space))
        self.put("the space", "tuning.space", space)

    def choose_model(self) -> None:
        def accept(model: str) -> None:
            self.store.edit({"tuning.model": model, "tuning.space": None}, f"tune {model}")

        current = self.tuning.model if self.tuning else None
        self.shell.open(pick_one_model(self.store, self.problem.task, accept, current))

    @action("s", "start the search", footer="search", when="tuning")
    def start(self) -> None:
        assert self.tuning
        space_of(self.problem, self.tuning)
        if self.store.slot(SEARCH).value is None:
            if timing := self.store.slot(COST).job:
                self.store.cancel(timing)  # it would only take cores from the search
            self.store.start(SEARCH)
        self.workspace.go("models", "Trials")

    @action("a", "add a parameter to the search", footer="add", when="tuning")
    def add_parameter(self) -> None:
        assert self.tuning
        space, known = self._space(), parameters_of(self.problem, self.tuning.model)
        options = [
            Option(key, key, "" if default is None else written_value(default))
            for key, default in known.items()
            if key not in space
        ]
        self.shell.open(Choose("Add a parameter", options, self._ask_values))

    @action("x", "take this parameter out of the search", footer="remove", when="tuning")
    def remove_parameter(self) -> None:
        space = self._space()
        key = self.form.field.label.strip() if self.form.field else ""
        if key not in space:
            raise WorkbenchError("Put the cursor on a parameter.")
        if len(space) == 1:
            raise WorkbenchError("A search needs one parameter. Add another first.")
        del space[key]
        self.put("the space", "tuning.space", space)


def pick_one_model(
    store: Store, task: TaskType, accept: Callable[[str], None], current: str | None
) -> Choose:
    """The models that have parameters, with the leaderboard's best under the cursor."""
    scores = {entry.model: score(entry.score) for entry in store.run.done} if store.run else {}
    lines = {
        name: each.line for name, each in models().items() if task in each.tasks and each.space
    }
    options = [Option(name, name, scores.get(name, ""), line) for name, line in lines.items()]
    return Choose(
        "Model", options, accept, current or next((n for n in scores if n in lines), None)
    )
