"""Moving the threshold while the matrix and the money follow."""

import math

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.dialogs.ask import Ask, parse_number
from screens.dialogs.payoff import PayoffDialog
from screens.evaluate.base import ModelView, last_subject
from screens.style import ACCENT, GOOD, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.pages import Pane
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.base.text import number, percent
from workbench.evaluate.threshold_sweep import SWEEP, OperatingPoint, Sweep
from workbench.store import Store

EVEN = 0.5
STEP, FINE_STEP, LARGE_STEP = 0.01, 0.001, 0.1


class ThresholdView(ModelView):
    TITLE = "Threshold"
    HELP = """A row whose probability is at the threshold or above is predicted positive (+), and
    you act on it. Recall is the share of the actual positives that you find, and precision the
    share of the predicted positives that are right. A lower threshold trades precision for recall.

    Moving it is a trial; Enter keeps it for the other views and Deploy. Until you keep one, the
    best for the payoff or the metric is used, or else 0.5.

    Press $ to say what each outcome is worth, and see the profit beside acting on everyone or no
    one. Press c if you can act on only so many.

    The figures are always out of fold, for the rows named in the frame. The best profit here is a
    little hopeful, since it was picked on the same rows; Scores has the fair figure."""
    TASK = TaskType.CLASSIFICATION

    def build(self) -> list[Widget]:
        self.state, self.plot = Prose(), Plot()
        self.matrix = Rows(cursor=False, menu=True, classes="fit")
        self.rows = Rows(cursor=False, classes="fit ruled")
        self.capacity: int | None = None
        self._trial: tuple[Recipe, float] | None = None  # any edit or undo ends it
        self.figures = Pane(self.matrix, self.rows)
        return [self.state, Split(self.figures, self.plot)]

    @classmethod
    def applies(cls, store: Store) -> bool:
        known = last_subject(store)
        return super().applies(store) and known is not None and len(known.classes) == 2

    @property
    def sweep(self) -> Sweep:
        return self.of_model(SWEEP)

    @property
    def in_use(self) -> float:
        choices = (self.store.recipe.goal.threshold, self.sweep.best, EVEN)
        return next(each for each in choices if each is not None)

    @property
    def threshold(self) -> float:
        trial = self._trial
        return trial[1] if trial and trial[0] is self.store.recipe else self.in_use

    def fill(self) -> None:
        sweep, (negative, positive) = self.sweep, self.subject.classes
        here, priced = sweep.at(self.threshold), self.store.recipe.goal.payoff is not None
        self.aside = self.out_of_fold(sweep.rows)
        value = line(("◂ ", ACCENT), (self._shown(here.threshold), STRONG), (" ▸ ", ACCENT))
        self.state.show(line(self._rule(), value, self._standing()))
        self.matrix.show(
            ["actual", Column("pred. +", True), Column("pred. −", True), ""],
            [
                [positive, _right(here.tp), here.fn, _share(here.recall, "recall")],
                [negative, here.fp, _right(here.tn), _share(here.precision, "precision")],
            ],
        )
        rules = {"this": here}
        if sweep.best is not None:
            aim = "" if priced else f" {METRICS[self._metric()].label}"
            rules[f"best{aim}"] = sweep.at(sweep.best)
        if self.capacity is not None:
            rules[f"top {self.capacity:,}"] = sweep.top(self.capacity)
        rules |= {"everyone": sweep.everyone, "no one": sweep.no_one}
        columns = [Column("Rule"), Column("From", True, self._listed), Column("Rows", True)]
        if priced:
            columns += [Column("Profit", True), Column("Per row", True, lambda v: number(v, 3))]
            columns += [Column("v. this", True, _signed, optional=True)]
        else:
            columns += [Column(title, True, percent) for title in ("Precision", "Recall", "F1")]
        self.rows.show(columns, [_cells(name, each, here, sweep) for name, each in rules.items()])
        self.figures.styles.height = len(rules) + 5
        self.plot.show(sweep.chart(here.threshold))

    def _metric(self) -> str:
        return self.run.metric

    def _rule(self) -> str:
        return "Act from probability "

    def _shown(self, threshold: float) -> str:
        return number(threshold, 3)

    def _listed(self, threshold: float) -> str:
        return f"{threshold:.3f}" if threshold >= 0.01 or not threshold else number(threshold, 2)

    def _standing(self) -> Text:
        if self.threshold != self.in_use:
            return line(("a trial; ", WARNING), ("Enter", ACCENT), " keeps it")
        if self.store.recipe.goal.threshold is not None:
            return styled("in use, as you set it", QUIET)
        return styled(f"in use, as the {'default' if self.sweep.best is None else 'best'}", QUIET)

    def _try(self, threshold: float) -> None:
        self._trial = (self.store.recipe, min(max(threshold, 0.0), 1.0))

    def _move(self, step: float) -> None:
        """To the next multiple of the step, so that round numbers can be reached."""
        steps = round(self.threshold / step, 6)
        self._try(round((math.floor(steps) + 1) * step, 3) + 0.0)

    @action("right l", "raise the threshold by 0.01", footer="move")
    def higher(self) -> None:
        self._move(STEP)

    @action("left h", "lower the threshold by 0.01")
    def lower(self) -> None:
        self._move(-STEP)

    @action("up k", "raise the threshold by 0.1")
    def much_higher(self) -> None:
        self._move(LARGE_STEP)

    @action("down j", "lower the threshold by 0.1")
    def much_lower(self) -> None:
        self._move(-LARGE_STEP)

    @action("shift+right L", "raise the threshold by 0.001")
    def slightly_higher(self) -> None:
        self._move(FINE_STEP)

    @action("shift+left H", "lower the threshold by 0.001")
    def slightly_lower(self) -> None:
        self._move(-FINE_STEP)

    @action("enter", "keep this threshold", footer="keep")
    def keep(self) -> None:
        threshold = self.threshold
        self.store.edit({"goal.threshold": threshold}, "set the threshold")
        self.shell.say(f"Predictions now use the threshold {number(threshold, 3)}.")

    @action("$", "say what each outcome is worth", footer="payoff")
    def set_payoff(self) -> None:
        if len(self.subject.classes) != 2:
            raise WorkbenchError("A payoff is for two classes.")
        self.shell.open(PayoffDialog(self.store, self.subject.classes))

    @action("c", "act on only the top so many rows", footer="capacity")
    def set_capacity(self) -> None:
        sweep = self.sweep

        def accept(typed: str) -> None:
            amount = parse_number(typed) if typed else None
            if amount is None:
                self.capacity = None
                return
            rows = round(amount * sweep.rows if amount < 1 or typed.endswith("%") else amount)
            if not 1 <= rows <= sweep.rows:
                raise WorkbenchError(f"Give 1 to {sweep.rows:,} rows, or a share such as 10%.")
            self.capacity = rows
            self._try(sweep.top(rows).threshold)

        note = f"A number out of these {sweep.rows:,} rows, or a share such as 10%."
        self.shell.open(Ask("How many can you act on?", accept, str(self.capacity or ""), note))

    @action("b backspace", "go back to the best threshold, and follow it", footer="best")
    def follow_best(self) -> None:
        self._trial = None
        self.store.edit({"goal.threshold": None}, "use the best threshold")
        if self.sweep.best is None:
            self.shell.say("Back at 0.5. Press $ and give a payoff, to have a best threshold.")

    @action("=", "type a threshold")
    def type_threshold(self) -> None:
        def accept(typed: str) -> None:
            if not 0 <= (value := parse_number(typed)) <= 1:
                raise WorkbenchError("A threshold is a probability, from 0 to 1.")
            self._try(value)

        self.shell.open(Ask("Threshold", accept, number(self.threshold, 3)))

    @property
    def trying(self) -> bool:
        return self._trial is not None and self._trial[0] is self.store.recipe

    @action("escape", "drop the trial", when="trying")
    def drop_trial(self) -> None:
        self._trial = None


def _right(rows: int) -> Text:
    return styled(f"{rows:,}", f"{STRONG} {GOOD}")


def _share(share: float, words: str) -> Text:
    return styled("" if math.isnan(share) else f"{percent(share):>5} {words}", QUIET)


def _signed(amount: float) -> str:
    if amount > 0:
        return f"+{number(amount)}"
    return number(amount) if amount else ""


def _cells(name: str, rule: OperatingPoint, here: OperatingPoint, sweep: Sweep) -> list[Cell]:
    start: list[Cell] = [styled(name, STRONG if rule is here else ""), rule.threshold, rule.acted]
    if math.isnan(rule.profit):
        return [*start, rule.precision, rule.recall, rule.f1]
    return [*start, rule.profit, rule.profit / sweep.rows, rule.profit - here.profit]
