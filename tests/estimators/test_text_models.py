"""Text, on generated reviews whose meaning lies in rare words and in pairs of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from workbench.base.columns import HIDDEN
from workbench.base.splits import Scheme
from workbench.estimators.text import WORD_SCALE, TermWeights, TextScores
from workbench.models.portfolio import default_slots


def test_the_weights_of_words_are_scikit_learns():
    texts = ["Good good tea", "bad tea today", "not good tea", "bad bad day", "", "not good"]
    ours = TermWeights().fit(texts)
    words = ours.transform(texts)[:, : len(ours.kinds_[0][0])] / WORD_SCALE
    peer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((words @ words.T).toarray(), (peer @ peer.T).toarray())


@pytest.mark.parametrize("scheme", [Scheme(stratify=True), Scheme(group="author")])
def test_a_training_rows_score_knows_nothing_of_its_own_target(scheme):
    rng = np.random.default_rng(0)
    author = np.repeat(np.arange(200), 3) if scheme.group else np.arange(600)
    y = rng.integers(2, size=600)[author]
    X = pd.DataFrame({"text": [f"name{k} x{k // 2}" for k in author], f"{HIDDEN}author": author})
    scores = TextScores(10, scheme)
    assert abs(roc_auc_score(y, scores.fit_transform(X, y)[:, 0]) - 0.5) < 0.12
    assert roc_auc_score(y, scores.transform(X)[:, 0]) > 0.75


def test_rare_words_reach_the_sparse_model_and_the_trees(reviews, make_run):
    changes = {"goal.target": "liked", "models.names": ["linear", "sparse_linear", "lightgbm"]}
    context, run = make_run(reviews(), changes)
    assert "sparse_linear" in [slot.candidate.name for slot in default_slots(context.problem)]
    assert run.entry("linear").score < 0.65
    assert min(run.entry(name).score for name in ("sparse_linear", "lightgbm")) > 0.75
