"""What the views of a model share: which model, which rows, and whether the run is stale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from rich.text import Text
from textual.app import ComposeResult

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose, Option
from screens.dialogs.dialog import Message
from screens.style import ACCENT, WARNING, line
from screens.view import View
from screens.widgets.pages import Pages
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.recipe import Goal
from workbench.base.text import count, number, score
from workbench.evaluate import holdout_ledger
from workbench.evaluate.classification import Confusion
from workbench.evaluate.scored_rows import Limit
from workbench.models.run import Run
from workbench.problem.analysis import Analysis, R
from workbench.store import Store
from workbench.tasks.audit.roles import audit_id
from workbench.tasks.audit.rows import SUMMARY, AuditSummary


@dataclass
class Focus:
    """What one view chooses and the others follow. None of it belongs in the recipe."""

    back_to_folds: bool = False  # although the holdout has been revealed
    class_position: int = 0


_FOCUS: WeakKeyDictionary[Store, Focus] = WeakKeyDictionary()


def last_subject(store: Store) -> Run | AuditSummary | None:
    """What the models come from, though it may be stale: a run, or an audit's columns."""
    if store.task.races:
        return store.run
    slot = store.slot(SUMMARY)
    return slot.value or slot.stale


class ModelView(View):
    """A subclass fills its widgets in `fill`, below a line that says when the run is stale.

    One that asks only for the `subject`, and not for the `run`, serves an audit too.
    """

    TASK: ClassVar[str | None] = None  # if it is for one task only
    NOT_FOR: ClassVar[tuple[Limit, ...]] = ()  # predictions that say too little for it

    @property
    def chosen(self) -> Focus:
        return _FOCUS.setdefault(self.store, Focus())

    @classmethod
    def applies(cls, store: Store) -> bool:
        return cls.TASK is None or bool((known := last_subject(store)) and known.task == cls.TASK)

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return last_subject(store) is not None

    def compose(self) -> ComposeResult:
        self._stale = Prose()
        yield self._stale
        yield from self.widgets

    @property
    def audit(self) -> AuditSummary | None:
        """How the predictions were read, if they are an audit's. May raise `Waiting`."""
        if self.has_run:
            return None
        if error := self.store.slot(SUMMARY).error:
            raise Waiting(f"{error}\nPress 1 to change what is audited, or R to try again.")
        return self.need(SUMMARY)

    @property
    def has_run(self) -> bool:
        return self.store.task.races

    @property
    def subject(self) -> Run | AuditSummary:
        return self.audit or self.run

    @property
    def model(self) -> str:
        return self.subject.chosen(self.store.recipe)

    @property
    def limited_to(self) -> Limit | None:
        return audit.model(self.model).limited_to if (audit := self.audit) else None

    @property
    def goal(self) -> Goal:
        """The one that the model was made for, with the score to reach if that still applies."""
        now = self.store.recipe.goal
        if not self.has_run:
            return now
        then = Goal.model_validate(self.run.recipe["goal"])
        same = now.target == then.target and now.metric in (None, self.run.metric)
        return then.model_copy(update={"success": now.success if same else None})

    def show(self) -> None:
        if self.limited_to in self.NOT_FOR:
            raise WorkbenchError(
                f"`{self.model}` gives only {self.limited_to}, and this view needs probabilities."
                "\nPress 1 to say what the column holds, or m for another model."
            )
        stale = self.run if self.has_run and not self.store.is_fresh(self.run) else None
        self._stale.display = stale is not None
        if stale:
            why = f" from run {stale.id}, before your changes. 4 races again."
            self._stale.show(line(("Stale:", WARNING), why))
        self.heading = f"{self.TITLE}: {self.model}"
        self.fill()

    def fill(self) -> None:
        raise NotImplementedError

    def show_pages(self, pages: Pages, *without: str) -> None:
        if titles := pages.show(*without):
            self.heading = line(titles, f" of {self.model}")

    def of_model(self, analysis: Analysis[..., R], /, **arguments: Any) -> R:
        run = self.run.id if self.has_run else audit_id(self.store.recipe)
        return self.need(analysis, run=run, model=self.model, **arguments)

    def out_of_fold(self, rows: int) -> str:
        """For the frame: which rows are described, and whether they are a sample."""
        some = f" of {self.subject.rows:,}" if rows < self.subject.rows else ""
        counted = f"{rows:,}{some} rows"
        return f"out of fold, {counted}" if self.has_run else counted

    def model_options(self) -> list[Option]:
        if audit := self.audit:
            return [Option(each.name, each.name, each.reading) for each in audit.models]
        label = METRICS[self.run.metric].label
        return [Option(e.model, e.model, f"{label} {score(e.score)}") for e in self.run.done]

    def use(self, model: str) -> None:
        choice = None if self.has_run and model == self.run.recommended else model
        self.store.edit({"models.use": choice}, f"use {model}")

    @action("m", "choose the model to evaluate and deploy", footer="model")
    def choose_model(self) -> None:
        self.shell.open(Choose("Model", self.model_options(), self.use, self.model))


class ClassByClass(ModelView):
    """With more than two classes, the left and right keys step through them."""

    @property
    def several(self) -> bool:
        return bool((known := last_subject(self.store)) and len(known.classes) > 2)

    @action("right l", "next class", footer="class", when="several")
    def next_class(self) -> None:
        self.chosen.class_position += 1

    @action("left h", "previous class", when="several")
    def previous_class(self) -> None:
        self.chosen.class_position -= 1


class HoldoutView(ModelView):
    """Describes out-of-fold predictions until the holdout is revealed, and then either."""

    @property
    def revealed(self) -> bool:
        run = self.store.run
        if run is None or run.best is None:
            return False
        return holdout_ledger.is_revealed(self.store.project, run, run.chosen(self.store.recipe))

    @property
    def sealed(self) -> bool:
        return self.has_run and not self.revealed

    @property
    def on_holdout(self) -> bool:
        return self.revealed and not self.chosen.back_to_folds

    def of_rows(self, analysis: Analysis[..., R]) -> R:
        return self.of_model(analysis, holdout=True) if self.on_holdout else self.of_model(analysis)

    def which_rows(self, rows: int) -> str:
        return f"holdout, {count(rows, 'row')}" if self.on_holdout else self.out_of_fold(rows)

    def decision(self, confusion: Confusion) -> str:
        """How a class is predicted."""
        if self.limited_to:
            return "by its cutoff" if self.limited_to == "ranks" else "the label"
        if confusion.threshold is None:
            return "the likeliest class"
        is_tuned = self.store.recipe.goal.threshold is None and self.has_run and not self.on_holdout
        rule = f"{confusion.classes[1].label} from probability {number(confusion.threshold, 3)}"
        return f"{rule}, tuned for each fold" if is_tuned else rule

    @action("r", "reveal the holdout", footer="reveal holdout", when="sealed")
    def reveal(self) -> None:
        run, model, project = self.run, self.model, self.store.project
        if not run.holdout_rows:
            raise WorkbenchError("This run has no holdout. Set one in Models, under Validation.")

        def record() -> None:
            holdout_ledger.record(project, run, model)
            self.chosen.back_to_folds = False

        self.shell.open(
            Reveal(model, run.holdout_rows, holdout_ledger.models_scored(project), record)
        )

    @action("r", "switch between the holdout and the folds", footer="other rows", when="revealed")
    def switch_rows(self) -> None:
        self.chosen.back_to_folds = not self.chosen.back_to_folds


class Reveal(Message):
    """It asks first, because undo cannot take a look back."""

    def __init__(self, model: str, rows: int, earlier: int, record: Callable[[], None]) -> None:
        before = f" {count(earlier, 'other model')} had a look before." if earlier else ""
        super().__init__(
            "Reveal the holdout?",
            f"This scores {model} on {count(rows, 'row')} that no model was trained on.",
            "",
            "Do it once you have settled on a model: choosing by these rows makes their score too "
            f"good. Each model is counted, and undo does not lower the count.{before}",
        )
        self.record = record

    @action("enter r", "reveal the holdout", footer="reveal")
    def confirm(self) -> None:
        self.finish(self.record)


def stepper(label: str, position: int, total: int) -> Text:
    """One of several, which the left and right keys step through."""
    return line(("◂ ", ACCENT), label, (" ▸", ACCENT), f" {position + 1:,} of {total:,}")


def aligned(span: float, sign: str = "") -> Callable[[float], str]:
    """A format with the same decimals for a whole column: about three digits of its `span`."""
    fewest = 1 if span < 1000 else 0
    decimals = min(max(2 - math.floor(math.log10(span or 1)), fewest), 8)
    return lambda value: "–" if math.isnan(value) else f"{value:{sign}z,.{decimals}f}"
