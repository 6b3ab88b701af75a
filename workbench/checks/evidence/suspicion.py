"""How much a column looks like a leak, where nothing proves it: a few signals, each with a weight.

`python -m benchmarks.leak_model` fits the weights, and judges them on tables that it leaves out.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.checks.evidence import leak_names
from workbench.checks.evidence.clues import FEWEST_ROWS, Clues, is_amount, is_filled
from workbench.checks.evidence.lookup import explained, looked_up, lookup_codes
from workbench.estimators.boosting import booster_response, coded_target
from workbench.estimators.quick_booster import BOOSTER_COLUMNS, BOOSTER_ROWS, QuickBooster

# Log odds of a leak: where they start, and what each signal adds, with what it says to the user.
PRIOR = -5.5
SIGNALS = {
    "copy": (0.9, "it nearly gives the target by itself"),
    "gain": (3.7, "much of a quick model's gain rests on it"),
    "drop": (1.5, "the classes are far harder to tell without it"),
    "marks": (9.0, "it is set for one class only"),
    "settles": (8.4, "one of its values settles the outcome"),
    "gaps": (5.5, "its empty cells follow the target"),
    "tied": (6.7, "it equals or bounds the target, or is 0 just where that is"),
    "law": (4.8, "the target is close to a plain formula of it and another column"),
    "later": (6.7, "its name suggests a result"),
    "kin": (2.8, "its name shares a word with the target's"),
    "earlier": (-3.7, "its name suggests the past"),
    "easy": (-2.8, "it is one of many measurements that tell the classes apart"),
}
LIKELY = 0.6  # the chance from which a column is a suspect
MOST_SUSPECTS, REMOVED = 3, 4  # columns
SOME_SKILL = 0.1  # of the target's variation; with less, shares of the gain are partly noise
COMMON = 0.7  # of the rows, in one class
ROUNDING = 0.01


@dataclass(frozen=True)
class Suspect:
    """`reasons` are its strongest signals, in words."""

    name: str
    chance: float
    reasons: list[str]


def suspects(clues: Clues, proven: Collection[str], known: Collection[str]) -> Iterator[Suspect]:
    """Each is removed before the next is sought, so that leaks cannot cover for each other."""
    names = [name for name in clues.alone.index if name not in proven][:BOOSTER_COLUMNS]
    weights = pd.Series({signal: weight for signal, (weight, _) in SIGNALS.items()})
    for _ in range(MOST_SUSPECTS):
        if len(clues.y) < FEWEST_ROWS or set(names) <= set(known):
            return
        terms = signals(clues, names).drop(index=list(known), errors="ignore") * weights
        chances = expit(PRIOR + terms.sum(axis=1))
        if chances.max() < LIKELY:
            return
        name = str(chances.idxmax())
        strongest = terms.loc[name].nlargest(3)
        reasons = [SIGNALS[str(signal)][1] for signal, term in strongest.items() if term > 1]
        yield Suspect(name, chances.max(), reasons)
        names.remove(name)


def signals(clues: Clues, names: list[str]) -> pd.DataFrame:
    """A row for each of these columns, and a column for each of `SIGNALS`."""
    found = _by_model(clues, names).join(pd.DataFrame([_by_values(clues, n) for n in names], names))
    # A name counts only as far as the column matters.
    matters = found["matters"] ** 0.5
    earlier = np.array([leak_names.sounds_earlier(name, clues.target) for name in names])
    later = np.array([leak_names.sounds_later(name, bool(clues.classes)) for name in names])
    found["later"] = matters * later * ~earlier
    found["kin"] = matters * leak_names.kinship(names, clues.target) * ~earlier
    found["earlier"] = earlier
    found["settles"] *= 1 - found["rest"]  # where classes are easy, many values do
    return found[list(SIGNALS)].astype(float)


def _by_model(clues: Clues, names: list[str]) -> pd.DataFrame:
    """From a quick model, fitted again and again without the column that it rests on most."""
    rows = sample_positions(len(clues.y), BOOSTER_ROWS, 0)
    y = clues.y if clues.classes else clues.outcomes[:, 0]
    booster = QuickBooster.of(clues.X[names].iloc[rows], y[rows], clues.task)
    whole, gains = _fitted(booster, list(range(len(names))))
    alone, skill = clues.alone[names].clip(0).to_numpy(), min(whole / SOME_SKILL, 1)
    found = pd.DataFrame({"gain": gains * skill, "drop": 0.0, "copy": 0.0})
    found["matters"] = np.maximum(found["gain"], alone / max(whole, alone.max(), SOME_SKILL))
    # Beside a copy of the target, its real causes have nothing to add. Beside a cause they have.
    # If they predict nothing anyway, there is no telling.
    without = {at: _fitted(booster, list(gains.index.drop(at))) for at in {0, int(gains.idxmax())}}
    for at, (others, _) in without.items():
        missed = (clues.outcomes - clues.fitted(clues.X[names[at]]))[rows, 0]
        errors = replace(booster, y=coded_target(missed, False)[0], classes=0)
        idle = 1 - 2 * _fitted(errors, list(gains.index))[0] if others > SOME_SKILL else 0.5
        found.loc[at, "copy"] = _nearness(alone[at]) * max(idle, 0)
    shares = [whole]
    for removed in range(min(REMOVED, len(names)) if clues.classes else 0):
        at = int(gains.idxmax())
        share, gains = _fitted(booster, list(gains.index.drop(at))) if removed else without[at]
        found.loc[at, "drop"] = max(_nearness(shares[-1]) - _nearness(share), 0)
        shares.append(share)
    # What is left without the weightiest third of the columns, or the few that were removed.
    rest = shares[: max(len(names) // 3, 1) + 1][-1]
    measured = [bool(clues.classes) and is_amount(clues.X[name]) for name in names]
    return found.assign(rest=rest, easy=np.where(measured, _nearness(rest), 0)).set_axis(names)


def _fitted(booster: QuickBooster, columns: list[int]) -> tuple[float, pd.Series]:
    """The share that these columns explain on unseen rows, and each one's part in the splits."""
    gains = pd.Series(0.0, columns)
    if not columns:
        return 0.0, gains
    booster, order = booster.only(columns), np.random.default_rng(0).permutation(len(booster.y))
    actual = np.eye(booster.classes)[booster.y] if booster.classes else booster.y
    predicted, leaves = np.empty(actual.shape), int(np.clip(len(order) // 200, 4, 16))
    for train, scored in ((order[::2], order[1::2]), (order[1::2], order[::2])):
        model = booster.fit(20, train, learning_rate=0.3, num_leaves=leaves)
        predicted[scored] = booster_response(model, booster.matrix[scored])
        gains += model.feature_importance("gain")
    return max(explained(actual, predicted), 0), gains / (gains.sum() or 1)


def _nearness(share: float) -> float:
    """It grows by the same step each time that what is left unexplained halves."""
    return float(-np.log((1 - share + ROUNDING) / (1 + ROUNDING)))


def _by_values(clues: Clues, name: str) -> dict[str, float]:
    column, found = clues.X[name], dict.fromkeys(("marks", "settles", "tied", "law"), 0.0)
    empty = column.isna().to_numpy(int)
    most = 1 if clues.classes else 3 / 4  # of ranks, two halves explain no more
    found["gaps"] = max(explained(clues.outcomes, looked_up(empty, clues.outcomes)), 0) / most
    if clues.classes:
        filled = is_filled(column)
        found["marks"] = _reach(clues, filled & clues.settled(filled.astype(int)), COMMON)
        if not is_amount(column):
            found["settles"] = _reach(clues, clues.settled(lookup_codes(column)), 1 / 2)
    elif column_kind(column) == "number":
        found["tied"] = _tied(as_floats(column)[empty == 0], clues.y[empty == 0])
        laws = [each.share for each in clues.formulas if each.law and name in each.columns]
        found["law"] = max(laws, default=0)
    return found


def _reach(clues: Clues, rows: np.ndarray, largest: float) -> float:
    """How much of one class these rows hold. Many a harmless column holds some of a large one."""
    sizes = np.bincount(clues.y, minlength=len(clues.classes)) / len(rows)
    return float(clues.covered(rows)[sizes < largest].max(initial=0) ** 0.5)


def _tied(values: np.ndarray, y: np.ndarray) -> float:
    """How far a number behaves as a part of the target, or the target as a part of it."""
    if len(y) < FEWEST_ROWS:
        return 0.0
    shuffled = np.random.default_rng(0).permutation(y)
    zeros, by_chance = (
        ((values == 0) & (each == 0)).sum() / max(((values == 0) | (each == 0)).sum(), FEWEST_ROWS)
        for each in (y, shuffled)
    )
    equal = np.mean(values == y) - np.mean(values == shuffled)
    bounds = [
        np.mean(beyond(values, shuffled)) ** 0.5
        for beyond in (np.less, np.greater)
        if min(values.min(), y.min()) >= 0 and np.mean(beyond(values, y)) < ROUNDING / 2
    ]
    return float(max(0, zeros - by_chance, equal, *bounds))
