"""Which learners race over which models of the catalog."""

from typing import Any

from workbench.base.errors import WorkbenchError, listed
from workbench.base.task_type import TaskType
from workbench.estimators.models.catalog import model_for, models
from workbench.estimators.models.parameters import overridden
from workbench.models.candidates import candidate_for, check_parameters
from workbench.models.run import Candidate
from workbench.tasks.uplift.learners import LEARNERS
from workbench.tasks.uplift.study import Study

LEARNER_LINES = {
    "dr": "Doubly robust learner: a model of each row's score.",
    "x": "X-learner: a model of each row's imputed effect.",
    "t": "T-learner: a model of the outcome in each arm.",
}
# The quick ones first, since the budget may end the race.
PORTFOLIO = (
    *("dr_lasso", "x_lightgbm", "t_linear", "dr_lightgbm", "x_linear", "t_lightgbm"),
    *("t_gaussian_process", "x_gaussian_process", "x_splines", "x_catboost", "t_catboost"),
)
MOST_PROCESS_ROWS = 2_000  # a Gaussian process costs their cube


def model_lines() -> dict[str, str]:
    """Each of the portfolio's, and each model of the catalog, which races under every learner."""
    lines = {name: LEARNER_LINES[name.partition("_")[0]] for name in PORTFOLIO}
    suited = (each for each in models().values() if TaskType.REGRESSION in each.tasks)
    lines |= {each.name: each.line for each in suited}
    return lines | {"baseline": "The same effect for everyone: the doubly robust average."}


def candidates(study: Study) -> list[Candidate]:
    problem, chosen = study.regression, study.problem.recipe.models
    for model, params in chosen.params.items():
        check_parameters(problem, model, params)
    names: list[str] = []
    for name in chosen.names or PORTFOLIO:
        if name.partition("_")[0] in LEARNERS and name not in models():
            names.append(name)
        elif name not in ("baseline", "blend"):
            names += [f"{learner}_{name}" for learner in LEARNER_LINES]
    if not chosen.names and len(problem.X) > MOST_PROCESS_ROWS:
        names = [name for name in names if not name.endswith("gaussian_process")]
    if not names:
        raise WorkbenchError(f"Name a model to race against the baseline: {listed(PORTFOLIO)}.")
    return [_candidate(study, name) for name in dict.fromkeys(names)]


def _candidate(study: Study, name: str) -> Candidate:
    problem, (learner, _, model) = study.regression, name.partition("_")
    spec, given = model_for(model, problem.task), problem.recipe.models.params.get(model, {})
    own = {} if learner == "t" else _for_effects(model, len(problem.X))
    return candidate_for(problem, model, overridden(spec, own, given), name, target="none")


def _for_effects(model: str, rows: int) -> dict[str, Any]:
    """Effects are simpler than outcomes, and far noisier, so their models are held tighter."""
    settings: dict[str, dict[str, Any]] = {
        "lasso": {"alpha": round(0.7 / rows**0.5, 6)},
        "linear": {"alpha": 30.0},
        "splines": {"alpha": 100.0},
        "lightgbm": {"num_leaves": 6, "min_child_samples": max(rows // 200, 15), "max_bin": 63},
        "catboost": {"depth": 4, "border_count": 64},
    }
    return settings.get(model, {})
