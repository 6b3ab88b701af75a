"""One group and the reference, plain or with doubly robust scores, and what they show."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from workbench.base.metrics import some
from workbench.data.compare import contrasts
from workbench.data.compare.comparison import Scale
from workbench.data.compare.contrasts import Inference
from workbench.data.compare.overlap import lacks_overlap
from workbench.data.compare.samples import Samples, Unsupported
from workbench.data.compare.scores import Scores, balanced_scores, plain_scores
from workbench.data.compare.sequential import always_valid, stricter_alpha
from workbench.data.compare.standard_errors import sampling

if TYPE_CHECKING:  # a plain comparison needs no model, and so no scikit-learn
    from workbench.data.effects.cross_fitting import CrossFit

NO_OVERLAP = "too many rows have no like in the other group"


@dataclass(frozen=True)
class Pair:
    """With a `fit`, which has the same rows as the `samples`, the means are those of its scores.

    Observed groups also have `terms`: their columns as numbers, the least balanced first.
    """

    samples: Samples
    scale: Scale
    sequential: bool = False
    fit: "CrossFit | None" = None
    terms: np.ndarray | None = None
    withheld: bool = False  # it has no estimate

    def only(self, kept: np.ndarray) -> "Pair":
        fit, terms = self.fit and self.fit.take(kept), some(self.terms, kept)
        return replace(self, samples=self.samples.only(kept), fit=fit, terms=terms)

    @property
    def units(self) -> int:
        return int(self.samples.units.max()) + 1

    @cached_property
    def means(self) -> np.ndarray:
        """NaN without overlap."""
        if self.withheld or (self.fit and self.terms is not None and lacks_overlap(self.fit)):
            return np.full(2, math.nan)
        return self.scores.means if self.fit else self.samples.means

    @cached_property
    def scores(self) -> Scores:
        assert self.fit
        if self.terms is None:
            return plain_scores(self.fit)
        return balanced_scores(self.fit, self.terms, self.samples.units)

    @property
    def difference(self) -> float:
        return float(self.means[1] - self.means[0])

    def infer(self, alpha: float) -> Inference:
        if not self.sequential:
            return self.one_look(alpha)
        found = self.one_look(stricter_alpha(alpha, self.units))
        freedom = len(set(self.samples.values)) - 1 if self.scale == "mix" else 1
        p_value = always_valid(found.p_value, self.units, max(freedom, 1))
        return replace(found, test=f"{found.test}, sequential", p_value=p_value, independent=False)

    def one_look(self, alpha: float) -> Inference:
        if self.fit is None:
            return contrasts.infer(self.samples, self.scale, alpha)
        if math.isnan(self.difference):
            return Inference(unsupported=NO_OVERLAP)
        # In units of the largest residual, so that no square overflows or vanishes.
        unit = float(np.abs(self.samples.residuals).max()) or 1.0
        try:
            sampling(replace(self.samples, values=self.samples.values / unit))  # for its refusals
            found = self.scores.sampling(self.samples, unit)
        except Unsupported as error:
            return Inference(unsupported=str(error))
        inference = contrasts.of_sampling(found, self.means, unit, self.scale, alpha)
        return replace(inference, test=inference.test.replace("Welch", "t"), independent=False)
