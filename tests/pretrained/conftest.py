"""Tiny networks with random weights, made by the real packages. They show paths, not accuracy."""

from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.pretrained.tiny import write_weights
from workbench.base.pretrained.process import TORCH
from workbench.base.pretrained.weights import MODELS, VARIABLE
from workbench.estimators.models import catalog, in_context


@pytest.fixture(scope="module")
def extra():
    """Turns on what the other tests turn off. One worker means one PyTorch to start."""
    if not all(map(find_spec, MODELS)):
        pytest.skip("needs the extra `pretrained`")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(VARIABLE)
        patch.setenv("WORKBENCH_THREADS", "1")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))  # for it to find `tiny`
        patch.setattr(in_context, "SPECS", [in_context.TABICL])
        catalog.models.cache_clear()
        yield
    catalog.models.cache_clear()


@pytest.fixture(scope="module")
def weights(extra, tmp_path_factory):
    """A folder with all three. It is made in PyTorch's process, since this one forks."""
    folder = tmp_path_factory.mktemp("weights")
    TORCH.call(write_weights, folder)
    return folder
