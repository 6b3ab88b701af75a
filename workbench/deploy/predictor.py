"""A saved model at work: cells in, predictions with their probabilities and flags out."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from workbench.base.applicability_domain import HARDLY_EVER
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.metrics import METRICS, best_threshold, break_even_threshold, decide
from workbench.base.project import Project, anchored, on_files_of
from workbench.base.recipe import Recipe
from workbench.deploy.card import REFIT, Card, load_card, with_decisions
from workbench.deploy.empty_inputs import Blanks
from workbench.deploy.inference import domain_flags, outside_where, responses
from workbench.deploy.policy import Policy
from workbench.deploy.reasons import Reasons, reason_columns
from workbench.deploy.reference import (
    cells_of,
    has_sample_weights,
    scored_rows,
    scored_weights,
    training_rows,
)
from workbench.estimators.clustering.names import segment_names
from workbench.estimators.raw_table_model import TableClassifier, TableClusterer, TableRegressor
from workbench.estimators.steps.lineage import Lineage
from workbench.estimators.steps.pipeline import needs_history
from workbench.estimators.steps.population import before_predict
from workbench.problem.problem import payoff_matrix
from workbench.saved.files import load_model
from workbench.sources.batches import apply_formats
from workbench.sources.formats import ColumnFormat, read_number
from workbench.sources.related import RelatedTables
from workbench.sources.times import with_joined_times

Answers = dict[str, np.ndarray]


@dataclass(eq=False)
class Predictor:
    """`recipe` is the model's own, with the threshold, payoff and segment names of today."""

    card: Card
    recipe: Recipe
    estimator: Any
    threshold: float | None
    related: RelatedTables
    reasons: Reasons | None = None

    @classmethod
    def open(cls, project: Project, current: Recipe, reasons: int = 0) -> "Predictor":
        card = load_card(project)
        if card.pretrained:
            card.pretrained.folder()  # so that a server does not start without them
        recorded = card.recorded_recipe()
        recorded = anchored(recorded, project.folder) if card.related else recorded
        recipe = on_files_of(with_decisions(recorded, current), current)
        estimator = load_model(card.path(project, "skops"))
        related = RelatedTables(card.related, recipe.data.related)
        predictor = cls(card, recipe, estimator, threshold_of(project, card, recipe), related)
        return predictor.with_reasons(project, reasons)

    def with_reasons(self, project: Project, count: int) -> "Predictor":
        """Its answers also name the `count` columns that contributed most to each row."""
        if not count:
            return self
        self.card.require_no_arms("reasons to give")
        training = self.with_history(training_rows(project, self.card))
        return replace(
            self, reasons=Reasons(self.estimator, self.card.scored_by(), training, count)
        )

    @cached_property
    def policy(self) -> Policy | None:
        return self.card.arms.policy(self.recipe.goal) if self.card.arms else None

    @cached_property
    def needs_history(self) -> bool:
        return needs_history(self.recipe.steps)

    @cached_property
    def past_values(self) -> dict[str, str]:
        """The hidden columns of lags and rolling means that training had, each with its source."""
        card, steps = self.card, getattr(self.estimator, "steps_", self.estimator).transformers
        lineage = Lineage(card.formats, self.recipe.steps)
        usual = {name for name in card.columns if card.domain.empty.get(name, 0) <= HARDLY_EVER}
        return {
            step.hidden(name): source
            for step in steps
            for name in getattr(step, "history_", ())
            for source in sorted(lineage.of(name) & usual)[:1]
        }

    @cached_property
    def labels(self) -> list[str]:
        """The classes, or the segments' names; none for a number."""
        if self.card.task.supervised:
            return self.card.classes
        return segment_names(self.recipe, self.estimator.numbers)

    @property
    def outputs(self) -> list[str]:
        return [
            *(self.policy.outputs if self.policy else self.card.task.outputs(self.card.classes)),
            "out_of_domain",
            "out_of_domain_columns",
            *reason_columns(self.reasons.count if self.reasons else 0),
        ]

    def blanks(self) -> Blanks:
        return Blanks(self.card.domain, self.related.warnings)

    def formats(self, names: Any) -> dict[str, ColumnFormat]:
        """The columns to read among `names`. Which rows are history may depend on any column."""
        card = self.card
        others = {*names} - {card.context.target} if self.needs_history else ()
        wanted = {*card.columns, *others}
        return {n: each for n, each in card.formats.items() if n in wanted and not each.parts}

    def typed(
        self, cells: pd.DataFrame, where: str = "the rows to predict"
    ) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
        """The model's columns read as in training, and for each which cells were unreadable."""
        require_columns(self.card.columns, cells.columns, where)
        frame, unreadable = apply_formats(cells, self.formats(cells.columns))
        return self.with_history(frame), unreadable | outside_where(cells)

    def with_history(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame = self.related.joined(with_joined_times(frame, self.card.formats))
        if not self.needs_history:
            return frame
        return before_predict(frame, self.recipe.steps, self.card.context)

    def raw(self, frame: pd.DataFrame) -> np.ndarray:
        """Numbers, segment numbers, or a column of probabilities for each class."""
        try:
            return responses(self.estimator, frame, len(self.card.classes))
        except (AttributeError, KeyError, TypeError) as error:
            # What a model looks like when other versions of the libraries saved it.
            cause = f"{type(error).__name__}: {error}"
            raise WorkbenchError(f"The saved model does not run here ({cause}). {REFIT}") from error

    def answers(self, frame: pd.DataFrame, unreadable: Mapping[str, Any]) -> Answers:
        """Each of `outputs` for typed rows."""
        raw = self.raw(frame)
        if self.policy:
            return self.policy.answers(raw, *self.flags(frame, unreadable))
        if self.card.intervals:
            values = [raw, *self.card.intervals.bounds(raw, frame)]
        elif self.card.classes:
            values = [np.array(self.labels, object)[decide(raw, self.threshold)], *raw.T]
        else:
            values = [np.array(self.labels, object)[raw.astype(int)]]
        values += self.flags(frame, unreadable)
        if self.reasons:
            with warnings.catch_warnings(action="ignore"):
                values += self.reasons.answers(frame, raw).values()
        return dict(zip(self.outputs, values, strict=True))

    def flags(self, frame: pd.DataFrame, unreadable: Mapping[str, Any]) -> list[np.ndarray]:
        """Whether each row is out of domain, and the names of the columns that are."""
        card, related = self.card, self.related.flags(frame)
        exposure, past = card.context.exposure, self.past_values
        return domain_flags(frame, unreadable, card.columns, card.domain, exposure, past, related)

    @cached_property
    def numbered_classes(self) -> dict[str, int | float]:
        """The classes as numbers, if that is how the training file had them."""
        target = self.card.context.target
        numbers = {label: read_number(label) for label in self.card.classes}
        if (
            not (target and self.card.formats[target].holds_numbers)
            or np.isnan([*numbers.values()]).any()
        ):
            return {}
        return {label: int(n) if n.is_integer() else n for label, n in numbers.items()}

    def table_estimator(self) -> Any:
        """The model as a scikit-learn estimator over the raw frame."""
        card, fitted = self.card, self.estimator
        card.require_no_arms("scikit-learn estimator")
        given = (clone(fitted), card.formats, card.columns, self.recipe.steps, card.context)
        sources: dict[str, Any] = {
            "related": self.related if card.related else None,
            "shaping": card.shaping,
        }
        if not card.task.has_classes:
            kind = TableRegressor if card.task.supervised else TableClusterer
            return kind(*given, **sources).adopt(fitted)
        classifier = TableClassifier(*given, card.classes, self.threshold, **sources)
        classifier.adopt(fitted)
        return classifier.named(list(self.numbered_classes.values()) or card.classes, card.classes)

    def as_written(self, predictions: np.ndarray) -> np.ndarray:
        """For programs, to which the class 1 and the text "1" differ."""
        numbers = self.numbered_classes
        return np.array([numbers[label] for label in predictions]) if numbers else predictions


def threshold_of(project: Project, card: Card, recipe: Recipe) -> float | None:
    """The threshold for this recipe, chosen anew on the out-of-fold rows if its payoff is new."""
    goal, saved = recipe.goal, card.recorded_recipe().goal
    if len(card.classes) != 2 or (goal.threshold, goal.payoff) == (saved.threshold, saved.payoff):
        return card.threshold
    if goal.threshold is not None:
        return goal.threshold
    target, proba = scored_rows(project, card)
    weights = scored_weights(project, card)
    if goal.payoff is None:
        return best_threshold(METRICS[card.metric], target.to_numpy(), proba, None, weights)
    names = [worth for _, worth in goal.payoff if isinstance(worth, str)]
    require_columns(names, card.formats, "the training file, which the payoff needs")
    rows = cells_of(project, card, recipe, target.index, list(dict.fromkeys(names)))
    payoff = payoff_matrix(goal.payoff, rows)
    if payoff is not None and has_sample_weights(project, card):
        return break_even_threshold(target.to_numpy(), proba, payoff, weights)
    return best_threshold(METRICS["profit"], target.to_numpy(), proba, payoff, weights)
