"""A saved model as one graph, from its inputs through the blend to the answers of `predict`."""

import json
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from workbench.base.applicability_domain import Domain
from workbench.deploy.predictor import Predictor
from workbench.estimators.blend import ABSENT_ROWS, SMOOTHING_ROWS, Member
from workbench.estimators.preparation import COMBINED
from workbench.evaluate.error_scale import Factor
from workbench.evaluate.prediction_intervals import COVERAGE, Intervals
from workbench.export.onnx.columns import CONVENTIONS, Column, Frame, kind_of, read_input
from workbench.export.onnx.graph import (
    Graph,
    Tensor,
    UnconvertibleError,
    inside,
    side_by_side,
)
from workbench.export.onnx.models import HOLD_ROWS, normalised, response
from workbench.export.onnx.preparation import prepared
from workbench.export.onnx.steps import UnconvertibleStepError, after_steps
from workbench.models.run import installed_versions

Progress = Callable[[float, str], None]
Outputs = dict[str, tuple[Tensor, int, int | None]]


def convert(predictor: Predictor, progress: Progress) -> onnx.ModelProto:
    card, blend = predictor.card, predictor.estimator[-1]
    named = {name for step in predictor.estimator.transformers for name in step.named()}
    if joined := [name for name, each in card.formats.items() if each.parts and name in named]:
        raise UnconvertibleStepError(f"a step reads `{joined[0]}`, a time joined from its parts")
    graph = Graph(card.columns)
    inputs = {name: read_input(graph, name, card.formats[name]) for name in card.columns}
    frame, each = after_steps(graph, predictor.estimator, inputs), list[Tensor]()
    for name, member in members_of(blend).items():
        progress(len(each) / len(blend.estimators_), f"Converting {name}")
        with inside(f"the model `{name}`"):
            if type(member) is not Member:
                raise UnconvertibleError(f"there is no converter for `{type(member).__name__}`")
            each.append(response(member[1], prepared(member[0], frame)))
    outside = _outside(graph, card.domain, inputs)
    if card.classes:
        outputs = _classes(predictor, each)
    else:
        predicted = _average(each, blend) * blend.scale + blend.shift
        if blend.exposure:
            exposure = inputs[blend.exposure].values
            predicted = predicted * (exposure >= 0).where(exposure, np.nan)
            outside |= ~(exposure >= 0)
        outputs = _numbers(predicted, card.intervals, inputs)
    model = graph.model(outputs | {"out_of_domain": (outside, TensorProto.BOOL, None)})
    _describe(model, predictor)
    return model


def members_of(blend: Any) -> dict[str, Any]:
    """The fitted members, under their names on the leaderboard."""
    return dict(zip((name for name, _ in blend.estimators), blend.estimators_, strict=True))


def holding_rows(predictor: Predictor) -> list[str]:
    """The members that predict from training rows, which the graph then holds."""
    learners = {name: each.learner for name, each in members_of(predictor.estimator[-1]).items()}
    return [n for n, m in learners.items() if isinstance(getattr(m, "estimator_", m), HOLD_ROWS)]


def holding_cells(predictor: Predictor) -> list[str]:
    """The members that look up the rows which agree with a new one in several columns."""
    members = members_of(predictor.estimator[-1]).items()
    return [name for name, each in members if each[0].style.endswith(COMBINED)]


def _average(each: list[Tensor], blend: Any) -> Tensor:
    weights = np.ones(len(each)) if blend.weights is None else np.array(blend.weights)
    return reduce(Tensor.__add__, map(Tensor.__mul__, each, weights)) / weights.sum()


def _classes(predictor: Predictor, each: list[Tensor]) -> Outputs:
    blend, labels = predictor.estimator[-1], predictor.card.classes
    placed = np.eye(len(labels))[blend.present_]
    floor = np.where(placed.any(axis=0), SMOOTHING_ROWS, ABSENT_ROWS) / blend.rows_
    powered = [normalised(member @ placed + floor) ** blend.power for member in each]
    proba = normalised(_average(powered, blend) ** (blend.scale / blend.power))
    if predictor.threshold is None or len(labels) != 2:
        codes = proba.op("ArgMax", axis=1)
    else:
        codes = (proba.columns([1]) >= predictor.threshold).cast(TensorProto.INT64)
    written = predictor.as_written(np.array(labels, object))
    kind = helper.np_dtype_to_tensor_dtype(written.dtype)
    return {
        "prediction": (proba.graph.op("Gather", written, codes), kind, None),
        "probabilities": (proba, TensorProto.DOUBLE, len(labels)),
    }


def _numbers(predicted: Tensor, intervals: Intervals | None, inputs: Frame) -> Outputs:
    found = {"prediction": predicted}
    if intervals:
        reaches = {
            side: _interpolated(predicted, intervals.knots, each, intervals.growth(each))
            for side, each in (("below", intervals.below), ("above", intervals.above))
        }
        for side in intervals.scaled:
            logs = [_logs(factor, inputs[factor.column]) for factor in intervals.factors]
            reaches[side] *= side_by_side(logs).row_sums().op("Exp")
        lower = predicted - reaches["below"]
        found["lower"] = lower.clip(predicted.clip(high=0.0)) if intervals.non_negative else lower
        found["upper"] = predicted + reaches["above"]
    return {name: (values, TensorProto.DOUBLE, None) for name, values in found.items()}


def _logs(factor: Factor, column: Column) -> Tensor:
    if factor.knots:
        return _interpolated(column.floats, factor.knots, factor.logs[:-1]).filled(factor.logs[-1])
    return column.codes(factor.levels).rows_of(factor.logs)


def _interpolated(x: Tensor, knots: list[float], values: list[float], growth: float = 0) -> Tensor:
    """As `np.interp`, with the slope `growth` past the last knot."""
    along = (x - np.array(knots)).clip(0.0, np.r_[np.diff(knots), np.inf])
    slopes = np.r_[np.diff(values) / np.diff(knots), growth]
    return along @ slopes[:, None] + values[0]


def _outside(graph: Graph, domain: Domain, inputs: Frame) -> Tensor:
    """Whether a cell is beyond its range, unseen, or empty where training hardly ever was."""
    flags = [graph.for_each_row(False), *(inputs[name].missing for name in domain.complete)]
    flags += [~inputs[name].among(["", *levels]) for name, levels in domain.levels.items()]
    if domain.ranges:
        values = side_by_side([inputs[name].floats for name in domain.ranges])
        lows, highs = np.array(list(domain.ranges.values())).T
        flags.append((values < lows) | (values > highs))
    return side_by_side(flags).cast().row_sums() > 0


def _describe(model: onnx.ModelProto, predictor: Predictor) -> None:
    card = predictor.card
    kinds = {name: kind_of(card.formats[name]) for name in card.columns}
    about = {
        "prediction": "The predicted class." if card.classes else "The predicted number.",
        "probabilities": "A column for each of `classes`, in that order.",
        "lower": f"The lower end of the {COVERAGE:.0%} interval.",
        "upper": f"The upper end of the {COVERAGE:.0%} interval.",
        "out_of_domain": "Whether a cell is unlike the training rows, such as a new level.",
    }
    for output in model.graph.output:
        output.doc_string = about[output.name.rstrip("_")]
    model.producer_name, model.producer_version = "workbench", installed_versions()["workbench"]
    model.doc_string = f"{card.summary}. Each input is one column, with the shape [rows, 1]."
    facts = {
        "target": card.context.target,
        "inputs": kinds,
        "conventions": {kind: CONVENTIONS[kind] for kind in CONVENTIONS if kind in kinds.values()},
        "outputs": {output.name: output.doc_string for output in model.graph.output},
        "classes": card.classes,
        "threshold": predictor.threshold,
    }
    helper.set_model_props(model, {key: json.dumps(fact) for key, fact in facts.items()})
