"""Measuring a race for the planner, and carrying out the planner's steps."""

import time
from dataclasses import replace

from workbench.base.jobs.pool import Pool
from workbench.base.metrics import measure
from workbench.estimators.models.catalog import models
from workbench.models import planner
from workbench.models.blend import draft_blend
from workbench.models.budget import Budget, elapsed
from workbench.models.candidates import shape_of
from workbench.models.costs import Pilot, is_slow_to_prepare, preparing_seconds, why_too_large
from workbench.models.cross_validation import CrossValidator, Request
from workbench.models.fold_leaderboard import FoldLeaderboard
from workbench.models.portfolio import Slot
from workbench.models.scoring import training_loss

MOST_FOR_A_MEMBER = 0.6  # of the time left, for the final fits of any but the leader


class PlannedRace:
    """Supplies its `validator` with requests, and keeps the `state` that they are planned from."""

    def __init__(
        self,
        board: FoldLeaderboard,
        pool: Pool,
        budget: Budget,
        slots: list[Slot],
        pace: float,
        pilot: Pilot | None,
    ) -> None:
        self.board, self.budget, self.problem = board, budget, board.problem
        context, chosen = board.context, board.context.recipe.models
        self.validator = CrossValidator(self.problem, pool, budget.ends, context.skipped)
        self.scheduler = self.validator.scheduler
        if not context.scheduler:  # a cluster's cores are not those that background work holds
            self.scheduler.busy_cores = budget.busy_cores
        is_default = pace == 1 and not chosen.names
        state = planner.RaceState(
            shape=shape_of(self.problem),
            folds=len(self.problem.folds),
            cores=pool.size,
            final_fits=tuple(budget.growths(len(self.problem.folds[-1][0]))),
            pace=pace,
            user_chose=bool(chosen.names),
            user_set=frozenset(name for name, params in chosen.params.items() if params),
            efforts={slot.name: slot.effort for slot in board.slots} if is_default else {},
            is_large=is_slow_to_prepare(self.problem),
            pilot=pilot,
        )
        self.state = planner.with_slots(state, slots)
        self._too_expensive: set[str] = set()
        self.update()

    def update(self) -> None:
        """Take in the models that have finished, and keep time back for the blend's final fits."""
        problem, done, cores = self.problem, self.board.done, self.state.cores
        losses, metric = dict(self.state.losses), training_loss(problem)
        y, row_weights = problem.y[problem.scored], problem.scored_weights
        for each in done:
            if (name := each.entry.model) in losses or each.predicted is None:
                continue
            losses[name] = measure(metric, y, each.predicted[problem.scored], weights=row_weights)
            final = elapsed(self.budget.final_fits([each.entry], problem), cores)
            if final > MOST_FOR_A_MEMBER * self.budget.left and losses[name] > min(losses.values()):
                self._too_expensive.add(name)
        finished = {each.entry.model: each.entry for each in done}
        eligible = [each for each in done if each.entry.model not in self._too_expensive]
        weights, loss = draft_blend(problem, eligible)
        state = replace(self.state, finished=finished, losses=losses)
        self.state = planner.after_blend(state, weights, loss)
        self._reserved = self.budget.final_fits([finished[name] for name in weights], problem)
        self.scheduler.deadline = self.budget.ends - elapsed(self._reserved, cores)

    def next_request(self) -> Request | None:
        while step := planner.next_step(self._now()):
            if isinstance(step, planner.TimeStyle):
                timed = dict(self.state.style_seconds)
                style = models()[step.candidate.model].style
                timed[style] = preparing_seconds(self.problem, step.candidate)
                self.state = replace(self.state, style_seconds=timed)
            elif step.slot and (reason := self._why_too_large(step.slot)):
                self.board.leave_out(step.slot, reason)
                self.state = planner.without(self.state, step.slot)
            else:
                self.state = planner.after_start(self.state, step)
                return step.request
        return None

    def _now(self) -> planner.RaceState:
        return replace(
            self.state,
            elapsed=time.monotonic() - self.board.context.started,
            seconds_left=self.budget.left,
            until_deadline=self.scheduler.seconds_left,
            claimed=sum(self._reserved) + self.validator.claimed(sum(self.state.final_fits)),
            busy_cores=self.scheduler.busy_cores(),
            names=tuple(self.board.outcomes),
        )

    def _why_too_large(self, slot: Slot) -> str | None:
        if slot.sure or self.state.user_chose or self.board.context.scheduler:
            return None
        return why_too_large(self.problem, slot.candidate, self.scheduler.pool.allowance)
