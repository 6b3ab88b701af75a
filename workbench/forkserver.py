"""The interpreter that jobs are forked from. Each line on standard input names a request."""

import contextlib
import json
import os
import select
import signal
import sys
from importlib import import_module
from pathlib import Path

from workbench.base.collector import spare_imports

NEEDED = ("workbench.job_process", "workbench.models.race")
WORTH_PRELOADING = ("sklearn.ensemble", "lightgbm", "catboost", "workbench.saved.skops_io")
NICENESS = 5


def main() -> None:
    os.nice(NICENESS)  # the interface must win the processor whenever it wants it
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # which leaves no zombies
    spare_imports()
    preloads: list[str] = []
    held = None
    if sys.platform == "linux":  # elsewhere these libraries do not survive a fork
        for module in NEEDED:
            import_module(module)
        preloads += WORTH_PRELOADING
    with os.fdopen(0, "rb", buffering=0) as orders:
        while True:
            if preloads and not select.select([orders], [], [], 0)[0]:
                with contextlib.suppress(ImportError, OSError):  # the job that needs it says so
                    import_module(preloads.pop(0))
            elif not (order := orders.readline()):
                return
            else:
                path, ticket = json.loads(order)
                if sys.platform == "linux":
                    held = import_module("workbench.job_process").read_ahead(Path(path), held)
                if os.fork() == 0:
                    _become_job(path, ticket, held)


def _become_job(path: str, ticket: str, held: object) -> None:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with contextlib.suppress(OSError):  # Linux weighs sessions before it weighs processes
            Path("/proc/self/autogroup").write_text(str(NICENESS))
        import_module("workbench.job_process").run_request(Path(path), ticket, held)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
    os._exit(0)  # unloading the libraries takes longer than many jobs do
