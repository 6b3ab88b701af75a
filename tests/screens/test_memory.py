async def test_the_app_holds_no_copy_of_the_training_rows(open_app, make_run):
    context, _ = make_run("churn", {"goal.target": "churn"})
    async with open_app(context) as app:
        await app.go("goal")
        await app.edit({"models.names": ["tree"], "validation.folds": 3})
        for view in ("Race", "Setup", "Validation", "Tuning"):
            await app.go("models", view)
        await app.go("data", "Compare")
        problem = app.view.problem
        assert "frame" not in vars(problem.training) | vars(problem.holdout)
        assert len(problem.X) == len(problem.y) and "frame" in vars(problem.training)
