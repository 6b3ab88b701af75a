"""The step that turns free text into numbers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.base.columns import as_levels, require_room, sample_positions, with_columns
from workbench.base.step import ColumnStep
from workbench.estimators.steps.transformer import Operation

# Chinese and Japanese have no spaces, so each character is a token; pairs of tokens then cover
# most of their words, and two-word phrases in other languages.
UNSPACED_SCRIPTS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
TEXT_TOKEN = f"[{UNSPACED_SCRIPTS}]|[^\\W{UNSPACED_SCRIPTS}]+"
# The main topics of a column settle long before these many rows and terms.
TEXT_FIT_ROWS = 20_000
TEXT_TERMS = 10_000


@dataclass(eq=False, kw_only=True)
class TextVectoriser(Operation):
    op = "text_vectors"
    accepts = ("text", "category")
    prefers = ("text",)

    dimensions: int = 32

    def counter(self, **settings: Any) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(token_pattern=TEXT_TOKEN, ngram_range=(1, 2), **settings)

    def weighted(self, counts: Any, rarity: np.ndarray) -> Any:
        """TF-IDF rows of unit length."""
        from sklearn.preprocessing import normalize

        counts = counts.astype(float)
        counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
        return normalize(counts)

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        require_room(len(self.columns_) * self.dimensions, len(X))
        rows = sample_positions(len(X), TEXT_FIT_ROWS, self.context.scheme.seed)
        self.spaces_ = [self.space_of(X[name].iloc[rows].dropna()) for name in self.columns_]

    def space_of(self, texts: pd.Series) -> dict[str, Any]:
        """The terms, their inverse document frequencies, and the main directions among them."""
        from sklearn.utils.extmath import randomized_svd

        counter = self.counter(max_features=TEXT_TERMS, min_df=2)
        try:
            counts = counter.fit_transform(texts.astype(str))
        except ValueError:  # no word occurs twice, so there is nothing to learn
            return {"terms": []}
        rarity = 1 + np.log((1 + len(texts)) / (1 + np.bincount(counts.indices)))
        found = min(self.dimensions, *counts.shape)
        seed = self.context.scheme.seed
        _, sizes, axes = randomized_svd(self.weighted(counts, rarity), found, random_state=seed)
        # A direction that no training text takes is arbitrary, and stays zero.
        directions = np.zeros((len(rarity), self.dimensions))
        directions[:, :found] = axes.T * (sizes > 1e-8)
        terms = counter.get_feature_names_out().tolist()
        return {"terms": terms, "rarity": rarity, "directions": directions}

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        added: dict[str, np.ndarray] = {}
        for name, space in zip(self.columns_, self.spaces_, strict=True):
            texts = as_levels(X[name]).remove_unused_categories()
            vectors = np.zeros((len(texts.categories) + 1, self.dimensions))  # the last: missing
            if space["terms"] and len(texts.categories):
                counts = self.counter(vocabulary=space["terms"]).transform(texts.categories)
                vectors[:-1] = self.weighted(counts, space["rarity"]) @ space["directions"]
            added |= {f"{name} topic {k}": axis[texts.codes] for k, axis in enumerate(vectors.T, 1)}
        return with_columns(X, added=added, removed=self.columns_)


class TextVectors(ColumnStep):
    worker = TextVectoriser
    title = "Text vectors"
    family = "Processing"
    does = "Replaces text with its main topics (TF-IDF, then SVD). Chinese needs no spaces."
    hurts = "the text is a name or a code, or was written after the outcome was known."

    op: Literal["text_vectors"] = "text_vectors"
    dimensions: int = Field(32, ge=1, le=500, description="Columns made from each text column.")
