"""What each kind of model needs done to the columns that the recipe's steps leave."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

from workbench.base.columns import HIDDEN, as_floats, column_kind, known_floats, split_labels
from workbench.base.step_context import StepContext
from workbench.estimators import blocks
from workbench.estimators.combination_search import best_combinations, most_used
from workbench.estimators.combinations import CombinationMeans
from workbench.estimators.crosses import MOST_CLASSES, Crosses, target_columns
from workbench.estimators.encoders import LevelLookup, TargetMeans, class_totals, smoothing_for
from workbench.estimators.frames import FrameTransformer
from workbench.estimators.scalers import (
    LongTailScaler,
    MedianImputer,
    PiecewiseLinearEncoder,
    soft_clip,
)
from workbench.estimators.text import TermWeights, TextScores

ALSO_COMBINED = "target encoding of column combinations"
PREPARATIONS = {
    "native": "numbers, missing values and categories as they are",
    "coded": "the same, but many levels are target encoded",
    "forest": "categories one-hot or target encoded",
    "crossed": "as for forests, plus useful ratios and products",
    "linear": "numbers standardised; missing flagged, median imputed; one-hot",
    "smooth": "as for linear, with long tails compressed",
    "spline": "as for smooth, on splines",
    "sparse": "a flag for every level; TF-IDF of text",
    "coded_combined": ALSO_COMBINED,
    "smooth_combined": ALSO_COMBINED,
}
EVERY_MODEL_GETS = "Dates become their parts, text its words; ids are left out."
RAW = "raw"  # no preparation: a foreign pipeline gets the columns by name, as pandas reads them
CODED, UNSCALED = ("native", "coded", "coded_combined"), ("forest", "crossed")
# In these, levels of one row share a flag, which teaches a model what a new level is like.
POOLING = ("smooth", "spline", "crossed")
COMBINED = "_combined"  # ends a style that adds `CombinationMeans` to the one before it

# A category with more levels is also target encoded, and its rarer levels share one column.
MOST_ONE_HOT, MOST_ONE_HOT_FOR_TREES, FEWEST_ONE_HOT = 40, 12, 4
# One-hot and spline columns are rationed to keep a matrix within these.
MOST_CELLS, MOST_COLUMNS = 100_000_000, 2000
REPEATED_SHARE = 0.1  # text is a category too, if more of its rows than this repeat another
TINY = 0.01  # scikit-learn's trees take values within 1e-7 of each other for equal
RICH_TEXT = 30_000  # characters in a column; fewer teach no more than its common words do
FEWEST_PIECES, MOST_PIECES, ROWS_FOR_PIECE = 4, 24, 150

Branch = tuple[str, Any, Any]  # of a ColumnTransformer: a name, a transformer and its columns


@dataclass(eq=False, repr=False)
class Preparation(FrameTransformer):
    """A frame to a matrix, in one of the styles of `PREPARATIONS`.

    Fitting looks at the columns and composes `transformer_` for them from scikit-learn's parts.
    `categories_` counts the matrix's first columns that hold category codes.
    """

    style: str = "linear"
    context: StepContext | None = None

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        X = self._frame(X, reset=True)
        kinds = {name: column_kind(X[name]) for name in self.roles.features(X)}
        if self.style == RAW:
            self.columns_, self.categories_ = list(kinds), 0
            return self.transform(X)
        self.texts_ = [name for name in kinds if kinds[name] == "text"]
        X = self._filled(X)
        varying = {name: kind for name, kind in kinds.items() if _varies(X[name])}
        is_combined = self.style.endswith(COMBINED) and y is not None
        if is_combined:
            varying = {name: kinds[name] for name in most_used(X, y, list(varying), self.roles)}
        levels = level_counts(X, varying)
        if self.style == "sparse":
            self._compose_sparse(X, varying, list(levels))
            return self._finished(self.transformer_.fit_transform(X, y))
        scored = rich_texts(X[list(varying)]) if y is not None and self.style != "linear" else []
        # Flags for words cost more than they add beside a score, except to the main trees.
        numbers = number_branches(X, varying, scored if self._base != "coded" else [])
        for k, name in enumerate(scored, 1):
            numbers.append(self._cross_fitted(f"score {k}", TextScores, [name]))
        words = sum(blocks.MOST_WORDS // 2 for name, _, _ in numbers if name.startswith("words"))
        room = min(MOST_CELLS // len(X), MOST_COLUMNS) // max(len(varying) + words, 1)
        most = MOST_ONE_HOT_FOR_TREES if self.style in UNSCALED else MOST_ONE_HOT
        most = int(np.clip(2 * room, FEWEST_ONE_HOT, most))
        many = [name for name, count in levels.items() if count > most]
        categories = list(levels)
        if many and y is not None and self.style != "native":
            smooth = smoothing_for(X[many], target_columns(y, self._classes))
            params = {"smooth": smooth, "class_totals": class_totals(X, y)}
            numbers.append(self._cross_fitted("means", TargetMeans, many, **params))
            if self._base == "coded":
                categories = [name for name in levels if name not in many]
        if is_combined:
            numbers += self._combined(X, y, list(varying))
        pieces = min(room, FEWEST_PIECES + len(X) // ROWS_FOR_PIECE, MOST_PIECES)
        self.compose(numbers, categories, most + 1 if many else None, pieces)
        may_pool = self._base in POOLING and self.context
        if may_pool and any(_has_lone_level(X[name]) for name in categories):
            self.parts["levels"].set_params(levels__encoder__min_frequency=2)
        if self.style == "forest" and self.context and any(_is_tiny(X[name]) for name in varying):
            self.parts["numbers"].steps.append(("rescaled", MaxAbsScaler()))
        return self._finished(self.transformer_.fit_transform(X, y))

    @property
    def _classes(self) -> int:
        return MOST_CLASSES if self.roles.task.has_classes else 0

    @property
    def _base(self) -> str:
        return self.style.removesuffix(COMBINED)

    def _combined(self, X: pd.DataFrame, y: Any, names: list[str]) -> list[Branch]:
        found = [list(each) for each in best_combinations(X, y, names, self.roles)]
        used = [name for name in names if any(name in each for each in found)]
        branch = self._cross_fitted("combinations", CombinationMeans, used, combinations=found)
        return [branch] if found else []

    def _cross_fitted(self, name: str, kind: type, names: list[str], **params: Any) -> Branch:
        scheme = self.roles.scheme
        keys = [HIDDEN + name for name in (scheme.group, scheme.time) if name]
        return name, kind(classes=self._classes, scheme=scheme, **params), [*names, *keys]

    def _compose_sparse(self, X: pd.DataFrame, kinds: dict[str, str], levels: list[str]) -> None:
        texts = [name for name, kind in kinds.items() if kind == "text"]
        self.compose(number_branches(X, kinds, texts), [], None, 1)
        codes = LevelLookup(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1))
        flags = make_pipeline(codes, OneHotEncoder(handle_unknown="ignore"))
        branches: list[Branch] = [
            (f"terms {k}", TermWeights(), name) for k, name in enumerate(texts, 1)
        ]
        branches += [("levels", flags, levels)] if levels else []
        if branches:
            part = ColumnTransformer(branches, sparse_threshold=1)
            self.transformer_.transformer_list.append(("sparse", part))

    def compose(
        self, numbers: list[Branch], categories: list[str], most_levels: int | None, pieces: int
    ) -> None:
        """Set `transformer_`, unfitted: the numbers, scaled, beside the encoded categories."""
        parts: dict[str, Any] = {}
        if numbers:
            gathered = ColumnTransformer(numbers, sparse_threshold=0)
            parts["numbers"] = make_pipeline(gathered, *self._scalers(pieces))
        if categories:
            branch = ("levels", LevelLookup(self._encoder(most_levels)), categories)
            parts["levels"] = ColumnTransformer([branch])
        order = reversed(parts) if self.style in CODED else parts
        joined = [(name, parts[name]) for name in order]
        self.transformer_ = FeatureUnion(
            joined or [("none", FunctionTransformer(blocks.no_columns))]
        )
        self.categories_ = len(categories) if self.style in CODED else 0

    def _scalers(self, pieces: int) -> list[Any]:
        imputer = MedianImputer(strategy="median", add_indicator=True)
        clipped = FunctionTransformer(soft_clip)
        if self.style == "linear":
            return [StandardScaler(), imputer]  # in this order, the indicators stay 0 and 1
        if self.style == "spline" and pieces > 1:
            return [imputer, LongTailScaler(), make_union(clipped, PiecewiseLinearEncoder(pieces))]
        if self._base in ("smooth", "spline", "sparse"):
            return [imputer, LongTailScaler(), clipped]
        return [Crosses(self.roles.task.has_classes)] if self.style == "crossed" else []

    def _encoder(self, most_levels: int | None) -> Any:
        if self.style in CODED:
            return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        return OneHotEncoder(
            drop="if_binary",
            sparse_output=False,
            handle_unknown="infrequent_if_exist",
            max_categories=most_levels,
        )

    def transform_plainly(self, X: pd.DataFrame) -> Any:
        """What `transform` must give, by scikit-learn's own path."""
        if self.style == RAW:
            return self.transform(X)
        return self._finished(self.transformer_.transform(self._filled(X)))

    def transform(self, X: Any) -> Any:
        if self.style == RAW:
            X = self._frame(X, reset=False)[self.columns_]
            return X.astype({name: "str" for name in X if column_kind(X[name]) == "category"})
        X = self._filled(self._frame(X, reset=False))
        if self.style == "sparse":
            return self._finished(_joined(self.transformer_, X))
        return self._finished(_transform(self.transformer_, X))

    def _filled(self, X: pd.DataFrame) -> pd.DataFrame:
        missing = {name: "" for name in self.texts_ if name in X and X[name].hasnans}
        return X.fillna(missing) if missing else X

    def _finished(self, matrix: np.ndarray) -> Any:
        if self.style == "native" and self.categories_:
            return blocks.integer_codes(matrix, self.categories_)
        return matrix.astype(float, copy=False)

    @property
    def parts(self) -> dict[str, Any]:
        """`numbers`, a pipeline, and `levels`, a ColumnTransformer, if there are any."""
        return dict(self.transformer_.transformer_list)


def number_branches(
    X: pd.DataFrame, kinds: dict[str, str], wordless: Collection[str] = ()
) -> list[Branch]:
    """Numbers stay, dates become their parts, and text its length and its common words."""
    numbers = [name for name in kinds if kinds[name] == "number"]
    branches: list[Branch] = []
    if numbers:
        branches.append(("numbers", FunctionTransformer(blocks.finite_numbers), numbers))
    for k, name in enumerate([name for name in kinds if kinds[name] == "date"], 1):
        if X[name].nunique() > 1:
            parts = make_pipeline(FunctionTransformer(blocks.calendar), VarianceThreshold())
            branches.append((f"date {k}", parts, name))
    for k, name in enumerate([name for name in kinds if kinds[name] == "text"], 1):
        branches.append((f"length {k}", FunctionTransformer(blocks.text_length), name))
        if name not in wordless and (words := blocks.word_flags(X[name])):
            branches.append((f"words {k}", words, name))
    return branches


def rich_texts(X: pd.DataFrame) -> list[str]:
    texts = [name for name in X if column_kind(X[name]) == "text"]
    return [name for name in texts if X[name].str.len().sum() >= RICH_TEXT and len(X) >= 10]


def level_counts(X: pd.DataFrame, kinds: dict[str, str]) -> dict[str, int]:
    """The number of levels of each category, and of each text that often repeats."""
    counts = {}
    for name, kind in kinds.items():
        if kind in ("category", "text"):
            rows = np.bincount(split_labels(X[name])[0])
            if kind == "category" or rows[rows > 1].sum() > REPEATED_SHARE * len(X):
                counts[name] = int(np.count_nonzero(rows))
    return counts


def _has_lone_level(column: pd.Series) -> bool:
    return bool((np.bincount(split_labels(column)[0]) == 1).any())


def _is_tiny(column: pd.Series) -> bool:
    return column_kind(column) == "number" and 0 < np.ptp(np.r_[known_floats(column), 0]) < TINY


def _varies(column: pd.Series) -> bool:
    if column_kind(column) == "number":
        values = as_floats(column)
        return not np.array_equal(values[1:], values[:-1], equal_nan=True)
    return bool(column.nunique(dropna=False) > 1)


def _transform(transformer: Any, X: Any) -> np.ndarray:
    """`transformer.transform(X)`, less the 3 ms that each composite spends on its set-up."""
    if isinstance(transformer, Pipeline):
        return reduce(lambda done, step: _transform(step[1], done), transformer.steps, X)
    if isinstance(transformer, FeatureUnion):
        return np.hstack([_transform(each, X) for _, each in transformer.transformer_list])
    if isinstance(transformer, ColumnTransformer):
        branches = [branch for branch in transformer.transformers_ if branch[0] != "remainder"]
        return np.hstack([_block(branch, X) for branch in branches])
    if isinstance(transformer, FunctionTransformer):
        return transformer.func(X)
    block = transformer.transform(X)
    return block if isinstance(block, np.ndarray) else block.toarray()


def _joined(union: FeatureUnion, X: pd.DataFrame) -> Any:
    """The parts of the style `sparse`, whose flags and terms would not fit in a dense matrix."""
    parts = [
        part.transform(X) if name == "sparse" else _transform(part, X)
        for name, part in union.transformer_list
    ]
    return sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr")


def _block(branch: Branch, X: pd.DataFrame) -> np.ndarray:
    _, transformer, columns = branch
    finds_its_own = isinstance(transformer, LevelLookup)
    return _transform(transformer, X if finds_its_own else X[columns])
