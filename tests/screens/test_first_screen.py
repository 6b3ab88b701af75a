import subprocess
import sys

import pytest

from screens.catalog import SCREENS
from screens.first_screen import FIRST_SCREENS
from tests.conftest import SAMPLES
from workbench.tasks.catalog import TASKS

# In an interpreter of its own, with the import of the other stages held back.
DRAW_GOAL = """
import asyncio, sys
from screens import workspace
from screens.app import WorkbenchApp

workspace.Workspace._import_the_rest = lambda self: None

async def draw():
    app, text = WorkbenchApp(sys.argv[1], strict=True), ""
    async with app.run_test(size=(80, 24)) as pilot:
        while "Target" not in text:
            await pilot.pause(0.05)
            text = "\\n".join(strip.text for strip in app.screen._compositor.render_strips())
        loaded = {"sklearn", "scipy", "plotext", "duckdb"} & set(sys.modules)
    print(text, f"loaded: {sorted(loaded)}", sep="\\n")

asyncio.run(draw())
"""


def test_goal_is_drawn_before_the_slow_libraries_are_imported():
    command = [sys.executable, "-c", DRAW_GOAL, str(SAMPLES / "houses.csv")]
    shown = subprocess.check_output(command, encoding="utf-8", timeout=240)
    assert all(each in shown for each in ("[1 Goal]", "Known when", "price", "! findings"))
    assert shown.endswith("loaded: []\n")


@pytest.mark.parametrize("task", FIRST_SCREENS)
def test_the_first_screen_lists_what_the_task_then_does(task):
    first, whole = FIRST_SCREENS[task].stages, SCREENS[task].stages
    assert [stage.title for stage in first] == [stage.title for stage in whole]
    assert first[0].views == whole[0].views


def test_every_task_has_screens():
    assert set(SCREENS) == {task.name for task in TASKS}
