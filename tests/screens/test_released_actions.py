"""A `keys.toml` that was written for a released version still names actions that exist."""

from pathlib import Path

import screens.app  # noqa: F401 (its keys)
from screens.actions import ACTIONS
from screens.stages import import_everything


def test_every_released_action_keeps_its_name():
    import_everything()
    released = Path(__file__).with_name("released_actions.txt").read_text().split()
    assert [name for name in released if name not in ACTIONS] == []
