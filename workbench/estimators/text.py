"""Text as a sparse matrix of its words and characters, and as a linear model's score on that."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Self
from zlib import crc32

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import check_cv
from sklearn.utils import gen_batches

from workbench.base.columns import is_hidden
from workbench.base.splits import Scheme, shuffled_splitter
from workbench.estimators.codegen import Script
from workbench.estimators.crosses import target_columns
from workbench.estimators.encoders import folds_source, inner_folds, inner_scheme
from workbench.estimators.frames import FrameTransformer

TOKEN_PATTERN = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[^\w\s.,]"
HASHES = 2**19  # for words and their pairs, and as many again for runs of characters
LONGEST_TEXT = 5000  # characters that are read
MOST_TERMS = 50_000  # of each of the two kinds
# The length of a row's words and of its characters, beside a standardised number's 1.
WORD_SCALE, CHARACTER_SCALE = 2.2, 1.2
TEXT_PENALTY = 8.0
SCORE_FOLDS = 5


# Every fold and model reads the same texts again, which scikit-learn's vectorizers cannot remember.
@lru_cache(50_000)
def hashed_terms(text: str) -> np.ndarray:
    words = re.findall(TOKEN_PATTERN, text[:LONGEST_TEXT].lower())
    terms = [crc32(term.encode()) % HASHES for term in (*words, *map(" ".join, pairwise(words)))]
    return np.array(terms + [run for word in words for run in hashed_runs(word)], np.int32)


@lru_cache(50_000)
def hashed_runs(word: str) -> list[int]:
    """Each four characters in a row, which misspelt and inflected words still share."""
    return [HASHES + crc32(f" {word} "[k : k + 4].encode()) % HASHES for k in range(len(word) - 1)]


def term_counts(texts: Any) -> Any:
    rows = [hashed_terms(text) for text in np.ravel(texts)]
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    cells = (np.ones(starts[-1]), np.concatenate(rows), starts)
    counts = csr_matrix(cells, shape=(len(rows), 2 * HASHES))
    counts.sum_duplicates()
    return counts


class TermWeights(TransformerMixin, BaseEstimator):
    """TF-IDF of the words, pairs of words and runs of characters that two or more rows share."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        counts = term_counts(X)
        self.kinds_ = []
        for first, rows in zip((0, HASHES), np.split(counts.getnnz(axis=0), 2), strict=True):
            shared = np.flatnonzero(rows >= min(rows.max(), 2))
            kept = first + np.sort(shared[np.argsort(-rows[shared], kind="stable")[:MOST_TERMS]])
            self.kinds_.append((kept, TfidfTransformer(sublinear_tf=True).fit(counts[:, kept])))
        return self._weighted(counts)

    def transform(self, X: Any) -> Any:
        return self._weighted(term_counts(X))

    def _weighted(self, counts: Any) -> Any:
        words, runs = (tfidf.transform(counts[:, kept]) for kept, tfidf in self.kinds_)
        return hstack([WORD_SCALE * words, CHARACTER_SCALE * runs], format="csr")


@dataclass(eq=False, repr=False)
class TextRidge(TransformerMixin, BaseEstimator):
    """A ridge regression's prediction from one text; for a training row, from the other folds.

    `classes` is the most classes that get a column each, and 0 for a number.
    """

    classes: int = 0
    cv: Any = SCORE_FOLDS

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        self.terms_, targets = TermWeights(), target_columns(y, self.classes)
        terms, scores = self.terms_.fit_transform(X), np.zeros(targets.shape)
        self.ridge_ = Ridge(TEXT_PENALTY, solver="lsqr", tol=1e-2)
        for fold, (train, test) in enumerate(check_cv(self.cv).split(targets, y)):
            if fold == 0:  # the earliest period has no past, and gets what an empty text would
                scores[:] = targets[train].mean(axis=0)
            predicted = self.ridge_.fit(terms[train], targets[train]).predict(terms[test])
            scores[test] = predicted.reshape(len(test), -1)
        self.ridge_.fit(terms, targets)
        return scores

    def transform(self, X: Any) -> np.ndarray:
        texts = np.ravel(X)  # in batches, since the terms take fifty times the memory of a text
        batches = (self.terms_.transform(texts[rows]) for rows in gen_batches(len(texts), 500))
        return np.concatenate([self.ridge_.predict(each) for each in batches]).reshape(len(X), -1)


@dataclass(eq=False, repr=False)
class TextScores(FrameTransformer):
    """`TextRidge` on folds that follow the `scheme`, whose columns come hidden beside the text."""

    classes: int = 0
    scheme: Scheme | None = None

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X = self._frame(X, reset=True)
        self.scheme_ = inner_scheme(X, self.scheme or Scheme())
        self.column_ = next(name for name in X if not is_hidden(name))
        self.scorer_ = TextRidge(self.classes, inner_folds(X, y, self.scheme_, SCORE_FOLDS))
        scores = self.scorer_.fit_transform(X[self.column_], y)
        self.scorer_.cv, self.outputs_ = SCORE_FOLDS, scores.shape[1]
        self.splitter_ = shuffled_splitter(y, self.scheme_, SCORE_FOLDS)
        return scores

    def transform(self, X: Any) -> np.ndarray:
        return self.scorer_.transform(X[self.column_])

    def as_source(self, script: Script) -> TextRidge:
        by_key = self.scheme_.time or self.scheme_.group
        folds = folds_source(script, self.scheme_, SCORE_FOLDS) if by_key else self.splitter_
        return TextRidge(self.classes, folds)
