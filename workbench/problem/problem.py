"""A recipe applied to its table: the rows to learn from, the holdout and the folds."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.labels import encode_target, label_text
from workbench.base.metrics import Metric, Weights, metric_for, some
from workbench.base.periods import require_an_order
from workbench.base.recipe import EMPTY_ARM, Goal, Payoff, Recipe
from workbench.base.splits import BLOCK, Fold, Scheme, make_folds, set_aside, single_split
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.base.weights import amount_columns, weights_in, with_sample_weights
from workbench.estimators.steps.lineage import Lineage
from workbench.problem.goal import non_number, order_classes, suggest_loss, suggest_task
from workbench.problem.leaking_columns import leak_notes, leaking_columns, queried_from
from workbench.problem.log_rows import with_log_roles
from workbench.problem.money_and_risk import check_loss, counted_rows, money_roles
from workbench.sources.sampling import weights_of
from workbench.sources.table import Table

FEWEST_ROWS = 6
MOST_UNREADABLE_TARGETS = 0.05  # of the rows; fewer are left out, and named
FEWEST_ROWS_IN_FOLD = 2
NOTHING = "(constant)"


@dataclass(frozen=True, eq=False)
class Rows:
    """Those at `positions` in `source`, or all. The app never asks for their copy, the `frame`."""

    source: pd.DataFrame
    positions: np.ndarray | slice = field(default_factory=lambda: slice(None))

    @cached_property
    def frame(self) -> pd.DataFrame:
        is_all = len(self.index) == len(self.source)
        return self.source if is_all else self.source.iloc[self.positions]

    @property
    def index(self) -> pd.Index:
        return self.source.index[self.positions]


@dataclass(frozen=True, eq=False)
class Problem:
    """`X` and `y` are the training rows, indexed by source row; `folds` are positions in them.

    `y` holds numbers, or positions in `classes` (of two, the positive class is 1). For clustering
    it is all zeros, and there are no folds and no holdout.
    """

    recipe: Recipe
    task: TaskType
    metric: Metric
    classes: list[str]
    context: StepContext
    training: Rows
    y: np.ndarray
    holdout: Rows
    y_holdout: np.ndarray
    folds: list[Fold]
    notes: tuple[str, ...]
    # The training rows, the holdout and any time gap between them, in the file's order.
    X_all: pd.DataFrame
    y_all: np.ndarray

    @property
    def X(self) -> pd.DataFrame:
        return self.training.frame

    @property
    def X_holdout(self) -> pd.DataFrame:
        return self.holdout.frame

    @cached_property
    def scored(self) -> np.ndarray:
        """The positions that some fold scores: not all, under a split or validation by time."""
        return np.sort(np.concatenate([scored for _, scored in self.folds]))

    @cached_property
    def weights(self) -> Weights:
        """Of the training rows, in every score."""
        return weights_in(self.X, self.context)

    @cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(self.context.scheme.seed).permutation(len(self.X))

    @property
    def scored_weights(self) -> Weights:
        return some(self.weights, self.scored)

    def without_features(self) -> "Problem":
        """The same rows and folds with nothing to learn from: what a baseline may use."""
        recipe = self.recipe.model_copy(update={"steps": ()})
        scheme = replace(self.context.scheme, group=None, time=None)
        return replace(
            self,
            recipe=recipe,
            training=Rows(amount_columns(self.X, self.context).assign(**{NOTHING: 0.0})),
            context=replace(self.context, scheme=scheme, rising=(), falling=()),
        )

    def sample(self, rows: int) -> "Problem":
        """The same problem on at most `rows` training rows. Smaller samples nest in larger."""
        if rows >= len(self.X):
            return self
        kept = np.sort(self._shuffled[:rows])
        return replace(self, training=Rows(self.X.iloc[kept]), y=self.y[kept])._split_again()

    def with_folds(self, folds: int) -> "Problem":
        recipe = self.recipe.edit({"validation.folds": folds, "validation.split": None})
        return replace(self, recipe=recipe)._split_again()

    def on_last_folds(self, folds: int) -> "Problem":
        """Fewer rows are scored, and each model still learns from as many as before."""
        return replace(self, folds=self.folds[-folds:]) if 0 < folds < len(self.folds) else self

    def _split_again(self) -> "Problem":
        if not self.folds:
            return self
        scheme = self.context.scheme
        return replace(self, folds=_folds(self.X, self.y, scheme, self.recipe, []))


def task_of(table: Table, recipe: Recipe) -> TaskType:
    """The chosen task, or the one that the target suggests."""
    goal = recipe.goal
    if not goal.supervised:
        return TaskType.CLUSTERING
    if goal.target is None:
        raise WorkbenchError(
            "Choose a target to predict (`goal.target`), or the task `clustering`."
        )
    require_columns([goal.target], table.frame, table.path.name)
    if goal.treats:  # its outcome is a number, unless it is text or has only two values
        outcome = table.frame[goal.target]
        is_number = pd.api.types.is_numeric_dtype(outcome) and outcome.nunique() > 2
        return TaskType.REGRESSION if is_number else TaskType.CLASSIFICATION
    return goal.task or suggest_task(table, goal.target, goal.is_amount)[0]


def step_context(table: Table, recipe: Recipe) -> StepContext:
    goal, validation = recipe.goal, recipe.validation
    task = task_of(table, recipe)
    roles = [name for name in (goal.target, goal.group, goal.time, goal.treatment) if name]
    require_columns(roles, table.frame, table.path.name)
    if goal.target and goal.target in (goal.group, goal.time):
        raise WorkbenchError(f"`{goal.target}` cannot be the target and the group or time column.")
    stratify = validation.stratify and task.has_classes
    block = 0 if goal.group or goal.time else validation.block or 0
    unused = [name for name, kind in table.kinds.items() if kind in ("id", "empty")]
    unused += table.identifying_keys
    unused += [name for name, format in table.formats.items() if format.parts]  # it has the parts
    if goal.time:
        require_an_order(table.frame[goal.time])
    # By time the same groups come again, so a model may know which is which.
    if goal.group and not goal.time:
        unused.append(goal.group)
    lineage = Lineage(table.frame, recipe.steps)
    answered = [*goal.available, *goal.unavailable]
    of_events = [*table.events.formats, *table.unshaped.formats] if table.logged else []
    require_columns(answered, [*lineage.origins, *of_events], table.path.name)
    # What a derived target is made from gives it away, unless the user says that it is known.
    inputs = lineage.of(table.derived[0]) - set(goal.available) if table.derived else set()
    made_from = lineage.of(goal.target) if goal.target else set()
    shared = leaking_columns(table, made_from, goal.time) - set(goal.available)
    unknown = {*goal.unavailable, *inputs, *shared, *filter(None, [goal.treatment])}
    unknown |= queried_from(table, [*goal.unavailable, goal.treatment]) - set(goal.available)
    barred = lineage.made_from(unknown - {goal.target or ""})
    unavailable = [name for name in barred if name != goal.target]
    unused += [name for name in unavailable if name in lineage.origins]
    roles += filter(None, (goal.weight, goal.exposure))
    if foreign := [name for name in table.summaries if name in {*roles, *inputs}]:
        raise WorkbenchError(
            f"`{foreign[0]}` comes from a related table, and the target, group, time, weight and "
            "exposure must come from the main one. Join it in a query."
        )
    money = money_roles(table, goal, task, lineage)
    unused += filter(None, (money.get("weight"), money.get("exposure")))
    context = StepContext(
        target=goal.target,
        task=task,
        scheme=Scheme(stratify, goal.group, goal.time, validation.gap, validation.seed, block),
        ignored=tuple(n for n in dict.fromkeys(unused) if n != goal.target),
        unavailable=tuple(unavailable),
        label_delay=validation.gap,
        target_is_derived=bool(table.derived),
        summaries=_on_trial(table, recipe, lineage),
        **money,
    )
    return with_log_roles(context, table, recipe)


def _on_trial(table: Table, recipe: Recipe, lineage: Lineage) -> tuple[str, ...]:
    """The summaries that the user has not named. A lag may read any, so then they all stay."""
    if not table.links or any(step.build().looks_around() for step in recipe.steps):
        return ()
    named = set(recipe.goal.monotone).union(*map(lineage.of, lineage.named))
    return tuple(name for name in table.summaries if name not in named)


def build_problem(table: Table, recipe: Recipe) -> Problem:
    from workbench.estimators.steps.population import before_split  # Goal opens without sklearn

    recipe = recipe.row_by_row()
    context = step_context(table, recipe)
    goal, task = recipe.goal, context.task
    if table.sample:
        _require_no_neighbours(recipe)
    population = before_split(table.frame, recipe.steps, context)
    notes = [*table.sample.notes] if table.sample else []
    notes += table.logged.notes if table.logged else []
    if table.derived and (hidden := [n for n in context.unavailable if n not in goal.unavailable]):
        notes.append(f"`{goal.target}` is made from {listed(hidden)}, which no model sees.")
    notes += [
        f"Step {position} leaves out {text.count(rows, 'row')}."
        for position, rows in population.dropped
        if rows
    ]
    X, y, classes = _labelled(population.frame, recipe, task, notes)
    if task.supervised and goal.target in table.unparsed:
        notes.append(_unreadable_targets(table, goal.target))
    notes += [*leak_notes(table, goal, context.unavailable), *table.assumptions]
    if len(X) < FEWEST_ROWS:
        raise WorkbenchError(
            f"Only {text.count(len(X), 'row')} can be used; a model needs at least {FEWEST_ROWS}."
        )
    if not set(X) - set(context.ignored):
        others = "ids, empty and unavailable" if context.unavailable else "ids and empty"
        said = f"There is no column to learn from, apart from {others} ones."
        raise WorkbenchError(" ".join([said, *leak_notes(table, goal, context.unavailable)]))
    suggested = suggest_loss(table, goal.target) if goal.exposure and not goal.transform else None
    usual = suggested[0] if suggested else task.default_metric(len(classes))
    name = usual if goal.treats else goal.metric or usual
    metric = metric_for(name, task, goal.power, goal.quantile)
    check_loss(goal, metric, y, classes)
    _check_goal(recipe, metric, X, y, classes)
    X = with_sample_weights(X, weights_of(table))
    train, aside = np.arange(len(X)), np.arange(0)
    if task.supervised:
        train, aside = _holdout(table, X, y, recipe, context.scheme, notes)
    folds = []
    if task.supervised:
        keys = [name for name in X if name in (context.scheme.group, context.scheme.time)]
        folds = _folds(X[keys].iloc[train], y[train], context.scheme, recipe, notes)
    return Problem(
        recipe=recipe,
        task=task,
        metric=metric,
        classes=classes,
        context=context,
        training=Rows(X, train),
        y=y[train],
        holdout=Rows(X, aside),
        y_holdout=y[aside],
        folds=folds,
        notes=tuple(notes),
        X_all=X,
        y_all=y,
    )


def _require_no_neighbours(recipe: Recipe) -> None:
    for position, step in enumerate(recipe.steps, 1):
        if step.op == "drop_duplicates" or step.build().looks_around():
            raise WorkbenchError(
                f"Step {position} ({step.op}) compares rows with each other, and a sample lacks "
                "most of them. Do it in the query or the file, or hold all the rows: --sample 0."
            )


def _labelled(
    frame: pd.DataFrame, recipe: Recipe, task: TaskType, notes: list[str]
) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The rows that have a target, and a time if one is needed."""
    goal = recipe.goal
    if not task.supervised or goal.target is None:
        return frame.drop(columns=[goal.target] if goal.target else []), np.zeros(len(frame)), []
    if frame.empty:
        raise WorkbenchError("The steps leave no rows.")
    target, classes = frame[goal.target], []
    if task.has_classes:
        classes = order_classes(label_text(target), goal.positive, goal.target)
    elif not pd.api.types.is_numeric_dtype(target):
        example = non_number(target)
        raise WorkbenchError(
            f"Regression needs numbers, and `{goal.target}` holds values such as `{example}`."
        )
    return *labelled_rows(frame, goal, classes, notes), classes


def _unreadable_targets(table: Table, target: str) -> str:
    """Cells such as `<1` are no accident, so leaving out many would bias the model."""
    cells, example = table.unparsed[target], table.first_unparsed[target]
    said = f"`{target}` is no number in {text.count(cells, 'row')}, such as `{example}`."
    if cells > MOST_UNREADABLE_TARGETS * len(table.frame):
        raise WorkbenchError(
            f"{said} A model of the others would be biased. Write numbers there, or leave those "
            "rows out on purpose, by naming their cells with --missing."
        )
    return said


def labelled_rows(
    frame: pd.DataFrame, goal: Goal, classes: list[str], notes: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    y = encode_target(frame[goal.target], classes)
    usable = ~np.isnan(y)
    if not usable.all():
        left_out = text.count(int((~usable).sum()), "row")
        notes.append(f"{left_out} with no usable `{goal.target}` left out.")
    for name in (goal.time, goal.treatment if goal.control != EMPTY_ARM else None):
        if name and (lacking := usable & frame[name].isna().to_numpy()).any():
            notes.append(f"{text.count(int(lacking.sum()), 'row')} with no `{name}` left out.")
            usable &= ~lacking
    usable = counted_rows(frame, goal, usable, notes)
    X = frame.drop(columns=goal.target)
    return X if usable.all() else X[usable], y[usable].astype(int if classes else float)


def _check_goal(
    recipe: Recipe, metric: Metric, X: pd.DataFrame, y: np.ndarray, classes: list[str]
) -> None:
    goal = recipe.goal
    if metric.task.predicts_number and y.min() == y.max():
        raise WorkbenchError(f"`{goal.target}` is always {y[0]:g}; there is nothing to predict.")
    if goal.transform and not metric.task.predicts_number:
        raise WorkbenchError("A log target (`goal.transform`) is for regression only.")
    if (goal.transform or metric.name == "rmsle") and y.min() < 0:
        raise WorkbenchError(f"A log scale needs `{goal.target}` ≥ 0, and it holds {y.min():g}.")
    if metric.name == "profit" and (goal.payoff is None or len(classes) != 2):
        raise WorkbenchError("The metric `profit` needs two classes and a payoff (`goal.payoff`).")
    payoff_matrix(goal.payoff, X.head(1))


def _split_by(rows: pd.DataFrame, scheme: Scheme) -> tuple[pd.DataFrame, Scheme]:
    """Without a group or a time, blocks of the file's rows may act as groups."""
    if not scheme.block:
        return rows, scheme
    blocks = pd.DataFrame({BLOCK: rows.index // scheme.block}, index=rows.index)
    return blocks, replace(scheme, group=BLOCK)


def _holdout(
    table: Table, X: pd.DataFrame, y: np.ndarray, recipe: Recipe, scheme: Scheme, notes: list[str]
) -> Fold:
    """Drawn on the source rows before any step, so that editing the steps cannot redraw it."""
    share, target = recipe.validation.holdout, table.frame[recipe.goal.target]
    source = table.frame[[name for name in {scheme.group, scheme.time} if name]][target.notna()]
    strata = pd.factorize(target.dropna())[0]
    source = _split_by(source, scheme)[0]
    X, scheme = _split_by(X, scheme)
    train, aside = (
        np.flatnonzero(X.index.isin(source.index[part]))
        for part in set_aside(source, strata, scheme, share)
    )
    if share and (len(aside) == 0 or len(train) < len(X) * (1 - share) / 2):
        train, aside = set_aside(X, y, scheme, share)
        notes.append(
            "The steps left too few rows on one side of the holdout, so it was drawn again."
            if len(aside)
            else "There are too few rows to set a holdout aside."
        )
    return train, aside


def _folds(
    X: pd.DataFrame, y: np.ndarray, scheme: Scheme, recipe: Recipe, notes: list[str]
) -> list[Fold]:
    wanted, split = recipe.validation.folds, recipe.validation.split
    X, scheme = _split_by(X, scheme)
    if split:
        return single_split(X, y, scheme, split)
    folds = make_folds(X, y, scheme, max(2, min(wanted, len(X) // FEWEST_ROWS_IN_FOLD)))
    if len(folds) < wanted:
        unit = "periods" if scheme.time else "groups" if scheme.group else "rows"
        notes.append(f"{len(folds)} folds, not {wanted}: there are too few {unit} for more.")
    return folds


def payoff_matrix(payoff: Payoff | None, rows: pd.DataFrame) -> np.ndarray | None:
    """What tn, fp, fn and tp are worth for each row. An empty cell is worth nothing."""
    if payoff is None:
        return None
    columns = []
    for worth in (payoff.tn, payoff.fp, payoff.fn, payoff.tp):
        if isinstance(worth, str):
            require_columns([worth], rows, "the table, which the payoff needs")
            if not pd.api.types.is_numeric_dtype(rows[worth]):
                raise WorkbenchError(f"The payoff column `{worth}` does not hold numbers.")
            columns.append(np.nan_to_num(rows[worth].to_numpy(float), posinf=0, neginf=0))
        else:
            columns.append(np.full(len(rows), worth))
    return np.column_stack(columns)
