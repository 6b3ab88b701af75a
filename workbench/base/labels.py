"""The target column as numbers to learn from."""

import numpy as np
import pandas as pd


def label_text(target: pd.Series) -> pd.Series:
    """Class labels as the user wrote them; missing where a row has none."""
    if not pd.api.types.is_numeric_dtype(target):
        return target.astype("str")
    values = target.dropna().unique()
    names = {v: str(int(v)) if v == int(v) else str(v) for v in values[np.isfinite(values)]}
    return target.map(names).astype("str")


def encode_target(target: pd.Series, classes: list[str]) -> np.ndarray:
    """Positions in `classes`, or without classes the numbers; NaN where a row has no label."""
    if classes:
        codes = pd.Index(classes).get_indexer(label_text(target)).astype(float)
        return np.where(codes >= 0, codes, np.nan)
    values = target.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)
