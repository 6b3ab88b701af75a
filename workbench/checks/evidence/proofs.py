"""Proofs of a leak: the target can be read from some columns by an identity, a cut or a lookup."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, column_kind
from workbench.base.errors import listed
from workbench.base.text import number, percent
from workbench.checks.evidence.clues import FEW_VALUES, FEWEST_ROWS, Clues, is_amount, is_filled
from workbench.checks.evidence.lookup import MOST_LEVELS, explained, looked_up, lookup_codes

# Shares of the target's variation. Rounding spoils an identity a little, and a slip a lookup.
EXACT, LAW, LOOKUP = 0.9999, 0.99, 0.98
MOST_OF_A_CLASS = 0.95
LEFT_BY_A_FORMULA = 0.1  # of what its best column leaves unexplained
VALLEY = 2.0  # times as sparse as the values on either side
CROSSED_COLUMNS = 30


@dataclass(frozen=True, eq=False)
class Proof:
    """`shown` is what to plot against the target."""

    columns: list[str]
    message: str
    share: float
    shown: pd.Series


def proofs(clues: Clues) -> list[Proof]:
    """The plainest come first, and a column is named once."""
    joint, found = [_marks, _comparisons] if clues.classes else [_identities], list[Proof]()
    for search in [_cuts, _lookups, *joint, _crosses] if len(clues.y) >= FEWEST_ROWS else []:
        for proof in search(clues):
            if all(set(proof.columns).isdisjoint(each.columns) for each in found):
                found.append(proof)
    return found


def _lookups(clues: Clues) -> Iterator[Proof]:
    """One column that is the target under another name, or on another scale."""
    for name, share in clues.alone.items():
        column = clues.X[name]
        # A measurement may nearly part the classes, where a label would not.
        if share >= (LOOKUP if clues.classes and not is_amount(column) else EXACT):
            found = f"`{name}` alone explains {percent(share)} of the variation in"
            yield Proof([str(name)], f"{found} `{clues.target}`.", share, column)


def _cuts(clues: Clues) -> Iterator[Proof]:
    """The classes are an amount cut into bands, or a column is the target cut into bands."""
    marks = pd.to_numeric(pd.Series(clues.classes), errors="coerce").to_numpy(float)
    target = marks[clues.y] if clues.classes else clues.y
    for name in clues.alone.index:
        column = clues.X[name]
        if clues.classes and is_amount(column):
            whole, parted, cuts = name, clues.target, _cuts_of(as_floats(column), clues.y)
        else:
            whole, parted, cuts = clues.target, name, _cuts_of(target, pd.factorize(column)[0])
        if cuts:
            where = _where(cuts, is_date=whole == name and column_kind(column) == "date")
            yield Proof([name], f"`{parted}` is `{whole}` cut {where}.", 1.0, column)


def _where(cuts: list[float], is_date: bool = False) -> str:
    if len(cuts) > 1:
        return f"into {len(cuts) + 1} bands"
    return f"at {np.datetime64(int(cuts[0]), 'D') if is_date else number(cuts[0])}"


def _cuts_of(values: np.ndarray, bands: np.ndarray, may_be_cause: bool = True) -> list[float]:
    """Where each band begins, if they are ranges of the values."""
    known = ~np.isnan(values) & (bands >= 0)
    values, bands = values[known], np.unique(bands[known], return_inverse=True)[1]
    sizes = np.bincount(bands, minlength=1)
    outside = len(values) - sizes.max()  # the largest band
    most = min(MOST_LEVELS, len(values) / 5, len(np.unique(values)) - 1)
    if len(sizes) > most or outside < FEWEST_ROWS / 2 or known.mean() < 0.5:
        return []
    # Equal values in no order, or a file that is sorted by the bands would settle every tie.
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values))
    places = pd.Series(values).groupby(bands).median().rank(method="first").to_numpy()[bands]
    ordered, expected = values[order], np.sort(places)
    starts = np.flatnonzero(np.diff(expected)) + 1
    astray = ordered[places[order] != expected]
    slips = ~np.isin(astray, ordered[starts])  # rounding puts a cut's own value on both sides
    if len(astray) > (1 - MOST_OF_A_CLASS) * outside or slips.sum() > (1 - LAW) * outside:
        return []
    edges = [0, *starts, len(values)]
    valleys = (_is_valley(ordered, *edges[k : k + 3]) for k in range(len(starts)))
    return [] if may_be_cause and all(valleys) else ordered[starts].tolist()


def _is_valley(ordered: np.ndarray, start: int, cut: int, end: int) -> bool:
    """A cause parts the values into heaps with few between, while a cut goes through the thick."""
    near = min(cut - start, end - cut) // 8 + 1
    marks = np.clip(cut + near * np.array([-3, -1, 1, 3]), 0, len(ordered) - 1)
    below, around, above = np.diff(ordered[marks])
    return bool(around > VALLEY * max(below, above, np.median(np.diff(np.unique(ordered)))))


def _marks(clues: Clues) -> Iterator[Proof]:
    """Columns that are each filled in for one class only, and between them for nearly all of it."""
    filled = {name: is_filled(clues.X[name]) for name in clues.X}
    marks = {name: rows & clues.settled(rows.astype(int)) for name, rows in filled.items()}
    covers = {name: clues.covered(rows) for name, rows in marks.items()}
    for code, label in enumerate(clues.classes):
        own = [name for name, shares in covers.items() if shares[code] > 0]
        alone = [[name] for name in own if covers[name][code] >= MOST_OF_A_CLASS]
        # With more classes, one of them may well have a trait of its own, as birds have feathers.
        for names in (alone or [own]) if own and len(clues.classes) == 2 else ():
            rows = np.any([filled[name] for name in names], axis=0)
            share = clues.covered(rows & clues.settled(rows.astype(int)))[code]
            if share >= MOST_OF_A_CLASS:
                subject = listed(names) if alone else f"One of {listed(names)}"
                message = (
                    f"{subject} is set in {percent(share)} of the rows where "
                    f"`{clues.target}` is `{label}`, and hardly ever in others."
                )
                shown = pd.Series(np.where(rows, "set", "empty or usual"), name=", ".join(names))
                yield Proof(names, message, share, shown)


def _identities(clues: Clues) -> Iterator[Proof]:
    """The shortest exact formula; failing that, a plain law that holds but for rounding."""
    close = [each for each in clues.formulas if each.share >= (LAW if each.law else EXACT)]
    # A running total is close to its own last value, whatever is added to that.
    close = [each for each in close if 1 - each.share <= LEFT_BY_A_FORMULA * (1 - each.alone)]
    for each in sorted(close, key=lambda each: (each.share < EXACT, len(each.columns)))[:1]:
        message = (
            f"{listed(each.columns)} together explain {percent(each.share)} of `{clues.target}`"
        )
        message += f": it is {each.law}." if each.law else "."
        shown = pd.Series(each.fitted, name=each.law.replace("`", "") or "their weighted sum")
        yield Proof(each.columns, message, each.share, shown)


def _comparisons(clues: Clues) -> Iterator[Proof]:
    """The class is a cut in the difference of two numbers, as `paid < due` is."""
    pairs = {pair for each in clues.formulas for pair in combinations(each.columns[:4], 2)}
    for first, second in sorted(pairs):
        difference = as_floats(clues.X[first]) - as_floats(clues.X[second])
        is_needed = clues.alone[[first, second]].max() < MOST_OF_A_CLASS
        if is_needed and (cuts := _cuts_of(difference, clues.y, may_be_cause=False)):
            message = f"`{clues.target}` is `{first}` - `{second}` cut {_where(cuts)}."
            shown = pd.Series(difference, name=f"{first} - {second}")
            yield Proof([first, second], message, 1.0, shown)


def _crosses(clues: Clues) -> Iterator[Proof]:
    """Two columns of few levels, each combination of which has one outcome."""
    few = [name for name in clues.alone.index if 1 < clues.X[name].nunique() < FEW_VALUES]
    codes = {name: pd.factorize(lookup_codes(clues.X[name]))[0] for name in few[:CROSSED_COLUMNS]}
    for first, second in combinations(codes, 2):
        crossed = codes[first] * FEW_VALUES + codes[second]
        if (share := explained(clues.outcomes, looked_up(crossed, clues.outcomes))) >= EXACT:
            message = f"`{first}` and `{second}` together fix `{clues.target}` in every row."
            shown = clues.X[first].astype(str) + ", " + clues.X[second].astype(str)
            shown.name = f"{first}, {second}"
            yield Proof([first, second], message, share, shown)
