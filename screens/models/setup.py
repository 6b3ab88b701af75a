"""The options of the race."""

import tomllib
from functools import partial
from typing import Any

from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.models.picker import BUDGET_HINT, ask_budget, pick_models
from screens.settings import SettingsView
from screens.widgets.form import Field
from workbench.base.errors import WorkbenchError
from workbench.base.text import duration
from workbench.estimators.models.catalog import models
from workbench.estimators.models.parameters import by_own_names
from workbench.models.candidates import check_parameters, given_names, shape_of
from workbench.problem.problem import Problem
from workbench.store import Store


class SetupView(SettingsView):
    TITLE = "Setup"
    COVERS = ("class weights, parameters, Dask cluster",)
    HELP = """Which models race, for how long, and with what options. Every model stops growing by
    itself when more would not help, so parameters rarely need setting; to search for them, use
    Tuning.

    With a Dask scheduler, folds and tuning trials run on its workers. The table must still fit in
    the memory of this machine and of each worker."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        choice = store.recipe.models
        return bool(choice.params or choice.class_weight or store.scheduler)

    def fields(self) -> list[Field]:
        problem, store = self.problem, self.store
        names = store.recipe.models.names
        return [
            Field(
                "Models",
                ", ".join(names or ()),
                partial(pick_models, store, problem.task),
                "The default portfolio is varied on purpose: different mistakes blend well.",
                "" if names else "default portfolio",
                lambda: self.put("Models", "models.names", None),
            ),
            Field(
                "Budget",
                duration(store.recipe.models.budget),
                partial(ask_budget, store),
                BUDGET_HINT,
                reset=lambda: self.put("Budget", "models.budget", None),
            ),
            *self.task_fields(problem),
        ]

    def task_fields(self, problem: Problem) -> list[Field]:
        fields = []
        if problem.classes:
            hint = "Balanced makes rare classes count as much as common ones. It raises their "
            hint += "recall but distorts the probabilities; moving the threshold is often enough."
            options = [Option(None, "none"), Option("balanced", "balanced")]
            fields.append(self.choice_field("Class weights", "models.class_weight", options, hint))
        own = [self._own(name) for name in given_names(self.store.recipe)]
        return [*fields, self._parameters(problem), *own, self._scheduler()]

    def _own(self, name: str) -> Field:
        def refuse() -> None:
            raise WorkbenchError("Change it in Python, with workbench.run(estimators=…).")

        return Field(
            name,
            str(self.store.recipe.models.params[name].get("estimator", "")),
            refuse,
            "Your own estimator, from Python. It races beside the others; reset takes it out.",
            reset=lambda: self.put(name, f"models.params.{name}", None),
        )

    def _parameters(self, problem: Problem) -> Field:
        every, own = self.store.recipe.models.params, given_names(self.store.recipe)
        given = {name: params for name, params in every.items() if name not in own}
        suited = [name for name, spec in models().items() if problem.task in spec.tasks]
        options = [Option(name, name, _written(given.get(name, {}))) for name in suited[1:]]

        def ask(model: str) -> None:
            def accept(typed: str) -> None:
                params = _parsed(typed)
                check_parameters(problem, model, params)
                self.put(f"{model} parameters", f"models.params.{model}", params or None)

            spec = models()[model]
            usual = {
                k: v for k, v in spec.defaults(shape_of(problem)).items() if k in spec.parameters
            }
            now = usual | by_own_names(spec, given.get(model, {}))
            more = ", ".join(key for key in spec.parameters if key not in now)
            note = f"Now: {_written(now)}."
            if more:
                note += f" Also: {more}."
            self.shell.open(
                Ask(f"{model} parameters", accept, _written(given.get(model, {})), note)
            )

        return Field(
            "Parameters",
            "; ".join(f"{model}: {_written(params)}" for model, params in given.items()),
            partial(Choose, "Parameters of", options, ask),
            "Fix a model's parameters, as in: depth = 4, iterations = 500",
            "" if given else "each model's defaults",
            lambda: self.put("Parameters", "models.params", {n: every[n] for n in own} or None),
        )

    def _scheduler(self) -> Field:
        address = self.store.scheduler or ""
        hint = "A Dask scheduler, such as tcp://10.0.0.5:8786, for folds and tuning trials. The "
        hint += "table must still fit in one machine's memory. It is not saved with the project."

        def put(typed: str = "") -> None:
            self.store.scheduler = typed or None

        edit = partial(Ask, "Cluster", put, address, hint)
        return Field("Cluster", address, edit, hint, "" if address else "this machine", put)


def _written(params: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} = {str(value).lower() if isinstance(value, bool) else repr(value)}"
        for key, value in params.items()
    )


def _parsed(typed: str) -> dict[str, Any]:
    try:
        params: dict[str, Any] = tomllib.loads(f"params = {{{typed.rstrip(', ')}}}")["params"]
    except (tomllib.TOMLDecodeError, RecursionError):
        raise WorkbenchError("Write them as: depth = 4, weights = 'uniform'") from None
    return params
