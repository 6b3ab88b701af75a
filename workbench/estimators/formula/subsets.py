"""The best few terms of a library at every size, by adding, dropping and swapping them.

Terms of a library are much alike, so a greedy choice goes wrong early. Keeping the best subsets of
each size, and revisiting them until none improves, undoes such choices.
"""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from workbench.estimators.formula.constants import EXACT_ERROR, Observations
from workbench.estimators.formula.library import Term, TermLibrary, term_values

Subset = tuple[int, ...]
KEPT_PER_SIZE = 2
SIZE_SLACK = 4  # a subset is dropped once one that is smaller by this much does as well
MOST_CONCENTRATED = 0.3  # of a term's variation in one row: it would only fit an outlier


class SubsetSearch:
    """Errors are squared, and relative to predicting the mean. A constant is always included."""

    def __init__(
        self, library: TermLibrary, terms: Iterable[Term], rows: Observations, most_size: int
    ) -> None:
        listed = sorted(dict.fromkeys(terms), key=library.size)
        values = np.vstack([term_values(listed, rows.X), rows.y])
        values -= (values @ rows.weight**2 / (rows.weight @ rows.weight))[:, None]
        values *= rows.weight
        peaks = np.maximum(values.max(axis=1), -values.min(axis=1))
        values /= peaks[:, None]
        energy = np.einsum("ij,ij->i", values, values)
        values /= np.sqrt(energy)[:, None]
        least_energy = 0 if library.spiky else min(1 / MOST_CONCENTRATED, len(rows.y) / 20)
        usable = energy[:-1] >= least_energy
        self.terms = [term for term, fit in zip(listed, usable, strict=True) if fit]
        self._values = values[:-1][usable]
        self._fit = self._values @ np.nan_to_num(values[-1])
        self._sizes = [library.size(term) for term in self.terms]
        self._classes, start = [], 0
        for _, group in groupby(self._sizes):
            self._classes.append(slice(start, start := start + len(list(group))))
        self._most_size = most_size
        self._overlaps: dict[int, np.ndarray] = {}
        self._errors: dict[Subset, float] = {}
        self._visited: set[Subset] = set()

    def run(self, starts: list[list[Term]], effort: int) -> list[tuple[int, float, list[Term]]]:
        """The size, error and terms of the best subsets, after about `effort` visits."""
        position = {term: n for n, term in enumerate(self.terms)}
        wave = [tuple(sorted(position[t] for t in terms if t in position)) for terms in starts]
        wave = [(), *wave]
        while wave and len(self._visited) < effort:
            if new := list({n for subset in wave for n in subset} - self._overlaps.keys()):
                self._overlaps |= zip(new, self._values[new] @ self._values.T, strict=True)
            for subset in wave:
                self._visit(subset)
            best = self._keep_best()
            near = (s[:n] + s[n + 1 :] for s in best for n in range(len(s) + 1))
            wave = [subset for subset in dict.fromkeys(near) if subset not in self._visited]
        return [
            (self._size(subset), self._errors[subset], [self.terms[n] for n in subset])
            for subset in self._keep_best()
        ]

    def _size(self, subset: Subset) -> int:
        return 1 + sum(self._sizes[n] for n in subset)

    def _visit(self, subset: Subset) -> None:
        """Score the subset, and the subset with the best further term of each size."""
        self._visited.add(subset)
        overlaps = np.reshape([self._overlaps[n] for n in subset], (len(subset), len(self.terms)))
        try:
            whiten = np.linalg.inv(np.linalg.cholesky(overlaps[:, subset]))
        except np.linalg.LinAlgError:  # one of its terms is a mix of the others
            self._errors.pop(subset, None)
            return
        shared, explained = whiten @ overlaps, whiten @ self._fit[list(subset)]
        error, room = 1 - explained @ explained, self._most_size - self._size(subset)
        self._errors[subset] = max(error, EXACT_ERROR**2)
        novel = 1 - np.einsum("ij,ij->j", shared, shared)
        gains = (self._fit - explained @ shared) ** 2 / np.where(novel > 1e-9, novel, np.inf)
        record = 0.0
        for terms in self._classes:
            n = terms.start + int(gains[terms].argmax())
            if self._sizes[n] <= room and gains[n] > 0.9 * record and n not in subset:
                record = max(record, gains[n])
                self._errors[tuple(sorted((*subset, n)))] = max(error - gains[n], EXACT_ERROR**2)

    def _keep_best(self) -> list[Subset]:
        ranked = sorted((self._size(subset), e, subset) for subset, e in self._errors.items())
        kept: list[tuple[int, float, Subset]] = []
        for size, group in groupby(ranked, key=lambda each: each[0]):
            bar = min((e for s, e, _ in kept if s <= size - SIZE_SLACK), default=np.inf)
            kept += [each for each in group if each[1] < 0.995 * bar][:KEPT_PER_SIZE]
        self._errors = {subset: error for _, error, subset in kept}
        return list(self._errors)
