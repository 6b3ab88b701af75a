"""Steps that put numbers on another scale, or into bins."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from workbench.base.columns import as_floats, is_measure, known_floats, with_columns
from workbench.base.step import ColumnStep, Several
from workbench.base.text import count
from workbench.estimators.codegen import Code, Script
from workbench.estimators.steps.transformer import StepTransformer

MAX_BINS = 1_000
SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}


@dataclass(eq=False, repr=False, kw_only=True)
class ColumnScaler(StepTransformer):
    op = "scale"
    accepts = ("number",)
    in_place = True

    method: str = "standard"

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        # The scalers overflow on huge numbers and take tiny ones for constant. Dividing by a power
        # of two avoids both, and changes no digit.
        largest = [np.abs(known_floats(X[name])).max(initial=0) for name in self.columns_]
        self.units_ = np.array([1 if 1e-6 < v < 1e99 else 2.0 ** np.frexp(v)[1] for v in largest])
        self.scaler_ = SCALERS[self.method]()
        if self.columns_:
            with warnings.catch_warnings(action="ignore"):  # a column may be empty
                self.scaler_.fit(self._matrix(X))

    def _matrix(self, X: pd.DataFrame) -> np.ndarray:
        return np.array([as_floats(X[name]) for name in self.columns_]).T / self.units_

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.columns_:
            return X
        scaled = self.scaler_.transform(self._matrix(X)) if len(X) else self._matrix(X)
        return with_columns(X, dict(zip(self.columns_, scaled.T, strict=True)))

    def source(self, script: Script) -> list[str]:
        if not self.columns_:
            return []
        cells = f"[{script(self.columns_)}]"
        units = f" / {script(self.units_)}" if (self.units_ != 1).any() else ""
        return [
            f"scaler = {script(SCALERS[self.method]())}.fit(train{cells}{units})",
            *script.for_each_frame(f"rows{cells} = scaler.transform(rows{cells}{units})"),
        ]


class Scale(ColumnStep):
    transformer = ColumnScaler
    title = "Scale"
    family = "Processing"
    does = (
        "Changes the units, fitted on training rows only. The shape stays: it is not made Gaussian."
    )
    hurts = "an outlier squeezes the rest together (robust resists that). Trees gain nothing."

    op: Literal["scale"] = "scale"
    method: Literal["standard", "minmax", "robust"] = Field(
        "standard",
        description="standard: mean 0, deviation 1. minmax: 0 to 1. robust: median 0, IQR 1.",
    )


@dataclass(eq=False, repr=False, kw_only=True)
class Binner(StepTransformer):
    """A bin holds its upper edge, as in `pd.cut`. KBinsDiscretizer's holds its lower."""

    op = "bin"
    changes_kind = True
    accepts = ("number",)

    method: str = "quantile"
    bins: int = 5
    edges: list[float] | None = None
    labels: list[str] | None = None
    keep: bool = False

    def rescales(self) -> bool:
        return not self.keep

    def sources(self, kinds: dict[str, str | None]) -> list[str]:
        return super().sources(kinds) if self.keep else []

    def suits(self, column: pd.Series) -> bool:
        return is_measure(column)

    def _fit(self, X: pd.DataFrame, y: Any) -> None:
        self.cuts_, self.levels_ = [], []
        for name in self.columns_:
            cuts, levels = self.bins_of(known_floats(X[name]))
            self.cuts_.append(cuts)
            self.levels_.append(levels)

    def bins_of(self, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """The upper end of each bin but the last, and every bin's label."""
        if self.edges:
            edges = np.array(self.edges, dtype=float)
            if self.labels and len(self.labels) > len(edges):
                return edges, self.labels
            whole = bool((values % 1 == 0).all() and (edges % 1 == 0).all())
            texts = edge_texts(edges)
            starts = [texts[0], *(f"{edge + 1:.0f}" for edge in edges[1:])] if whole else texts
            labels = self.labels or [f"{a}–{b}" for a, b in zip(starts, texts[1:], strict=False)]
            edges[0] = np.nextafter(edges[0], -np.inf)  # the first bin holds its lower edge too
            return edges, [f"< {texts[0]}", *labels, f"> {texts[-1]}"]
        if not len(values) or values.min() == values.max():
            return np.zeros(0), ["all"]
        shares = np.linspace(0, 1, self.bins + 1)[1:-1]
        by_width = values.min() + shares * np.ptp(values)
        cuts = np.unique(by_width if self.method == "width" else np.quantile(values, shares))
        # A cut at the maximum would leave the last bin empty, and perhaps all rows in one.
        cuts = np.unique(np.where(cuts < values.max(), cuts, values[values < values.max()].max()))
        texts = edge_texts(cuts)
        return cuts, [f"≤ {texts[0]}", *(f"{a}–{b}" for a, b in pairwise(texts)), f"> {texts[-1]}"]

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        binned = {}
        for name, cuts, levels in zip(self.columns_, self.cuts_, self.levels_, strict=True):
            values = as_floats(X[name])
            codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
            unique = pd.Index(levels, dtype="str").unique()  # bins may share a label
            codes = np.append(unique.get_indexer(levels), -1)[codes]
            binned[name] = pd.Categorical.from_codes(codes, unique)
        if self.keep:
            return with_columns(X, added={self._output(name): binned[name] for name in binned})
        return with_columns(X, binned)

    def _output(self, name: str) -> str:
        bins = len(self.labels or self.edges[1:]) if self.edges else self.bins
        return f"{name} in {bins} bins" if self.keep else name

    def source(self, script: Script) -> list[str]:
        lines = []
        for name, cuts, levels in zip(self.columns_, self.cuts_, self.levels_, strict=True):
            column, edges = Code(f"rows[{script(name)}]"), [-np.inf, *cuts.tolist(), np.inf]
            binned = f"pd.cut({column}, {script(edges)}, labels={script(levels)}, ordered=False)"
            lines.append(f'rows[{script(self._output(name))}] = {binned}.astype("str")')
        return script.for_each_frame(*lines)


def edge_texts(edges: np.ndarray) -> list[str]:
    """The edges with as few digits as tell them apart."""
    for digits in range(4, 18):
        texts = [f"{edge:.{max(digits, len(str(int(edge))))}g}" for edge in edges]
        if len(set(texts)) == len(texts):
            break
    return texts


class Bin(ColumnStep):
    transformer = Binner
    title = "Bin"
    family = "Processing"
    does = "Turns a number into ranges, so that a linear model can follow a curve."
    hurts = "differences within a bin matter. Trees find their own cuts and only lose detail."
    only_for = {"bins": ("width", "quantile"), "edges": ("edges",), "labels": ("edges",)}

    op: Literal["bin"] = "bin"
    method: Literal["quantile", "width", "edges"] = Field(
        "quantile", description="quantile: equal counts. width: equal ranges. edges: your own."
    )
    bins: int = Field(5, ge=2, le=MAX_BINS, description="How many bins.")
    edges: Several[float] | None = Field(
        None,
        min_length=2,
        max_length=MAX_BINS,
        description="0, 18, 36, 48 makes 0–18, 19–36 and 37–48: a bin holds its upper edge.",
    )
    labels: Several[str] | None = Field(None, description="One for each bin, if you like.")
    keep: bool = Field(False, title="Keep original", description="Add the bins as a new column.")

    @model_validator(mode="before")
    @classmethod
    def _edges_imply_method(cls, keys: Any) -> Any:
        return {"method": "edges"} | keys if isinstance(keys, dict) and keys.get("edges") else keys

    @model_validator(mode="after")
    def _edges_fit(self) -> Self:
        edges = self.edges or ()
        if self.method == "edges" and not edges:
            raise ValueError("The method `edges` needs `edges`, such as 0, 18, 36, 48.")
        if any(low >= high for low, high in pairwise(edges)):
            raise ValueError("`edges` must rise from left to right.")
        if self.labels and abs(len(self.labels) - len(edges)) != 1:
            raise ValueError(
                f"{len(edges)} edges need {count(len(edges) - 1, 'label')}, or {len(edges) + 1} "
                f"to name both open ends too, and `labels` has {len(self.labels)}."
            )
        return self

    def summary(self) -> str:
        how = ", ".join(f"{edge:g}" for edge in self.edges or ()) or f"{self.bins} by {self.method}"
        return super().summary().replace(self.method, how, 1)
