"""The step that fills empty cells."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from workbench.base.columns import (
    KIND_NOUNS,
    as_kind,
    column_kind,
    common_levels,
    known_floats,
    level_codes,
    level_text,
    require_room,
    sample_positions,
    with_columns,
)
from workbench.base.errors import WorkbenchError
from workbench.base.step import ColumnStep
from workbench.estimators.boosting import (
    BOOSTER_CLASSES,
    ask_trees,
    centred_ranks,
    coded_matrix,
    grow_trees,
    learn_levels,
)
from workbench.estimators.steps.transformer import Operation

# A fill is a rough guess, and more rows, predictors or trees than these barely sharpen it.
FILL_MODEL_ROWS = 20_000
FILL_MODEL_PREDICTORS = 30
FILL_MODEL_ROUNDS = 40
FILL_MODEL_MIN_ROWS = 10


@dataclass(eq=False, kw_only=True)
class GapFiller(Operation):
    op = "impute"

    method: str = "median"
    value: float | str | None = None
    indicator: bool = False

    def suits(self, column: pd.Series) -> bool:
        kind = column_kind(column)
        if self.method == "constant" and isinstance(self.value, str):
            return kind in ("category", "text")
        if self.method in ("constant", "mean", "median"):
            return kind == "number"
        return kind in ("number", "category")

    def sources(self, kinds: dict[str, str | None]) -> list[str]:
        if self.method == "model":
            return [*self.named(), *self.offered(kinds)]
        return super().sources(kinds) if self.indicator else []

    def looks_around(self) -> bool:
        return self.method in ("previous", "next")

    def history(self, frame: pd.DataFrame, order: pd.DataFrame) -> dict[str, Any]:
        if self.method == "next" and (time := self.context.scheme.time):
            raise WorkbenchError(
                f"The next value lies in the future of `{time}`, and would be unknown when "
                "predicting. Use `previous`."
            )
        rows, groups = order["row"].to_numpy(), order["group"].to_numpy()
        back = np.argsort(rows)
        history = {}
        for name in self.choose(frame):
            if frame[name].hasnans:
                runs = frame[name].iloc[rows].reset_index(drop=True).groupby(groups, sort=False)
                filled = runs.ffill() if self.method == "previous" else runs.bfill()
                history[self.hidden(name)] = filled.array[back]
        return history

    def reveal(self, X: pd.DataFrame) -> pd.DataFrame:
        names = [name for name in X if self.hidden(name) in X]
        return with_columns(X, {name: filled_from(X[name], X[self.hidden(name)]) for name in names})

    def learn(self, X: pd.DataFrame, y: Any) -> None:
        self.fills_ = [self.fill_for(X[name]) for name in self.columns_]
        gappy = [name for name in self.columns_ if X[name].hasnans]
        self.flagged_ = (self.columns_ if self.columns else gappy) if self.indicator else []
        require_room(len(self.flagged_), len(X), cell_bytes=1)
        self.models_: dict[str, dict[str, Any]] = {}
        if self.method == "model":
            self.learn_models(X, [n for n in gappy if column_kind(X[n]) in ("number", "category")])

    def fill_for(self, column: pd.Series) -> float | str:
        """The one value that fills a column; for neighbours and models, the last resort."""
        kind = column_kind(column)
        if self.method == "constant":
            text = level_text(self.value)
            if as_kind(pd.Series([text], dtype="str"), kind).hasnans:
                raise WorkbenchError(
                    f"`{column.name}` holds {KIND_NOUNS[kind]}, so '{text}' cannot fill it."
                )
            return float(text) if kind == "number" else text
        if kind in ("category", "text"):
            if self.method in ("mean", "median") and column.count():
                raise WorkbenchError(
                    f"`{column.name}` holds {KIND_NOUNS[kind]}, so it has no {self.method}. "
                    "Use `mode` or `constant`."
                )
            return next(iter(common_levels(column, 1)), "(missing)")
        known = column.dropna() if kind == "date" else pd.Series(known_floats(column))
        if known.empty:
            return "1970-01-01" if kind == "date" else 0.0
        if self.method == "mode":
            fill = known.mode().iloc[0]
        else:
            fill = known.mean() if self.method == "mean" else known.median()
        return fill.isoformat() if kind == "date" else float(fill)

    def learn_models(self, X: pd.DataFrame, names: list[str]) -> None:
        """A small booster for each column, on the other columns that track it most closely."""
        others = [name for name in self.offered(X) if column_kind(X[name]) != "text"]
        self.levels_ = learn_levels(X, others)
        sample = X.iloc[sample_positions(len(X), FILL_MODEL_ROWS, self.context.scheme.seed)]
        matrix = coded_matrix(sample, self.levels_)
        categorical = np.array([levels is not None for levels in self.levels_.values()])
        ranks = centred_ranks(matrix) if len(others) > FILL_MODEL_PREDICTORS + 1 else None
        for name in names:
            known = np.flatnonzero(sample[name].notna())
            classes = common_levels(sample[name], BOOSTER_CLASSES)
            if column_kind(X[name]) == "number":
                classes, values = [], coded_matrix(sample, {name: None})[:, 0]
            else:
                values = level_codes(sample[name], classes)
                known = np.flatnonzero(values >= 0)
            inputs = np.flatnonzero([other != name for other in others])
            if len(known) < FILL_MODEL_MIN_ROWS or len(classes) == 1 or not len(inputs):
                continue
            if ranks is not None:
                closeness = np.abs(centred_ranks(values[:, None].astype(float))[:, 0] @ ranks)
                inputs = inputs[np.argsort(-closeness[inputs], kind="stable")]
                inputs = inputs[:FILL_MODEL_PREDICTORS]
            booster = grow_trees(
                matrix[np.ix_(known, inputs)],
                values[known],
                len(classes),
                categorical[inputs].tolist(),
                FILL_MODEL_ROUNDS,
                num_leaves=8,
            )
            trees = booster.model_to_string()
            self.models_[name] = {"trees": trees, "inputs": inputs, "classes": classes}

    def guesses(self, X: pd.DataFrame) -> dict[str, pd.Series]:
        """The columns that have a model, filled by it."""
        names = [name for name in self.models_ if X[name].hasnans]
        matrix = coded_matrix(X, self.levels_) if names else np.zeros(0)
        filled = {}
        for name in names:
            model, gaps = self.models_[name], np.flatnonzero(X[name].isna())
            guess = ask_trees(model["trees"], matrix[np.ix_(gaps, model["inputs"])])
            if model["classes"]:
                best = guess.argmax(axis=1) if guess.ndim > 1 else (guess > 0.5).astype(int)
                guess = np.array(model["classes"], dtype=object)[best]
            spread = pd.Series(guess, index=gaps).reindex(range(len(X))).set_axis(X.index)
            filled[name] = filled_from(X[name], spread)
        return filled

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        flags = {f"{name} missing": X[name].isna().to_numpy(np.int8) for name in self.flagged_}
        X = self.reveal(X) if self.looks_around() else X
        changed = self.guesses(X)
        for name, fill in zip(self.columns_, self.fills_, strict=True):
            column = changed.get(name, X[name])
            if column.hasnans:
                changed[name] = filled_with(column, fill)
        return with_columns(X, changed, flags)


def filled_with(column: pd.Series, fill: float | str) -> pd.Series:
    if column_kind(column) == "category" and fill not in column.cat.categories:
        column = column.cat.add_categories([fill])
    if column_kind(column) == "date":
        return column.fillna(pd.Timestamp(fill).as_unit(column.dt.unit))
    return column.fillna(fill)


def filled_from(column: pd.Series, other: pd.Series) -> pd.Series:
    """`column`, with each gap taken from the same row of `other`."""
    kind = column_kind(column)
    common = "text" if kind == "category" else kind
    filled = as_kind(column, common).where(column.notna(), as_kind(other, common).array)
    return as_kind(filled, kind)


class Impute(ColumnStep):
    worker = GapFiller
    title = "Fill gaps"
    family = "Missing"
    does = "Fills empty cells, with values learnt from the training rows or taken from neighbours."
    hurts = "being empty is itself a signal: add the indicator. One value also narrows the spread."
    only_for = {"value": ("constant",)}

    op: Literal["impute"] = "impute"
    method: Literal["median", "mean", "mode", "constant", "previous", "next", "model"] = Field(
        "median", description="previous, next: a neighbouring row. model: from the other columns."
    )
    value: int | float | str | None = Field(None, description="What to fill with.")
    indicator: bool = Field(False, description="Add a 0/1 column that says the cell was empty.")

    @model_validator(mode="before")
    @classmethod
    def _value_implies_method(cls, keys: Any) -> Any:
        given = isinstance(keys, dict) and keys.get("value") is not None
        return {"method": "constant"} | keys if given else keys

    @model_validator(mode="after")
    def _constant_has_value(self) -> Self:
        if self.method == "constant" and self.value is None:
            raise ValueError("The method `constant` needs a `value`.")
        return self

    def summary(self) -> str:
        text = super().summary()
        if self.value is not None:
            text = text.replace("constant", level_text(self.value), 1)
        return f"{text}, with indicator" if self.indicator else text
