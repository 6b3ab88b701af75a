"""A column is found however its letter case and spacing are typed, and its cells are read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import workbench
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.sources.naming import spelt

QUICK = ["--models", "linear", "--folds", 2, "--budget", 600]


@pytest.fixture
def lives():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((120, 4)), columns=["SOLD", " BMI ", "Wt", "Late"]).round(3)
    frame["Shop  Name"] = np.arange(120) % 30
    frame["Life expectancy "] = 70 + frame.SOLD + random.random(120)
    frame.to_csv("t.csv", index=False)
    return frame


def test_the_recipe_has_the_names_as_the_table_spells_them(lives, cli):
    flags = ["--target", "Life expectancy ", "--group", "shop name", "--weight", "wt"]
    flags += ["--unavailable", "late", "--kind", "bmi=numeric", "--drop", "bmi"]
    assert cli("run", "t.csv", *flags, *QUICK, "--out", "p").exit_code == 0
    recipe = Project(Path("p")).read_recipe()
    goal = recipe.goal
    assert (goal.target, goal.group, goal.weight) == ("Life expectancy", "Shop Name", "Wt")
    assert goal.unavailable == ("Late",) and recipe.data.kinds == {"BMI": "numeric"}
    assert recipe.steps[0].columns == ("BMI",)


@pytest.mark.parametrize(
    "typed",
    [
        "profile --column sold --kind wt=numeric",
        "check --target sold --drop late,wt",
        "rank --target sold --drop late,wt",
        "audit --target sold --predictions late --weight wt",
    ],
)
def test_a_command_gives_what_it_does_for_the_exact_names(lives, cli, typed):
    command, *flags = typed.split()
    exact = [f.replace("sold", "SOLD").replace("late", "Late").replace("wt", "Wt") for f in flags]
    loose, strict = cli(command, "t.csv", *flags), cli(command, "t.csv", *exact)
    assert loose.exit_code == 0 and loose.stdout == strict.stdout


def test_python_matches_names_too(lives):
    assert workbench.audit(lives, "sold", "late").rows == 120
    settings = {"models.names": ["linear"], "validation.folds": 2, "models.budget": 600}
    workbench.run(lives, "p", target="Life expectancy ", settings=settings)
    assert Project(Path("p")).read_recipe().goal.target == "Life expectancy"


def test_an_exact_name_wins_and_an_ambiguous_one_is_refused():
    assert spelt("Sold ", ["Sold", "SOLD"]) == "Sold"
    with pytest.raises(WorkbenchError, match="`Sold` and `SOLD`"):
        spelt("sold", ["Sold", "SOLD"])


def test_a_target_that_is_not_numbers_names_the_cell(cli):
    days = pd.date_range("2024-01-01", periods=60)
    pd.DataFrame({"day": days, "cases": ["0", "2", "<1"] * 20}).to_csv("t.csv", index=False)
    for flags in (["--task", "regression"], ["--time", "day", "--horizon", 3]):
        assert "`<1`" in cli("run", "t.csv", "--target", "cases", *flags, "--out", "p").stderr


@pytest.mark.parametrize("names", [("prediction_label", "prediction_score"), ("Label", "Score")])
def test_the_probability_of_the_predicted_label_is_audited_as_that(names):
    random = np.random.default_rng(0)
    chance = random.random(400).round(3)
    churn, label = random.random(400) < chance, chance > 0.5
    frame = pd.DataFrame(
        {"churn": churn, names[0]: label, names[1]: np.maximum(chance, 1 - chance)}
    )
    found = workbench.audit(frame, "churn", names[1]).scores["roc_auc"]
    assert found == pytest.approx(roc_auc_score(churn, chance), abs=1e-3)

    # A probability of the positive class, all above a half, and cut higher up.
    frame[names[1]], frame[names[0]] = 0.5 + chance / 2, chance > 0.6
    found = workbench.audit(frame, "churn", names[1]).scores["roc_auc"]
    assert found == pytest.approx(roc_auc_score(churn, chance))
