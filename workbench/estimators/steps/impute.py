"""The step that imputes missing values."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from sklearn.impute import SimpleImputer

from workbench.base.columns import (
    KIND_NOUNS,
    as_floats,
    as_kind,
    column_kind,
    common_levels,
    level_text,
    require_room,
    with_columns,
)
from workbench.base.errors import WorkbenchError
from workbench.base.step import ColumnStep
from workbench.estimators.codegen import Code, Script
from workbench.estimators.imputation_models import (
    fit_imputation_models,
    imputed_by_models,
    imputed_from,
)
from workbench.estimators.steps.transformer import StepTransformer, ordered_source


@dataclass(eq=False, repr=False, kw_only=True)
class Imputer(StepTransformer):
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
            return [*self.named(), *self.roles.features(kinds)]
        return super().sources(kinds) if self.indicator else []

    def looks_around(self) -> bool:
        return self.method in ("previous", "next")

    def history(self, frame: pd.DataFrame, order: pd.DataFrame) -> dict[str, Any]:
        if self.method == "next" and (time := self.roles.scheme.time):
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
                imputed = runs.ffill() if self.method == "previous" else runs.bfill()
                history[self.hidden(name)] = imputed.array[back]
        return history

    def reveal(self, X: pd.DataFrame) -> pd.DataFrame:
        names = [name for name in X if self.hidden(name) in X]
        return with_columns(
            X, {name: imputed_from(X[name], X[self.hidden(name)]) for name in names}
        )

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        learnt = [] if self.method == "constant" else self.of_kind("number")
        self.fills_ = {name: self.fill_for(X[name]) for name in self.columns_ if name not in learnt}
        if learnt:
            imputer = self._imputer().fit(np.array([as_floats(X[name]) for name in learnt]).T)
            self.fills_ |= dict(zip(learnt, imputer.statistics_.tolist(), strict=True))
        incomplete = [name for name in self.columns_ if X[name].hasnans]
        self.flagged_ = (self.columns_ if self.columns else incomplete) if self.indicator else []
        require_room(len(self.flagged_), len(X), cell_bytes=1)
        self.levels_, self.models_ = {}, {}
        if self.method == "model":
            names = [name for name in incomplete if self.kinds_[name] in ("number", "category")]
            others = [name for name in self.roles.features(X) if column_kind(X[name]) != "text"]
            self.levels_, self.models_ = fit_imputation_models(
                X, names, others, self.roles.scheme.seed
            )

    def _imputer(self) -> SimpleImputer:
        strategy = {"mean": "mean", "mode": "most_frequent"}.get(self.method, "median")
        return SimpleImputer(strategy=strategy, keep_empty_features=True)

    def fill_for(self, column: pd.Series) -> float | str:
        """A constant, or the imputed value of a column that does not hold numbers."""
        kind = column_kind(column)
        if self.method == "constant":
            text = level_text(self.value)
            if as_kind(pd.Series([text], dtype="str"), kind).hasnans:
                raise WorkbenchError(
                    f"`{column.name}` holds {KIND_NOUNS[kind]}, so '{text}' cannot be imputed."
                )
            return float(text) if kind == "number" else text
        if kind in ("category", "text"):
            if self.method in ("mean", "median") and column.count():
                raise WorkbenchError(
                    f"`{column.name}` holds {KIND_NOUNS[kind]}, so it has no {self.method}. "
                    "Use `mode` or `constant`."
                )
            return next(iter(common_levels(column, 1)), "(missing)")
        known = column.dropna()
        if known.empty:
            return "1970-01-01"
        if self.method == "mode":
            return str(known.mode().iloc[0].isoformat())
        return str((known.mean() if self.method == "mean" else known.median()).isoformat())

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        flags = {f"{name} missing": X[name].isna().to_numpy(np.int8) for name in self.flagged_}
        X = self.reveal(X) if self.looks_around() else X
        changed = imputed_by_models(X, self.levels_, self.models_)
        for name, fill in self.fills_.items():
            column = changed.get(name, X[name])
            if column.hasnans:
                changed[name] = imputed_with(column, fill)
        return with_columns(X, changed, flags)

    def history_source(self, script: Script) -> list[str]:
        fill, names = "ffill" if self.method == "previous" else "bfill", script(self.columns_)
        imputed = f"rows[{names}] = rows[{names}].fillna(ordered[{names}].{fill}())"
        return script.for_each_frame(*ordered_source(script), imputed)

    def source(self, script: Script) -> list[str]:
        learnt = [] if self.method == "constant" else self.of_kind("number")
        before, lines = [], []
        if self.flagged_:
            flags = script([f"{name} missing" for name in self.flagged_])
            lines.append(f"rows[{flags}] = rows[{script(self.flagged_)}].isna().astype(float)")
        if self.looks_around():
            neighbours = f'rows.get(f"{self.carried("{name}")}", np.nan)'
            lines += [f"for name in {script(self.columns_)}:"]
            lines += [f"    rows[name] = rows[name].fillna({neighbours})"]
        if self.models_:
            given = (Code("train"), list(self.models_), list(self.levels_), self.roles.scheme.seed)
            before.append(f"boosters = {script.call(fit_imputation_models, *given)}")
            lines += [f"for name, column in {script(imputed_by_models)}(rows, *boosters).items():"]
            lines += ["    rows[name] = column"]
        if learnt:
            names = script(learnt)
            before.append(f"imputer = {script(self._imputer())}.fit(train[{names}])")
            lines.append(f"rows[{names}] = imputer.transform(rows[{names}])")
        if constants := {name: fill for name, fill in self.fills_.items() if name not in learnt}:
            for name in self.of_kind("date"):
                constants[name] = Code(f"pd.Timestamp({script(constants[name])})")
            lines.append(f"rows.fillna({script(constants)}, inplace=True)")
        return [*before, *script.for_each_frame(*lines)]


def imputed_with(column: pd.Series, fill: float | str) -> pd.Series:
    if column_kind(column) == "category" and fill not in column.cat.categories:
        column = column.cat.add_categories([fill])
    if column_kind(column) == "date":
        return column.fillna(pd.Timestamp(fill).as_unit(column.dt.unit))
    return column.fillna(fill)


class Impute(ColumnStep):
    transformer = Imputer
    title = "Impute missing values"
    family = "Missing"
    does = "Replaces missing values with ones learnt from the training rows or from neighbours."
    hurts = "being empty is itself a signal: add the indicator. One value also narrows the spread."
    only_for = {"value": ("constant",)}

    op: Literal["impute"] = "impute"
    method: Literal["median", "mean", "mode", "constant", "previous", "next", "model"] = Field(
        "median", description="previous, next: a neighbouring row. model: from the other columns."
    )
    value: int | float | str | None = Field(None, description="The constant to impute.")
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
