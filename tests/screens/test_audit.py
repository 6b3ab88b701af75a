from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    bill = rng.normal(60, 20, 300).round(2)
    p = expit((bill - 70) / 15).round(4)
    rows = pd.DataFrame({"bill": bill, "plan": rng.choice(["basic", "plus"], 300), "proba": p})
    rows["score"] = (600 + bill + rng.normal(0, 30, 300)).round()
    rows.assign(actual=np.where(rng.random(300) < p, "yes", "no")).to_csv("scored.csv", index=False)


async def audit(app):
    await app.press("a")
    await app.type("scored.csv")
    await app.press("enter")


async def test_an_audit_from_the_start_screen_to_its_report(open_app, scored):
    async with open_app() as app:
        await audit(app)
        await app.snapshot("audit-goal")
        await app.press("n", "n")
        assert "On 300 rows, it found" in app.text
        await app.press("tab")
        await app.snapshot("audit-scores")
        for view in app.app.workspace.stage.offered(app.store):
            await app.go("evaluate", view.TITLE)
            assert "✗" not in app.text and "holdout" not in app.text.lower(), app.text
            assert "fold" not in app.text, app.text
        await app.press("n", "enter", "enter")
        assert (
            "✓ scored-audit.html" in app.text and "proba" in Path("scored-audit.html").read_text()
        )


async def test_a_raw_score_keeps_a_cutoff_in_its_own_units_and_it_can_be_undone(open_app, scored):
    async with open_app() as app:
        await audit(app)
        await app.edit({"models.use": "score"})
        await app.go("evaluate", "Threshold")
        await app.press("=", "ctrl+u")
        await app.type("700")
        await app.press("enter")
        assert app.store.recipe.audit.cutoffs == {"score": 700}
        assert "Act from a score of ◂ 700 ▸ in use" in app.text
        await app.press("u")
        assert not app.store.recipe.audit.cutoffs
