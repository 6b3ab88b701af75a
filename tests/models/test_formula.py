import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score

from workbench.base.errors import WorkbenchError
from workbench.estimators.formula import equation as eq
from workbench.estimators.formula.estimator import FormulaRegressor
from workbench.estimators.formula.evolution import evolved_equations
from workbench.models.formula.writing import for_sympy, readable
from workbench.models.replay import Replay
from workbench.saved.files import load_model, save_model

needs_operon = pytest.mark.skipif(not find_spec("pyoperon"), reason="needs the extra `formula`")
NAMES = list("abcdefghij")


def fitted(X, y, evolve=False, size=60):
    return FormulaRegressor(size, evolve).fit(X, y)


def law_of(text):
    function = sympy.lambdify(sympy.symbols(NAMES[:4]), sympy.sympify(text))
    return lambda X: function(*X.T[:4])


@pytest.mark.parametrize(
    ("law", "low", "high", "noise", "evolve"),
    [
        ("a*b + c**2 + a", -3, 3, 0, False),
        ("a*b + c**2 + a", 1, 5, 0.03, False),
        ("a*b/c**2", 1, 5, 0, False),
        ("a*b/c**2", 1, 5, 0.03, False),
        ("6.674e-11*a*b/c**2", 1e5, 1e6, 0, False),
        ("3*a**1.7/b**0.3", 1, 10, 0.01, False),
        ("2*a**2.3*b + 5*c", 1, 5, 0, False),
        ("a*b*c/d**2", 1, 5, 0.01, False),
        ("2*log(a) + sqrt(b) - 3/c", 1, 5, 0, False),
        ("a/(b + c)", 1, 5, 0, False),
        ("a*b/(c + 2) + d", 1, 5, 0, False),
        ("5*b*exp(-0.3*a)", 1, 5, 0, False),
        pytest.param("a*b + c**2 + a", -3, 3, 0.03, True, marks=needs_operon),
        pytest.param("c + a*sin(1.5*b)", 1, 5, 0.001, True, marks=needs_operon),
        pytest.param("a*b/c**2", 1, 5, 0.03, True, marks=needs_operon),
    ],
)
def test_a_law_among_noise_columns_holds_on_inputs_three_times_as_wide(
    law, low, high, noise, evolve
):
    rng, truth = np.random.default_rng(0), law_of(law)
    X = rng.uniform(low, high, (400, 8))
    model = fitted(X, truth(X) + noise * truth(X).std() * rng.normal(size=400), evolve)
    wide = rng.uniform(3 * low if low < 0 else low, 3 * high, (2000, 8))
    assert r2_score(truth(wide), model.predict(wide)) > 0.999
    if not noise:
        assert sympy.sympify(for_sympy(model.equations_[-1], NAMES)).equals(sympy.sympify(law))


def test_noise_that_grows_with_the_target_adds_no_terms():
    rng = np.random.default_rng(1)
    X = rng.uniform(0.3, 8, (500, 5))
    y = law_of("a*b/c**2")(X) * (1 + 0.05 * rng.normal(size=500))
    assert readable(fitted(X, y).equations_[-1], NAMES) == "a·b/c²"


def test_a_product_is_found_among_many_columns():
    X = np.random.default_rng(2).normal(size=(500, 150))
    assert set(eq.columns_in(fitted(X, X[:, 97] * X[:, 131]).equations_[-1])) == {97, 131}


@pytest.mark.parametrize("rows", [5, 12, 40, 400])
def test_pure_noise_gives_a_constant(rows):
    rng = np.random.default_rng(3)
    assert eq.is_constant(fitted(rng.normal(size=(rows, 4)), rng.normal(size=rows)).equations_[-1])


def test_size_limits_the_equation():
    X = np.random.default_rng(4).uniform(1, 5, (200, 4))
    assert eq.node_size(fitted(X, law_of("a*b + c**2 + 3*d")(X), size=7).equations_[-1]) <= 7
    law = fitted(X, law_of("a*b + c**2 + a")(X), size=8).equations_[-1]
    assert readable(law, NAMES) == "a·b + c² + a"  # which is of size 8
    with pytest.raises(WorkbenchError, match="`size`"):
        fitted(X, X[:, 0], size="short")


def test_rows_where_the_equation_is_undefined_get_a_finite_prediction():
    X = np.random.default_rng(5).uniform(1, 5, (100, 2))
    model = fitted(X, np.log(X[:, 0]) / X[:, 1])
    predicted = model.predict(np.array([[-1, 2], [2, 0], [np.nan, 2]]))
    edge, middle = X.min(axis=0), np.median(X[:, 0])
    assert predicted == pytest.approx(
        [np.log(edge[0]) / 2, np.log(2) / edge[1], np.log(middle) / 2]
    )


@needs_operon
def test_evolved_equations_are_read_back_in_the_columns_own_units():
    X = np.random.default_rng(6).uniform(100, 500, (200, 3))
    y = 1e4 * X[:, 2] / (X[:, 0] - 50)
    found = evolved_equations(X, y, [2, 0], 0)
    assert max(r2_score(y, eq.node_values(each, X) + 0 * y) for each in found) > 0.9999
    assert found == evolved_equations(X, y, [2, 0], 0)


def test_asking_for_evolution_without_pyoperon_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoperon.sklearn", None)
    with pytest.raises(WorkbenchError, match="extra `formula`"):
        evolved_equations(np.ones((9, 1)), np.ones(9), [0], 0)


numbers = st.sampled_from([-2.5, -1.0, 0.5, 1.0, 3.0])
nodes = st.recursive(
    st.tuples(st.just("x"), st.integers(0, 2)) | numbers,
    lambda inner: (
        st.tuples(st.sampled_from("+*"), inner, inner)
        | st.tuples(st.just("^"), inner, st.sampled_from([-2.0, -1.0, 0.5, 1.7, 2.0]))
        | st.tuples(st.sampled_from(["log", "exp", "sin", "cos"]), inner)
    ),
    max_leaves=7,
)
POINTS = np.random.default_rng(7).uniform(0.5, 2, (6, 3))


@given(st.lists(nodes, min_size=8, max_size=8))
def test_tidying_and_writing_keep_an_equations_values(some):
    for node in some:
        with np.errstate(all="ignore"):
            expected = eq.node_values(node, POINTS) + np.zeros(6)
            tidy = eq.tidied(node)
        if (np.abs(expected) < 1e6).all() and np.isfinite(list(eq.constants_in(tidy))).all():
            parsed = sympy.lambdify(sympy.symbols(NAMES[:3]), sympy.sympify(for_sympy(tidy, NAMES)))
            assert eq.node_values(tidy, POINTS) + 0 * expected == pytest.approx(expected, abs=1e-6)
            assert parsed(*POINTS.T) + 0 * expected == pytest.approx(expected, abs=1e-6)


def test_slopes_match_finite_differences():
    inner = ("+", ("*", 0.7, ("^", ("x", 0), 1.3)), ("cos", ("*", 2.0, ("x", 1))), 2.0)
    node = ("*", 1.5, ("log", inner), ("exp", ("sin", ("^", inner, -0.5))))
    values = np.array([value for value, _ in eq.constants_in(node)])
    base, slopes = eq.node_slopes(node, POINTS)
    for step, slope in zip(1e-7 * np.eye(len(values)), slopes, strict=True):
        moved = eq.node_values(eq.with_constants(node, iter(values + step)), POINTS)
        assert slope == pytest.approx((moved - base) / 1e-7, abs=1e-5)


AWKWARD = ["E", "I", "gamma", "lambda", "mass [kg]", "2nd", "it's", "年龄", "x²", "Symbol", "a\nb"]


@pytest.mark.parametrize("name", [*AWKWARD, "abs", "ℌ", "a·b", "_", "None", "x_1"])
def test_sympy_reads_any_column_name_as_that_symbol(name):
    written = for_sympy(("*", 2.0, ("^", ("x", 0), 2.0)), [name])
    assert sympy.sympify(written) == 2 * sympy.Symbol(name) ** 2


def gravity(rows=200):
    frame = pd.DataFrame(np.random.default_rng(8).uniform(1, 5, (rows, 3)))
    frame.columns = ["mass [kg]", "E", "r"]
    return frame.assign(force=frame["mass [kg]"] * frame.E / frame.r**2)


def test_a_raced_formula_is_saved_and_extrapolates_without_pyoperon(
    make_run, tmp_path, monkeypatch
):
    context, run = make_run(gravity(), {"goal.target": "force", "models.names": ["formula"]})
    save_model(Replay.open(context, run.id).refitted("formula"), tmp_path / "model.skops")
    monkeypatch.setitem(sys.modules, "pyoperon", None)
    far = pd.DataFrame({"r": [10.0], "E": [20.0], "mass [kg]": [30.0]})
    assert load_model(tmp_path / "model.skops").predict(far) == pytest.approx([6])


def test_the_command_prints_a_formula_that_sympy_reads(cli):
    gravity().to_csv("table.csv", index=False)
    found = cli("formula", "table.csv", "--target", "force", "--json").json
    mass, energy, r = map(sympy.Symbol, ["mass [kg]", "E", "r"])
    assert sympy.sympify(found["formula"]) == mass * energy / r**2
    assert found["r2"] == pytest.approx(1) and found["scored_rows"] == 40
    sizes = [each["size"] for each in found["equations"]]
    assert sizes == sorted(set(sizes)) and len(sizes) > 1
    assert "force = `mass [kg]`·E/r²" in cli("formula", "table.csv", "--target", "force").stdout


def test_the_command_explains_flags_missing_values_and_rows_left_out(cli):
    frame = gravity().assign(kind=["old", "new", "new", "odd"] * 50)
    frame["force"] = frame.r + 4 * (frame.kind == "old")
    frame.loc[:3, "force"] = frame.loc[4:9, "r"] = np.nan
    frame.to_csv("table.csv", index=False)
    shown = cli("formula", "table.csv", "--target", "force", "--drop", "E", "--size", 12).stdout
    for words in ["4 rows with no usable", "0 elsewhere: `kind = old`", "counted as the median"]:
        assert words in shown


@pytest.mark.parametrize(("target", "cause"), [("kind", "needs numbers"), ("forc", "`force`")])
def test_the_command_refuses_a_target_that_is_no_number(cli, target, cause):
    gravity().assign(kind=["old", "new"] * 100).to_csv("table.csv", index=False)
    result = cli("formula", "table.csv", "--target", target)
    assert result.exit_code == 2 and cause in result.stderr
