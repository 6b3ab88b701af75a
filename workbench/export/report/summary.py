"""A model in a few sentences: how good, against what, resting on which columns, weakest where."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.base.metrics import METRICS
from workbench.base.recipe import Goal
from workbench.base.text import count, number, percent, score
from workbench.base.values import Result
from workbench.checks.inspections import accused
from workbench.checks.no_skill import beats_baseline, standing
from workbench.estimators.models.past import LAST_WINDOW
from workbench.evaluate.permutation_importance import Ranking
from workbench.evaluate.run_rows import DECISION, holdout_rows, scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.evaluate.scores import Scores, at_its_best, baseline_rows
from workbench.evaluate.side_by_side import Contrast, contrast
from workbench.evaluate.slices import Slice
from workbench.models.replay import Replay
from workbench.models.run import load_run
from workbench.models.scoring import lead
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

NAMED_COLUMNS = 3
EVENTS = {"any": "an event", "none": "no event"}  # the outcomes of a log that are classes
MET = {
    "met": "It meets",
    "missed": "It misses",
    "inconclusive": "These rows cannot tell if it meets",
}


class Gain(Result):
    """A model paired with the baseline and, out of fold, with repeating a log's last window.

    `is_useful` is the verdict of the check `no-skill`, which also asks that the gain is not tiny.
    """

    baseline: Contrast
    is_useful: bool
    last_window: Contrast | None = None


@analysis("gain", "Comparing with the baseline", DECISION)
def GAIN(context: Context, *, run: str, model: str, holdout: bool = False) -> Gain:
    goal = context.recipe.goal
    if holdout:
        found = gain_of(holdout_rows(Replay.open(context, run), model, goal, whole=True))
        repeated = context.result(GAIN, run=run, model=model).last_window
        return found.model_copy(update={"last_window": repeated})
    scored = scored_rows_of(context, run, model, goal=goal)
    raced = [each.model for each in load_run(context.home, run).done] if scored.folds else []
    if LAST_WINDOW not in raced or model == LAST_WINDOW:
        return gain_of(scored)
    repeated = contrast(scored.metric, scored, scored_rows_of(context, run, LAST_WINDOW, goal=goal))
    return gain_of(scored).model_copy(update={"last_window": repeated})


def gain_of(scored: ScoredRows) -> Gain:
    metric = scored.metric
    naive = at_its_best(metric, baseline_rows(scored))
    if scored.limited_to:
        found = lead(metric, scored, naive)
        is_useful = found.low > 0
    else:
        loss = "log_loss" if scored.classes else "rmse" if metric.name == "r2" else None
        is_useful, found = beats_baseline(scored, naive, METRICS[loss] if loss else metric)
    ours, theirs = scored.overall(metric), naive.overall(metric)
    paired = Contrast(metric=metric.name, first=ours, second=theirs, lead=found)
    return Gain(baseline=paired, is_useful=is_useful)


@dataclass(frozen=True)
class Summary:
    """A part that is None is not known yet, and its sentence is left out.

    `scores` and `gain` are of the `rows`. The columns and the slices are never of the holdout.
    """

    goal: Goal
    classes: Sequence[str]
    rows: str  # "folds", "holdout" or, in an audit, "file"
    scores: Scores
    gain: Gain | None = None
    importance: Ranking | None = None
    weak_slices: Sequence[Slice] | None = None
    findings: Sequence[Finding] | None = None

    def sentences(self) -> list[str]:
        parts = [self.how_good, self.against_what, self.rests_on, self.weakest, self.doubt]
        return [part for part in parts if part]

    @property
    def how_good(self) -> str:
        rows = {
            "folds": f"{count(self.scores.rows, 'unseen row')} (out of fold)",
            "holdout": f"the {count(self.scores.rows, 'row')} of the holdout",
            "file": count(self.scores.rows, "row"),
        }[self.rows]
        weighted = f", weighted by `{self.goal.weight}`" if self.goal.weight else ""
        return f"On {rows}{weighted}, {self._in_plain_words()}."

    def _in_plain_words(self) -> str:
        found = {name: each.value for name, each in self.scores.scores.items()}
        target, metric = f"`{self.goal.target}`", METRICS[self.scores.metric]
        if len(self.classes) == 2 and "recall" in found:
            wanted = f"rows where {target} is `{self.classes[1]}`"
            if self.goal.outcome in EVENTS and self.classes[1] == "yes":
                wanted = f"rows with {EVENTS[self.goal.outcome]} in the next {self.goal.window}"
            if not found["recall"]:
                return f"it found none of the {wanted}"
            recall, precision = percent(found["recall"]), percent(found["precision"])
            return f"it found {recall} of the {wanted}, and {precision} of its picks were right"
        if self.classes and "accuracy" in found:
            return f"it got {target} right {percent(found['accuracy'])} of the time"
        if self.classes:
            return f"it ranked the rows by {target}"
        if metric.row_loss or "mae" not in found:  # it does not aim to be near each row
            return f"it predicted {'a quantile' if metric.quantile else 'the mean'} of {target}"
        return f"its predictions of {target} were off by {score(found['mae'])} on average"

    @property
    def against_what(self) -> str:
        return " ".join(self._comparisons())

    def _comparisons(self) -> Iterator[str]:
        scores, gain, label = self.scores, self.gain, METRICS[self.scores.metric].label
        if (found := scores.scores.get(scores.metric)) is None:
            yield f"These rows do not define its {label}."
            return
        own = f"Its {label} is {score(found.value)} ({found.span})"
        naive = f"one {'rate' if self.goal.exposure else 'answer'} for every row"
        theirs = score(scores.baseline[scores.metric])
        if gain and gain.baseline.lead.has_interval and found.has_interval:
            yield f"{own}: {_standing(gain.baseline, gain.is_useful)} than {naive} ({theirs})."
        else:
            yield f"{own}; {naive} gets {theirs}."
        if gain and (repeated := gain.last_window):
            rival = f"repeating the last window ({score(repeated.second)})"
            yield f"{self._out_of_fold} is {_standing(repeated)} than {rival}."
        if verdict := scores.verdict(self.goal):
            yield f"{MET[verdict]} the goal of {number(self.goal.success)}."

    @property
    def _out_of_fold(self) -> str:
        return "Out of fold, it" if self.rows == "holdout" else "It"

    @property
    def rests_on(self) -> str:
        if self.importance is None or self.gain is None:
            return ""
        if not self.gain.is_useful:
            return "With no clear gain, what it rests on may be noise."
        used = [each for each in self.importance.weights if each.value > 0]
        clear = [each for each in used if each.low > 0]
        names = listed(" + ".join(each.columns) for each in (clear or used[:1])[:NAMED_COLUMNS])
        if clear:
            return f"{self._out_of_fold} rests most on {names}."
        guess = f" The likeliest is {names}." if used else ""
        return f"No single column is shown to matter.{guess}"

    @property
    def weakest(self) -> str:
        if self.weak_slices is None:
            return ""
        weak = next((each for each in self.weak_slices if each.sure), None)
        if weak is None:
            return f"{self._out_of_fold} is not clearly weaker in any slice of the rows."
        return (
            f"{self._out_of_fold} is weakest where {weak.rule} ({count(weak.rows, 'row')}), "
            f"with {number(weak.ratio, 2)} times the error of the rest."
        )

    @property
    def is_unreliable(self) -> bool:
        findings = self.findings or ()
        return bool(accused(findings)) or any(each.severity == "error" for each in findings)

    @property
    def doubt(self) -> str:
        if leaks := accused(self.findings or ()):
            return f"Do not rely on this yet: {listed(leaks, most=2)} may leak the target."
        concerns = [each for each in self.findings or () if each.severity != "info"]
        if errors := [each for each in concerns if each.severity == "error"]:
            return f"Do not rely on this yet. {errors[0].message}"
        return f"The checks raised {count(len(concerns), 'concern')}." if concerns else ""


def _standing(found: Contrast, is_useful: bool = True) -> str:
    return "clearly better" if is_useful and found.lead.low > 0 else standing(found.lead)
