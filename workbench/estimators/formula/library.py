"""The terms that sparse regression chooses from: products of powers and functions of columns."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np

from workbench.estimators.boosting import centred_ranks
from workbench.estimators.formula.equation import Node, node_size, node_values, product_of

Form = float | str  # an exponent, or the name of a function
Term = tuple[tuple[int, Form], ...]  # its factors, by column

EVERY_FORM: tuple[Form, ...] = (1, 2, -1, 0.5, -2, "log", 3, -0.5, 1.5, -3, 4, "exp", "sin", "cos")
# How many of the most telling columns are combined so many at a time, and in how many forms.
COMBINATIONS = ((200, 1, 1), (20, 1, len(EVERY_FORM)), (16, 2, 1), (7, 2, 6), (8, 3, 1), (5, 3, 3))
NEIGHBOUR_COLUMNS = 8
MOST_FACTORS = 7
LARGEST_ARGUMENT = 20  # of exp, sin and cos: beyond it they only fit noise


class TermLibrary:
    """Offers only the forms that are defined for every value that a column has in `X`."""

    def __init__(self, X: np.ndarray, spiky: bool) -> None:
        """A `spiky` target may have poles, so it admits dividing by a column that crosses zero."""
        self.X = X
        self.spiky = spiky
        self._forms: dict[int, list[Form]] = {}
        self._sizes: dict[Form, int] = {f: node_size(factor_node(0, f)) for f in EVERY_FORM}

    def forms(self, column: int) -> list[Form]:
        if column not in self._forms:
            x = self.X[:, column]
            low, sizes, distinct = x.min(), np.abs(x), len(np.unique(x[:5000]))
            divides = low > 0 or sizes.min() > (0 if self.spiky else 0.05 * sizes.mean())

            def defined(form: Form) -> bool:
                if isinstance(form, str):
                    smooth = sizes.max() <= LARGEST_ARGUMENT and distinct > 30
                    return low > 0 if form == "log" else smooth
                return (form > 0 or divides) and (form % 1 == 0 or low >= 0)

            self._forms[column] = [f for f in EVERY_FORM if defined(f)] if distinct > 2 else [1]
        return self._forms[column]

    def basic(self, columns: list[int]) -> Iterator[Term]:
        for most, factors, forms in COMBINATIONS:
            for group in combinations(sorted(columns[:most]), factors):
                choices = [[f for f in self.forms(c) if f in EVERY_FORM[:forms]] for c in group]
                yield from (tuple(zip(group, each, strict=True)) for each in product(*choices))

    def neighbours(self, terms: Iterable[Term], columns: list[int]) -> Iterator[Term]:
        """Each term with one factor added, changed or taken away."""
        for term in terms:
            for column in dict.fromkeys([*dict(term), *columns[:NEIGHBOUR_COLUMNS]]):
                rest = {c: form for c, form in term if c != column}
                if rest:
                    yield tuple(rest.items())
                for form in self.forms(column) if len(rest) < MOST_FACTORS else ():
                    yield tuple(sorted((rest | {column: form}).items()))

    def size(self, term: Term) -> int:
        """What the term adds to an equation, with its coefficient."""
        return 2 + sum(self._sizes[form] + 1 for _, form in term)


def factor_node(column: int, form: Form) -> Node:
    if isinstance(form, str):
        return (form, ("x", column))
    return ("x", column) if form == 1 else ("^", ("x", column), float(form))


def term_node(term: Term) -> Node:
    return product_of(*(factor_node(*factor) for factor in term))


def term_values(terms: list[Term], X: np.ndarray) -> np.ndarray:
    """A row for each term."""
    factors = {f: node_values(factor_node(*f), X) for f in {f for term in terms for f in term}}
    values = np.empty((len(terms), len(X)))
    for row, (first, *rest) in zip(values, terms, strict=True):
        row[:] = math.prod((factors[factor] for factor in rest), start=factors[first])
    return values


class ColumnScreen:
    """Orders columns by how a residual depends on them: alone, in size, or through a product."""

    def __init__(self, X: np.ndarray) -> None:
        self.ranks = centred_ranks(X)
        self.bends = centred_ranks(np.abs(X - np.median(X, axis=0)))

    def order(self, residuals: np.ndarray) -> list[int]:
        signed, sizes = centred_ranks(np.c_[residuals, np.abs(residuals - np.median(residuals))]).T
        alone = [view.T @ each for view in (self.ranks, self.bends) for each in (signed, sizes)]
        paired = np.abs((self.ranks.T * signed) @ self.ranks).max(axis=0) * len(signed) ** 0.5
        # The best of many pairs is large by chance, so only its lead over the others counts.
        lead = paired - 0.5 * np.median(paired)
        return np.argsort(-np.abs([*alone, lead]).max(axis=0), kind="stable").tolist()
