"""A fitted preparation and its parts, from a frame of tensors to a matrix."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)

from workbench.estimators import blocks
from workbench.estimators.combinations import CombinationMeans, whole_days
from workbench.estimators.crosses import Crosses
from workbench.estimators.encoders import LevelLookup, TargetMeans
from workbench.estimators.preparation import RAW, Preparation
from workbench.estimators.scalers import (
    LongTailScaler,
    MedianImputer,
    PiecewiseLinearEncoder,
    soft_clip,
)
from workbench.estimators.text import TermWeights, TextScores
from workbench.export.onnx.columns import Column, Frame
from workbench.export.onnx.dates import DAY, calendar
from workbench.export.onnx.expressions import OPERATORS, literal
from workbench.export.onnx.graph import (
    MICROSOFT,
    Tensor,
    UnconvertibleError,
    converter_for,
    side_by_side,
)

NOT_A_LETTER = r"[^\pL\p{Nl}\p{No}]"  # Python's [\W\d_]
# A runtime's logarithm differs from NumPy's in its last digit. A value on a knot must still give a
# ramp of exactly 0, since LightGBM splits there. This much is rounding, in standard deviations.
ROUNDING, MOST_OF_A_RAMP = 1e-13, 1e-6


@dataclass(frozen=True)
class Prepared:
    """`levels` counts the levels of each category whose code is among the matrix's first columns.

    `flags` stand for further columns, too many to write out: for each category, the position of
    the flag that is set, which for none is the number of its flags, and that number.
    """

    matrix: Tensor
    levels: tuple[int, ...] = ()
    flags: tuple[tuple[Tensor, int], ...] = ()


def prepared(preparation: Preparation, frame: Frame) -> Prepared:
    if preparation.style == RAW:
        raise UnconvertibleError("it prepares the columns itself")
    parts = preparation.parts
    flags = _sparse_flags(parts.pop("sparse"), frame) if "sparse" in parts else []
    matrix = side_by_side([transformed(part, frame) for part in parts.values()])
    if not preparation.categories_:
        return Prepared(matrix, flags=tuple(flags))
    lookup = parts["levels"].named_transformers_["levels"]
    return Prepared(matrix, levels=tuple(map(len, lookup.codes_.values())))


def transformed(transformer: Any, given: Any) -> Tensor:
    """`given` is a frame, a column or a matrix, as it is for the transformer."""
    return converter_for(CONVERTERS, transformer)(transformer, given)


def _branches(fitted: ColumnTransformer) -> list[tuple[Any, Any]]:
    return [(each, names) for name, each, names in fitted.transformers_ if name != "remainder"]


def _gathered(fitted: ColumnTransformer, frame: Frame) -> Tensor:
    parts = []
    for transformer, names in _branches(fitted):
        if type(transformer) is TextScores:
            raise _hashed_text(transformer.column_)
        # The hidden columns among `names` only chose the folds of the fit.
        given = (
            frame[names] if isinstance(names, str) else {n: frame[n] for n in names if n in frame}
        )
        parts.append(transformed(transformer, given))
    return side_by_side(parts)


def _hashed_text(name: str) -> UnconvertibleError:
    return UnconvertibleError(f"the text of `{name}` is read as hashed terms, which ONNX lacks")


def _sparse_flags(fitted: ColumnTransformer, frame: Frame) -> list[tuple[Tensor, int]]:
    flags = []
    for transformer, names in _branches(fitted):
        if type(transformer) is TermWeights:
            raise _hashed_text(names)
        # Its codes are the positions of the levels, and each gets a flag.
        levels = transformer[0].codes_.items()
        flags += [(frame[name].codes(list(known)), len(known)) for name, known in levels]
    return flags


def _looked_up(lookup: LevelLookup, frame: Frame) -> Tensor:
    tables = zip(lookup.codes_.items(), lookup.tables_, strict=True)
    return side_by_side([frame[name].codes(list(known)).rows_of(t) for (name, known), t in tables])


def _combination_means(fitted: CombinationMeans, frame: Frame) -> Tensor:
    """As `CellMeans`, whose keys and cells count from 1."""
    x, means, tables = _gathered(fitted.keys_, frame), fitted.means_, []
    keys = x.op("Equal", x.op("Round")).where(x, x.as_float32()).filled(np.inf) + 0.0  # not -0
    for columns, known, table in zip(means.combinations, means.cells_, means.tables_, strict=True):
        cells: Any = 1.0
        for k, seen in zip(columns, known, strict=True):
            places = keys.columns([k]).positions_in(means.values_[k] + 0.0).cast() + 1
            found = (cells * (len(means.values_[k]) + 1) + places).positions_in(seen)
            cells = found.cast() + 1
        tables.append(found.rows_of(np.roll(table, -1, axis=0)))
    return side_by_side(tables)


def _finite_numbers(frame: Frame) -> Tensor:
    numbers = side_by_side([column.values for column in frame.values()])
    return numbers.finite().clip(-blocks.LARGEST_NUMBER, blocks.LARGEST_NUMBER)


def _text_length(column: Column) -> Tensor:
    """ONNX itself cannot count characters, so this takes onnxruntime's tokenizer."""
    characters = column.values.op("Reshape", [-1]).op("StringConcat", ".")  # so that there are some
    settings = {"mark": 0, "mincharnum": 1, "pad_value": "", "separators": [""]}
    characters = characters.op("Tokenizer", domain=MICROSOFT, **settings)
    return (~characters.op("Equal", "")).cast().row_sums() - 1


def _word_flags(words: CountVectorizer, column: Column) -> Tensor:
    unspaced = blocks.UNSPACED if words.token_pattern == blocks.WORD_PATTERN else ""
    boundary = f"(?:{NOT_A_LETTER}|[{unspaced}])" if unspaced else NOT_A_LETTER
    flags = []
    for word in words.get_feature_names_out():
        pattern = f"(?s)(?:.*{boundary})?(?i:{literal(word)})(?:{boundary}.*)?"
        if unspaced and re.fullmatch(f"[{unspaced}]", word):
            pattern = f"(?s).*{word}.*"
        flags.append(column.values.op("RegexFullMatch", pattern=pattern))
    return side_by_side(flags).cast()


def _function(fitted: FunctionTransformer, given: Any) -> Tensor:
    if fitted.func not in FUNCTIONS:
        raise UnconvertibleError(f"there is no converter for `{fitted.func.__name__}`")
    return FUNCTIONS[fitted.func](given)


def _imputed(imputer: SimpleImputer, x: Tensor) -> Tensor:
    """It drops a column that was empty in training, but flags it."""
    filled = x.filled(imputer.statistics_).columns(np.flatnonzero(~np.isnan(imputer.statistics_)))
    flagged = imputer.indicator_.features_
    return side_by_side([filled, x.columns(flagged).op("IsNaN").cast()]) if len(flagged) else filled


def _long_tails(scaler: LongTailScaler, x: Tensor) -> Tensor:
    if (long := scaler.tails_ > 0).any():
        size = (x / np.where(long, scaler.tails_, 1)).op("Abs")
        arcsinh = (size + (size * size + 1).op("Sqrt")).op("Log") * x.op("Sign")
        x = x.graph.constant(long).where(arcsinh, x)
    return (x - scaler.mean_) / scaler.scale_


def _ramps(encoder: PiecewiseLinearEncoder, x: Tensor) -> Tensor:
    widths = encoder.highs_ - encoder.lows_
    above = x.columns(encoder.columns_) - encoder.lows_
    is_past_knot = above > np.minimum(ROUNDING, MOST_OF_A_RAMP * widths)
    return (above / widths).op("Min", 1.0).op("Relu") * is_past_knot.cast()


def _crossed(fitted: Crosses, x: Tensor) -> Tensor:
    crosses = [x.columns([a]).op(OPERATORS[sign], x.columns([b])) for a, sign, b in fitted.crosses_]
    x = side_by_side([x, *crosses])
    return (x.op("Abs") <= blocks.LARGEST_NUMBER).where(x, np.nan)


FUNCTIONS: dict[Any, Callable[[Any], Tensor]] = {
    blocks.finite_numbers: _finite_numbers,
    blocks.calendar: lambda column: side_by_side(calendar(column.values)),
    whole_days: lambda frame: side_by_side([column.values // DAY for column in frame.values()]),
    blocks.text_length: _text_length,
    blocks.no_columns: lambda frame: next(iter(frame.values())).values.graph.for_each_row(0.0),
    soft_clip: lambda z: z / (1 + (z / 5) * (z / 5)).op("Sqrt"),
}
CONVERTERS: dict[type, Callable[[Any, Any], Tensor]] = {
    Pipeline: lambda fitted, x: reduce(lambda x, step: transformed(step[1], x), fitted.steps, x),
    FeatureUnion: lambda fitted, x: side_by_side(
        [transformed(each, x) for _, each in fitted.transformer_list]
    ),
    ColumnTransformer: _gathered,
    FunctionTransformer: _function,
    **dict.fromkeys((LevelLookup, TargetMeans), _looked_up),
    **dict.fromkeys(
        (StandardScaler, RobustScaler, MaxAbsScaler), lambda fitted, x: x.graph.sklearn(fitted, x)
    ),
    # skl2onnx's sum is rounded in another order, which can cross a tree's threshold.
    MinMaxScaler: lambda fitted, x: x * fitted.scale_ + fitted.min_,
    VarianceThreshold: lambda fitted, x: x.columns(fitted.get_support(indices=True)),
    CountVectorizer: _word_flags,
    **dict.fromkeys((SimpleImputer, MedianImputer), _imputed),
    LongTailScaler: _long_tails,
    PiecewiseLinearEncoder: _ramps,
    Crosses: _crossed,
    CombinationMeans: _combination_means,
}
