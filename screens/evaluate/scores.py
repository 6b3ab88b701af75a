"""Scores with their intervals, beside the baseline and the goal."""

from rich.text import Text
from textual.widget import Widget

from screens.background import Waiting
from screens.evaluate.base import HoldoutView
from screens.metrics import direction, goal_text
from screens.style import ACCENT, ERROR, GOOD, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.whiskers import Scale, Whiskers
from workbench.base.metrics import METRICS
from workbench.base.text import count, number, percent, score
from workbench.base.uncertainty import Estimate
from workbench.evaluate import holdout_ledger
from workbench.evaluate.scores import HOLDOUT, SCORES, Scores

EACH_CLASS = ("roc_auc", "average_precision", "f1", "precision", "recall")
VERDICTS = {
    "met": ("✓ met", GOOD, "the whole interval passes"),
    "missed": ("✗ missed", ERROR, "the whole interval fails"),
    "inconclusive": ("? inconclusive", WARNING, "the interval spans it"),
}


class ScoresView(HoldoutView):
    TITLE = "Scores"
    HELP = """Every metric with its interval, beside the baseline.

    Out of fold, every training row is predicted by a model that did not see it. The
    holdout was set aside before anything was tried; reveal it when you have settled on a model.

    The true score lies in the 95% interval, most likely. The goal is met or missed only when the
    whole interval is on one side of it. Too few rows, groups or periods give no interval, and then
    no verdict. The baseline ignores every column.

    These figures describe the evaluated model, which never saw the holdout. Deploy trains it again
    on all the rows."""

    def build(self) -> list[Widget]:
        self.verdict, self.whiskers = Prose(), Whiskers()
        self.rows, self.notes = Rows(classes="ruled"), Prose()
        return [self.verdict, self.whiskers, self.rows, self.notes]

    def fill(self) -> None:
        folds = self.of_model(SCORES)
        both = {"out of fold" if self.has_run else "all rows": folds}
        if self.revealed:
            try:
                both["holdout"] = self.of_model(HOLDOUT)
            except Waiting:
                if self.on_holdout:
                    raise
        shown = both["holdout"] if self.on_holdout else folds
        wanted, success = self.store.recipe.goal.metric, self.goal.success
        name = wanted if wanted in shown.scores else shown.metric
        self.aside = self.which_rows(shown.rows)
        self.verdict.show(self._verdict(shown, name, success))
        estimates = {
            label: each.scores[name] for label, each in both.items() if name in each.scores
        }
        if name == shown.metric:
            estimates |= {f" {g.label} ({g.rows:,} rows)": g.score for g in shown.groups}
        self.whiskers.show(estimates, success)
        columns = [
            Column("Metric"),
            Column("Holdout" if self.on_holdout else "Score", True, score),
            Column("95% from", True, score),
            Column("to", True, score),
            Column("Baseline", True, score),
        ]
        rows = [_cells(shown, each) for each in shown.scores]
        if self.wide:
            columns.append(Column("Against the baseline │"))
            for cells, (metric, found) in zip(rows, shown.scores.items(), strict=True):
                naive = shown.baseline[metric]
                scale = Scale.of([found, Estimate(value=naive)], self.size.width // 2)
                cells.append(scale.whisker(found, naive))
        self.rows.show(columns, rows, list(shown.scores))
        if audit := self.audit:
            plain = shown.model_copy(update={"threshold": None}) if self.limited_to else shown
            about = _about(plain, str(self.rows.key), len(self.subject.classes))
            self.notes.show(about, f"Read as {audit.model(self.model).reading}.")
            return
        # The leaderboard's remark, such as that a tuned model's score is a selection score.
        remark = None if self.on_holdout else self.run.entry(self.model).note or None
        about = _about(shown, str(self.rows.key), len(self.subject.classes))
        self.notes.show(about, remark, self._holdout_line(shown))

    def _verdict(self, shown: Scores, name: str, success: float | None) -> Text:
        metric = METRICS[name]
        if name not in shown.scores:
            return line((metric.label, STRONG), " is not defined on these rows.")
        if success is None or (verdict := shown.verdict(self.store.recipe.goal)) is None:
            hint = f", {direction(metric)}. Press 1 to set a goal."
            return line((metric.label, STRONG), (hint, QUIET))
        word, style, reason = VERDICTS[verdict]
        reason = reason if shown.scores[name].has_interval else "no interval"
        goal = f"{goal_text(metric, success)} "
        return line("Goal ", (goal, STRONG), (word, f"{STRONG} {style}"), (f": {reason}", QUIET))

    def _holdout_line(self, shown: Scores) -> Text:
        rows, scored = self.run.holdout_rows, holdout_ledger.models_scored(self.store.project)
        if not rows:
            return styled("This run has no holdout.", QUIET)
        looks = f"{count(scored, 'model')} scored on it"
        if self.sealed:
            so_far = f"; {looks}" if scored else ""
            return line(("r", ACCENT), f" reveals the holdout: {count(rows, 'row')}{so_far}.")
        covered = shown.coverage and f" 90% intervals cover {percent(shown.coverage.value)}."
        return line(f"Holdout: {looks}.", covered or "")


def _cells(shown: Scores, name: str) -> list[Cell]:
    found, label = shown.scores[name], METRICS[name].label
    doubt = (" unreliable", WARNING) if name in shown.unreliable else ""
    title = line((label, STRONG if name == shown.metric else ""), doubt)
    baseline = round(shown.baseline[name], 3 if name == "r2" else 12)  # R² is then all but zero
    return [title, found.value, found.low, found.high, baseline]


def _about(shown: Scores, name: str, classes: int) -> Text | None:
    if name not in shown.scores:
        return None
    if why := shown.scores[name].why:
        return line(("No interval: ", WARNING), f"{why}.")
    if name in shown.unreliable:
        return line(("Unreliable: ", WARNING), f"{shown.unreliable[name]}.")
    metric = METRICS[name]
    if classes > 2 and name in EACH_CLASS:
        return styled("For each class against the rest, then averaged evenly.", QUIET)
    if shown.threshold is not None and metric.decisions:
        return styled(f"{metric.line} At threshold {number(shown.threshold, 3)}.", QUIET)
    return styled(metric.line, QUIET)
