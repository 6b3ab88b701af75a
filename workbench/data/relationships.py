"""Moved. This file goes once its importers follow."""

from workbench.data.associations import ASSOCIATIONS, TARGET_LINKS  # noqa: F401
from workbench.data.pair_plot import plot_pair  # noqa: F401
from workbench.data.training_rows import training_rows  # noqa: F401
