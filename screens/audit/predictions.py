"""Which columns hold the actual values and the predictions, and how to read them."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from screens.audit.form import AuditForm
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, ChooseMany, Option, column_options
from screens.dialogs.files import PickFile
from screens.goal.form import FOLLOWERS, FOLLOWERS_OF_AMOUNTS
from screens.widgets.form import Field
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Holds
from workbench.base.task_type import SUPERVISED, TaskType
from workbench.problem.goal import label_shares
from workbench.store import Store
from workbench.tasks.audit.roles import labels_in

HOLDS: dict[Holds | None, str] = {
    None: "from the values and the name",
    "probability": "from 0 to 1",
    "percent": "from 0 to 100",
    "logit": "log-odds, as from a decision function",
    "score": "any number that only ranks the rows",
    "label": "the predicted class",
}
# What was said of the predictions holds for one target and task.
READINGS = ("holds", "classes", "cutoffs", "labels")


def pick_training_file(store: Store) -> PickFile:
    def accept(path: Path) -> None:
        store.edit({"audit.train": str(path.resolve())}, f"compare with {path.name}")

    audit = store.recipe.audit
    near = Path((audit and audit.train) or store.recipe.data.path)
    return PickFile("The file that the model learnt from", accept, near)


class PredictionColumnsView(AuditForm):
    TITLE = "Predictions"
    COVERS = ("target, task, positive class", "labels, probabilities, scores", "training file")
    HELP = """Name the column of actual values, and the columns of predictions. Those may be
    numbers, labels, probabilities, percentages, log-odds or raw scores. Columns that are named
    after the classes, such as p_cat and p_dog, count as one model; any others are a model each.

    Read as says how each was understood. Change it if that is wrong.

    With the training file, the checks look for rows, groups and times that the model has seen."""

    def fields(self) -> list[Field]:
        classes = self.summary.classes if self.summary else []
        fields = [self._target(), self._predictions(), self._task_field()]
        if classes or not self.summary:
            fields += [self._read_as(), self._labels(), self._positive(classes)]
        return [*fields, self._training_file(), self._rows()]

    @property
    def _actual_classes(self) -> list[str]:
        target = self.store.recipe.goal.target
        if target not in self.store.table.kinds:
            raise WorkbenchError("Choose the target first.")
        return sorted(self.derive(label_shares, self.store.table, target))

    def _start_over(self, label: str, changes: dict[str, Any]) -> None:
        forgotten = [f"goal.{key}" for key in (*FOLLOWERS, *FOLLOWERS_OF_AMOUNTS, "task")]
        forgotten += [f"audit.{key}" for key in READINGS]
        self.store.edit(dict.fromkeys(forgotten) | changes, label)

    def _target(self) -> Field:
        goal = self.store.recipe.goal
        options = column_options(self.store.table.kinds)

        def choose(name: str) -> None:
            rest = [each for each in self.audit.predictions if each != name]
            roles = {
                f"goal.{r}": None for r in ("group", "time", "weight") if getattr(goal, r) == name
            }
            if name != goal.target:
                changes = {"goal.target": name, "audit.predictions": rest, **roles}
                self._start_over("change the target", changes)

        edit = partial(Choose, "Target", options, choose, goal.target)
        hint = "The column of actual values."
        return Field("Target", goal.target or "", edit, hint, "" if goal.target else "none")

    def _predictions(self) -> Field:
        kinds, target = self.store.table.kinds, self.store.recipe.goal.target
        names = self.audit.predictions
        options = [Option(name, name, kind) for name, kind in kinds.items() if name != target]

        def choose(chosen: list[str]) -> None:
            self.store.edit(self.audit.only(chosen), "change the predictions")

        edit = partial(ChooseMany, "Predictions", options, choose, names, "Space marks one.")
        hint = "One column for each model, or one for each class of a model."
        return Field("Predictions", ", ".join(names), edit, hint, "" if names else "none")

    def _task_field(self) -> Field:
        task = self.store.recipe.goal.task or (self.summary and self.summary.task)

        def choose(chosen: TaskType | None) -> None:
            if chosen != task:
                self._start_over("change the task", {"goal.task": chosen})

        edit = partial(Choose, "Task", [Option(t, t, t.line) for t in SUPERVISED], choose, task)
        hint = "Whole numbers can be scored as classes or as amounts."
        return Field("Task", task or "", edit, hint, "", partial(choose, None))

    def _read_as(self) -> Field:
        models = self.summary.models if self.summary else []
        readings = {name: each.reading for each in models for name in each.columns}
        options = [Option(name, name, readings.get(name, "")) for name in self.audit.predictions]

        def edit() -> None:
            if len(options) == 1:
                self._choose_holds(options[0].value)
            else:
                self.shell.open(Choose("Which column?", options, self._choose_holds))

        def reset() -> None:
            keys = ("audit.holds", "audit.classes", "audit.cutoffs")
            self.store.edit(dict.fromkeys(keys), "reset how the predictions are read")

        several = ", ".join(each.holds for each in models)
        written = models[0].reading if len(models) == 1 else several
        hint = " ".join(self.summary.readings) if self.summary and len(models) > 1 else ""
        hint = hint or "What a column holds, and which class it is for."
        return Field("Read as", written, edit, hint, reset=reset)

    def _choose_holds(self, name: str) -> None:
        models = self.summary.models if self.summary else []
        model = next((each for each in models if name in each.columns), None)
        columns, classes = model.columns if model else [name], self._actual_classes
        label = f"say what {name} holds"

        def choose(holds: Holds | None) -> None:
            changes = self.audit.holding(columns, holds)
            others = {n: each for n, each in self.audit.classes.items() if n != name}

            def put(of: str) -> None:
                self.store.edit(changes | {"audit.classes": others | {name: of}}, label)

            if len(columns) > 1:
                self.store.edit(changes, label)
            elif holds is None or holds == "label":
                self.store.edit(changes | {"audit.classes": others}, label)
            else:
                title = f"{name} rises with which class?"
                self.shell.open(Choose(title, classes, put, model and model.of))

        options = [Option(key, key or "work it out", about) for key, about in HOLDS.items()]
        self.shell.open(Choose(f"What {name} holds", options, choose, model and model.holds))

    def _labels(self) -> Field:
        given = self.audit.labels

        def choose_class(label: str) -> None:
            def put(meant: str) -> None:
                self.put("Labels", "audit.labels", given | {label: meant})

            options: list[Option | str] = [*self._actual_classes]
            if label not in options:
                options.append(Option(label, label, "a class of its own"))
            self.shell.open(Choose(f"{label} stands for", options, put, given.get(label)))

        def edit() -> None:
            table = self.store.table
            labels = labels_in(table, [n for n in self.audit.predictions if n in table.kinds])
            if not labels:
                raise WorkbenchError("No column of predictions holds labels.")
            options = [Option(label, label, given.get(label, "")) for label in labels]
            self.shell.open(Choose("Which predicted label?", options, choose_class))

        written = ", ".join(f"{label} is {meant}" for label, meant in given.items())
        hint = "For predicted labels that are spelt unlike the target's, such as 0 and 1."
        reset = partial(self.put, "Labels", "audit.labels", None)
        return Field("Labels", written, edit, hint, "" if given else "as spelt", reset)

    def _positive(self, classes: list[str]) -> Field:
        positive = classes[1] if len(classes) == 2 else self.store.recipe.goal.positive

        def choose(label: str | None) -> None:
            # A column stays the probability of the class that it was read as.
            kept = {m.name: m.of for m in (self.summary.models if self.summary else []) if m.of}
            changes = {"goal.positive": label, "audit.classes": kept | self.audit.classes}
            forgotten = {"goal.threshold": None, "audit.cutoffs": None}
            if label != positive:
                self.store.edit(changes | forgotten, "change the positive class")

        def edit() -> None:
            if len(self._actual_classes) != 2:
                raise WorkbenchError("A positive class is one of two.")
            self.shell.open(Choose("Positive class", self._actual_classes, choose, positive))

        hint = "The class you would act on. Precision, recall and the threshold are about it."
        aside = "" if positive else "none"
        return Field("Positive class", positive or "", edit, hint, aside, partial(choose, None))

    def _training_file(self) -> Field:
        hint = "The checks then look for rows, groups and times that the model has seen."
        field = self.text_field("Training file", "audit.train", hint)
        name = Path(self.audit.train or "").name
        return replace(field, value=name, edit=partial(pick_training_file, self.store))

    def _rows(self) -> Field:
        steps = self.store.recipe.steps
        filters = [step.plain()["where"] for step in steps if step.op == "filter_rows"]
        where = " and ".join(f"({each})" if len(filters) > 1 else each for each in filters)
        others = [step for step in steps if step.op != "filter_rows"]
        hint = "Score only the rows that meet a condition, such as split == 'test'."

        def put(typed: str) -> None:
            first = [{"op": "filter_rows", "where": typed}] if typed else []
            self.put("Rows", "steps", [*first, *others])

        edit = partial(Ask, "Rows", put, where, hint)
        aside = "without copies" if others else "" if where else "all"
        return Field("Rows", where, edit, hint, aside, partial(self.put, "Rows", "steps", None))
