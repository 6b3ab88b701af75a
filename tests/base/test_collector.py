"""Sparing what imports make must not keep any garbage for good."""

import subprocess
import sys

CYCLE_BEFORE_AN_IMPORT = """
import gc, weakref
from workbench.base.collector import spare_imports

class Table: ...

spare_imports()
table = Table()
table.itself, reference = table, weakref.ref(table)
import decimal
gc.collect(0)
assert any(each is table for each in gc.get_objects(2))
del table
gc.collect()
assert reference() is None

gc.freeze()
import fractions
gc.collect(0)
assert gc.get_freeze_count()
"""


def test_garbage_is_still_collected_and_a_frozen_heap_stays_frozen():
    subprocess.run([sys.executable, "-c", CYCLE_BEFORE_AN_IMPORT], check=True)
