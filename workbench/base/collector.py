"""Python's garbage collector, set up for a process that imports large libraries."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

YOUNG_OBJECTS = 20_000  # with Python's 700, the imports would set off hundreds of collections


def spare_imports() -> None:
    """What imports make is there to stay, so it joins the oldest generation unexamined."""
    modules = len(sys.modules)

    def promote(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        before, modules = modules, len(sys.modules)
        if modules > before:
            _make_all_old()

    gc.set_threshold(YOUNG_OBJECTS)
    gc.callbacks.append(promote)


@contextmanager
def importing() -> Iterator[None]:
    """The same for one import, in a program whose collector is not ours to set up."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        _make_all_old()
        if was_enabled:
            gc.enable()


def _make_all_old() -> None:
    if not gc.get_freeze_count():  # a pool's workers must stay frozen
        gc.freeze()
        gc.unfreeze()
