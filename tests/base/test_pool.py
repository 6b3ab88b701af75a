import gc
import os
from contextlib import closing

from workbench.base.jobs.pool import LocalPool, run_all


class Garbage:
    """Like a library's session, whose destructor waits for threads that a fork does not have."""

    def __init__(self, freed_by):
        self.freed_by, self.cycle = freed_by, self

    def __del__(self):
        self.freed_by.append(os.getpid())


def collect(freed_by):
    gc.collect()
    return freed_by


def test_a_worker_leaves_its_parents_garbage_to_the_parent():
    freed_by = []
    gc.collect()
    Garbage(freed_by)
    with closing(LocalPool(freed_by, 1)) as pool:
        assert os.getpid() not in freed_by
        assert run_all(pool, collect, [()]) == [[]]
    assert collect(freed_by) == [os.getpid()]
