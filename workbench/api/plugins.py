"""The names that a plug-in builds on. docs/plugins.md describes them."""

from workbench.base.findings import Finding
from workbench.base.recipe import Range
from workbench.base.step import ColumnStep, Step
from workbench.base.task_type import TaskType as Task
from workbench.checks.catalog import Check
from workbench.estimators.models.spec import ModelSpec
from workbench.estimators.models.values import COUNT, NOT_NEGATIVE, POSITIVE, SHARE
from workbench.estimators.steps.transformer import StatelessTransformer, StepTransformer

__all__ = [
    "COUNT",
    "NOT_NEGATIVE",
    "POSITIVE",
    "SHARE",
    "Check",
    "ColumnStep",
    "Finding",
    "ModelSpec",
    "Range",
    "StatelessTransformer",
    "Step",
    "StepTransformer",
    "Task",
]
