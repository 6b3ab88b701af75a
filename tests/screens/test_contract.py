"""What every view and widget must keep to."""

import ast
import inspect
from pathlib import Path

import pytest
from textual.app import App
from textual.widget import Widget

import screens
from screens.actions import actions_of
from screens.app import WorkbenchApp
from screens.catalog import SCREENS
from screens.navigation import Navigation
from screens.stages import Faces

STAGES = [stage for each in SCREENS.values() for stage in each.stages]
VIEWS = list(dict.fromkeys(view for stage in STAGES for view in stage.views))
EVERYWHERE = {
    key for kind in (Navigation, WorkbenchApp) for a in actions_of(kind) for key in a.keys
} - {"v"}
FACES = [entry for stage in STAGES for entry in stage.entries if isinstance(entry, Faces)]


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.__name__)
def test_a_view_has_a_short_title_and_help_and_leaves_the_global_keys_alone(view):
    assert 0 < len(view.TITLE) <= 13
    assert len(view.HELP) > 40
    assert not {key for each in actions_of(view) for key in each.keys} & (EVERYWHERE | {"!"})


def test_a_face_fits_under_its_entry_and_leaves_the_key_that_turns_it_alone():
    for view in (view for entry in FACES for view in entry.views):
        assert len(view.TITLE) <= 12
        assert "v" not in {key for each in actions_of(view) for key in each.keys}


def test_no_method_is_hidden_by_an_attribute_that_textual_sets():
    taken = set(vars(Widget())) | set(vars(App()))
    clashes = [
        f"{path.name}: {node.name}"
        for path in Path(inspect.getfile(screens)).parent.rglob("*.py")
        for owner in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(owner, ast.ClassDef) and owner.bases
        for node in owner.body
        if isinstance(node, ast.FunctionDef) and node.name in taken
    ]
    assert clashes == []
