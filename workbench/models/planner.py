"""What races next and for how long: pure functions of what the models have cost and scored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.estimators.models.catalog import GIVEN, models
from workbench.estimators.models.spec import Family, Shape
from workbench.models.candidates import family_of
from workbench.models.costs import RATE_EXPONENT, Pilot, fold_cost, seconds_to_finish, speed_up
from workbench.models.cross_validation import SLACK, Request
from workbench.models.portfolio import PILOT, Slot
from workbench.models.run import UNCONSTRAINED, Candidate, Entry
from workbench.models.variants import variant_of

SLOWEST_PACE, FASTEST_PACE = 0.6, 3.0  # multiples of a model's default learning rate
HIGHEST_LEARNING_RATE = 0.3
BACKGROUND_SHARES = (0.2, 0.7)  # the least and most of the time left that background work takes
AHEAD_OF_TREES = 3  # models that go before the main trees, with many classes
TREES_PILOTS = 4  # what to keep for the main trees, in fits of the pilot
LAST_RESORT = 0.5  # rather than leave a core idle, a model starts on this share of its need
MOST_OVERRUN = 1.5  # skip a model that needs over this many times the time left
SPARE = 1.3  # what a model may take, over what it is expected to
MOST_FOR_SURE = 0.55  # of the time left, that a sure model can insist on
LEAST_UNMEASURED = 0.15  # of the time left, for the first model of a family
LEAST_SECONDS = 0.1  # for a fold
# A family this far behind the leader races last. It is a share of the leader's loss, or of its
# gain over the baseline if that is less.
FAR_BEHIND = 0.25
# The search for variants ends when so many in a row have taken no more than this off the loss,
# and they have had this share of the time that it took to reach that loss.
PATIENCE, LEAST_GAIN, PATIENCE_SHARE = 6, 0.001, 1.0
SOLVED = 1e-5  # of the baseline's loss; less is no gain, whatever share it is of what is left
MOST_VARIANTS = 40
FEW_VARIANTS = 4  # for a model without iterations, which has a parameter or two to try
CLEAR_GAIN = 0.005  # of its loss, in the last half of a model's time


@dataclass(frozen=True)
class RaceState:
    """All that the planner knows. Times are in seconds."""

    # What holds for the whole race.
    shape: Shape
    folds: int
    cores: int
    final_fits: tuple[float, ...] = ()  # what each costs, in fits of a fold
    pace: float = 1.0  # the share of the time left that it aims to use
    user_chose: bool = False  # the models, which then all get their turn and equal shares
    user_set: frozenset[str] = frozenset()  # the models whose parameters it must not change
    efforts: Mapping[str, float] = field(default_factory=dict)  # of the default portfolio's slots
    is_large: bool = False  # so that a style of preparation is timed before it is used
    pilot: Pilot | None = None

    # The clock.
    elapsed: float = 0
    seconds_left: float = 0  # of the budget
    until_deadline: float = 0  # less, by the time that is kept for the final fits
    claimed: float = 0  # core-seconds, by the models under way and the final fits
    busy_cores: int = 0  # with background work

    # The results.
    names: tuple[str, ...] = ()  # of every row on the leaderboard
    finished: Mapping[str, Entry] = field(default_factory=dict)
    losses: Mapping[str, float] = field(default_factory=dict)
    weights: Mapping[str, float] = field(default_factory=dict)  # of the blend so far
    style_seconds: Mapping[str, float] = field(default_factory=dict)  # to prepare one fold
    best_loss: float = math.inf  # of the blend, at its last clear gain
    spent_at_best: float = 0

    # Its own earlier steps.
    pending: tuple[Slot, ...] = ()
    requests: Mapping[str, Request] = field(default_factory=dict)
    extended: frozenset[str] = frozenset()  # the models that a variant has given more time
    variants: int = 0
    variants_since_gain: int = 0

    @property
    def fits(self) -> float:
        """What a model costs in all, in fits of a fold."""
        return self.folds + sum(self.final_fits)

    @property
    def spent(self) -> float:
        return sum(entry.seconds for entry in self.finished.values())

    @property
    def unclaimed(self) -> float:
        """Core-seconds. Background work is taken to hold its core for as long again as it has."""
        least, most = BACKGROUND_SHARES
        held = min(max(self.elapsed / max(self.seconds_left, 1e-3), least), most)
        cores = self.cores - held if self.busy_cores else self.cores
        return max(self.pace * cores * self.seconds_left - self.claimed, 0)


@dataclass(frozen=True)
class Start:
    """Race a pending slot, or else a variant, which may be one that `extends` its parent's time."""

    request: Request
    slot: Slot | None = None
    extends: str | None = None


@dataclass(frozen=True)
class TimeStyle:
    """Time this candidate's style of preparation, put that in `style_seconds`, and ask again."""

    candidate: Candidate


Step = Start | TimeStyle


def next_step(race: RaceState) -> Step | None:
    """What to do with a free worker; None if nothing is worth the time that is left."""
    promising = [slot for slot in race.pending if slot.sure or _promise(race, slot) >= 0.5]
    others = [slot for slot in race.pending if slot not in promising]
    step = (
        _first_of(race, promising)
        or _variant(race)
        or _first_of(race, others)
        or _first_of(race, promising, LAST_RESORT)
    )
    return _main_trees(race, is_idle=step is None) or step


def with_slots(race: RaceState, slots: list[Slot]) -> RaceState:
    """Boosting is expensive for many classes, so there the main trees wait behind a few others."""
    if race.pilot and race.shape.classes > 2:
        trees = [replace(slot, sure=False) for slot in slots if slot.main]
        others = [slot for slot in slots if not slot.main]
        slots = [*others[:AHEAD_OF_TREES], *trees, *others[AHEAD_OF_TREES:]]
    return replace(race, pending=tuple(slots))


def without(race: RaceState, slot: Slot) -> RaceState:
    return replace(race, pending=tuple(each for each in race.pending if each.name != slot.name))


def after_start(race: RaceState, start: Start) -> RaceState:
    if start.slot:
        requests = {**race.requests, start.slot.name: start.request}
        return replace(without(race, start.slot), requests=requests)
    if start.extends:
        race = replace(race, extended=race.extended | {start.extends})
    since_gain = race.variants_since_gain + 1
    return replace(race, variants=race.variants + 1, variants_since_gain=since_gain)


def after_blend(race: RaceState, weights: Mapping[str, float], loss: float) -> RaceState:
    if loss < race.best_loss * (1 - LEAST_GAIN) - SOLVED * race.losses["baseline"]:
        race = replace(race, best_loss=loss, spent_at_best=race.spent, variants_since_gain=0)
    return replace(race, weights=weights)


def still_improving(race: RaceState) -> list[Entry]:
    """The members of the blend that were clearly still improving when their time was up."""
    members = (race.finished[name] for name in race.weights if name not in (PILOT, *race.extended))
    return [entry for entry in members if entry.gaining > CLEAR_GAIN]


def wanting(race: RaceState) -> tuple[list[Slot], float]:
    """The promising slots that had no turn, and the seconds for them and those still improving."""
    slots = [slot for slot in race.pending if slot.share >= 1 and _promise(race, slot) >= 1]
    unmeasured = race.pilot.fold_cost if race.pilot else 0
    costs = [_cost(race, slot) or unmeasured for slot in slots]
    costs += [2 * fold_cost(race.shape, entry) for entry in still_improving(race)]
    return slots, sum(costs) * race.fits / race.cores


def _main_trees(race: RaceState, is_idle: bool) -> Step | None:
    """The main trees get their turn, however expensive they seem.

    They go next once only a few pilots' worth of time is left, if that is enough for them to
    finish as the pilot did. Failing that, they take the time that no other model can use.
    """
    trees = next((replace(slot, sure=True) for slot in race.pending if slot.main), None)
    if trees is None or race.pilot is None:
        return None
    left, one_pilot = race.unclaimed, race.pilot.seconds * race.fits
    if left < TREES_PILOTS * one_pilot and not race.pilot.cut_short:
        return _start(race, trees, _allowance(race, trees), _cost(race, trees))
    if is_idle and left >= one_pilot / 2 and not _relatives(race, trees.candidate):
        return _start(race, trees, left, _cost(race, trees))
    return None


def _first_of(race: RaceState, slots: list[Slot], part: float = 1) -> Step | None:
    """The first for which there is time, or for that `part` of what it needs."""
    for slot in slots:
        if slot.candidate.constrained:
            cost = _cost(race, slot)
            step = _start(race, slot, _allowance(race, slot), cost and part * cost)
        else:
            step = _twin(race, slot)
        if step:
            return step
    return None


def _twin(race: RaceState, slot: Slot) -> Start | None:
    """With the very parameters and time of the constrained model, once that has them."""
    name = slot.name.removesuffix(UNCONSTRAINED)
    request, carried_over = race.requests.get(name), race.finished.get(name)
    if request is None and carried_over and carried_over.candidate:
        request = Request(carried_over.candidate)
    if request is None:
        return None
    twin = request.candidate.model_copy(update={"name": slot.name})
    return Start(replace(request, candidate=twin), slot)


def _variant(race: RaceState) -> Step | None:
    """Of a member of the blend, the weightier the likelier; first of one that was cut short."""
    has_waited = race.spent >= (1 + PATIENCE_SHARE) * race.spent_at_best
    is_stale = has_waited and race.variants_since_gain >= PATIENCE
    if race.user_chose or race.pace < 1 or is_stale or race.variants >= MOST_VARIANTS:
        return None
    endings = (name.rpartition("_")[2] for name in race.names)
    number = 1 + max([1, *(int(each) for each in endings if each.isdecimal())])
    # A weighted shuffle, after Efraimidis and Spirakis.
    draws = np.random.default_rng(number).random(len(race.weights))
    keys = {name: u ** (1 / w) for (name, w), u in zip(race.weights.items(), draws, strict=True)}
    improving = [entry.model for entry in still_improving(race)]
    for name in [*improving, *sorted(keys, key=lambda name: -keys[name])]:
        entry, longer = race.finished[name], name in improving
        if entry.candidate is None or entry.candidate.model in race.user_set:
            continue
        if not any(entry.iterations) and len(_relatives(race, entry.candidate)) > FEW_VARIANTS:
            continue
        if (slot := variant_of(entry.candidate, number, longer)) is None:
            continue
        cost = slot.effort * seconds_to_finish(entry)
        if SPARE * cost * race.folds > race.until_deadline and not longer:
            continue
        allowed = max(race.unclaimed / (2 if longer else 4), cost * race.fits)
        step = _start(race, slot, allowed, cost)
        if isinstance(step, Start):
            return Start(step.request, extends=name if longer else None)
        if step:
            return step
    return None


def _relatives(race: RaceState, candidate: Candidate) -> list[Entry]:
    """The finished models of its family."""
    family = family_of(candidate)
    return [e for e in race.finished.values() if e.candidate and family_of(e.candidate) == family]


def _promise(race: RaceState, slot: Slot) -> float:
    """From 0.1 to 1.5: how well its family has done so far, alone or in the blend."""
    names = [entry.model for entry in _relatives(race, slot.candidate)]
    losses, baseline = [race.losses[name] for name in names], race.losses["baseline"]
    if not losses and race.pilot and family_of(slot.candidate) is Family.BOOSTING:
        losses = [race.pilot.relative_loss * baseline]
    if not losses or race.user_chose:
        return 1.0
    best = min([*race.losses.values(), *losses])
    behind = (min(losses) - best) / (min(best, baseline - best) or 1.0)
    in_blend = sum(race.weights.get(name, 0) for name in names)
    return min(max(1 - 0.5 * behind / FAR_BEHIND, 0.1) + in_blend, 1.5)


def _cost(race: RaceState, slot: Slot) -> float | None:
    """Seconds for one fold, going by its family; None if none of those has been timed."""
    timed = [entry for entry in _relatives(race, slot.candidate) if entry.model in race.efforts]
    costs = [fold_cost(race.shape, entry) / race.efforts[entry.model] for entry in timed]
    if not costs and race.pilot and family_of(slot.candidate) is Family.BOOSTING:
        costs = [race.pilot.fold_cost]
    if not costs:
        return None
    return slot.effort * float(np.median(costs)) / speed_up(race.shape, slot.candidate)


def _allowance(race: RaceState, slot: Slot) -> float:
    """Its share of the core-seconds. An untimed one gets enough to show what it can do."""
    left = race.unclaimed
    rivals = [
        each
        for each in race.pending
        if each.name == slot.name or (_cost(race, each) or 0) * race.fits < left
    ]
    claims = sum(each.share * _promise(race, each) for each in rivals)
    fair = left * slot.share * _promise(race, slot) / claims
    if _cost(race, slot) is None:
        return max(fair, left * LEAST_UNMEASURED * min(slot.share, 1))
    return fair


def _preparing(race: RaceState, candidate: Candidate) -> float | None:
    """Seconds to prepare one fold for it; None if that has yet to be timed."""
    style = models()[candidate.model].style
    done = [(e, models()[e.candidate.model].style) for e in race.finished.values() if e.candidate]
    alike = [e.preparing for e, theirs in done if theirs == style and e.model != "baseline"]
    if alike or not race.is_large:
        return max(alike or [entry.preparing for entry, _ in done])
    return race.style_seconds.get(style)


def _start(race: RaceState, slot: Slot, allowed: float, cost: float | None) -> Step | None:
    """Turn the core-seconds that it is `allowed` into seconds for a fold, and a learning rate.

    None if there is too little time for it to be worth starting.
    """
    candidate, left = slot.candidate, race.unclaimed
    if (preparing := _preparing(race, candidate)) is None:
        return TimeStyle(candidate)
    rounds = math.ceil(race.folds / race.cores)
    # Its folds and then its longest final fit follow each other, whatever else is idle.
    in_turn = rounds + max(race.final_fits, default=0)
    most = min(
        left / race.fits - preparing,
        race.seconds_left / in_turn - preparing,
        race.until_deadline / rounds,
    )
    seconds = allowed / race.fits
    is_asked_for = race.user_chose or candidate.model.startswith(GIVEN)
    if is_asked_for and not models()[candidate.model].iterations:
        seconds *= SLACK  # it would lose rows, which costs more than losing iterations
    is_optional = not (slot.sure or is_asked_for)
    if is_optional and (most <= 0 or preparing * race.fits > max(allowed, left / 10)):
        return None
    if cost is not None:
        sets_rate = (
            family_of(candidate) is Family.BOOSTING
            and candidate.model not in race.user_set
            and candidate.name in race.efforts  # a variant keeps its own rate
        )
        least = cost / (FASTEST_PACE**RATE_EXPONENT if sets_rate else MOST_OVERRUN)
        if slot.sure:
            least = min(least, MOST_FOR_SURE * left / race.fits)
        elif least > most:
            return None
        seconds = min(max(seconds, least if sets_rate else cost), most)
        if sets_rate:
            candidate = _paced(candidate, cost / max(seconds, 1e-3))
        seconds = SPARE * max(seconds, least)
    shortest = race.pilot.least_seconds if race.pilot else 0
    seconds = max(min(seconds, most), shortest, LEAST_SECONDS)
    return Start(Request(candidate, seconds, slot.sure), slot)


def _paced(candidate: Candidate, too_slow: float) -> Candidate:
    """With the learning rate at which it finishes in time."""
    factor = min(max(too_slow ** (1 / RATE_EXPONENT), SLOWEST_PACE), FASTEST_PACE)
    rate = round(min(candidate.params["learning_rate"] * factor, HIGHEST_LEARNING_RATE), 4)
    return candidate.model_copy(update={"params": candidate.params | {"learning_rate": rate}})
