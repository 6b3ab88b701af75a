"""Takes the README's screenshot from a real race on a sample: `python docs/screenshot.py`."""

import asyncio
import contextlib
import os
import re
import tempfile
from pathlib import Path

from sample_data import SAMPLES
from screens.app import WorkbenchApp

PICTURE = Path(__file__).resolve().with_suffix(".svg")


async def take() -> str:
    app = WorkbenchApp(SAMPLES[0].recipe, strict=True)
    async with app.run_test(size=(80, 24)) as pilot:

        async def rest() -> None:
            await pilot.pause(1)
            while not app.workspace or app.workspace.store.jobs:
                await pilot.pause(1)

        for keys in (["4"], ["enter"], ["n"]):
            await pilot.press(*keys)
            await rest()
        return app.export_screenshot(title="workbench churn.csv", simplify=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_STATE_HOME"] = scratch
        picture = asyncio.run(take())
    # Rich links a web font. Without the link the picture is whole, and uses the reader's own.
    PICTURE.write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))
