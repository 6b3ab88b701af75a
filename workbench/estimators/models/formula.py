"""A short equation in the columns' own units."""

from importlib.util import find_spec

from workbench.base.task import Task
from workbench.estimators.formula.discovery import DISCOVERY_STAGES, LARGEST_SIZE
from workbench.estimators.formula.estimator import Formula
from workbench.estimators.spec import ModelSpec, growing

SPECS = [
    ModelSpec(
        "formula",
        "A short equation; suits laws of nature and of bookkeeping, and holds beyond the data.",
        style="forest",
        complexity=5,
        make=growing(Formula, DISCOVERY_STAGES),
        defaults=lambda shape: {"size": LARGEST_SIZE, "evolve": find_spec("pyoperon") is not None},
        space={"size": [8, 16, 30, 60]},
        tasks=(Task.REGRESSION,),
        extrapolates=True,
        standardise_target=False,
    )
]
