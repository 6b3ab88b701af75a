"""How often the checks catch a planted pitfall, and how often they warn of a clean table.

    python -m benchmarks.guards [--seeds 10] [--first 1000] [PITFALL ...]

Thresholds were tuned on seeds below 1000. A pitfall counts as caught by a warning or error of the
right check that names the planted columns. Any warning or error on a clean twin is a false alarm.
"""

import argparse
import tempfile
import zlib
from pathlib import Path

from benchmarks.planted import PITFALLS, Case, World
from workbench.base.findings import Finding
from workbench.base.project import Project
from workbench.checks.catalog import checks
from workbench.checks.context import CheckContext
from workbench.checks.due_checks import all_findings
from workbench.checks.runner import run_checks
from workbench.cli.options import recipe_for
from workbench.cli.output import print_table
from workbench.models.run import load_run
from workbench.problem.context import Context
from workbench.tasks.catalog import RACE

TARGET_CAUGHT, TARGET_ALARMS = 0.95, 0.05
RACE_SECONDS = 20  # a limit: the few models named finish well within it


def context_of(case: Case, folder: Path) -> Context:
    changes = {"goal.target": "y", **case.recipe}
    case.frame.to_csv(folder / "table.csv", index=False)
    if case.test is not None:
        case.test.to_csv(folder / "test.csv", index=False)
        changes["data.test"] = str(folder / "test.csv")
    if case.models:
        changes |= {"models.names": case.models, "models.budget": RACE_SECONDS}
    return Context(recipe_for(folder / "table.csv", {}, changes), Project(folder / "project"))


def with_kin(check: str) -> list[str]:
    """A leak that cannot be proven is a warning of `availability`."""
    return [check, "availability"] if check == "target-leak" else [check]


def findings_on(case: Case, only: str | None = None) -> list[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        context = context_of(case, Path(folder))
        if case.models:
            return all_findings(context, load_run(context.home, context.result(RACE).run))
        if only:
            return run_checks(
                [checks()[n] for n in with_kin(only)], CheckContext.of(context)
            ).findings
        return all_findings(context)


def warnings_on(case: Case) -> list[Finding]:
    return [each for each in findings_on(case) if each.severity != "info"]


def twins(pitfall: str, seed: int) -> tuple[Case, Case]:
    return PITFALLS[pitfall][1](World(seed * 2**32 + zlib.crc32(pitfall.encode())))


def is_caught(case: Case, check: str, found: list[Finding]) -> bool:
    """Collinearity, and an id that the reader has kept from the models, rightly get only a note."""
    loud = [
        each for each in found if each.severity != "info" or check in ("id-column", "collinear")
    ]
    named = [each.columns for each in loud if each.check in with_kin(check) and each.evidence]
    return any(set(case.columns) <= set(columns) for columns in named)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pitfalls", nargs="*", default=list(PITFALLS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first", type=int, default=1000)
    given = parser.parse_args()
    rows = []
    for pitfall in given.pitfalls:
        check, caught, alarms = PITFALLS[pitfall][0], 0, 0
        for seed in range(given.first, given.first + given.seeds):
            planted, clean = twins(pitfall, seed)
            if is_caught(planted, check, findings_on(planted, check)):
                caught += 1
            else:
                print(f"missed: {pitfall}, seed {seed}, {planted.frame.shape}", flush=True)
            alarms += bool(raised := warnings_on(clean))
            for each in raised:
                print(f"alarm: {pitfall}, seed {seed}: [{each.check}] {each.message}", flush=True)
        rows.append((pitfall, check, given.seeds, caught, alarms))
    print_table(["pitfall", "check", "tables", "caught", "false alarms"], rows)
    tables, caught, alarms = (sum(int(row[k]) for row in rows) for k in (2, 3, 4))
    print(f"Caught {caught} of {tables}: {caught / tables:.1%} (target {TARGET_CAUGHT:.0%}).")
    print(f"False alarms on {alarms}: {alarms / tables:.1%} (target {TARGET_ALARMS:.0%}).")


if __name__ == "__main__":
    main()
