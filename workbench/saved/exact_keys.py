"""The hashes of training rows that earlier models hold, in a column `inputs` and not `cells`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from workbench.base.columns import as_floats, as_levels, column_kind

BITS = 36  # of a number, where a float32 has 24


def are_exact(keys: pd.DataFrame) -> bool:
    return "inputs" in keys


def exact_keys(rows: pd.DataFrame, parts: Mapping[str, list[str]]) -> pd.DataFrame:
    keys = pd.DataFrame({part: _hashed(rows, names) for part, names in parts.items()}, rows.index)
    return keys.rename(columns={"cells": "inputs"})


def _hashed(rows: pd.DataFrame, names: list[str]) -> np.ndarray:
    columns = {"": np.zeros(len(rows), np.uint64)}
    for position, name in enumerate(names):
        if column_kind(rows[name]) in ("number", "date"):
            fraction, exponent = np.frexp(as_floats(rows[name]))
            rounded = np.ldexp(np.rint(fraction * 2**BITS), exponent - BITS) + 0.0  # and not -0.0
            columns[str(position)] = hash_array(np.where(np.isnan(rounded), np.inf, rounded))
        else:
            levels = pd.Series(as_levels(rows[name]))
            columns[str(position)] = hash_pandas_object(levels, index=False)
    return hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()
