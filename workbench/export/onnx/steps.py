"""The recipe's fitted steps, each as a function from a frame of tensors to another."""

from collections.abc import Callable, Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto

from workbench.base.columns import level_text
from workbench.base.errors import listed
from workbench.estimators.expressions.evaluation import parse
from workbench.estimators.steps import cleaning, dates, encoding, impute, rows, scaling, terms
from workbench.estimators.steps.learnt import ProbeSelector
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.estimators.steps.transformer import Skipped
from workbench.export.onnx.columns import Column, Frame, microseconds_of, replaced
from workbench.export.onnx.dates import date_parts
from workbench.export.onnx.expressions import FUNCTIONS, OPERATORS, ExpressionConverter
from workbench.export.onnx.graph import (
    Graph,
    Tensor,
    UnconvertibleError,
    converter_for,
    inside,
    side_by_side,
)
from workbench.export.onnx.preparation import ROUNDING, transformed


class UnconvertibleStepError(UnconvertibleError):
    """Every model has the recipe's steps, so another model would not help."""


def after_steps(graph: Graph, pipeline: StepPipeline, inputs: Frame) -> Frame:
    """The columns that the models see. One that they do not need is empty."""
    empty = {name: Column.of(graph, kind, None) for name, kind in pipeline[0].kinds_.items()}
    frame = empty | inputs
    for _, step in pipeline.steps[1:-1]:
        try:
            with inside(f"step {step.position} ({step.op})"):
                if step.looks_around():
                    raise UnconvertibleError("a row depends on the rows around it")
                frame = converter_for(CONVERTERS, step)(graph, step, frame)
        except UnconvertibleError as error:
            raise UnconvertibleStepError(error) from None
    return frame


def _with(frame: Frame, added: Mapping[str, Any], removed: Collection[str] = ()) -> Frame:
    """As `with_columns`, where a name that is taken gets a number. A tensor holds numbers."""
    frame = {name: column for name, column in frame.items() if name not in removed}
    for wanted, column in added.items():
        names = (wanted, *(f"{wanted} ({copy})" for copy in range(2, len(frame) + 2)))
        name = wanted if wanted not in frame else next(n for n in names if n not in frame)
        frame[name] = column if isinstance(column, Column) else Column("number", column)
    return frame


def _apart(matrix: Tensor, names: list[str]) -> Frame:
    return {name: Column("number", matrix.columns([k])) for k, name in enumerate(names)}


def _as_missing(graph: Graph, step: Any, frame: Frame) -> Frame:
    changed = {}
    for name in step.columns_:
        column = frame[name]
        if len(codes := step.codes("text" if column.is_string else column.kind)):
            codes = codes.map(microseconds_of) if column.kind == "date" else codes
            changed[name] = column.masked(column.among(codes.tolist()))
    return frame | changed


def _merge_levels(graph: Graph, step: Any, frame: Frame) -> Frame:
    merged = dict.fromkeys(map(level_text, step.values), level_text(step.into))
    if names := step.of_kind("number"):
        raise UnconvertibleError(f"the numbers of {listed(names)} become levels")
    return frame | {n: Column("category", replaced(frame[n].values, merged)) for n in step.columns_}


def _clip(graph: Graph, step: Any, frame: Frame) -> Frame:
    limits = zip(step.columns_, step.limits_, strict=True)
    return frame | {name: Column("number", frame[name].values.clip(*ends)) for name, ends in limits}


def _impute(graph: Graph, step: Any, frame: Frame) -> Frame:
    if step.models_:
        raise UnconvertibleError(f"a model imputes {listed(step.models_)}")
    filled = {}
    for name, fill in step.fills_.items():
        column = frame[name]
        value = Column.of(graph, column.kind, fill).values
        filled[name] = Column(column.kind, column.missing.where(value, column.values))
    flags = {f"{name} missing": frame[name].missing.cast() for name in step.flagged_}
    return _with(frame | filled, flags)


def _one_hot(graph: Graph, step: Any, frame: Frame) -> Frame:
    added = {}
    for name, levels in zip(step.columns_, step.levels_, strict=True):
        codes = frame[name].codes([*levels, ""]).cast()
        pools = {encoding.MISSING: len(levels), encoding.OTHER: len(levels) + 1}
        for code, level in enumerate(levels):
            flag = codes.op("Equal", float(code))
            flag = flag | codes.op("Equal", float(pools[level])) if level in pools else flag
            added[f"{name}={level}"] = flag.cast()
    return _with(frame, added, step.columns_)


def _ordinal(graph: Graph, step: Any, frame: Frame) -> Frame:
    return frame | {
        name: Column("number", frame[name].codes(levels).rows_of([*range(len(levels)), np.nan]))
        for name, levels in zip(step.columns_, step.levels_, strict=True)
    }


def _target_encode(graph: Graph, step: Any, frame: Frame) -> Frame:
    if not step.columns_:
        return frame
    return _with(frame, _apart(transformed(step.encoder_, frame), step._outputs()), step.columns_)


def _scale(graph: Graph, step: Any, frame: Frame) -> Frame:
    if not step.columns_:
        return frame
    matrix = side_by_side([frame[name].values for name in step.columns_]) / step.units_
    return frame | _apart(transformed(step.scaler_, matrix), step.columns_)


def _bin(graph: Graph, step: Any, frame: Frame) -> Frame:
    binned = {}
    for name, cuts, levels in zip(step.columns_, step.cuts_, step.levels_, strict=True):
        values = frame[name].values
        if values.name in graph.inexact:  # a cut is often a training row's own value
            cuts = cuts + ROUNDING * np.abs(cuts).max(initial=1)
        codes = (values > [*cuts, np.inf]).cast().row_sums().cast(TensorProto.INT64)
        binned[step._output(name)] = Column("category", codes.rows_of(levels)).masked(
            frame[name].missing
        )
    return _with(frame, binned) if step.keep else frame | binned


def _transform(graph: Graph, step: Any, frame: Frame) -> Frame:
    curves = FUNCTIONS | {"square": lambda x: x * x}
    added = {
        output: curves[curve.__name__](frame[name].values).finite()
        for name, output, curve in step._curves()
    }
    return _with(frame, added, () if step.keep else step.columns_)


def _terms(step: Any, frame: Frame, symbol: str) -> Frame:
    def combined(names: tuple[str, ...]) -> Tensor:
        values = (frame[name].floats for name in names)
        return reduce(lambda a, b: a.op(OPERATORS[symbol], b), values).finite()

    return _with(frame, {term: combined(names) for term, names in step._terms().items()})


def _interact(graph: Graph, step: Any, frame: Frame) -> Frame:
    if not step.of_kind("category"):
        return _terms(step, frame, terms.INTERACTION_SYMBOLS[step.method])
    first, second = step.of_kind("number") + step.of_kind("category")
    a, b, term = frame[first], frame[second], f"{first}*{second}"
    if a.is_string:
        left, right = (each.missing.where("(missing)", each.values) for each in (a, b))
        joined = left.op("StringConcat", " & ").op("StringConcat", right)
        return _with(frame, {term: Column("category", joined)})
    slopes = {level: b.values.op("Equal", level).where(a.values, 0.0) for level in step.levels_}
    return _with(frame, {f"{term}={level}": slope for level, slope in slopes.items()})


def _date_parts(graph: Graph, step: Any, frame: Frame) -> Frame:
    added: dict[str, Tensor] = {}
    for name in step.columns_:
        parts = date_parts(frame[name].values)
        added |= {f"{name} {part}": parts[part] for part in step.parts or dates.USUAL_DATE_PARTS}
    return _with(frame, added, () if step.keep else step.columns_)


def _derive(graph: Graph, step: Any, frame: Frame) -> Frame:
    return frame | {step.name: ExpressionConverter(graph, frame).value(parse(step.expression))}


CONVERTERS: dict[type, Callable[[Graph, Any, Frame], Frame]] = {
    **dict.fromkeys(
        (Skipped, rows.RowFilter, rows.DuplicateDropper, rows.IncompleteRowDropper),
        lambda graph, step, frame: frame,  # no row is dropped when predicting
    ),
    cleaning.ColumnDropper: lambda graph, step, frame: _with(frame, {}, step.columns_),
    ProbeSelector: lambda graph, step, frame: _with(frame, {}, step.dropped_),
    cleaning.ReplaceWithMissing: _as_missing,
    cleaning.LevelMerger: _merge_levels,
    cleaning.QuantileClipper: _clip,
    impute.Imputer: _impute,
    encoding.OneHotColumns: _one_hot,
    encoding.OrdinalColumns: _ordinal,
    encoding.TargetMeanColumns: _target_encode,
    scaling.ColumnScaler: _scale,
    scaling.Binner: _bin,
    terms.PowerTerms: _transform,
    terms.InteractionTerms: _interact,
    terms.PolynomialTerms: lambda graph, step, frame: _terms(step, frame, "*"),
    terms.DerivedColumn: _derive,
    dates.DatePartsExtractor: _date_parts,
}
