"""Lesson: a tree's built-in importance ranks a random column above useful ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base.metrics import roc_auc
from workbench.base.values import Result
from workbench.estimators.models.boosting import catboost_pool
from workbench.estimators.terms import terms_of
from workbench.lessons.lesson import Changes, Lesson, Page, restarted
from workbench.lessons.students import CODES, NOISE, adopt, student_table
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate, only_member
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem

MODEL = {
    "goal.metric": "roc_auc",
    "validation.holdout": 0,
    "models.names": ["catboost"],
    "models.budget": 120,
    "models.params": {"catboost": {"iterations": 500, "learning_rate": 0.1}},
}
START = MODEL | {
    "goal.target": "Target",
    "goal.positive": "Dropout",
    "data.kinds": dict.fromkeys(CODES, "categorical"),
}


class Figures(Result):
    """The lists have an entry for each fold, each with a random column drawn anew."""

    rows: int
    columns: int
    above_probe_built_in: list[int]
    above_probe_loss_change: list[int]
    built_in_range: tuple[int, int]
    loss_change_range: tuple[int, int]
    below_probe: list[str]  # by built-in importance, in the first fold
    auc_all: float
    auc_kept: float
    auc_lost: float


@dataclass(frozen=True)
class Fit:
    """The AUC on a fold's scored rows, and the columns above the probe by each importance."""

    auc: float
    built_in: list[str]
    loss_change: list[str]


def fit(problem: Problem, fold: int, columns: list[str]) -> Fit:
    (train, scored), candidate = problem.folds[fold], candidate_for(problem, "catboost", seed=fold)
    X, y = problem.X[columns], problem.y
    if fold and NOISE in X:
        X = X.assign(**{NOISE: np.random.default_rng([fold, 1]).normal(size=len(X))})
    model = fit_candidate(FoldData(problem, X, y, [(train, scored[:0])]), candidate, 0)
    member, unseen = only_member(model), X.iloc[scored]
    names = [name for name, _ in terms_of(member[0])]

    def above_probe(kind: str, **rows: Any) -> list[str]:
        if NOISE not in names:
            return []
        worth = member.learner.get_feature_importance(type=kind, thread_count=1, **rows)
        pairs = zip(names, worth > worth[names.index(NOISE)], strict=True)
        return list(dict.fromkeys(name for name, above in pairs if above))

    return Fit(
        roc_auc(y[scored], model.predict_proba(unseen)),
        above_probe("PredictionValuesChange"),
        above_probe("LossFunctionChange", data=catboost_pool(member, unseen, y[scored])),
    )


@analysis("lesson", "Working out the figures", ())
def figures(context: Context) -> Figures:
    goal = {f"goal.{key}": getattr(context.recipe.goal, key) for key in ("target", "positive")}
    problem = restarted(context, MODEL | goal).problem
    columns = [name for name in problem.X if name not in problem.context.ignored]
    whole, kept = [], []
    for fold in range(len(problem.folds)):
        context.progress(fold / len(problem.folds), f"Fold {fold + 1}")
        whole.append(fit(problem, fold, columns))
        kept.append(fit(problem, fold, whole[-1].built_in).auc if whole[-1].built_in else 0.5)
    built_in = [len(each.built_in) for each in whole]
    loss_change = [len(each.loss_change) for each in whole]
    auc = float(np.mean([each.auc for each in whole]))
    return Figures(
        rows=len(problem.X),
        columns=len(columns) - 1,
        above_probe_built_in=built_in,
        above_probe_loss_change=loss_change,
        built_in_range=(min(built_in), max(built_in)),
        loss_change_range=(min(loss_change), max(loss_change)),
        below_probe=[name for name in columns if name not in (*whole[0].built_in, NOISE)],
        auc_all=auc,
        auc_kept=np.mean(kept),
        auc_lost=auc - np.mean(kept),
    )


def _dropping(*names: str) -> Changes:
    return {"steps": [{"op": "drop_columns", "columns": list(names)}]}


PAGES = [
    Page(
        "models",
        "Race",
        "Who drops out? CatBoost learns from {columns} columns on {rows:,} students, with codes "
        f"read as categories. One more column, {NOISE}, is pure Gaussian noise.",
        race=True,
    ),
    Page(
        "evaluate",
        "Importance",
        "The noise ranks high in CatBoost's built-in importance: over five seeds, only "
        "{built_in_range[0]} to {built_in_range[1]} of the {columns} columns beat it. The tempting "
        "move: whatever ranks below noise must be useless. Press n to drop it all.",
        race=True,
        settings={"kind": "builtin"},
    ),
    Page(
        "models",
        "Runs",
        "The damage: over five tries, keeping only those takes AUC from {auc_all:.3f} to "
        "{auc_kept:.3f}. Noise has thousands of places to cut and a flag has one, so trees use it "
        "to fit their training rows, and built-in importance counts that as merit.",
        lambda figures: _dropping(*figures.below_probe, NOISE),
        race=True,
    ),
    Page(
        "evaluate",
        "Importance",
        "The columns are back. On rows that the model has not seen, LossFunctionChange puts "
        "{loss_change_range[0]} to {loss_change_range[1]} of them above the noise. That is fairer, "
        "but it varies too: one probe on one split is no verdict.",
        {"steps": None},
        race=True,
        settings={"kind": "loss"},
    ),
    Page(
        "features",
        "Ranking",
        "The fix: judge on unseen rows, over folds, against several probes, as this view does. "
        "Drop a column only if the score holds without it. Press ! for the check that warns of "
        "this on your own tables.",
    ),
]

LESSON = Lesson(figures, lambda: {"generated_students.csv": student_table()}, START, PAGES, adopt)
