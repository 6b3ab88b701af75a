"""How many laws `formula` recovers from generated data, beside pyoperon on its own.

A law counts as recovered at R² above 0.999 on inputs three times as wide as those it was learnt
from. Run it as `python benchmarks/formulas.py [SEED]`.
"""

import sys
import time
import warnings
from collections import Counter
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
import sympy
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from workbench.estimators.formula.estimator import FormulaRegressor

LAWS = [
    ("a*b + c**2 + a", -3, 3),
    ("a*b + c**2 + a", 1, 5),
    ("a*b/c**2", 1, 5),
    ("6.674e-11*a*b/c**2", 1e5, 1e6),
    ("6.283*sqrt(a/b)", 1, 10),
    ("a*b**2/2 + 9.81*a*c", 1, 5),
    ("3*a**1.7/b**0.3", 1, 10),
    ("0.39*a*b**4/(c*d)", 1, 3),
    ("2*log(a) + b**2 - 3/c", 1, 5),
    ("a**3 - 2*a*b + b*c*d + 4", -2, 2),
    ("a/(b + c)", 1, 5),
    ("sqrt(a**2 + b**2)", 1, 5),
    ("exp(-a**2/2)", -3, 3),
    ("5*b*exp(-0.3*a)", 1, 5),
    ("a*sin(2.5*b) + c", 1, 5),
    ("a*b/(c + 2) + d", 1, 5),
]
NOISES = (0, 0.02)  # as a share of the target's standard deviation
ROWS, COLUMNS = 500, 8  # the columns that a law does not use are noise


def workbench(X: np.ndarray, y: np.ndarray, evolve: bool) -> Any:
    return FormulaRegressor(evolve=evolve).fit(X, y)


def operon(X: np.ndarray, y: np.ndarray) -> Any:
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,square,exp,log,sin,constant,variable",
        objectives=["r2", "length"],
        model_selection_criterion="bayesian_information_criterion",
        optimizer_iterations=4,
        max_length=20,
        population_size=500,
        max_evaluations=300_000,
        random_state=0,
    ).fit(X, y)


def main(seed: int) -> None:
    fitters: dict[str, Any] = {"formula": lambda X, y: workbench(X, y, False)}
    if find_spec("pyoperon"):
        fitters |= {"formula with pyoperon": lambda X, y: workbench(X, y, True), "pyoperon": operon}
    rng, recovered, milliseconds = np.random.default_rng(seed), Counter[str](), Counter[str]()
    for (text, low, high), noise in product(LAWS, NOISES):
        law = sympy.lambdify(sympy.symbols(list("abcdefgh")), sympy.sympify(text))
        X = rng.uniform(low, high, (ROWS, COLUMNS))
        y = law(*X.T) + noise * law(*X.T).std() * rng.normal(size=ROWS)
        start = 3 * low if low < 0 else low
        wide = rng.uniform(start, start + 3 * (high - low), (2000, COLUMNS))
        for name, fit in fitters.items():
            started = time.process_time()
            try:
                score = r2_score(law(*wide.T), fit(X, y).predict(wide))
            except ValueError:  # it is not defined for some row
                score = np.nan
            milliseconds[name] += round(1000 * (time.process_time() - started))
            recovered[name] += bool(score > 0.999)
            if not score > 0.999:
                print(f"{name} misses {text} at noise {noise}: R² {score:.4g}", flush=True)
    cases = len(LAWS) * len(NOISES)
    for name in fitters:
        each = milliseconds[name] / 1000 / cases
        print(f"{name}: {recovered[name]} of {cases} recovered, {each:.1f} s of CPU each")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
