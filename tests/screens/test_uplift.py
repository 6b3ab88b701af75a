"""From a table to a mailing list, by keys."""

from pathlib import Path

import numpy as np
import pandas as pd


def coupons(rows=1500):
    """Generated: the coupon adds 4 to what members spend, and they open it."""
    rng = np.random.default_rng(0)
    member, sent = rng.choice(["yes", "no"], rows), rng.integers(2, size=rows)
    columns = {
        "age": rng.integers(18, 80, rows),
        "member": member,
        "offer": np.take(["no offer", "coupon"], sent),
        "pages": rng.poisson(2 + 2 * sent),
        "spend": (10 + 4 * sent * (member == "yes") + rng.normal(size=rows)).round(2),
    }
    return pd.DataFrame(columns)


async def test_a_table_becomes_a_mailing_list(open_app, make_context):
    async with open_app(make_context(coupons(), {"goal.target": "spend"})) as app:
        await app.press("j", "j", "enter")
        await app.type("uplift")
        await app.press("enter")
        assert app.store.recipe.goal.treatment == "offer"
        assert "Were they drawn by lot?" in " ".join(app.text.replace("│", " ").split())
        await app.press(*"jjjjj", "enter", "enter", "j", "j", "enter", "1", "enter")
        goal = app.store.recipe.goal
        assert (goal.assigned, goal.cost) == ("random", 1)
        await app.snapshot("uplift_goal")
        await app.press("tab")
        assert "the treatment changed it" in app.text
        await app.edit({"models.names": ["t_linear"], "validation.folds": 2})
        await app.press("4", "enter", "5")
        assert "to value the policy on the holdout" in app.text
        await app.press("6")
        assert "has not been valued" in app.text and "Average effect of coupon" in app.text
        await app.go("evaluate", "Qini curve")
        assert "Press r for the holdout" in app.text
        await app.press("r", "enter")
        await app.snapshot("uplift_qini")
        await app.press("v")
        assert "member = yes" in app.text
        await app.press("v")
        assert "Decile " in app.text
        await app.press("tab")
        await app.snapshot("uplift_policy")
        await app.press("4")
        assert "more time" not in app.text  # every learner finished, so it would only repeat
        await app.press("6")
        await app.snapshot("uplift_unsaved")
        await app.press("enter")
        assert "list of whom to treat" in app.text
        assert "submission" not in app.text and "reasons" not in app.text
        await app.press("l")
        await app.press("ctrl+u", "5", "0", "enter", "enter", "enter")
        (path,) = Path.cwd().glob("*.csv")
        listed = pd.read_csv(path)
        assert len(listed) == 50
        assert set(zip(listed["member"], listed["action"], strict=True)) == {("yes", "coupon")}
        await app.press("u", "u", "u", "u")
        assert not app.store.recipe.goal.treats
