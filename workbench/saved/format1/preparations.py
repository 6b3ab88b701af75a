"""A fitted preparation of format 1, as today's parts with the same output."""

from collections.abc import Iterator
from itertools import compress, islice, pairwise
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from workbench.base.step_context import StepContext
from workbench.estimators import blocks
from workbench.estimators.crosses import MOST_CLASSES
from workbench.estimators.encoders import TargetMeans
from workbench.estimators.preparation import CODED, UNSCALED, Branch, Preparation
from workbench.saved.format1.steps import fitted, looked_up, standard_scaler, target_means

# Missing-value flags skipped the soft clip, and today pass through it. At this scale, 1 stays 1.
FLAG_SCALE = 0.96**0.5


def migrated_preparation(old: Any, context: StepContext) -> Preparation:
    new, levels = Preparation(old.style, context), old.encoder_.levels_
    names, numbers = list(levels), list(_branches(old.encoder_))
    if averaged := {names[k]: levels[names[k]] for k in old.averaged_}:
        classes = MOST_CLASSES if context.task.has_classes else 0
        means = target_means(
            TargetMeans(classes=classes, scheme=context.scheme), averaged, old.means_
        )
        numbers.append(("means", means, list(averaged)))
    categories = [names[k] for k in old.coded_] if old.style in CODED else names
    pieces = max(map(len, getattr(old, "knots_", [])), default=0) - 1
    new.compose(numbers, categories, max(old.one_hot_) + 1 if averaged else None, pieces)
    if categories:
        tables = [np.arange(len(levels[name]) + 1)[:, None] for name in categories]
        if old.style not in CODED:
            tables = [codes == np.arange(n) for codes, n in zip(tables, old.one_hot_, strict=True)]
        part = new.parts["levels"]
        looked_up(part.transformers[0][1], {name: levels[name] for name in categories}, tables)
        part.transformers_ = part.transformers
    if numbers:
        gathered, *scalers = (step for _, step in new.parts["numbers"].steps)
        gathered.transformers_ = gathered.transformers
        _set_scales(old, scalers)
    return fitted(new, texts_=list(old.encoder_.words_), n_features_in_=len(names) + len(numbers))


def _branches(encoder: Any) -> Iterator[Branch]:
    varying = iter(encoder.varying_)
    if numbers := list(compress(encoder.numbers_, list(islice(varying, len(encoder.numbers_))))):
        yield "numbers", FunctionTransformer(blocks.finite_numbers), numbers
    for k, name in enumerate(encoder.dates_, 1):
        if (kept := np.array(list(islice(varying, len(blocks.CALENDAR_PARTS))), float)).any():
            selector = fitted(VarianceThreshold(), variances_=kept, n_features_in_=len(kept))
            yield f"date {k}", make_pipeline(FunctionTransformer(blocks.calendar), selector), name
    for k, (name, words) in enumerate(encoder.words_.items(), 1):
        if next(varying):
            yield f"length {k}", FunctionTransformer(blocks.text_length), name
        if words := list(compress(words, list(islice(varying, len(words))))):
            flags = CountVectorizer(
                token_pattern=blocks.WORD_PATTERN, vocabulary=words, binary=True
            )
            yield f"words {k}", flags.fit(words), name


def _set_scales(old: Any, scalers: list[Any]) -> None:
    if old.style in (*CODED, *UNSCALED):
        for crosses in scalers:
            crosses.crosses_ = old.crosses_
    elif old.style == "linear":
        vars(scalers[0]).update(vars(standard_scaler(old.centres_, old.spreads_)))
        _fit_imputer(scalers[1], (old.medians_ - old.centres_) / old.spreads_, old.flagged_)
    else:
        imputer, scaler, last = scalers
        _fit_imputer(imputer, old.medians_, old.flagged_)
        flags = np.zeros(len(old.flagged_))
        scaler.tails_, scaler.mean_ = np.r_[old.tails_, flags], np.r_[old.centres_, flags]
        scaler.scale_ = np.r_[old.spreads_, flags + FLAG_SCALE]
        if ramps := [(k, *ends) for k, knots in enumerate(old.knots_) for ends in pairwise(knots)]:
            encoder = last.transformer_list[-1][1]
            encoder.columns_, encoder.lows_, encoder.highs_ = np.array(ramps).T


def _fit_imputer(imputer: Any, medians: np.ndarray, flagged: np.ndarray) -> None:
    rows = np.array([medians, medians])
    rows[1, flagged] = np.nan
    imputer.fit(rows)
