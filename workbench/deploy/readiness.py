"""Ready or not: the goal beside the facts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import isfinite

from workbench.base import text
from workbench.base.findings import SEVERITIES, Finding
from workbench.base.metrics import METRICS
from workbench.base.recipe import Goal
from workbench.checks.inspections import unconfirmed
from workbench.deploy.card import Card
from workbench.deploy.speed import Speed
from workbench.evaluate.scores import Scores, Verdict
from workbench.models.run import Entry, Run

SEVERITY_NOUNS = {"info": "note", "warning": "warning", "error": "error"}


@dataclass(frozen=True)
class Fact:
    name: str
    found: str
    goal: str = ""
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Readiness:
    """`card` is None until this very model is saved; the others until they have been computed."""

    goal: Goal
    run: Run
    model: str
    card: Card | None = None
    holdout: Scores | None = None
    speed: Speed | None = None
    findings: list[Finding] | None = None
    threshold: float | None = None

    @property
    def entry(self) -> Entry:
        return self.run.entry(self.model)

    @property
    def row_ms(self) -> float:
        return self.speed.row_ms if self.speed else self.entry.latency_ms

    @property
    def too_slow(self) -> bool:
        return self.goal.latency_ms is not None and self.row_ms > self.goal.latency_ms

    def quick_enough(self) -> Entry | None:
        """The best model within the limit, if it is slowed in use as much as this one is."""
        slowdown = self.row_ms / self.entry.latency_ms
        limit = self.goal.latency_ms or 0
        others = [each for each in self.run.done if each.model not in ("baseline", self.model)]
        return next((each for each in others if each.latency_ms * slowdown <= limit), None)

    def facts(self) -> list[Fact]:
        costs = [*self._costs(), *self._needs()]
        return [*self._scores(), *costs, self._findings(), *self._questions()]

    def _scores(self) -> Iterator[Fact]:
        metric, entry, success = METRICS[self.run.metric], self.entry, self.goal.success
        raced = Scores(metric=metric.name, scores={metric.name: entry.estimate})
        judged = [("Score" if not self.run.task.supervised else "Out of fold", raced)]
        if self.holdout and metric.name in self.holdout.scores:
            judged.append(("Holdout", self.holdout))
        for name, scores in judged:
            found = scores.scores[metric.name]
            written = f"{metric.label} {text.score(found.value)}"
            written += f" ({found.span})" if found.has_interval else ", no interval"
            if success is None or scores is not judged[-1][1]:
                yield Fact(name, written)
            else:
                goal = f"{'≥' if metric.greater_is_better else '≤'} {text.number(success)}"
                yield Fact(name, written, goal, scores.verdict(self.goal))
        if self.run.holdout_rows and self.holdout is None:
            yield Fact("Holdout", "not revealed")
        if self.threshold is not None:
            yield Fact("Threshold", f"{self.run.classes[1]} from {text.number(self.threshold, 3)}")

    def _costs(self) -> Iterator[Fact]:
        limit, card, speed = self.goal.latency_ms, self.card, self.speed
        row = text.duration(self.row_ms / 1000) if isfinite(self.row_ms) else "–"
        if not speed and isfinite(self.row_ms):
            row += " in the race"
        if limit is None or not isfinite(self.row_ms):
            yield Fact("Latency", row)
        else:
            verdict: Verdict = "missed" if self.too_slow else "met"
            yield Fact("Latency", row, f"≤ {text.duration(limit / 1000)}", verdict)
        later = "measuring…" if card else "known once saved"
        rate = speed and f"{text.number(float(f'{speed.rows_per_second:.2g}'))} rows a second"
        yield Fact("Throughput", rate or later)
        yield Fact("On disk", text.byte_size(card.size) if card else later)
        yield Fact("Retraining", text.duration(card.seconds) if card else later)

    def _needs(self) -> Iterator[Fact]:
        if weights := self.run.pretrained(self.model):
            yield Fact("Keeps", f"the training rows, for {weights.model}")
            yield Fact("Weights", str(weights))

    def _questions(self) -> Iterator[Fact]:
        if names := unconfirmed(self.findings or ()):
            found = f"{len(names)} not confirmed: {', '.join(names)}"
            yield Fact("Known when", found, "", "inconclusive")

    def _findings(self) -> Fact:
        if self.findings is None:
            return Fact("Findings", "not checked yet")
        counts = Counter(finding.severity for finding in self.findings if not finding.question)
        found = [text.count(counts[s], SEVERITY_NOUNS[s]) for s in SEVERITIES[::-1] if counts[s]]
        verdict: Verdict = (
            "missed" if counts["error"] else "inconclusive" if counts["warning"] else "met"
        )
        return Fact("Findings", ", ".join(found) or "none open", "", verdict)
