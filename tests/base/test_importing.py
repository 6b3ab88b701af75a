"""The Python API pauses the collector while it is imported, and leaves it as it was."""

import gc
import weakref

import pytest

from workbench.base.collector import importing


class Loop:
    def __init__(self):
        self.itself = self


@pytest.mark.parametrize("was_enabled", [True, False])
def test_the_collector_is_left_as_it_was_even_by_an_import_that_fails(was_enabled):
    if not was_enabled:
        gc.disable()
    try:
        with pytest.raises(ImportError), importing():
            assert not gc.isenabled()
            garbage = weakref.ref(Loop())
            raise ImportError
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
    gc.collect()
    assert garbage() is None
