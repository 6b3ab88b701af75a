"""Which run of a project did best: each beside the best, on the same rows and in one metric."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import NormalDist, median
from typing import Any

from workbench.base import text
from workbench.base.differences import differences
from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import METRICS
from workbench.base.uncertainty import NORMAL_QUANTILE, Estimate
from workbench.base.values import Result
from workbench.models.run import Run

AIMS = ("question", "success", "latency_ms")  # keys of the goal that no score reads


@dataclass(frozen=True, eq=False)
class Scoring:
    """A run's score as it was recorded. A task that keeps predictions has a subclass.

    Two compare if their `terms` are equal. Each term's name says what may differ, such as `rows`.
    """

    metric: str
    estimate: Estimate
    terms: Mapping[str, Hashable]
    rows: int
    note: str = ""  # for all that compare with it

    @classmethod
    def recorded(cls, run: Run, model: str) -> "Scoring":
        goal = {key: said for key, said in run.recipe.get("goal", {}).items() if key not in AIMS}
        terms = {
            "table": run.source,
            "goal": str([goal, run.metric]),
            "steps": str(run.recipe.get("steps")),
            "validation": str([run.recipe.get("validation"), run.folds, run.migrated]),
            "sample": run.rows_used,
            "scaling": run.recipe.get("clustering", {}).get("scale"),
        }
        return cls(run.metric, run.entry(model).estimate, terms, run.rows_used)

    def minus(self, other: Any) -> Estimate:
        """Its score less another's, with which it compares."""
        gap = self.estimate.value - other.estimate.value
        return Estimate(value=gap, why="the runs keep no predictions to pair")


# For each run's id: its scoring, or the reason that it has none in today's terms.
Scorings = Mapping[str, Scoring | str]


def require_in_time(read: Iterable[str], unavailable: Collection[str]) -> None:
    """Of the columns that a run `read`, none may be `unavailable` today."""
    if late := [name for name in dict.fromkeys(read) if name in unavailable]:
        raise WorkbenchError(f"It read {listed(late)}, which a prediction will not have.")


class Standing(Result):
    """`difference` is its score less the best's, paired row by row."""

    model: str | None = None
    metric: str
    score: float = math.nan
    low: float = math.nan
    high: float = math.nan
    comparable: bool = False
    why_not: str = ""
    difference: Estimate | None = None

    @property
    def ties(self) -> bool:
        return bool(self.difference and self.difference.low <= 0 <= self.difference.high)


class Standings(Result):
    """`lead` is the best's over the median of the others, and `luck` what equal runs would give."""

    by_run: dict[str, Standing]
    best: str | None = None  # if at least two compare
    lead: float = math.nan
    luck: float = math.nan
    notes: list[str] = []


class Attempt(Standing):
    """A row of Runs."""

    id: str
    name: str
    note: str
    changed: list[str]  # since the run before it
    started: str

    @property
    def given_name(self) -> str:
        return "" if self.name == f"run {self.id}" else self.name


def standings(models: Mapping[str, tuple[Run, str]], scorings: Scorings, used: str) -> Standings:
    """`models` has each run with the model that it would save, newest first."""
    scored = {number: each for number, each in scorings.items() if isinstance(each, Scoring)}
    field = _field(scored, used)
    by_run = {}
    for number, (run, model) in models.items():
        found = scorings[number]
        if isinstance(found, str):
            why, found = found, Scoring.recorded(run, model)
        else:
            why = "" if number in field else _apart(found, field)
        value = found.estimate
        figures = {"score": value.value, "low": value.low, "high": value.high}
        by_run[number] = Standing(
            model=model, metric=found.metric, comparable=not why, why_not=why, **figures
        )
    if len(field) < 2:
        return Standings(by_run=by_run)
    sign = METRICS[next(iter(field.values())).metric].sign
    best = max(reversed(field), key=lambda number: sign * field[number].estimate.value)
    gaps = {number: each.minus(field[best]) for number, each in field.items() if number != best}
    for number, gap in gaps.items():
        by_run[number] = by_run[number].model_copy(update={"difference": gap})
    lead = median(abs(gap.value) for gap in gaps.values())
    luck = lead_by_luck(list(gaps.values()))
    notes = [*filter(None, [field[best].note]), _on_luck(best, len(field), lead, luck)]
    return Standings(by_run=by_run, best=best, lead=lead, luck=luck, notes=notes)


def _field(scored: Mapping[str, Scoring], used: str) -> dict[str, Scoring]:
    """The runs that are set side by side: those like the run in use, if any other is.

    Otherwise they are the most that are alike, and then those on the most rows. So one run after a
    filter is the odd one out, and not all that came before it.
    """
    groups: dict[Hashable, dict[str, Scoring]] = {}
    for number, each in scored.items():
        if math.isfinite(each.estimate.value):
            groups.setdefault(tuple(each.terms.items()), {})[number] = each

    def standing(group: dict[str, Scoring]) -> tuple[bool, int, int, bool]:
        rows = max(each.rows for each in group.values())
        return used in group and len(group) > 1, len(group), rows, used in group

    return max(groups.values(), key=standing, default={})


def _apart(odd: Scoring, field: Mapping[str, Scoring]) -> str:
    if not math.isfinite(odd.estimate.value):
        return f"Its rows have no {METRICS[odd.metric].label}."
    number, usual = next(iter(field.items()))
    term = next(name for name, value in odd.terms.items() if usual.terms.get(name) != value)
    return f"It differs from run {number} in its {term}."


def lead_by_luck(gaps: Sequence[Estimate]) -> float:
    """How far the best of so many equally good runs is expected to lead the median of the rest.

    A difference holds the noise of two runs. The expected ranks of normal draws are Blom's.
    """
    errors = [_margin(gap) / NORMAL_QUANTILE for gap in gaps if gap.has_interval]
    if not errors:
        return math.nan
    runs = len(gaps) + 1
    *rest, top = (NormalDist().inv_cdf((k + 0.625) / (runs + 0.25)) for k in range(runs))
    return (top - median(rest)) * median(errors) / math.sqrt(2)


def _margin(gap: Estimate) -> float:
    """On the side of zero. One run's few large errors stretch only the other side."""
    return gap.value - gap.low if gap.value > 0 else gap.high - gap.value


def _on_luck(best: str, runs: int, lead: float, luck: float) -> str:
    if not lead:
        return f"Run {best} scores the same as {'the other' if runs == 2 else 'most others'}."
    others = "the other" if runs == 2 else "the median of the others"
    said = f"Run {best} leads {others} by {text.number(lead, 2)}."
    if math.isnan(luck):
        return f"{said} With no interval, nothing tells how much of that is luck."
    share = "all" if luck >= lead else text.percent(round(luck / lead, 2) or 0.01)
    return (
        f"{said} Among {runs} equally good tries, luck alone would give {text.number(luck, 2)}, "
        f"or {share} of it."
    )


def attempts(runs: Sequence[Run], found: Standings | None, public: bool = False) -> list[Attempt]:
    """`runs` are newest first. Those that `found` lacks have no score. A report's are `public`."""
    tried = []
    for run, before in zip_longest(runs, runs[1:]):
        why = "" if run.done else "No model finished."
        standing = found and found.by_run.get(run.id)
        facts = dict(standing or Standing(metric=run.metric, why_not=why))
        name, changed = run.name or f"run {run.id}", _changed(before, run, public) if before else []
        about = {"id": run.id, "name": name, "note": run.note, "started": run.started}
        tried.append(Attempt(**facts, **about, changed=changed))
    return tried


def _changed(before: Run, run: Run, public: bool) -> list[str]:
    table = ["the file's contents"] if before.digest != run.digest else []
    return [*table, *differences(before.recipe, run.recipe, public=public)]


def score_words(attempt: Attempt, metric: str) -> str:
    """A score in another `metric` than its column's says so."""
    if math.isnan(attempt.score):
        return ""
    label = "" if attempt.metric == metric else f"{METRICS[attempt.metric].label} "
    return label + text.score(attempt.score)


def difference_words(attempt: Attempt, best: str | None) -> str:
    """Such as `+312 ±205`, with the margin of the paired 95% interval."""
    if attempt.why_not:
        return "not comparable"
    if (gap := attempt.difference) is None:
        return "best" if attempt.id == best else ""
    sign = "+" if gap.value > 0 else "−" if gap.value < 0 else ""
    margin = f" ±{text.number(_margin(gap), 2)}" if gap.has_interval else ""
    return f"{sign}{text.number(abs(gap.value), 2)}{margin}{' tie' if attempt.ties else ''}"


def shared_metric(tried: Sequence[Attempt]) -> str:
    """That of the runs that compare, or else of the newest."""
    return next((each for each in tried if each.comparable), tried[0]).metric


def attempts_table(tried: Sequence[Attempt], best: str | None) -> list[list[str]]:
    """For the command line and the report, with its header."""
    metric = shared_metric(tried)
    header = ["Run", "Name", "Model", METRICS[metric].label, "From the best", "What changed"]
    rows = [
        [
            each.id,
            each.given_name,
            each.model or "",
            score_words(each, metric),
            difference_words(each, best),
            "; ".join(each.changed),
        ]
        for each in tried
    ]
    return [header, *rows]


def attempts_notes(tried: Sequence[Attempt], found: Standings) -> list[str]:
    """What goes with that table."""
    apart = [f"Run {each.id} is not comparable. {each.why_not}" for each in tried if each.why_not]
    return [*found.notes, *apart, *(f"Run {e.id}: {e.note}" for e in tried if e.note)]
