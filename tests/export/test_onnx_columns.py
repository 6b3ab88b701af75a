"""Dates and expressions in an ONNX graph, against pandas and Workbench's own evaluation."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from onnx import TensorProto

from workbench.base.columns import as_floats, date_part
from workbench.estimators import blocks
from workbench.estimators.expressions.evaluation import NUMBER_FUNCTIONS, evaluate, parse
from workbench.export.onnx.columns import feed_of, read_input
from workbench.export.onnx.dates import calendar, date_parts
from workbench.export.onnx.expressions import ExpressionConverter
from workbench.export.onnx.graph import Graph, UnconvertibleError, side_by_side
from workbench.sources.formats import ColumnFormat

FORMATS = {
    "a": ColumnFormat("numeric", missing=("-999",)),
    "b": ColumnFormat("numeric"),
    "city": ColumnFormat("categorical", levels=("Oslo", "a.b", "1")),
    "at": ColumnFormat("datetime"),
}
VALUES = [-7.5, -2, 0, 1e-20, 0.5, 1, 2.5, 8, 1000, np.nan]
ROWS = pd.DataFrame(
    {
        "a": np.repeat(VALUES, 10),
        "b": np.tile(VALUES, 10),
        "city": pd.Categorical(["Oslo", "a.b", "axb", None] * 25),
        "at": pd.date_range("2023-12-20", periods=100, freq="19h").where(np.arange(100) % 9 > 0),
    }
)


def computed(function, feed):
    graph = Graph(list(feed))
    frame = {name: read_input(graph, name, FORMATS[name]) for name in feed}
    tensors = function(graph, frame)
    model = graph.model({"out": (side_by_side(tensors), TensorProto.DOUBLE, len(tensors))})
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)[0]


def column_of(name, cells):
    return {name: np.array(cells, object)[:, None]}


def test_the_parts_of_dates_over_eight_centuries():
    offsets = np.random.default_rng(0).integers(800 * 365 * 86_400 * 10**6, size=3000)
    edges = ["1900-02-28", "1900-03-01", "2000-02-29", "2024-12-31", "9999-12-31", "NaT"]
    at = np.r_[np.datetime64("1700", "us") + offsets.astype("m8[us]"), np.array(edges, "M8[us]")]
    dates = pd.Series(at, name="at")
    parts = ["year", "quarter", "month", "day", "weekday", "dayofyear", "hour", "minute"]

    def every_part(graph, frame):
        named = date_parts(frame["at"].values)
        return [*(named[part] for part in parts), *calendar(frame["at"].values)]

    expected = np.column_stack([*(date_part(dates, p) for p in parts), blocks.calendar(dates)])
    np.testing.assert_array_equal(computed(every_part, feed_of(dates.to_frame())), expected)


def test_each_iso_spelling_of_a_date():
    spelt = ["2024-01-31", "2024-01-31 18:30", " 2024-01-31T18:30:07.123457", "", "NaT"]
    found = computed(lambda graph, frame: [frame["at"].floats], column_of("at", spelt))
    expected = as_floats(pd.Series(pd.to_datetime([s.strip() for s in spelt], format="ISO8601")))
    np.testing.assert_array_equal(found[:, 0], expected)


@pytest.mark.parametrize("cell", ["31.01.2024", "2023-02-29", "2024-13-01", "2024-01-31T10:00+02"])
def test_another_spelling_of_a_date_stops_the_run_and_names_the_column(cell):
    with pytest.raises(Exception, match="`at` must be a date such as 2024-01-31"):
        computed(lambda graph, frame: [frame["at"].floats], column_of("at", ["2024-01-31", cell]))


def test_the_files_own_spellings_are_read():
    numbers = {"a": np.array([[-999], [np.inf], [3.0]])}
    found = computed(lambda graph, frame: [frame["a"].values], numbers)
    np.testing.assert_array_equal(found[:, 0], [np.nan, np.nan, 3])
    cells = column_of("city", ["Oslo", " oslo ", "1.0", "NA", "  ", "Lima"])
    codes = computed(lambda graph, frame: [frame["city"].codes(["Oslo", "1", ""]).cast()], cells)
    assert codes[:, 0].tolist() == [0, 0, 1, 2, 2, 3]


@pytest.mark.parametrize(
    "expression",
    [
        *(f"{name}(a)" for name in NUMBER_FUNCTIONS),
        *(f"a {sign} b" for sign in ["+", "-", "*", "/", "//", "%", "^", "==", "!=", "<", ">="]),
        *("floor(log10(a)) + floor(log2(b))", "round(a) - round(b, -1)", "-a < b <= 2"),
        *("min(a, b, 3)", "max(a, b)", "clip(a, b, 5)", "fill(a, b)", "a in (1, 8)"),
        *("a > 0 and not (b > 0) or missing(city)", "where(a > b, a, b)", "true", "not sign(a^2)"),
        *("city == 'Oslo'", "city != ''", "city not in ('Oslo', 'Lima')", "fill(city, 'x') == 'x'"),
        *("contains(city, '.')", "startswith(city, '')", "endswith(city, 'lo')"),
        *("at - '2024-01-01'", "'2024-02-01' < at", "weekday(at)", "number(at)"),
    ],
)
def test_expressions(expression):
    tree = parse(expression)

    def value(graph, frame):
        return [ExpressionConverter(graph, frame).value(tree).values]

    expected = evaluate(tree, ROWS).astype(float)
    np.testing.assert_allclose(computed(value, feed_of(ROWS))[:, 0], expected, rtol=1e-13)


@pytest.mark.parametrize("expression", ["lower(city)", "city < 'b'", "city == 1", "round(a, b)"])
def test_other_expressions_are_refused(expression):
    def value(graph, frame):
        return [ExpressionConverter(graph, frame).value(parse(expression)).values]

    with pytest.raises(UnconvertibleError, match=r"`(lower|<|==|round)`"):
        computed(value, feed_of(ROWS))
