"""Worker processes that share one value, each on one thread. Any task can be killed."""

import gc
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol, cast

from threadpoolctl import threadpool_limits

from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.attempt import Done, attempt
from workbench.base.jobs.cluster import ClusterPool
from workbench.base.jobs.threads import wait_for_other_threads

IN_WORKER = "WORKBENCH_IN_WORKER"  # a variable that only a worker has
USUAL_WORKER = 250 * 10**6  # bytes, with a batch of rows
WATCH_SECONDS = 0.005  # in which a worker can fill about 10 MB
OVER_ALLOWANCE = 77  # the exit code of a worker that has passed its own
ANSWER_SHARE = 1 / 6  # of an allowance. The parent keeps several answers, and copies to save them.
ENDINGS: dict[int, str] = {
    signal.SIGKILL: "was killed, most likely for lack of memory",
    signal.SIGTERM: "was killed",
    signal.SIGHUP: "was killed",
}


class Pool(Protocol):
    """Runs `function(shared, *arguments)`, at most `size` at a time. Submit only when `idle`."""

    size: int
    allowance: float  # the bytes that a task may take

    @property
    def idle(self) -> int: ...
    def submit(self, tag: Hashable, function: Callable[..., Any], *arguments: Any) -> None: ...
    def wait(self, seconds: float) -> list[Done]: ...
    def cancel(self, tag: Hashable) -> None: ...
    def close(self) -> None: ...


def usable_cores() -> int:
    """The one budget of threads: WORKBENCH_THREADS, or every core this process may use."""
    asked = os.environ.get("WORKBENCH_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    from joblib import cpu_count  # knows about affinity masks and container quotas

    return int(cpu_count())


def own_threads() -> int:
    """This process's part of that budget."""
    return 1 if IN_WORKER in os.environ else usable_cores()


def open_pool(
    shared: Any, scheduler: str | None = None, workers: int = 0, allowance: float = math.inf
) -> Pool:
    """On this machine it has so many `workers`, or else one for each core that memory allows."""
    if scheduler is None:
        usual = min(usable_cores(), max(memory.room() // USUAL_WORKER, 1))
        return LocalPool(shared, workers or usual, allowance)
    return ClusterPool(shared, scheduler)


@dataclass
class _Worker:
    process: Any
    pipe: Connection

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class LocalPool:
    """Workers start when needed and stay, so that what they cache serves the next task.

    One that grows by more than its `allowance` of bytes ends itself, and its task is `too_large`.
    """

    def __init__(self, shared: Any, size: int, allowance: float = math.inf) -> None:
        self.size = size
        self.allowance = allowance
        self._shared = shared
        self._free: list[_Worker] = []
        self._busy: dict[Hashable, _Worker] = {}

    @property
    def idle(self) -> int:
        return self.size - len(self._busy)

    def submit(self, tag: Hashable, function: Callable[..., Any], *arguments: Any) -> None:
        worker = self._free.pop() if self._free else self._start()
        try:
            worker.pipe.send((tag, function, arguments))
        except ConnectionError:  # it was killed while it had nothing to do
            worker.kill()
            self.submit(tag, function, *arguments)
        else:
            self._busy[tag] = worker

    def _start(self) -> _Worker:
        # A fork shares the table and the imports at no cost, but is only safe on Linux.
        starter: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        if catboost := sys.modules.get("catboost"):
            # It keeps the threads of its last call, and a fork that inherits them crashes.
            catboost.Pool([[0]], thread_count=1)
            wait_for_other_threads()  # since they hold locks as they end
        ours, theirs = starter.Pipe()
        given = (theirs, self._shared, os.getpid(), self.allowance)
        process = starter.Process(target=_serve, args=given, daemon=True)
        memory.release()  # or the fork would copy pages that hold nothing
        # A fork must not collect this process's garbage: freeing it may wait for our threads.
        gc.freeze()
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                process.start()
        finally:
            gc.unfreeze()
        theirs.close()
        return _Worker(process, ours)

    def wait(self, seconds: float) -> list[Done]:
        ready = wait([worker.pipe for worker in self._busy.values()], seconds)
        finished = []
        for tag in [tag for tag, worker in self._busy.items() if worker.pipe in ready]:
            worker = self._busy.pop(tag)
            try:
                finished.append(worker.pipe.recv())
                self._free.append(worker)
            except (EOFError, OSError):
                worker.process.join(1)
                code = worker.process.exitcode or 0
                worker.kill()
                if code == OVER_ALLOWANCE:
                    finished.append(Done.too_large(tag))
                else:
                    finished.append(Done.lost(tag, ENDINGS.get(-code, "crashed")))
        return finished

    def cancel(self, tag: Hashable) -> None:
        if tag in self._busy:
            self._busy.pop(tag).kill()

    def close(self) -> None:
        for worker in [*self._free, *self._busy.values()]:
            worker.kill()
        self._free, self._busy = [], {}


def _serve(pipe: Connection, shared: Any, parent: int, allowance: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what a library prints must not end up in a command's JSON
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ[IN_WORKER] = "1"
    threadpool_limits(1)
    _keep_catboost_to_one_thread()
    threading.Thread(target=_watch, args=(parent, memory.peak() + allowance), daemon=True).start()
    while True:
        try:
            tag, function, arguments = pipe.recv()
        except EOFError:
            return
        answer = pickle.dumps(attempt(tag, function, shared, *arguments))
        if len(answer) > ANSWER_SHARE * allowance:
            answer = pickle.dumps(Done.too_large(tag))
        pipe.send_bytes(answer)
        del answer


def _keep_catboost_to_one_thread() -> None:
    """Its `fit` reads the rows on every core, whatever its `thread_count`. Changing that number
    takes a lock, and if a thread of the parent held it during the fork, it is held for ever.
    """
    if catboost := sys.modules.get("catboost"):
        read = catboost.Pool.__init__

        def read_on_one_thread(*arguments: Any, **named: Any) -> None:
            read(*arguments, **named | {"thread_count": 1})

        catboost.Pool.__init__ = read_on_one_thread


def _watch(parent: int, most_bytes: float) -> None:
    """End this worker with its parent, or when it has taken too much memory."""
    while os.getppid() == parent:
        if memory.peak() > most_bytes:
            os._exit(OVER_ALLOWANCE)
        time.sleep(WATCH_SECONDS if most_bytes < math.inf else 0.25)
    os._exit(1)


def in_order(
    pool: Pool, function: Callable[..., Any], tasks: list[tuple[Any, ...]]
) -> Iterator[Any]:
    """Each task's value in turn, with few of them waiting. The first failure is raised."""
    values: dict[Hashable, Any] = {}
    begun = 0
    for position in range(len(tasks)):
        while position not in values:
            while pool.idle and begun < min(position + 2 * pool.size, len(tasks)):
                pool.submit(begun, function, *tasks[begun])
                begun += 1
            for done in pool.wait(1):
                if done.error:
                    raise WorkbenchError(done.error)
                values[done.tag] = done.value
        yield values.pop(position)


def run_all(
    pool: Pool,
    function: Callable[..., Any],
    tasks: list[tuple[Any, ...]],
    progress: Callable[[int], None] = lambda finished: None,
    meanwhile: Callable[[], None] = lambda: None,
    smaller: Callable[..., tuple[Any, ...] | None] = lambda *arguments: None,
) -> list[Any]:
    """Every task's value, in order. The first failure is raised.

    `meanwhile` is called while the last tasks run. A task that runs out of memory is tried again
    with the `smaller` arguments that its own give, if there are any.
    """
    tasks, waiting = list(tasks), list(range(len(tasks)))[::-1]
    values: dict[Hashable, Any] = {}
    while len(values) < len(tasks):
        while waiting and pool.idle:
            position = waiting.pop()
            pool.submit(position, function, *tasks[position])
        if not waiting:
            meanwhile()
        for done in pool.wait(1):
            position = cast(int, done.tag)
            if done.out_of_memory and (arguments := smaller(*tasks[position])):
                tasks[position] = arguments
                waiting.append(position)
            elif done.error:
                raise WorkbenchError(done.error)
            else:
                values[position] = done.value
                progress(len(values))
    return [values[position] for position in range(len(tasks))]
