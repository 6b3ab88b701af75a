import gc
import os
import sys
import time
from contextlib import closing

import catboost
import numpy as np
import pytest

from workbench.base.errors import WorkbenchError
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


def threads_that_catboost_reads_with(X):
    counts, build = [], catboost.Pool._init

    def counted(*arguments):
        counts.append(arguments[-1])
        build(*arguments)

    catboost.Pool._init = counted
    model = catboost.CatBoostRegressor(2, thread_count=1, allow_writing_files=False, silent=True)
    model.fit(X, X[:, 0], eval_set=(X[:9], X[:9, 0])).predict(X)
    return counts


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a worker forked")
def test_catboost_never_changes_its_threads_in_a_worker_which_would_take_its_parents_lock():
    X = np.random.default_rng(0).normal(size=(50, 3))
    catboost.Pool(X, thread_count=4)
    with closing(LocalPool(X, 1)) as pool:
        assert run_all(pool, threads_that_catboost_reads_with, [()]) == [[1, 1, 1]]


def filled(shared, megabytes, answered=0):
    """It goes on for as long as it is over 50 MB, so only the pool can end it."""
    held = np.ones(megabytes * 10**6, np.uint8)
    while megabytes > 50:
        time.sleep(0.01)
    return megabytes, held[: answered * 10**6]


def test_a_worker_past_its_allowance_is_ended_and_its_task_is_tried_smaller():
    def smaller(megabytes):
        return (megabytes // 2,)

    with closing(LocalPool(None, 1, allowance=50e6)) as pool:
        assert run_all(pool, filled, [(120,)], smaller=smaller)[0][0] == 30
        for task in [(120,), (10, 10)]:  # the parent would have to hold the second's answer
            with pytest.raises(WorkbenchError, match=r"ran out of memory.*--memory"):
                run_all(pool, filled, [task])
