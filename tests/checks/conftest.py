import numpy as np
import pandas as pd
import pytest

from workbench.checks.catalog import checks
from workbench.checks.context import CheckContext


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def plain(rng):
    """600 rows in which `a`, `b` and `kind` add up, with noise, to `y`."""
    frame = pd.DataFrame(rng.normal(size=(600, 3)).round(3), columns=["a", "b", "c"])
    frame["kind"] = rng.choice(["red", "green", "blue"], 600)
    signal = frame.a + frame.b + (frame.kind == "red")
    return frame.assign(y=(50 + 5 * (signal + rng.normal(size=600))).round(3))


@pytest.fixture
def labelled(plain):
    return plain.assign(y=np.where(plain.y > 53, "yes", "no"))


@pytest.fixture
def look(make_context, tmp_path):
    """What one check finds. Unlike in the app, a crash is raised. `.context` is the last used."""

    def find(check, table, changes=None, test=None):
        changes = {"goal.target": "y"} | (changes or {})
        if test is not None:
            test.to_csv(tmp_path / "new.csv", index=False)
            changes["data.test"] = str(tmp_path / "new.csv")
        find.context = make_context(table, changes)
        return list(checks()[check].find(CheckContext.of(find.context)))

    def after(finding, fix=None):
        fixed = find.context.with_recipe((fix or finding.fix).apply(find.context.recipe))
        after.problem = fixed.problem
        return list(checks()[finding.check].find(CheckContext.of(fixed)))

    find.after = after
    return find


@pytest.fixture
def accused(look):
    """The errors and warnings of a leak, proven or suspected."""

    def find(table, changes=None):
        found = look("target-leak", table, changes) + look("availability", table, changes)
        return [each for each in found if each.severity != "info"]

    return find
