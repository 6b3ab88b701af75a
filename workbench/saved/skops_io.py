"""`skops.io`, imported in a quarter of the time, and trusting the same types."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import scipy.special

__all__ = ["UntrustedTypesFoundException", "dumps", "get_untrusted_types", "load", "loads"]

# To list the estimators, skops imports every package of scikit-learn. These hold none, and would
# import pytest, Dask, PyTorch and CuPy wherever they are installed.
UNNEEDED = (
    "pytest",
    *(f"sklearn.externals.array_api_compat.{name}" for name in ("dask", "torch", "cupy")),
)


@contextmanager
def _hidden(modules: tuple[str, ...]) -> Iterator[None]:
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


def _name_modules_of_ufuncs() -> None:
    """SciPy's do not say where they are from, so skops would search every module for each."""
    for place, module in sys.modules.copy().items():
        if place.startswith(scipy.special.__name__):
            for name, thing in vars(module).items():
                if isinstance(thing, np.ufunc) and thing.__name__ == name:
                    vars(thing).setdefault("__module__", place)


_name_modules_of_ufuncs()
with _hidden(UNNEEDED):
    from skops.io import dumps, get_untrusted_types, load, loads
    from skops.io.exceptions import UntrustedTypesFoundException
