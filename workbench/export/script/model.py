"""The preparations, the models and the predictions in a script."""

import re
from dataclasses import dataclass, field
from typing import Any

from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from workbench.base.columns import is_hidden
from workbench.deploy.predictor import Predictor
from workbench.estimators import blocks
from workbench.estimators.blend import ABSENT_ROWS, SMOOTHING_ROWS, Member, is_constant
from workbench.estimators.clustering.segmenter import Segmenter
from workbench.estimators.codegen import LINE_LENGTH, Code, Script
from workbench.estimators.crosses import Crosses
from workbench.estimators.models.catalog import spec_named
from workbench.estimators.preparation import Preparation
from workbench.estimators.scalers import non_negative
from workbench.evaluate.prediction_intervals import Intervals
from workbench.export.script.steps import EXPOSURE, amounts

# In characters. A longer transformer gets a line and a name of its own.
LONGEST_BRANCH, LONGEST_STEP = 62, 20
TEXT_LENGTH = "lambda texts: texts.str.len().to_frame()"
THREADS = "threadpool_limits(1)  # the order of a sum changes its last digits"


def on_scale(scaler: Any, model: Any) -> TransformedTargetRegressor:
    return TransformedTargetRegressor(model, transformer=scaler, check_inverse=False)


class WeightedPipeline(Pipeline):
    """Only its last step gets the weights."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self[-1].fit(self[0].fit_transform(X, y), y, sample_weight=sample_weight)
        return self


def model_source(script: Script, predictor: Predictor, fitted: Any) -> tuple[list[str], list[str]]:
    """The lines from the end of the steps on, and the columns that they read."""
    writer = ModelWriter(script, weights=list(amounts(predictor)))
    if isinstance(fitted, Segmenter):
        last = writer.segments(fitted, predictor.labels)
    else:
        last = writer.predictions(fitted[-1], predictor)
    filled, intervals = [], predictor.card.intervals
    if writer.labels and (
        predictor.recipe.steps or predictor.card.related or script.group or script.time
    ):
        labels = f"rows[{script.listed(list(writer.labels))}]"
        filled = script.for_each_frame(f'{labels} = {labels}.fillna("")  # missing is a level too')
    saving = [
        'cells = cells.rename(columns={name: f"input_{name}" for name in answers})',
        "cells.join(pd.DataFrame(answers, cells.index)).to_csv(out, index=False)",
    ]
    used = [*writer.numbers, *writer.labels, *(intervals.columns if intervals else ())]
    return ["", *filled, *writer.lines, *last, *saving], used


@dataclass
class ModelWriter:
    script: Script
    lines: list[str] = field(default_factory=list)
    variables: dict[str, Code] = field(default_factory=dict)  # by their code
    numbers: dict[str, None] = field(default_factory=dict)  # the columns that are read, in order
    labels: dict[str, None] = field(default_factory=dict)
    weights: list[str] = field(default_factory=list)  # the columns whose product weights a row
    floored: bool = False  # a single model whose target's only scale is a floor at zero

    def variable(self, name: str, code: str) -> Code:
        """A name for `code`: the one that it has already, or a new one."""
        if code.isidentifier():
            return Code(code)
        if code not in self.variables:
            taken = sum(each.rstrip("_0123456789") == name for each in self.variables.values())
            self.variables[code] = Code(f"{name}_{taken + 1}" if taken else name)
            self.lines.append(f"{self.variables[code]} = {code}")
        return self.variables[code]

    def short(self, name: str, value: Any, longest: int) -> Code:
        code = self.script(value)
        return self.variable(name, code) if len(code) > longest else code

    def preparation(self, preparation: Preparation) -> Code:
        script, parts = self.script, []
        for name, part in preparation.parts.items():
            if name == "numbers":
                gathered, *scalers = (step for _, step in part.steps)
                columns = self.branches(gathered)
                code = self.variable(
                    name, script.call(ColumnTransformer, columns, sparse_threshold=0)
                )
                steps = [self.short(_name_of(each), each, LONGEST_STEP) for each in scalers]
                parts.append(script.call(make_pipeline, code, *steps) if steps else code)
            elif name == "levels":
                code = script.call(ColumnTransformer, self.branches(part), sparse_threshold=0)
                parts.append(
                    self.variable("ordinal" if preparation.categories_ else "one_hot", code)
                )
            elif name == "sparse":
                code = script.call(ColumnTransformer, self.branches(part), sparse_threshold=1)
                parts.append(self.variable("terms", code))
            else:
                parts.append(script(part))
        code = parts[0] if len(parts) == 1 else script.call(make_union, *parts)
        if preparation.style == "native" and preparation.categories_:
            categories = {"categories": preparation.categories_}
            codes = FunctionTransformer(blocks.integer_codes, kw_args=categories)
            code = script.call(make_pipeline, code, self.variable("codes", script(codes)))
        return self.variable(preparation.style, code)

    def branches(self, columns: ColumnTransformer) -> Code:
        script, written = self.script, []
        for name, transformer, chosen in columns.transformers_:
            if name == "remainder":
                continue
            kind = name.partition(" ")[0]
            names = [chosen] if isinstance(chosen, str) else [n for n in chosen if not is_hidden(n)]
            read = self.numbers if kind in ("numbers", "date") else self.labels
            read.update(dict.fromkeys(names if kind != "combinations" else []))  # as others do
            if kind in ("numbers", "levels"):
                chosen = script.constant("NUMBERS" if kind == "numbers" else "CATEGORIES", names)
            elif not isinstance(chosen, str):
                chosen = names
            if kind == "length":
                transformer = script.call(FunctionTransformer, Code(TEXT_LENGTH))
            code = script("passthrough" if kind == "numbers" else transformer)
            if len(code) > LONGEST_BRANCH:
                code = self.variable("encoder" if kind == "levels" else kind, code)
            written.append(script((name, code, script(chosen))))
        if len(written) == 1:
            return Code(f"[{written[0]}]")
        if own := [each for each in written if each.startswith(('("means"', '("combinations"'))]:
            shared = written[: -len(own)]
            first = [f"*{self.variable('columns', script(shared))}"] if shared else []
            return Code(f"[{', '.join([*first, *own])}]")
        return self.variable("columns", script(written))

    def member(self, name: str, member: Member, longest: int) -> Code:
        script, (preparation, model) = self.script, (member[0], member[1])
        prepared, name = self.preparation(preparation), re.sub(r"\W", "_", name, flags=re.ASCII)
        script.topic = name.upper()
        spec = spec_named("baseline" if is_constant(member.learner) else name)
        code = spec.source(script, member.learner, preparation.categories_)
        script.topic = Script.topic
        if isinstance(model, TransformedTargetRegressor) and not self.floored:
            scaler = self.variable("scaler", script(model.transformer))
            code = script.call(on_scale, scaler, self.short("estimator", code, longest - 20))
        code = self.short("estimator", code, longest)
        if self.weights:
            return script.call(WeightedPipeline, [("preparation", prepared), ("model", code)])
        return script.call(make_pipeline, prepared, code)

    def predictions(self, blend: Any, predictor: Predictor) -> list[str]:
        script, names = self.script, [name for name, _ in blend.estimators]
        if len(names) == 1:
            scaler = getattr(blend.estimators_[0][1], "transformer", None)
            self.floored = getattr(scaler, "inverse_func", None) is non_negative
            model = self.member(names[0], blend.estimators_[0], LINE_LENGTH - 30)
        else:
            for member in blend.estimators_:
                self.preparation(member[0])
            self.lines += ["", "members = {}"]
            for name, member in zip(names, blend.estimators_, strict=True):
                code = self.member(name, member, LINE_LENGTH - 38 - len(name))
                self.lines.append(f"members[{script(name)}] = {code}")
            voting = {"voting": "soft"} if predictor.card.classes else {}
            model = script.call(
                VotingClassifier if voting else VotingRegressor,
                Code("list(members.items())"),
                weights=script.constant("WEIGHTS", list(blend.weights)),
                **voting,
            )
        lines = [f"model = {model}", THREADS]
        if predictor.card.context.exposure:  # only now, since the steps learn from the count
            lines += [f"y = y / train[{script(EXPOSURE)}].to_numpy()  # a rate"]
        if self.weights:
            product = " * ".join(f"train[{script(name)}].to_numpy()" for name in self.weights)
            lines += [f"weights = {product}"]
            lines += ["model.fit(train, y, sample_weight=weights / weights.mean())", ""]
        else:
            lines += ["model.fit(train, y)", ""]
        if intervals := predictor.card.intervals:
            return [*lines, *self.numbers_predicted(blend, intervals)]
        return [*lines, *self.classes_predicted(blend, predictor.threshold)]

    def numbers_predicted(self, blend: Any, intervals: Intervals) -> list[str]:
        line = "predicted = model.predict(new)"
        if self.floored:
            line += ".clip(min=0)"
        if blend.scale != 1:
            line += f" * {blend.scale!r}"
        if blend.shift:
            line += f" + {blend.shift!r}"
        if blend.exposure:
            exposure = f"new[{self.script(EXPOSURE)}]"
            line += f"\npredicted *= {exposure}.where({exposure} >= 0).to_numpy()"
        return [line, *intervals.source(self.script)]

    def classes_predicted(self, blend: Any, threshold: float | None) -> list[str]:
        floor = f" + {SMOOTHING_ROWS} / len(y)"
        lines = [f"proba = model.predict_proba(new){floor}  # none is zero"]
        if (power := blend.power) != 1:
            lines = [
                "# A power mean of the members.",
                f"each = [(m.predict_proba(new){floor}) ** {power!r} for m in model.estimators_]",
                f"proba = np.average(each, axis=0, weights=WEIGHTS) ** {1 / power!r}",
            ]
        if len(blend.present_) < len(blend.classes_):
            lines += [
                f"seen, proba = proba, np.full((len(new), len(CLASSES)), {ABSENT_ROWS} / len(y))"
            ]
            lines += ["proba[:, model.classes_] = seen"]
        if blend.scale != 1:
            lines += [f"proba **= {blend.scale!r}  # calibration"]
        codes = "proba.argmax(axis=1)" if threshold is None else f"proba[:, 1] >= {threshold!r}"
        return [
            *lines,
            "proba /= proba.sum(axis=1, keepdims=True)",
            f'answers = {{"prediction": np.take(CLASSES, {codes})}}',
            'answers |= {f"proba_{label}": proba[:, k] for k, label in enumerate(CLASSES)}',
        ]

    def segments(self, segmenter: Segmenter, names: list[str]) -> list[str]:
        script, placement = self.script, segmenter.placement_
        preparation = self.preparation(placement.preparation_)
        return [
            THREADS,
            *placement.source(script, preparation),
            "points = rng.permutation(points)",
            *segmenter.partition_.source(script),
            f'answers = {{"prediction": np.take({script.constant("SEGMENTS", names)}, predicted)}}',
        ]


def _name_of(step: Any) -> str:
    names = {SimpleImputer: "imputer", Crosses: "crosses", FeatureUnion: "pieces"}
    return next((name for kind, name in names.items() if isinstance(step, kind)), "clipped")
