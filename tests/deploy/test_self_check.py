"""A model is saved only if its file predicts what was scored."""

import numpy as np
import pytest

from workbench.base.errors import WorkbenchError
from workbench.deploy.save_model import ship
from workbench.estimators import blend, preparation
from workbench.saved import files

RACED = {"goal.target": "spend", "models.names": ["linear", "lightgbm"], "models.use": "blend"}


def reversed_columns(monkeypatch):
    block = preparation._block
    monkeypatch.setattr(preparation, "_block", lambda branch, X: block(branch, X)[:, ::-1])


def lost_columns(monkeypatch):
    block = preparation._block
    monkeypatch.setattr(preparation, "_block", lambda branch, X: block(branch, X)[:, 1:])


def wrong_trees(monkeypatch):
    monkeypatch.setattr(blend, "lightgbm_response", lambda learner, X: np.zeros(X.shape[0]))


def type_that_does_not_load(monkeypatch):
    trusted = [name for name in files.trusted_types() if not name.endswith("LevelLookup")]
    monkeypatch.setattr(files, "trusted_types", lambda: trusted)


def setting_that_is_not_saved(monkeypatch):
    unpacked = files.unpacked
    monkeypatch.setattr(
        files, "unpacked", lambda saved: unpacked(saved).set_params(model__scale=1.001 * 1.1)
    )


@pytest.fixture(scope="module")
def shipped(make_shipped, generated):
    return make_shipped(generated().drop(columns="churn"), RACED, "linear")


@pytest.mark.parametrize(
    "fault",
    [
        reversed_columns,
        lost_columns,
        wrong_trees,
        type_that_does_not_load,
        setting_that_is_not_saved,
    ],
)
def test_a_difference_stops_the_save_and_keeps_the_model_before(
    fault, shipped, copied, monkeypatch
):
    context = copied(shipped)
    folder = context.project.folder / "model"
    before = {path: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}
    fault(monkeypatch)
    with pytest.raises(WorkbenchError, match="blend was not saved"):
        ship(context, "1", "blend")
    assert {
        path: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"
    } == before
