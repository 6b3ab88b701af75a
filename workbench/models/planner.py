"""What races next and for how long, from what the models so far have cost and scored."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from workbench.base.metrics import measure
from workbench.estimators.models.catalog import GIVEN, models
from workbench.models.blend import draft_blend
from workbench.models.budget import Budget, elapsed
from workbench.models.costs import RATE_EXPONENT, UNFINISHED, fold_cost, why_too_large
from workbench.models.fitting import FoldData
from workbench.models.leaderboard import Leaderboard
from workbench.models.portfolio import PILOT, Slot, family_of
from workbench.models.run import UNCONSTRAINED, Candidate, Entry
from workbench.models.scheduler import CUT_SHORT, SLACK, CandidateResult, FoldScheduler, Request
from workbench.models.scoring import training_loss
from workbench.models.variants import variant_of

SLOWEST_PACE, FASTEST_PACE = 0.6, 3.0  # multiples of a model's default learning rate
HIGHEST_LEARNING_RATE = 0.3
BESIDE_SHARES = (0.2, 0.7)  # the least and most of the time left
AHEAD_OF_BOOSTING = 3
TREES_PILOTS = 4  # what to keep for the full trees, in fits of the pilot
LARGE_CELLS, TIMED_SHARE, FEWEST_TIMED_ROWS = 400_000, 25, 1000  # a style is timed on 1 row in 25
MOST_FOR_A_MEMBER = 0.6  # of the time left, for the final fits of any but the leader
LAST_RESORT = 0.5  # of the time that a model needs; with that it beats an idle core
SHORTEST_RUN = (
    1.5  # a model that cannot hurry starts with no less than one part in this of its need
)
SPARE = 1.3  # what a model may take, over what it is expected to
MOST_FOR_ONE, LEAST_UNMEASURED = 0.55, 0.15  # shares of the time left; see `_allowance`
# A family this far behind the leader, as a share of the leader's loss or skill, races last.
FAR_BEHIND = 0.25
# The search for variants ends when so many in a row have taken no more than this off the loss,
# and they have had this share of the time that it took to reach that loss.
PATIENCE, LEAST_GAIN, PATIENCE_SHARE = 6, 0.001, 1.0
SOLVED = 1e-5  # of the baseline's loss; less is no gain, whatever share it is of what is left
MOST_VARIANTS = 40
FEW_VARIANTS = 4  # for a model without iterations, which has a parameter or two to try
CLEAR_GAIN = 0.005  # of its loss, in the last half of a model's time


def _style(entry: Entry) -> str:
    return models()[entry.candidate.model].style if entry.candidate else ""


class Planner:
    """Supplies a scheduler. `pace` is the share of the time left that it aims to use."""

    def __init__(
        self,
        board: Leaderboard,
        scheduler: FoldScheduler,
        budget: Budget,
        slots: list[Slot],
        pace: float = 1.0,
        varies: bool = False,
    ) -> None:
        self.board, self.scheduler, self.budget, self.pace = board, scheduler, budget, pace
        self.problem, self.pending, self.varies = board.problem, list(slots), varies
        mains = (s.candidate for s in slots if s.sure and family_of(s.candidate) == "boosting")
        self._trees = next((each.name for each in mains), None)  # which always have their turn
        # Where boosting is dear, as it is for many classes, others go first.
        if board.pilot and len(self.problem.classes) > 2:
            late = [replace(s, sure=False) for s in slots if s.candidate.name == self._trees]
            others = [slot for slot in slots if slot.candidate.name != self._trees]
            self.pending = [*others[:AHEAD_OF_BOOSTING], *late, *others[AHEAD_OF_BOOSTING:]]
        self.weights: dict[str, float] = {}
        self._efforts = {slot.candidate.name: slot.effort for slot in board.slots} if varies else {}
        self.losses: dict[str, float] = {}
        self._styles: dict[str, float] = {}
        self._requests: dict[str, Request] = {}
        self._too_dear: set[str] = set()
        self._lengthened: set[str] = set()
        self._best_loss, self._stale, self._variants = math.inf, 0, 0
        self._spent_at_best = 0.0
        self._folds = len(self.problem.folds)
        self._finals = budget.growths(len(self.problem.folds[-1][0]))
        self.update()

    def update(self) -> None:
        """Take in the models that have finished, and keep time back for the blend's final fits."""
        known, loss = self.problem.scored, training_loss(self.problem)
        y, weights = self.problem.y[known], self.problem.scored_weights
        for each in self.board.done:
            if each.entry.model not in self.losses and each.predicted is not None:
                found = measure(loss, y, each.predicted[known], weights=weights)
                self.losses[each.entry.model] = found
                final = elapsed(self.budget.final_fits([each.entry], self.problem), self._cores)
                if final > MOST_FOR_A_MEMBER * self.budget.left and found > min(
                    self.losses.values()
                ):
                    self._too_dear.add(each.entry.model)
        eligible = [each for each in self.board.done if each.entry.model not in self._too_dear]
        self.weights, blended = draft_blend(self.problem, eligible)
        if blended < self._best_loss * (1 - LEAST_GAIN) - SOLVED * self.losses["baseline"]:
            self._best_loss, self._stale, self._spent_at_best = blended, 0, self._spent
        members = [self.board.outcomes[name].entry for name in self.weights]
        self._reserved = self.budget.final_fits(members, self.problem)
        self.scheduler.deadline = self.budget.ends - elapsed(self._reserved, self._cores)

    @property
    def _cores(self) -> int:
        return self.scheduler.pool.size

    @property
    def _is_own(self) -> bool:
        """Whether the user chose the models, which then all get their turn and equal shares."""
        return bool(self.problem.recipe.models.names)

    def _left(self) -> float:
        """Core-seconds that nothing has a claim on."""
        claimed = sum(self._reserved) + self.scheduler.claimed(sum(self._finals))
        return max(self.pace * self._expected_cores * self.budget.left - claimed, 0)

    @property
    def _expected_cores(self) -> float:
        """Other work is taken to go on holding its core for as long again as it has."""
        held = time.monotonic() - self.board.context.started
        share = np.clip(held / max(self.budget.left, 1e-3), *BESIDE_SHARES)
        return float(self._cores - min(self.scheduler.beside(), 1) * share)

    def next(self) -> Request | None:
        left = self._left()
        self._hasten_trees(left)
        promising = [slot for slot in self.pending if slot.sure or self._promise(slot) >= 0.5]
        others = [slot for slot in self.pending if slot not in promising]
        return (
            self._first_of(promising, left)
            or self._variant(left)
            or self._first_of(others, left)
            or self._first_of(promising, left, LAST_RESORT)
            or self._trees_at_last(left)
        )

    def _hasten_trees(self, left: float) -> None:
        """Where the pilot had time to finish, the full trees go next before time gets short."""
        pilot, trees = (
            self.board.pilot,
            [s for s in self.pending if s.candidate.name == self._trees],
        )
        if pilot and pilot.note != CUT_SHORT and left < TREES_PILOTS * pilot.seconds * self._fits:
            others = [slot for slot in self.pending if slot not in trees]
            self.pending = [*(replace(slot, sure=True) for slot in trees), *others]

    def _trees_at_last(self, left: float) -> Request | None:
        """No race ends with time to spare and no trees, however dear they seem."""
        slot = next((s for s in self.pending if s.candidate.name == self._trees), None)
        if slot is None or self._kin(slot.candidate) or not self.board.pilot:
            return None
        if left < self.board.pilot.seconds * self._fits / 2:
            return None
        self.pending.remove(slot)
        return self._request(replace(slot, sure=True), left, left)

    def _first_of(self, slots: list[Slot], left: float, part: float = 1) -> Request | None:
        """The first for which there is time, or for that `part` of what it needs."""
        for slot in [slot for slot in slots if slot in self.pending]:
            if not slot.candidate.constrained:
                if (request := self._twin_of(slot)) is None:
                    continue
                self.pending.remove(slot)
                return request
            cost = part * (self._cost(slot) or 0)
            if request := self._request(slot, self._allowance(slot, left), left, cost):
                self.pending.remove(slot)
                if self._is_too_large(slot):
                    continue
                self._requests[slot.candidate.name] = request
                return request
        return None

    def _is_too_large(self, slot: Slot) -> bool:
        """One that is gets a row with the reason. The user's own models always race."""
        candidate = slot.candidate
        if slot.sure or self._is_own or self.board.context.scheduler:
            return False
        if reason := why_too_large(self.problem, candidate, self._cores):
            left_out = {"status": "skipped", "error": f"Left out: {reason}."}
            entry = Entry(model=candidate.name, candidate=candidate).model_copy(update=left_out)
            self.board.record(CandidateResult(entry))
        return bool(reason)

    def _twin_of(self, slot: Slot) -> Request | None:
        """With the very parameters and time of the constrained model, once that has them."""
        name = slot.candidate.name
        bound = name.removesuffix(UNCONSTRAINED)
        carried = [
            Request(c) for e in self.board.done if (c := e.entry.candidate) and c.name == bound
        ]
        if (request := self._requests.get(bound) or next(iter(carried), None)) is None:
            return None
        return replace(request, candidate=request.candidate.model_copy(update={"name": name}))

    def _promise(self, slot: Slot) -> float:
        """From 0.1 to 1.5: how well its family has done so far, alone or in the blend."""
        kin = [entry.model for entry in self._kin(slot.candidate) if entry.model in self.losses]
        losses = [self.losses[name] for name in kin]
        if self.board.pilot and family_of(slot.candidate) == "boosting":
            losses = losses or [self.board.pilot_share * self.losses["baseline"]]
        if not losses or self._is_own:
            return 1.0
        best = min([*self.losses.values(), *losses])
        room = min(best, self.losses["baseline"] - best) or 1.0
        behind = (min(losses) - best) / room
        in_blend = sum(self.weights.get(name, 0) for name in kin)
        return float(np.clip(max(1 - 0.5 * behind / FAR_BEHIND, 0.1) + in_blend, 0.1, 1.5))

    def _kin(self, candidate: Candidate) -> list[Entry]:
        entries = (each.entry for each in self.board.done)
        return [
            e for e in entries if e.candidate and family_of(e.candidate) == family_of(candidate)
        ]

    def _cost(self, slot: Slot) -> float | None:
        """Seconds for one fold, going by its family; None if none of those has been timed."""
        if self._is_own:
            return None
        kin = [e for e in self._kin(slot.candidate) if e.model in self._efforts]
        costs = [fold_cost(self.problem, e) / self._efforts[e.model] for e in kin]
        if not costs and family_of(slot.candidate) == "boosting" and self.board.pilot_cost:
            costs = [self.board.pilot_cost]
        return slot.effort * float(np.median(costs)) if costs else None

    def _allowance(self, slot: Slot, left: float) -> float:
        """Its share of the time. An untimed one gets enough to show what it can do."""
        rivals = [e for e in self.pending if e is slot or (self._cost(e) or 0) * self._fits < left]
        claims = sum(each.share * self._promise(each) for each in rivals)
        fair = left * slot.share * self._promise(slot) / claims
        if self._cost(slot) is None:
            return max(fair, left * LEAST_UNMEASURED * min(slot.share, 1))
        return fair

    def _preparing(self, candidate: Candidate) -> float:
        """Seconds to prepare all its folds and final fits. A large table's style is timed first."""
        style, X = models()[candidate.model].style, self.problem.X
        done = [each.entry for each in self.board.done if each.entry.candidate]
        alike = [e.preparing for e in done if _style(e) == style and e.model != "baseline"]
        if alike or X.size < LARGE_CELLS or len(X) < TIMED_SHARE * FEWEST_TIMED_ROWS:
            return max(alike or [each.preparing for each in done]) * self._fits
        if style not in self._styles:
            self._styles[style] = 0.0  # a preparation that fails says so in its own row
            with suppress(Exception):
                few = FoldData.of(self.problem.sample(len(X) // TIMED_SHARE))
                self._styles[style] = (
                    few.prepared(len(few.folds) - 1, candidate).seconds * TIMED_SHARE
                )
        return self._styles[style] * self._fits

    @property
    def _fits(self) -> float:
        return self._folds + sum(self._finals)

    def _request(
        self, slot: Slot, allowed: float, left: float, cost: float | None = None
    ) -> Request | None:
        """None if there is too little time for it to be worth starting."""
        candidate, cost = slot.candidate, cost or self._cost(slot)
        preparing = self._preparing(candidate)
        # Its folds and then its longest final fit follow each other, whatever else is idle.
        in_turn = math.ceil(self._folds / self._cores) + max(self._finals, default=0)
        most = min(
            (left - preparing) / self._fits, self.budget.left / in_turn - preparing / self._fits
        )
        most = min(most, self.scheduler.seconds_left / math.ceil(self._folds / self._cores))
        seconds = allowed / self._fits
        is_asked_for = self._is_own or candidate.model.startswith(GIVEN)
        if is_asked_for and not models()[candidate.model].iterations:
            seconds *= SLACK  # it would lose rows, which costs more than losing iterations
        if preparing > max(allowed, left / 10) and not (slot.sure or is_asked_for):
            return None
        hurries = family_of(candidate) == "boosting" and not self._is_set(candidate)
        hurries = hurries and candidate.name in self._efforts  # a variant keeps its own pace
        if cost is not None:
            least = cost / (FASTEST_PACE**RATE_EXPONENT if hurries else SHORTEST_RUN)
            if slot.sure:
                least = min(least, MOST_FOR_ONE * left / self._fits)
            elif least > most:
                return None
            seconds = min(max(seconds, least if hurries else cost), most)
            if hurries:
                candidate = self._paced(candidate, cost / max(seconds, 1e-3))
            seconds = min(SPARE * max(seconds, least), most)
        elif most <= 0 and not (slot.sure or is_asked_for):
            return None
        return Request(candidate, max(min(seconds, most), self.board.least_seconds), slot.sure)

    def _is_set(self, candidate: Candidate) -> bool:
        return bool(self.problem.recipe.models.params.get(candidate.model))

    def _paced(self, candidate: Candidate, too_slow: float) -> Candidate:
        """With the learning rate at which it finishes in time."""
        factor = min(max(too_slow ** (1 / RATE_EXPONENT), SLOWEST_PACE), FASTEST_PACE)
        rate = round(min(candidate.params["learning_rate"] * factor, HIGHEST_LEARNING_RATE), 4)
        return candidate.model_copy(update={"params": candidate.params | {"learning_rate": rate}})

    @property
    def _is_exhausted(self) -> bool:
        waited = self._spent >= (1 + PATIENCE_SHARE) * self._spent_at_best
        return (self._stale >= PATIENCE and waited) or self._variants >= MOST_VARIANTS

    @property
    def _spent(self) -> float:
        return sum(each.entry.seconds for each in self.board.done)

    def _variant(self, left: float) -> Request | None:
        """Of a member of the blend, the weightier the likelier; first of one that was cut short."""
        if not self.varies or self._is_exhausted:
            return None
        endings = (name.rpartition("_")[2] for name in self.board.outcomes)
        number = 1 + max([1, *(int(each) for each in endings if each.isdecimal())])
        draws = np.random.default_rng(number).random(len(self.weights))
        odds = {
            name: draw ** (1 / w)
            for (name, w), draw in zip(self.weights.items(), draws, strict=True)
        }
        unfinished = [entry.model for entry in self.unfinished()]
        for name in [*unfinished, *sorted(odds, key=lambda name: -odds[name])]:
            entry, longer = self.board.outcomes[name].entry, name in unfinished
            if entry.candidate is None or self._is_set(entry.candidate):
                continue
            if not any(entry.iterations) and len(self._kin(entry.candidate)) > FEW_VARIANTS:
                continue
            if (slot := variant_of(entry.candidate, number, longer)) is None:
                continue
            cost = slot.effort * entry.seconds / entry.folds_done
            cost *= UNFINISHED if entry.note == CUT_SHORT else 1
            if SPARE * cost * self._folds > self.scheduler.seconds_left and not longer:
                continue
            allowed = max(left / (2 if longer else 4), cost * self._fits)
            if request := self._request(slot, allowed, left, cost):
                self._lengthened |= {name} if longer else set()
                self._stale, self._variants = self._stale + 1, self._variants + 1
                return request
        return None

    def unfinished(self) -> list[Entry]:
        """The members of the blend that were clearly still improving when their time was up."""
        names = [name for name in self.weights if name not in (PILOT, *self._lengthened)]
        entries = (self.board.outcomes[name].entry for name in names)
        return [each for each in entries if each.gaining > CLEAR_GAIN]

    def wanting(self) -> tuple[list[Slot], float]:
        """The promising slots that had no turn, and the seconds that they and `unfinished` need."""
        slots = [s for s in self.pending if s.share >= 1 and self._promise(s) >= 1]
        costs = [self._cost(slot) or self.board.pilot_cost for slot in slots]
        costs += [2 * fold_cost(self.problem, each) for each in self.unfinished()]
        return slots, sum(costs) * self._fits / self._cores
