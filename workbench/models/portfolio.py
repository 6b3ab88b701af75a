"""Which models race by default, in order of what each adds to a blend for its cost."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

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
from workbench.estimators.models.catalog import GIVEN, model_for, models
from workbench.estimators.models.parameters import overridden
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
# A Gaussian process costs the cube of its rows: past the first it waits, and past the second it
# seldom repays that.
PROMPT_PROCESS_ROWS, PROCESS_ROWS = 2500, 5000
FOREST_ROWS = 2000  # past this a forest adds little to boosted trees, and much to a model's file
FOREST_GROWTH = 4  # but with many classes it is the cheaper of the two
GIVEN_SHARE = 4.0  # the user wants to know how their own estimator does at its best
SLIGHT_SHARE = 0.8  # of a combined model, where rows that agree are only a little alike
NARROWED_EFFORT = 0.5  # of a combined model, which takes few of a wide table's columns
WIDE = 100  # columns, from which a linear model also races with a far stronger penalty
FEWEST_SPARSE_ROWS = 1000  # with fewer, rare words and levels are seen too seldom to learn from


@dataclass(frozen=True)
class Slot:
    """A place in the race. `share` weighs its claim on the time that is left.

    Its `effort` is its cost as a multiple of a plain model of its family, which is measured.
    A `sure` one is raced whatever the time. The `caution` goes with every use of its model.
    """

    candidate: Candidate
    share: float = 1.0
    effort: float = 1.0
    sure: bool = False
    caution: str = ""


def family_of(candidate: Candidate) -> str:
    """Models of one family cost alike, and tend to suit the same tables."""
    if candidate.model.startswith(GIVEN):
        return candidate.name
    if "learning_rate" not in candidate.params:
        return candidate.model
    return "network" if "hidden_layer_sizes" in candidate.params else "boosting"


def portfolio(problem: Problem) -> list[Slot]:
    """The user's own models, simplest first, or else the default ones."""
    given = [Slot(candidate_for(problem, n), GIVEN_SHARE) for n in given_names(problem.recipe)]
    if names := problem.recipe.models.names:
        apart = ("blend", "baseline", *given_names(problem.recipe))
        specs = {n: model_for(n, problem.task) for n in names if n not in apart}
        order = sorted(specs, key=lambda name: specs[name].complexity)
        slots = [Slot(candidate_for(problem, name)) for name in order] + given
    else:
        slots = given + default_slots(problem)
    able = [each for each in slots if not why_unable(problem, each.candidate)]
    if problem.context.directions and able:
        twinned = able[-1 if names else 0]
        name = twinned.candidate.name + UNCONSTRAINED
        twin = twinned.candidate.model_copy(update={"name": name})
        slots.insert(slots.index(twinned) + 1, Slot(twin, twinned.share, twinned.effort, True))
    return slots


def pilot_slot(problem: Problem) -> Slot:
    return Slot(_variant(problem, PILOT, "lightgbm", 0, learning_rate=PILOT_RATE), sure=True)


def default_slots(problem: Problem) -> list[Slot]:
    (rows, columns), many_classes = problem.X.shape, len(problem.classes) > 2
    small, many_levels = rows < 5000, _with_many_levels(problem)
    # Networks take no longer for many classes, but need larger steps to get there in time.
    bold, unregularised = many_classes and not small, {"learning_rate": 0.01, "dropout": 0.0}

    def usual(model: str, share: float, effort: float = 1.0, **params: Any) -> Slot:
        return Slot(_variant(problem, model, model, 0, **params), share, effort)

    random_cuts = {"extra_trees": True, "num_leaves": 24 if small else 48, "min_child_samples": 4}
    random = _variant(problem, "lightgbm_random", "lightgbm_crossed", 1, **random_cuts)
    if random.target == "sqrt":
        random = random.model_copy(update={"target": goal_scale(problem)})
    wide = {"hidden_layer_sizes": [256, 128], "learning_rate": 0.0015, "alpha": 1.0}
    wide |= {"dropout": 0.3 if problem.classes else 0.1, "batch_size": 64 if small else 256}
    catboosts = ["catboost_crossed", "catboost"] if small else ["catboost", "catboost_crossed"]
    slots = [
        replace(usual("lightgbm", 1.5), sure=True),
        Slot(candidate_for(problem, "linear"), 0.3, sure=True),
        Slot(_variant(problem, "linear_shrunk", "linear", 0, alpha=float(columns)), 0.3),
        usual("sparse_linear", 1.0, alpha=_sparse_penalty(problem, many_levels)),
        usual("mlp", 1.4, **({"learning_rate": 0.01, "dropout": 0.1} if bold else {})),
        usual("gaussian_process", 1.0),
        usual("splines", 0.3),
        usual("lightgbm_crossed", 1.0, 1.2),
        usual("mlp_smooth", 0.7 + many_classes, 0.8, **(unregularised if bold else {})),
        usual(catboosts[0], 1.2, 2.0 if small else 3.0),
        usual("splines_plus_trees", 0.7, 1.5),
        Slot(_variant(problem, "mlp_wide", "mlp", 1, **wide), 0.5, 2.5),
        Slot(random, 0.5, 1.3),
        usual(catboosts[1], 0.5, 3.0),
        Slot(candidate_for(problem, "extra_trees"), 0.5),
    ]
    unsuited = {
        "sparse_linear": not many_levels or rows < FEWEST_SPARSE_ROWS,
        "gaussian_process": rows > PROCESS_ROWS,
        "linear_shrunk": columns < WIDE,
        "splines": many_classes,
        "extra_trees": rows > FOREST_ROWS * (FOREST_GROWTH if many_classes else 1),
    }
    if rows > PROMPT_PROCESS_ROWS:
        slots.sort(key=lambda slot: slot.candidate.name == "gaussian_process")
    if many_classes:
        early = [
            "lightgbm",
            "linear",
            "sparse_linear",
            "mlp_smooth",
            "mlp",
            "linear_shrunk",
            "extra_trees",
        ]
        slots.sort(key=lambda slot: [*early, slot.candidate.name].index(slot.candidate.name))
    return _with_combined(problem, [s for s in slots if not unsuited.get(s.candidate.name)])


def _with_combined(problem: Problem, slots: list[Slot]) -> list[Slot]:
    """Two more models, if the table is wide or the rows that agree in some columns are alike.

    If those are very alike they go early. Their trees then take the place of the main ones, unless
    the user has set parameters, or each cell's few rows would be spread over many classes.
    """
    columns, share, is_wide = _first_combination(problem)
    if not (columns or is_wide):
        return slots
    scheme, named = problem.context.scheme, {slot.candidate.name: slot for slot in slots}
    caution = ""
    if columns and not (scheme.time or scheme.group):
        caution = (
            f"Part of the score comes from rows with the same {listed(columns)}. If new rows will "
            "have other values, set a time or group column in Goal."
        )

    def combined(model: str, twin: Slot) -> Slot:
        """With the parameters of its twin, the user's included."""
        return Slot(
            _variant(problem, model, model, 0, **twin.candidate.params),
            twin.share if share >= STRONG or is_wide else SLIGHT_SHARE,
            twin.effort * (NARROWED_EFFORT if is_wide else 1),
            caution=caution,
        )

    plain, mlp = named["lightgbm"], named["mlp"]
    trees, network = (
        combined("lightgbm_combined", plain),
        combined("mlp_combined", named["mlp_smooth"]),
    )
    if is_wide:
        instead = {"lightgbm": [plain, trees], "linear": [named["linear"], network]}
    elif share < STRONG:
        instead = {"lightgbm_crossed": [trees, network, named["lightgbm_crossed"]]}
    elif len(problem.classes) > 2 or problem.recipe.models.params:
        instead = {"mlp_smooth": [network, named["mlp_smooth"]], "mlp": [mlp, trees]}
    else:
        later = [replace(network, share=mlp.share), mlp, replace(plain, sure=False)]
        instead = {"lightgbm": [replace(trees, sure=True)], "mlp": later}
    return [each for slot in slots for each in instead.get(slot.candidate.name, [slot])]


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


def _variant(problem: Problem, name: str, model: str, seed: int, **params: Any) -> Candidate:
    """What the user set of the model still holds."""
    params = overridden(models()[model], params, problem.recipe.models.params.get(model, {}))
    return candidate_for(problem, model, params, name, portfolio_scale(problem), seed)


def _with_many_levels(problem: Problem) -> list[str]:
    """The texts and categories with more values than the other linear models tell apart."""
    X = problem.X[problem.context.features(problem.X)].head(20_000)
    labelled = (name for name in X if column_kind(X[name]) in ("text", "category"))
    return [name for name in labelled if X[name].nunique() > MOST_ONE_HOT]


def _sparse_penalty(problem: Problem, columns: list[str]) -> float:
    """Lighter than usual where the rows of a level are much alike."""
    targets = target_columns(problem.y, MOST_CLASSES * bool(problem.classes))
    usual = models()["sparse_linear"].defaults(shape_of(problem))["alpha"]
    return float(round(usual * smoothing_for(problem.X[columns], targets) / MOST_SMOOTHING, 2))
