import builtins
import contextlib
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal

from workbench.base.columns import column_kind
from workbench.base.errors import WorkbenchError
from workbench.estimators.codegen import Script
from workbench.estimators.expressions.evaluation import FUNCTION_ARGUMENTS, evaluate, parse
from workbench.estimators.expressions.pandas_source import PandasWriter
from workbench.estimators.expressions.syntax import quote_column, quote_text
from workbench.features.completion import complete_expression, complete_list
from workbench.features.preview import ColumnNote

nan = np.nan
FRAME = pd.DataFrame(
    {
        "a": [1.0, 4.0, nan],
        "b": [2, 0, 5],
        "年龄 [y]": [10, 20, 30],
        "city": pd.Series(["Oslo", "O'Hare", None], dtype="str").astype("category"),
        "note": pd.Series([" Hi", None, "12"], dtype="str"),
        "day": pd.to_datetime(["2024-01-31", "2024-03-01", None]),
    }
)


def value(text, frame=FRAME):
    return evaluate(parse(text), frame)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a^2 + 2**3**2", [511, 496, nan]),
        ("a / b", [0.5, nan, nan]),
        ("`年龄 [y]` // 7 % 2", [1, 0, 0]),
        ("0 < a <= b", [1, 0, 0]),
        ("a != 1", [0, 1, 1]),
        ("not a > 1 and b > 1 or false", [1, 0, 1]),
        ("city not in ('Oslo', 'Rome')", [0, 1, 1]),
        ("city == 'O''Hare'", [0, 1, 0]),
        ("where(missing(a), -1, max(a, b))", [2, 4, -1]),
        ("day - '2024-01-01'", [30, 60, nan]),
        ("fill(number(note), 0) + month(day)", [1, 3, nan]),
        ("startswith(lower(strip(note)), 'h')", [1, 0, 0]),
    ],
)
def test_values(text, expected):
    assert_allclose(value(text).astype(float), expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "a.__class__",
        "eval('1')",
        "open('made.txt', 'w')",
        "(lambda: 1)()",
        "[x for x in a]",
        "a[0]",
        "@a",
        "a; b",
        "f'{a}'",
        "(x := 1)",
    ],
)
def test_python_is_not_an_expression(text):
    with pytest.raises(WorkbenchError):
        parse(text)


def test_nothing_is_compiled_or_evaluated(monkeypatch):
    text = "where(city in ('Oslo'), log(a) ** 2, year(day))"
    expected = value(text)
    with monkeypatch.context() as patched:
        for name in ("eval", "exec", "compile"):
            patched.delattr(builtins, name)
        found = value(text)
    assert found.equals(expected)


@pytest.mark.parametrize("opening", ["(", "-", "not ", "abs(", "2**", "a in ("])
def test_depth_is_limited(opening):
    with pytest.raises(WorkbenchError, match="nested more than 40"):
        parse(opening * 2000 + "a")


def test_length_is_limited_but_a_sum_of_a_thousand_columns_fits():
    assert value(" + ".join(["b"] * 1000)).tolist() == [2000, 0, 5000]
    assert value("abs(" * 39 + "b" + ")" * 39).tolist() == [2, 0, 5]
    assert value("9**9**9**9").isna().all()
    with pytest.raises(WorkbenchError, match="the limit is 20,000"):
        parse("a+" * 10_000 + "a")


ATOMS = [
    *map(quote_column, FRAME),
    "0",
    "2.5",
    "1e308",
    "1e999",
    "''",
    "'Oslo'",
    "'2024-01-01'",
    "true",
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", ">=", "and", "or"]
NOTES = [
    ColumnNote(name=name, kind="number", levels=["Oslo", "O'Hare"] * (name == "city"))
    for name in FRAME
]


def grown(rng, depth):
    """A well-formed expression whose kinds need not agree."""
    shape = rng.random() if depth else 0
    if shape < 0.2:
        return rng.choice(ATOMS)
    if shape < 0.55:
        return f"({grown(rng, depth - 1)} {rng.choice(OPERATORS)} {grown(rng, depth - 1)})"
    if shape < 0.6:
        return f"({grown(rng, depth - 1)} in [{grown(rng, depth - 1)}, {rng.choice(ATOMS)}])"
    name = rng.choice(list(FUNCTION_ARGUMENTS))
    count = min(rng.choice(FUNCTION_ARGUMENTS[name]), 3)
    return f"({name}({', '.join(grown(rng, depth - 1) for _ in range(count))}))"


@pytest.mark.filterwarnings("error")
def test_fuzzed_expressions_give_a_value_for_each_row_or_one_clear_error():
    rng, evaluated = random.Random(0), 0
    for _ in range(2500):
        tree = parse(text := grown(rng, rng.randint(1, 3)))
        with contextlib.suppress(WorkbenchError):
            assert len(evaluate(tree, FRAME)) == 3, text
            assert len(evaluate(tree, FRAME.head(0))) == 0, text
            evaluated += 1
    assert evaluated > 500


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fuzzed_expressions_give_the_same_as_pandas_code():
    rng, compared = random.Random(1), 0
    rows = FRAME.astype({"city": "str", "b": float, "年龄 [y]": float})  # as a script reads them
    kinds = {name: column_kind(FRAME[name]) for name in FRAME}
    for _ in range(3000):
        tree = parse(text := grown(rng, rng.randint(1, 3)).replace("1e308", "7"))
        try:
            expected = evaluate(tree, FRAME)
        except WorkbenchError:
            continue
        script, names = Script(), {"np": np, "pd": pd, "rows": rows}
        code = PandasWriter(script, kinds).column(tree)
        exec(
            "\n".join([*script.imports, *script.written_constants(), *script.definitions.values()]),
            names,
        )
        found, kind = eval(code, names), column_kind(expected).replace("category", "text")
        assert column_kind(found) == kind, (text, code)
        dtype = {"number": float, "text": "str", "date": "datetime64[us]"}[kind]
        assert_series_equal(
            found.astype(dtype), expected.astype(dtype), check_names=False, obj=f"{text} {code}"
        )
        compared += 1
    assert compared > 600


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*ATOMS, *OPERATORS, *"()[],`'\". ", "in", "not", "log"])
        | st.text(max_size=3)
    )
)
def test_fuzzed_text_parses_or_gives_one_clear_error_and_always_completes(pieces):
    text = "".join(pieces)
    with contextlib.suppress(WorkbenchError):
        assert len(value(text)) == 3
    assert all(isinstance(each, str) for each in complete_expression(text, NOTES))


ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "1.5", "2"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([" + ", " - ", " * ", " * -"]), inner).map("".join)
        | inner.map("({})**2".format)
    ),
    max_leaves=8,
)


@given(ARITHMETIC)
def test_precedence_is_that_of_pandas(text):
    assert_allclose(value(text), FRAME.eval(f"0 * b + {text}", engine="python"))


@given(st.text(min_size=1), st.text())
def test_any_name_and_any_text_can_be_quoted(name, text):
    frame = pd.DataFrame({name: pd.Series([text, text + "x"], dtype="str")})
    assert value(f"{quote_column(name)} == {quote_text(text)}", frame).tolist() == [True, False]


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("log(CI", "log(city"),
        ("a + 年", "a + `年龄 [y]`"),
        ("a + `年龄 ", "a + `年龄 [y]`"),
        ("sq", "sqrt("),
        ("b > 1 and no", "b > 1 and note"),
        ("city == 'o", "city == 'Oslo'"),
        ("city in ('Oslo', 'h", "city in ('Oslo', 'O''Hare'"),
        ("2 * ", "2 * a"),
        ("log(a)", None),
    ],
)
def test_completion(typed, first):
    assert next(iter(complete_expression(typed, NOTES)), None) == first


def test_a_name_with_spaces_completes_from_its_bare_words_and_lists_from_their_levels():
    notes = [ColumnNote(name=name, kind="number") for name in ("grade", "Units 1st grade")]
    assert complete_expression("2*units 1st g", notes) == ["2*`Units 1st grade`"]
    assert complete_list("low,", ["low", "mid", "high"]) == ["low, mid", "low, high"]
