"""Python's garbage collector, set up for a process that imports large libraries."""

import gc
import sys

YOUNG_OBJECTS = 20_000  # with Python's 700, the imports would set off hundreds of collections


def spare_imports() -> None:
    """What imports make is there to stay, so it joins the oldest generation unexamined."""
    modules = len(sys.modules)

    def promote(phase: str, info: dict[str, int]) -> None:
        nonlocal modules
        before, modules = modules, len(sys.modules)
        if modules > before and not gc.get_freeze_count():  # a pool's workers must stay frozen
            gc.freeze()
            gc.unfreeze()

    gc.set_threshold(YOUNG_OBJECTS)
    gc.callbacks.append(promote)
