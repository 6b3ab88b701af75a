"""Ready or not, and the key that saves the model."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.deploy.drift import DriftView
from screens.deploy.predict import PredictView
from screens.deploy.saved import DeployView, card_in_use, saved_card
from screens.goal.known import KnownView
from screens.style import ACCENT, ERROR, GOOD, QUIET, WARNING, line, press, styled
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Finding
from workbench.base.metrics import METRICS
from workbench.base.text import count, score
from workbench.checks.inspections import accused, merged, standing, unconfirmed
from workbench.deploy.readiness import Fact, Readiness
from workbench.deploy.speed import SPEED
from workbench.evaluate.holdout_ledger import is_revealed
from workbench.evaluate.scores import HOLDOUT, SCORES
from workbench.models.run import Run
from workbench.problem.analysis import Analysis, R
from workbench.tasks.analyses import SHIP

MARKS = {"met": ("✓", GOOD), "missed": ("✗", ERROR), "inconclusive": ("?", WARNING)}


class ReadyView(DeployView):
    TITLE = "Ready"
    HELP = """The goal beside the facts. ✓ is met, ✗ missed, and ? undecided: an interval that
    straddles the goal, or a warning or a question that is still open.

    The scores describe the evaluated model, which never saw the holdout. Saving trains that same
    model again on all labelled rows; speed, size and retraining time describe this saved model.
    Without a holdout, or time to fit every row, the evaluated model is saved as it is.

    Latency is the time for one row, as the server takes it. Throughput is that of a batch, on one
    core of this machine. A later change of threshold, payoff or segment names needs no refit."""

    def build(self) -> list[Widget]:
        self.rows = Rows(cursor=False, classes="fit")
        self.next_step = Prose(classes="ruled page")
        self.quicker: str | None = None
        self.unanswered = False
        return [self.rows, self.next_step]

    @property
    def is_saved(self) -> bool:
        return bool(card_in_use(self.store)) and not self.job(SHIP)

    @property
    def can_rank(self) -> bool:
        return self.is_saved and self.store.task.has_target

    def _if_known(self, analysis: Analysis[..., R], **arguments: Any) -> R | None:
        try:
            return self.need(analysis, **arguments)
        except Waiting:
            return None

    def _findings(self, run: Run) -> list[Finding] | None:
        wanted = self.store.task.inspections(self.store.recipe, self.store.project, run)
        found = [self.store.slot(analysis, **arguments).value for analysis, arguments in wanted]
        if not all(found):
            return None
        return standing(merged(filter(None, found)).findings, self.store.recipe)

    def _threshold(self, run: Run, model: str) -> float | None:
        goal = self.store.recipe.goal
        if len(run.classes) != 2:
            return None
        if goal.threshold is not None or not (goal.payoff or METRICS[run.metric].decisions):
            return goal.threshold
        scores = self._if_known(SCORES, run=run.id, model=model)
        return scores.threshold if scores else None

    def show(self) -> None:
        run, store = self.run, self.store
        model, card = run.chosen(store.recipe), card_in_use(store)
        revealed = run.holdout_rows and is_revealed(store.project, run, model)
        ready = Readiness(
            store.recipe.goal,
            run,
            model,
            card,
            holdout=self._if_known(HOLDOUT, run=run.id, model=model) if revealed else None,
            speed=self._if_known(SPEED, stamp=card.stamp) if card and self.is_saved else None,
            findings=self._findings(run),
            threshold=self._threshold(run, model),
        )
        self.heading = f"Ready or not: {model} of run {run.id}"
        self.aside = "saved" if card else "not saved"
        facts = ready.facts()
        header = ["", "", "Measured", "Goal" if any(fact.goal for fact in facts) else ""]
        self.rows.show(header, [_cells(fact) for fact in facts])
        self.next_step.show(*self._next_step(ready), *self._cautions(ready))

    def _next_step(self, ready: Readiness) -> Iterator[str | Text]:
        run = ready.run
        if self.job(SHIP):
            yield "Saving the model…"
        elif ready.card:
            yield line(("Saved: ", GOOD), f"{ready.card.summary}.")
            yield press("Enter", "to predict a file.")
            if self.can_rank:
                yield press("l", "for a ranked list of the highest.")
            yield press("d", "to check a newer file for drift and decay.")
        elif run.holdout_rows and not run.entry(ready.model).final_rows:
            rows = count(run.rows + run.gap_rows + run.holdout_rows, "labelled row")
            yield press("Enter", f"to refit on all {rows} and save.")
        else:
            yield press("Enter", "to save this model.")

    def _cautions(self, ready: Readiness) -> Iterator[str | Text]:
        yield ""
        try:
            card = saved_card(self.store)
        except WorkbenchError as error:
            card = None
            yield line(("✗ ", ERROR), str(error).partition("; `")[0], (" r", ACCENT), " refits.")
        if ready.run.holdout_rows and not is_revealed(self.store.project, ready.run, ready.model):
            yield styled("To see its holdout score, press 5, then r.", QUIET)
        leaks = accused(ready.findings or ())
        self.unanswered = bool(leaks or unconfirmed(ready.findings or ()))
        if leaks:
            doubt = f"{count(len(leaks), 'column')} may leak the target and flatter the score."
            yield line((doubt, WARNING), " ", ("a", ACCENT), " shows which, and why.")
        elif self.unanswered:
            asked = " Are they known when you predict? "
            rests = f"The score rests on {listed(unconfirmed(ready.findings or ()), most=8)}."
            yield line((rests, WARNING), asked, ("a", ACCENT), " answers.")
        if card and not ready.card:
            yield styled(f"It will replace {card.model} of run {card.run}.", QUIET)
        if card and ready.card and (changes := card.version_changes()):
            saved_with = f" It was saved with {', '.join(changes)}. "
            yield line(("Other versions.", WARNING), saved_with, ("r", ACCENT), " refits it.")
        elif card and (failure := self.store.slot(SPEED, stamp=card.stamp).error):
            yield styled(f"It was not timed. {failure}", QUIET)
        if ready.run.digest != self.store.table.digest:
            yield line(("The file has changed", WARNING), " since this run. Race again in 4.")
        elif not self.store.is_fresh(ready.run):
            yield line(("The recipe has changed", WARNING), " since this run. Race again in 4.")
        quicker = ready.quick_enough() if ready.too_slow else None
        self.quicker = quicker.model if quicker else None
        if quicker:
            offer = f" uses {quicker.model}, the best that is fast enough: {score(quicker.score)}."
            yield line(("Too slow. ", WARNING), ("f", ACCENT), offer)
        elif ready.too_slow:
            yield line(("Too slow,", WARNING), " and so is every other model of this run.")

    @action("enter", "predict a file", footer="predict a file", when="is_saved")
    def predict(self) -> None:
        self.workspace.go_to(PredictView).pick()

    @action("l", "list the rows with the highest predictions", when="can_rank")
    def list_top(self) -> None:
        self.workspace.go_to(PredictView).list_top()

    @action("d", "compare a newer file with the training rows", footer="drift", when="is_saved")
    def monitor(self) -> None:
        self.workspace.go_to(DriftView).pick()

    @action("enter", "refit the model and save it", footer="save model")
    def save(self) -> None:
        self.save_model()

    @action("a", "say which columns are known when predicting", footer="answer", when="unanswered")
    def answer(self) -> None:
        self.workspace.go_to(KnownView)

    @action("r", "train the saved model again", footer="refit")
    def refit(self) -> None:
        self.save_model(again=True)

    @action("f", "use the best model that is fast enough", footer="faster model", when="quicker")
    def use_quicker(self) -> None:
        self.store.edit({"models.use": self.quicker}, f"use {self.quicker}")


def _cells(fact: Fact) -> list[str | Text]:
    mark = styled(*MARKS[fact.verdict]) if fact.verdict else " "
    return [mark, styled(fact.name, QUIET), fact.found, fact.goal]
