"""The cost of a treatment, as it is typed on the command line or in the app."""

import re
from collections.abc import Sequence

from workbench.base.errors import WorkbenchError

NUMBER = re.compile(r"\s*-?(\d+\.?\d*|\.\d+)(e-?\d+)?\s*")


def costs_in(typed: Sequence[str]) -> float | dict[str, float] | None:
    """One number for every arm but the control, or `ARM=N` for each."""
    costs = {}
    for each in typed:
        arm, _, amount = each.rpartition("=")
        if not NUMBER.fullmatch(amount) or (len(typed) > 1 and not arm):
            raise WorkbenchError(f"A cost is one number, or ARM=N for each arm, and not `{each}`.")
        costs[arm.strip()] = float(amount)
    return costs.get("", costs or None)
