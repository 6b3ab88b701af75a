"""Which models race: the user's, or the rows of portfolio.toml that suit the table."""

import math
import tomllib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from workbench.base.columns import column_kind
from workbench.base.errors import listed
from workbench.base.weights import as_rates
from workbench.estimators.combination_search import (
    SEARCHED_ROWS,
    STRONG,
    best_combinations,
    most_used,
)
from workbench.estimators.crosses import MOST_CLASSES, target_columns
from workbench.estimators.encoders import MOST_SMOOTHING, smoothing_for
from workbench.estimators.models.catalog import model_for, models
from workbench.estimators.models.parameters import overridden
from workbench.estimators.models.past import LAST_WINDOW, RFM
from workbench.estimators.models.spec import Shape
from workbench.estimators.preparation import MOST_ONE_HOT
from workbench.models.candidates import (
    candidate_for,
    given_names,
    goal_scale,
    portfolio_scale,
    shape_of,
    why_unable,
)
from workbench.models.fitting import FoldData
from workbench.models.run import UNCONSTRAINED, Candidate
from workbench.problem.problem import Problem

PILOT = "lightgbm_quick"  # races first, on one fold, and what it costs decides the plan
PILOT_RATE = 0.2
GIVEN_SHARE = 4.0  # the user wants to know how their own estimator does at its best
SLIGHT_SHARE = 0.8  # of a combined model, where rows that agree are only a little alike
NARROWED_EFFORT = 0.5  # of a combined model, which takes few of a wide table's columns


@dataclass(frozen=True)
class Slot:
    """A place in the race. `share` weighs its claim on the time that is left.

    Its `effort` is its cost as a multiple of a plain model of its family, which is measured, with
    both at their usual learning rates. A `sure` one is raced whatever the time, and the planner
    sees to it that the `main` trees are. The `caution` goes with every use of its model.
    """

    candidate: Candidate
    share: float = 1.0
    effort: float = 1.0
    sure: bool = False
    main: bool = False
    caution: str = ""

    @property
    def name(self) -> str:
        return self.candidate.name


class When(BaseModel, frozen=True, extra="forbid"):
    """The tables that a row of the portfolio is for. None stands for either."""

    min_rows: int = 0
    max_rows: int | float = math.inf
    min_columns: int = 0
    classes: bool | None = None
    many_classes: bool | None = None  # more than two
    many_levels: bool | None = None  # in some text or category

    def holds(self, shape: Shape, many_levels: bool) -> bool:
        return (
            self.min_rows <= shape.rows <= self.max_rows
            and self.min_columns <= shape.columns
            and self.classes in (None, shape.classes > 0)
            and self.many_classes in (None, shape.classes > 2)
            and self.many_levels in (None, many_levels)
        )


class Row(BaseModel, frozen=True, extra="forbid"):
    """A row of portfolio.toml, from which a `Slot` is made."""

    model: str
    name: str = ""  # if it is not the model's
    share: float = 1.0
    effort: float = 1.0
    sure: bool = False
    main: bool = False
    seed: int = 0  # added to the recipe's
    root: bool = True  # whether it learns a skewed target as its square root
    params: dict[str, Any] = {}
    penalty: Literal["columns", "levels"] | None = None  # what its `alpha` is worked out from
    when: When = When()

    @property
    def key(self) -> str:
        return self.name or self.model


@cache
def portfolio_rows() -> list[Row]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [Row(**row) for row in table["rows"]]


def portfolio(problem: Problem) -> list[Slot]:
    """The user's own models, simplest first, or else the default ones."""
    given = [Slot(candidate_for(problem, n), GIVEN_SHARE) for n in given_names(problem.recipe)]
    baselines = baselines_of_a_log(problem)
    if names := problem.recipe.models.names:
        apart = ("blend", "baseline", *given_names(problem.recipe), *(s.name for s in baselines))
        specs = {n: model_for(n, problem.task) for n in names if n not in apart}
        order = sorted(specs, key=lambda name: specs[name].complexity)
        slots = [slot for slot in baselines if slot.name in names]
        slots += [Slot(candidate_for(problem, name)) for name in order] + given
    else:
        slots = baselines + given + default_slots(problem)
    able = [each for each in slots if not why_unable(problem, each.candidate)]
    if problem.context.directions and able:
        twinned = able[-1 if names else 0]
        name = twinned.name + UNCONSTRAINED
        twin = twinned.candidate.model_copy(update={"name": name})
        slots.insert(slots.index(twinned) + 1, Slot(twin, twinned.share, twinned.effort, sure=True))
    return slots


def baselines_of_a_log(problem: Problem) -> list[Slot]:
    """Those whose columns reach a model as they are."""
    roles, steps = problem.context, [step.build() for step in problem.recipe.steps]
    if not roles.baseline_columns or any(step.rescales() for step in steps):
        return []
    kept = set(roles.features(problem.X)).difference(*(step.removes() for step in steps))
    last, *scores = roles.baseline_columns
    return [
        Slot(Candidate(name=name, model=name, params={"columns": columns}), 0.1, sure=True)
        for name, columns in ((LAST_WINDOW, [last]), (RFM, scores))
        if kept.issuperset(columns)
    ]


def pilot_slot(problem: Problem) -> Slot:
    pilot = Row(model="lightgbm", name=PILOT, sure=True, params={"learning_rate": PILOT_RATE})
    return slot_of(problem, pilot)


def default_slots(problem: Problem) -> list[Slot]:
    rows = suited_rows(problem, portfolio_rows())
    return _with_combined(problem, [slot_of(problem, row) for row in rows])


def suited_rows(problem: Problem, rows: list[Row]) -> list[Row]:
    """Of each name, the first that is for this table."""
    shape, many_levels = shape_of(problem), bool(_with_many_levels(problem))
    suited: dict[str, Row] = {}
    for row in rows:
        if row.when.holds(shape, many_levels):
            suited.setdefault(row.key, row)
    return list(suited.values())


def slot_of(problem: Problem, row: Row) -> Slot:
    """What the user set of the model still holds."""
    params = dict(row.params)
    if row.penalty == "columns":
        params["alpha"] = float(problem.X.shape[1])
    elif row.penalty == "levels":
        params["alpha"] = _sparse_penalty(problem)
    users = problem.recipe.models.params.get(row.model, {})
    params = overridden(models()[row.model], params, users)
    scale = portfolio_scale(problem) if row.root else goal_scale(problem)
    candidate = candidate_for(problem, row.model, params, row.name, scale, row.seed)
    return Slot(candidate, row.share, row.effort, sure=row.sure or row.main, main=row.main)


def _with_combined(problem: Problem, slots: list[Slot]) -> list[Slot]:
    """Two more models, if the table is wide or the rows that agree in some columns are alike.

    If those are very alike they go early. Their trees then take the place of the main ones, unless
    the user has set parameters, or each cell's few rows would be spread over many classes.
    """
    columns, share, is_wide = _first_combination(problem)
    if not (columns or is_wide):
        return slots
    scheme, named = problem.context.scheme, {slot.name: slot for slot in slots}
    caution = ""
    if columns and not (scheme.time or scheme.group):
        caution = (
            f"Part of the score comes from rows with the same {listed(columns)}. If new rows will "
            "have other values, set a time or group column in Goal."
        )

    def combined(model: str, twin: Slot) -> Slot:
        """With the parameters of its twin, the user's included."""
        candidate = slot_of(problem, Row(model=model, params=twin.candidate.params)).candidate
        return Slot(
            candidate,
            twin.share if share >= STRONG or is_wide else SLIGHT_SHARE,
            twin.effort * NARROWED_EFFORT if is_wide else twin.effort,
            caution=caution,
        )

    plain, mlp = named["lightgbm"], named["mlp"]
    trees = combined("lightgbm_combined", plain)
    network = combined("mlp_combined", named["mlp_smooth"])
    if is_wide:
        instead = {"lightgbm": [plain, trees], "linear": [named["linear"], network]}
    elif share < STRONG:
        instead = {"mlp": [mlp, trees, network]}
    elif len(problem.classes) > 2 or problem.recipe.models.params:
        instead = {"mlp_smooth": [network, named["mlp_smooth"]], "mlp": [mlp, trees]}
    else:
        later = [replace(network, share=mlp.share), mlp, replace(plain, sure=False, main=False)]
        instead = {"lightgbm": [replace(trees, sure=True, main=True)], "mlp": later}
    return [each for slot in slots for each in instead.get(slot.name, [slot])]


def _first_combination(problem: Problem) -> tuple[tuple[str, ...], float, bool]:
    """In one fold's training rows, with its share; and whether the columns had to be narrowed.

    This only orders the race: each fit searches for itself.
    """
    if not problem.context.directions:
        with suppress(Exception):  # a step that fails says so in every model's row
            few, roles = problem.sample(SEARCHED_ROWS), problem.context
            _, X, rows, _ = FoldData.of(few).stepped(len(few.folds) - 1)
            y, every = as_rates(X, few.y[rows], roles)[0], roles.features(X)
            names = most_used(X, y, every, roles)
            found = best_combinations(X, y, names, roles, 1) or {(): 0.0}
            return *found.popitem(), len(names) < len(every)
    return (), 0.0, False


def _with_many_levels(problem: Problem) -> list[str]:
    """The texts and categories with more values than the other linear models tell apart."""
    X = problem.X[problem.context.features(problem.X)].head(20_000)
    labelled = (name for name in X if column_kind(X[name]) in ("text", "category"))
    return [name for name in labelled if X[name].nunique() > MOST_ONE_HOT]


def _sparse_penalty(problem: Problem) -> float:
    """Lighter than usual where the rows of a level are much alike."""
    columns = _with_many_levels(problem)
    targets = target_columns(problem.y, MOST_CLASSES if problem.classes else 0)
    usual = models()["sparse_linear"].defaults(shape_of(problem))["alpha"]
    return float(round(usual * smoothing_for(problem.X[columns], targets) / MOST_SMOOTHING, 2))
