"""A saved model as an estimator over the raw DataFrame: cells as written in, labels out."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin, RegressorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from workbench.base.columns import as_floats
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.labels import encode_target, label_text
from workbench.base.metrics import decide
from workbench.base.step import Step
from workbench.base.step_context import StepContext
from workbench.estimators.steps.population import before_predict, before_split
from workbench.sources.batches import apply_formats, formats_for
from workbench.sources.formats import ColumnFormat, parse_column
from workbench.sources.related import RelatedTables
from workbench.sources.saved_shaping import Shaping
from workbench.sources.source import FrameSource
from workbench.sources.times import columns_of


@dataclass(eq=False, repr=False)
class TableEstimator(BaseEstimator):
    """Reads cells by the `formats` of the training file, then runs `pipeline`.

    Before a fit, the `steps` choose the population and clean the target, as they did in the race.
    `columns` must be there; the others that `formats` knows may be.
    """

    pipeline: Any
    formats: dict[str, ColumnFormat]
    columns: list[str]
    steps: tuple[Step, ...]
    context: StepContext
    related: RelatedTables | None = field(default=None, kw_only=True)
    shaping: Shaping = field(default=Shaping(), kw_only=True)

    def adopt(self, pipeline: Any) -> Self:
        """Take a pipeline that is fitted already."""
        self.pipeline_ = pipeline
        return self

    def _typed(self, X: Any, needed: list[str]) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            raise WorkbenchError(f"This estimator takes a DataFrame, not {type(X).__name__}.")
        (cells,) = FrameSource(X).batches(list(self.formats))
        if not (self.shaping.mixing or self.shaping.of_log):  # else they have made the rows of `X`
            cells = self.shaping.cells(cells, "the frame", needed, every_row=True)
        require_columns(needed, cells.columns, "the frame")
        return apply_formats(cells, formats_for(self.formats, cells.columns))[0]

    def _population(self, X: Any, y: Any) -> pd.DataFrame:
        """Every column of the training file, the target among them, for the rows that count."""
        target, scheme = self.context.target, self.context.scheme
        needed = [*self.columns, *filter(None, (scheme.group, scheme.time)), *self.context.amounts]
        needed = [each for name in needed for each in columns_of(name, self.formats[name])]
        typed = dict(self._typed(X, [name for name in needed if name != target]).items())
        if target and self.context.task.supervised:
            if y is None or len(y) != len(X):
                raise WorkbenchError(f"It needs `y`: a value of `{target}` for each row of `X`.")
            typed[target] = self._target(y)
        empty = pd.Series([""] * len(X), dtype="str")
        table = {
            n: typed[n] if n in typed else parse_column(empty, f)[0]
            for n, f in self.formats.items()
        }
        return before_split(self._joined(pd.DataFrame(table)), self.steps, self.context).frame

    def _joined(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.related.joined(rows) if self.related else rows

    def _target(self, y: Any) -> pd.Series:
        cells = y.reset_index(drop=True) if isinstance(y, pd.Series) else pd.Series(np.ravel(y))
        return parse_column(cells, self.formats[str(self.context.target)])[0]

    def _fit(self, pipeline: Any, table: pd.DataFrame, y: np.ndarray, kind: type) -> Self:
        usable = ~np.isnan(y)
        if time := self.context.scheme.time:
            usable &= table[time].notna().to_numpy()
        for name in self.context.amounts:
            usable &= as_floats(table[name]) > 0
        X = table.drop(columns=self.context.target)
        return self.adopt(pipeline.fit(X[usable], y[usable].astype(kind)))

    def _rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return before_predict(self._joined(self._typed(X, self.columns)), self.steps, self.context)


class TableRegressor(RegressorMixin, TableEstimator):
    def fit(self, X: Any, y: Any) -> Self:
        table = self._population(X, y)
        numbers = encode_target(table[self.context.target], [])
        return self._fit(clone(self.pipeline), table, numbers, float)

    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return np.asarray(self.pipeline_.predict(rows))


@dataclass(eq=False, repr=False)
class TableClassifier(ClassifierMixin, TableEstimator):
    """`labels` are the classes in the order of the pipeline's probabilities. Of two, the second is
    predicted from `threshold` up. `classes_` is sorted, as scikit-learn's tools expect.
    """

    labels: list[str]
    threshold: float | None = None

    def fit(self, X: Any, y: Any) -> Self:
        table = self._population(X, y)
        cleaned = label_text(table[self.context.target])
        found = set(cleaned.dropna())
        labels = [*(n for n in self.labels if n in found), *sorted(found - set(self.labels))]
        pipeline = clone(self.pipeline).set_params(model__classes=list(range(len(labels))))
        self._fit(pipeline, table, encode_target(cleaned, labels), int)
        given = dict(zip(label_text(self._target(y)), np.ravel(y).tolist(), strict=True))
        # A step may have made classes that `y` has no value for.
        return self.named([given[n] for n in labels] if found <= given.keys() else labels, labels)

    def named(self, values: list[Any], labels: list[str]) -> Self:
        """Set what each of the pipeline's classes is to the caller, and in the training file."""
        self.values_ = np.array(values, object if isinstance(values[0], str) else None)
        self.labels_, self.classes_ = labels, np.sort(self.values_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return np.asarray(self.pipeline_.predict_proba(rows)[:, np.argsort(self.values_)])

    def predict(self, X: Any) -> np.ndarray:
        codes = self._codes(X)
        return self.values_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. `y` may spell its classes in any way that a new file could."""
        predicted = self._codes(X)
        actual = np.nan_to_num(encode_target(self._target(y), self.labels_), nan=-1)
        return float(accuracy_score(actual, predicted, sample_weight=sample_weight))

    def _codes(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        threshold = self.threshold if self.labels_ == self.labels else None
        return decide(self.pipeline_.predict_proba(rows), threshold)


class TableClusterer(ClusterMixin, TableEstimator):
    """Segments are numbered from 0, largest first."""

    def fit(self, X: Any, y: Any = None) -> Self:
        table = self._population(X, None).drop(columns=self.context.target or [])
        self.labels_ = self.adopt(clone(self.pipeline).fit(table)).predict(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return np.asarray(self.pipeline_.predict(rows))
