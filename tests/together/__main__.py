"""Draw for as long as asked: `python -m tests.together --minutes 45`, or replay: `--seed N`."""

import argparse
import faulthandler
import os
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import ExitStack, chdir
from functools import cache

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from tests.postgres import running_postgres
from tests.together.draws import draw
from tests.together.logs import draw_log, hold_for_a_log
from tests.together.properties import hold
from tests.together.uplift import hold_with_a_treatment, treated_draw

HUNG_SECONDS = 600
LOGS_EVERY, TREATMENTS_EVERY = 10, 7  # seeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=0, help="no draw starts after this")
    parser.add_argument(
        "--seed", type=int, default=int(time.time()) % 10**6 * 1000, help="the first"
    )
    parser.add_argument("--stop", action="store_true", help="at the first failure")
    parser.add_argument("--logs", action="store_true", help="draw only logs of events")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    ends, seed, failed, outcomes = time.monotonic() + 60 * asked.minutes, asked.seed, [], Counter()
    with ExitStack() as stack:
        postgres = cache(lambda: stack.enter_context(running_postgres()))
        while seed == asked.seed or time.monotonic() < ends:
            print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True, file=sys.__stderr__)
            folder = tempfile.mkdtemp(prefix=f"together-{seed}-")
            os.environ.update(
                XDG_STATE_HOME=f"{folder}/.state", XDG_CONFIG_HOME=f"{folder}/.config"
            )
            is_log = asked.logs or seed % LOGS_EVERY == 0
            is_treated = seed % TREATMENTS_EVERY == 0
            drawn, holds = (treated_draw, hold_with_a_treatment) if is_treated else (draw, hold)
            try:
                with chdir(folder):
                    outcomes.update(hold_for_a_log(seed) if is_log else holds(seed, postgres))
                shutil.rmtree(folder)
            except (Exception, SystemExit):
                failed.append(seed)
                flag = " --logs" if asked.logs else ""
                print(f"FAILED: python -m tests.together --seed {seed}{flag} (files in {folder})")
                print(
                    (draw_log if is_log else drawn)(seed),
                    traceback.format_exc(-4),
                    sep="\n",
                    flush=True,
                )
            seed += 1
            if failed and asked.stop:
                break
    for outcome, times in sorted(outcomes.items()):
        print(f"{times:6} {outcome}")
    print(f"{len(failed)} of {seed - asked.seed} draws failed, from seed {asked.seed}: {failed}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
