"""The fitted steps of format 1, as today's transformers."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from workbench.base.splits import Scheme
from workbench.base.step_catalog import step_class
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.estimators.encoders import TARGET_ENCODING_FOLDS, TargetMeans
from workbench.estimators.steps.learnt import STEP_INNER_FOLDS
from workbench.estimators.steps.pipeline import StepPipeline, pipeline_of
from workbench.estimators.steps.vectors import text_vectorizer
from workbench.saved.format1.stand_ins import kind_of

T = TypeVar("T")

# fmt: off
OPS = {
    "Binner": "bin", "CodeBlanker": "as_missing", "ColumnDropper": "drop_columns",
    "ColumnScaler": "scale", "CurveMaker": "transform", "DateSplitter": "date_parts",
    "Deriver": "derive", "DuplicateDropper": "drop_duplicates", "GapDropper": "drop_missing",
    "GapFiller": "impute", "HtmlStripper": "strip_html", "Interactor": "interact", "Lagger": "lag",
    "LeafMapper": "tree_leaves", "LevelMerger": "merge_levels", "OneHotCoder": "one_hot",
    "OrdinalCoder": "ordinal", "PolynomialMaker": "polynomial", "ProbeSelector": "select",
    "QuantileClipper": "clip", "RollingAverager": "rolling", "RowFilter": "filter_rows",
    "TargetCoder": "target_encode", "TextVectoriser": "text_vectors",
}
# fmt: on


def fitted(estimator: T, **attributes: Any) -> T:
    vars(estimator).update(attributes)
    return estimator


def learnt(old: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(old).items() if name.endswith("_")}


def migrated_steps(old: Any) -> StepPipeline:
    was = old.context
    context = StepContext(was.target, TaskType(was.task), Scheme(**vars(was.scheme)), was.ignored)
    pipeline = pipeline_of([_step(each, context, old.kinds_) for each in old.fitted_], context)
    fitted(pipeline[0], kinds_=old.kinds_, n_features_in_=len(old.kinds_))
    return pipeline


def _step(old: Any, context: StepContext, kinds: dict[str, str]) -> Any:
    kind = step_class(OPS[str(kind_of(old))]).transformer
    step = kind(
        **{each.name: getattr(old, each.name) for each in fields(kind)} | {"context": context}
    )
    fitted(step, n_features_in_=len(kinds), **{"columns_": old.columns or []} | learnt(old))
    # Format 1 did not note the kinds at each step. Only a script reads them.
    step.kinds_ = {name: kinds.get(name, "number") for name in [*step.columns_, *step.named()]}
    scheme = context.scheme
    match step.op:
        case "scale":
            centres, units = old.scales_.reshape(-1, 2).T
            step.units_, step.scaler_ = np.ones(len(units)), standard_scaler(centres, units)
        case "impute":
            step.fills_ = dict(zip(old.columns_, old.fills_, strict=True))
            step.levels_ = getattr(old, "levels_", {})
        case "lag" | "rolling":
            step.history_ = old.kinds_
        case "one_hot":
            named = zip(old.columns_, old.outputs_, strict=True)
            step.levels_ = [[out[len(name) + 1 :] for _, out in outputs] for name, outputs in named]
            step.fit_encoder()
        case "target_encode":
            levels = {n: ["", *each] for n, each in zip(old.columns_, old.levels_, strict=True)}
            step.suffixes_ = (
                [f" {code}" for code in old.classes_] if len(old.classes_) > 1 else [""]
            )
            classes = max(len(old.classes_), 2) if context.task.has_classes else 0
            encoder = TargetMeans(smooth=old.smoothing, classes=classes, scheme=scheme)
            step.encoder_ = target_means(encoder, levels, old.means_)
        case "tree_leaves":
            step.scheme_, step.splitter_ = scheme, _splitter(STEP_INNER_FOLDS, scheme)
        case "text_vectors":
            step.topics_ = [_topics(**space) if space["terms"] else None for space in old.spaces_]
    return step


def standard_scaler(centres: Any, units: Any) -> StandardScaler:
    return fitted(
        StandardScaler(), mean_=np.array(centres), scale_=np.array(units), n_features_in_=len(units)
    )


def looked_up(lookup: T, levels: dict[str, list[str]], tables: list[np.ndarray]) -> T:
    codes = {name: {level: k for k, level in enumerate(each)} for name, each in levels.items()}
    return fitted(lookup, codes_=codes, tables_=tables, n_features_in_=len(codes))


def target_means(means: Any, levels: dict[str, list[str]], tables: Any) -> Any:
    splitter = _splitter(TARGET_ENCODING_FOLDS, means.scheme)
    labels = np.arange(tables[0].shape[1] if tables and means.classes else 0)
    fitted(means, scheme_=means.scheme, splitter_=splitter, too_many_=False, labels_=labels)
    return looked_up(means, levels, tables)


def _splitter(folds: int, scheme: Scheme) -> KFold:
    return KFold(folds, shuffle=True, random_state=scheme.seed)


def _topics(terms: list[str], rarity: np.ndarray, directions: np.ndarray) -> Any:
    tfidf = text_vectorizer(vocabulary=terms).fit(terms)
    tfidf.idf_ = rarity
    svd = TruncatedSVD(min(directions.shape))
    return make_pipeline(tfidf, fitted(svd, components_=directions.T, n_features_in_=len(terms)))
