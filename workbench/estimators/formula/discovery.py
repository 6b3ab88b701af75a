"""The search for equations, in stages that each add to one front of size against error."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from workbench.estimators.formula.constants import EXACT_ERROR, Observations, ScoredEquation, settle
from workbench.estimators.formula.equation import (
    Node,
    columns_in,
    function_of,
    is_constant,
    node_values,
    power_of,
    product_of,
    sum_of,
)
from workbench.estimators.formula.evolution import evolved_equations
from workbench.estimators.formula.library import (
    ColumnScreen,
    Term,
    TermLibrary,
    term_node,
    term_values,
)
from workbench.estimators.formula.subsets import SubsetSearch
from workbench.estimators.formula.variants import with_a_shift, with_free_powers, without_a_term

# Sums of terms are fitted to these powers of the target; 0 stands for its logarithm.
TARGET_POWERS = (1, 0, -1, 2)
DISCOVERY_STAGES = len(TARGET_POWERS) + 1  # the last is pyoperon's
SEARCHED_ROWS, SETTLED_ROWS = 1000, 4000
LARGEST_SIZE, MOST_NESTED_SIZE, SHORT_SIZE = 60, 26, 14  # about eight terms, three and two
# A unit of size must cut the error by this share, and by more than the best of many terms would
# by chance on so many rows.
SIZE_PRICE, CHANCE_PRICE = 0.004, 2.0
LAW_ERROR = 0.3  # below this share of the target's spread, the residuals show the noise's shape
WILD_RANGES = 10  # an equation this many ranges of the target off, between known rows, has a pole


class Discovery:
    """`X` has no missing values, and its rows are in random order."""

    def __init__(self, X: np.ndarray, y: np.ndarray, most_size: int, seed: int) -> None:
        self.most_size, self.seed = most_size, seed
        order = np.arange(min(len(y), SETTLED_ROWS))
        deviations = (y[order] - np.median(y)) ** 2
        self.library = TermLibrary(X, spiky=deviations.max() > 0.1 * deviations.sum())
        if self.library.spiky:  # the few rows that hold most of the variation must be searched
            order = np.argsort(deviations < np.quantile(deviations, 0.99), kind="stable")
        settled = np.asfortranarray(X[order])
        self.rows = Observations(settled, y[order], np.ones(len(order)))
        self.screen = ColumnScreen(settled[:SEARCHED_ROWS])
        rng = np.random.default_rng(seed)
        self.mixed = rng.permuted(settled[:SEARCHED_ROWS], axis=0)
        self.front: list[ScoredEquation] = []

    def stages(self, evolve: bool) -> Iterator[ScoredEquation]:
        """The equation of choice after each stage. It ends early once one is short and exact."""
        for power in (*TARGET_POWERS, None) if evolve else TARGET_POWERS:
            with warnings.catch_warnings(action="ignore"):  # most equations overflow somewhere
                found = self._evolved() if power is None else self._sparse(power)
                self._consider([float(self.rows.y.mean()), *found])
                self._refine()
            yield self.choice
            if self.choice.error <= EXACT_ERROR and self.choice.size <= MOST_NESTED_SIZE:
                return

    @property
    def choice(self) -> ScoredEquation:
        return min(self.front, key=lambda each: self._cost(each.size, each.error))

    def _cost(self, size: int, error: float, rows: int | None = None) -> float:
        spare = max((rows or len(self.rows.y)) - size / 2, 1)
        return np.log(error) + size * max(SIZE_PRICE, CHANCE_PRICE / spare)

    def _sparse(self, power: int) -> list[Node]:
        """Search, widen the library around the terms that did well, and search again."""
        sign = np.sign(np.median(self.rows.y)) if power != 1 else 1.0
        rows = self._searched(power, sign)
        if rows is None:
            return []
        # Coefficients of 1 and a constant of 0 count while searching, and vanish afterwards.
        size = max(self.most_size, min(2 * self.most_size + 4, LARGEST_SIZE))
        size = min(size if power == 1 else min(size, MOST_NESTED_SIZE), len(rows.y) + 2)
        columns = self._columns(self.choice.equation if self.front else 0.0)
        subsets: list[list[Term]] = []
        best: list[Term] = []
        for _ in range(5 if power == 1 else 2):
            seeds = list(dict.fromkeys([*best, *(t for terms in subsets[:8] for t in terms)]))[:14]
            terms = [term for each in subsets for term in each]
            terms += [*self.library.basic(columns), *self.library.neighbours(seeds, columns)]
            found = SubsetSearch(self.library, terms, rows, size).run(subsets, 500)
            subsets, before = [each for _, _, each in found], best
            costs = [self._cost(each, squared**0.5, len(rows.y)) for each, squared, _ in found]
            _, error, best = found[np.argmin(costs)]
            if power == 1:
                pilot = fitted_sum(best, rows)
                columns = self._columns(pilot)
                if error > EXACT_ERROR**2 and self._reweigh(pilot):
                    rows, before = self._searched(power, sign) or rows, []
            if best == before or (error <= EXACT_ERROR**2 and len(best) == 1):
                break
        sums = [fitted_sum(each, rows) for each in _worth_settling(found)]
        if power == 1:
            return sums
        nested = (power_of(each, 1 / power) if power else function_of("exp", each) for each in sums)
        return [product_of(sign, each) for each in nested]

    def _searched(self, power: int, sign: float) -> Observations | None:
        """The rows with a power of the target, weighted so that errors count as in its units."""
        y, weight = sign * self.rows.y[:SEARCHED_ROWS], self.rows.weight[:SEARCHED_ROWS]
        X = self.rows.X[:SEARCHED_ROWS]
        if power == 1:
            return Observations(X, y, weight)
        kept = y > 0
        if kept.mean() < 0.6:
            return None
        y, weight = y[kept], weight[kept] * (y[kept] / y.max()) ** (1 - power)
        return Observations(X[kept], y ** float(power) if power else np.log(y), weight)

    def _columns(self, equation: Node) -> list[int]:
        """The columns in the equation by turns with those that its residuals depend on most."""
        residuals = np.nan_to_num(self.rows.residuals(equation)[:SEARCHED_ROWS])
        telling, used = self.screen.order(residuals), set(columns_in(equation))
        known = [c for c in self.screen.order(self.rows.y[:SEARCHED_ROWS]) if c in used]
        fresh = [c for c in telling if c not in used]
        return [*known[:4], *fresh[:1], *known[4:6], *fresh[1:3], *known[6:], *fresh[3:]]

    def _reweigh(self, pilot: Node) -> bool:
        """Where the noise grows with the target, count rows for less. Says if anything changed."""
        y = self.rows.y
        predicted = np.nan_to_num(node_values(pilot, self.rows.X) + np.zeros(len(y)))
        squares, typical = (y - predicted) ** 2, np.median(np.abs(predicted))
        if not self.library.spiky and squares.mean() > LAW_ERROR**2 * y.var():
            return False

        def loss(weight: np.ndarray) -> float:
            return float(np.log(np.mean(squares * weight**2)) / 2 - np.log(weight).mean())

        options = [1 / np.hypot(predicted / typical, floor) for floor in (0.1, 0.3, 1, 3, 10)]
        weight = min(np.ones(len(y)), *options, key=loss)
        if not loss(weight) < loss(self.rows.weight) - max(0.05, 5 / len(y)):
            return False
        self.rows = Observations(self.rows.X, y, weight)
        return True

    def _evolved(self) -> list[Node]:
        if self.choice.size <= SHORT_SIZE and self._leaves_only_noise():
            return []
        columns = self._columns(self.choice.equation)[:7]
        return evolved_equations(self.rows.X, self.rows.y, columns, self.seed)

    def _leaves_only_noise(self) -> bool:
        """Whether the choice is a law, and a row's residual says nothing of its neighbour's."""
        if self.choice.error >= LAW_ERROR:
            return False
        residuals = self.rows.residuals(self.choice.equation)[:SEARCHED_ROWS]
        used = sorted({*columns_in(self.choice.equation), self.screen.order(residuals)[0]})
        places = self.screen.ranks[:, used]
        nearest = KDTree(places).query(places, 2)[1][:, 1]
        likeness = np.corrcoef(residuals, residuals[nearest])[0, 1]
        return bool(likeness < 3 / len(residuals) ** 0.5)  # three standard errors

    def _refine(self) -> None:
        """Let short equations shift and bend, and try the chosen one without each term."""
        short = [each.equation for each in self.front if 1 < each.size <= MOST_NESTED_SIZE]
        if self.choice.error < LAW_ERROR:
            lows = self.library.X.min(axis=0)
            self._consider([variant for each in short for variant in with_a_shift(each, lows)])
            self._consider(
                [with_free_powers(each, lows > 0) for each in short], free_exponents=True
            )
        before = None
        while before != (chosen := self.choice.equation):
            before = chosen
            self._consider(list(without_a_term(chosen)))

    def _consider(self, equations: list[Node], free_exponents: bool = False) -> None:
        judged = [settle(each, self.rows, free_exponents) for each in dict.fromkeys(equations)]
        ranked = sorted([*self.front, *judged], key=lambda each: (each.size, each.error))
        self.front = []
        for each in ranked:
            bar = 0.998 * self.front[-1].error if self.front else np.inf
            if each.size <= self.most_size and each.error < bar and self._is_tame(each):
                self.front.append(each)

    def _is_tame(self, judged: ScoredEquation) -> bool:
        """Whether it is defined, and sane, for new mixes of the columns. A law need not be."""
        is_law = self.rows.squared_error(judged.equation) < 0.01 * len(self.rows.y)
        if is_law or is_constant(judged.equation):
            return True
        values = node_values(judged.equation, self.mixed)
        return bool(np.all(np.abs(values - self.rows.y.mean()) < WILD_RANGES * np.ptp(self.rows.y)))


def fitted_sum(terms: list[Term], rows: Observations) -> Node:
    design = np.vstack([term_values(terms, rows.X), np.ones(len(rows.y))]) * rows.weight
    peaks = np.abs(design).max(axis=1)
    numbers = np.linalg.lstsq(design.T / peaks, rows.y * rows.weight)[0] / peaks
    nodes = [*map(term_node, terms), 1.0]
    return sum_of(*(product_of(number, node) for number, node in zip(numbers, nodes, strict=True)))


def _worth_settling(found: list[tuple[int, float, list[Term]]]) -> Iterator[list[Term]]:
    record = np.inf
    for _, error, terms in found:
        if error < record * 0.99:
            record = error
            yield terms
