import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.base.differences import differences
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import parse_recipe, read_recipe
from workbench.problem.analysis import PROBLEM

BARE = {"format": 1, "data": {"path": "table.csv"}}


@given(st.text(min_size=1), st.text(min_size=1), st.floats(0.01, 1e6))
def test_any_text_survives_being_saved(question, column, budget):
    steps = [{"op": "drop_columns", "columns": [column]}, {"op": "scale"}]
    changes = {"goal.question": question, "steps": steps, "models.budget": budget}
    recipe = parse_recipe(BARE).edit(changes | {"data.kinds": {column: "text"}})
    assert parse_recipe(tomllib.loads(recipe.toml())) == recipe


@pytest.mark.parametrize(
    ("plain", "message"),
    [
        ({"goal": {"targt": "y"}}, "Unknown key `goal.targt`. Did you mean `target`?"),
        ({"modles": {}}, "Did you mean `models`?"),
        ({"steps": [{"op": "imput"}]}, "Did you mean `impute`?"),
        (
            {"steps": [{"op": "scale"}, {"op": "scale", "metod": "x"}]},
            "Step 2: Unknown key `metod`",
        ),
        ({"validation": {"folds": 1}}, "`validation.folds` cannot be 1"),
        ({"models": {"budget": float("nan")}}, "`models.budget` cannot be nan"),
        ({"data": {}}, "`data.path` is required"),
        ({"format": 3}, "Upgrade Workbench"),
    ],
)
def test_a_fault_names_its_key(plain, message):
    with pytest.raises(WorkbenchError) as caught:
        parse_recipe(BARE | plain)
    assert message in str(caught.value)


def test_broken_toml_names_the_file_and_line(tmp_path):
    (tmp_path / "r.toml").write_text("format = 1\n[data\n")
    with pytest.raises(WorkbenchError, match=r"r\.toml.*line 2"):
        read_recipe(tmp_path / "r.toml")


def test_a_fingerprint_follows_only_its_parts():
    recipe = parse_recipe(BARE)
    same, other = recipe.edit({"goal.question": "Why?"}), recipe.edit({"validation.seed": 1})
    assert recipe.fingerprint(PROBLEM) == same.fingerprint(PROBLEM) != other.fingerprint(PROBLEM)


def test_a_project_finds_its_table_after_both_have_moved(tmp_path):
    recipe = parse_recipe(BARE).edit({"data.path": str(tmp_path / "old" / "table.csv")})
    Project(tmp_path / "old" / "p").save_recipe(recipe)
    (tmp_path / "old").rename(tmp_path / "new")
    assert Project(tmp_path / "new" / "p").read_recipe().data.path == str(
        tmp_path / "new/table.csv"
    )


def test_differences_name_steps_and_keys():
    old = parse_recipe(BARE).edit({"steps": [{"op": "scale"}], "models.budget": 5})
    new = old.edit(
        {"steps": [{"op": "drop_columns", "columns": ["a", "b"]}], "models.budget": None}
    )
    found = differences(old.plain(), new.plain())
    assert found == ["+ drop_columns a, b", "− scale", "models.budget: 5.0 → default"]
