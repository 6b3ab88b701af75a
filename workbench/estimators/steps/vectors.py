"""The step that turns free text into numbers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from workbench.base.columns import as_levels, require_room, sample_positions, with_columns
from workbench.base.step import ColumnStep
from workbench.estimators.codegen import Code, Script
from workbench.estimators.steps.transformer import StepTransformer

# Chinese and Japanese have no spaces, so each character is a token; pairs of tokens then cover
# most of their words, and two-word phrases in other languages.
UNSPACED_SCRIPTS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
TEXT_TOKEN = f"[{UNSPACED_SCRIPTS}]|[^\\W{UNSPACED_SCRIPTS}]+"
# The main topics of a column settle long before these many rows and terms.
TEXT_FIT_ROWS = 20_000
TEXT_TERMS = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class TextTopics(StepTransformer):
    op = "text_vectors"
    accepts = ("text", "category")
    prefers = ("text",)

    dimensions: int = 32

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        require_room(len(self.columns_) * self.dimensions, len(X))
        rows = sample_positions(len(X), TEXT_FIT_ROWS, self.roles.scheme.seed)
        self.topics_ = [self._topics_of(X[name].iloc[rows].dropna()) for name in self.columns_]

    def _topics_of(self, texts: pd.Series) -> Pipeline | None:
        """TF-IDF, and then as many of its main directions as the texts take."""
        tfidf = text_vectorizer(max_features=TEXT_TERMS, min_df=2)
        try:
            weights = tfidf.fit_transform(texts.astype(str))
        except ValueError:  # no word occurs twice, so there is nothing to learn
            return None
        if weights.shape[1] == 1:
            return make_pipeline(tfidf, FunctionTransformer(dense))
        found, seed = min(self.dimensions, *weights.shape), self.roles.scheme.seed
        with np.errstate(all="ignore"):  # the texts may all be alike
            svd = TruncatedSVD(found, random_state=seed).fit(weights)
            if (rank := int(np.sum(svd.singular_values_ > 1e-8))) < found:
                svd = TruncatedSVD(rank, random_state=seed).fit(weights)
        return make_pipeline(tfidf, svd)

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        added: dict[str, np.ndarray] = {}
        for name, topics in zip(self.columns_, self.topics_, strict=True):
            texts = as_levels(X[name]).remove_unused_categories()
            vectors = np.zeros((len(texts.categories) + 1, self.dimensions))  # the last: missing
            if topics and len(texts.categories):
                found = topics.transform(texts.categories)
                vectors[:-1, : found.shape[1]] = found
            added |= {f"{name} topic {k}": axis[texts.codes] for k, axis in enumerate(vectors.T, 1)}
        return with_columns(X, added=added, removed=self.columns_)

    def source(self, script: Script) -> list[str]:
        lines = []
        sample = (Code("len(train)"), TEXT_FIT_ROWS, self.roles.scheme.seed)
        for name, topics in zip(map(script, self.columns_), self.topics_, strict=True):
            vectors = f"pd.DataFrame(index=rows.pop({name}).index)"
            if topics:
                texts = f"train[{name}].iloc[{script.call(sample_positions, *sample)}].dropna()"
                lines.append(f"topics = {script(topics)}.fit({texts})")
                vectors = f'pd.DataFrame(topics.transform(rows.pop({name}).fillna("")), rows.index)'
            lines += script.for_each_frame(
                f"vectors = {vectors}",
                f"for k in range({self.dimensions}):",
                f'    rows[{name} + f" topic {{k + 1}}"] = vectors.get(k, 0.0)',
            )
        return lines


def text_vectorizer(**settings: Any) -> TfidfVectorizer:
    return TfidfVectorizer(
        token_pattern=TEXT_TOKEN, ngram_range=(1, 2), sublinear_tf=True, **settings
    )


def dense(weights: Any) -> np.ndarray:
    return np.asarray(weights.toarray())


class TextVectors(ColumnStep):
    transformer = TextTopics
    title = "Text vectors"
    family = "Processing"
    does = "Replaces text with its main topics (TF-IDF, then SVD). Chinese needs no spaces."
    hurts = "the text is a name or a code, or was written after the outcome was known."

    op: Literal["text_vectors"] = "text_vectors"
    dimensions: int = Field(32, ge=1, le=500, description="Columns made from each text column.")
