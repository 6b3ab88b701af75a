"""The only names by which a saved model knows Workbench's own types and functions.

They are part of format 2, so none is ever changed or removed. A type that is renamed elsewhere is
imported here `as` its old name. One whose fitted attributes change needs a new format, and a
migration beside `format1`.
"""

# ruff: noqa: F401
from workbench.base.splits import Scheme
from workbench.base.step_context import StepContext
from workbench.estimators.blend import BlendClassifier, BlendRegressor, Member
from workbench.estimators.blocks import calendar, finite_numbers, no_columns, text_length
from workbench.estimators.clustering.partition import Partition
from workbench.estimators.clustering.placement import Placement
from workbench.estimators.clustering.segmenter import Segmenter
from workbench.estimators.combinations import CellMeans, CombinationMeans, whole_days
from workbench.estimators.crosses import Crosses
from workbench.estimators.effect_blend import EffectBlend
from workbench.estimators.encoders import LevelLookup, TargetMeans
from workbench.estimators.formula.estimator import FormulaRegressor
from workbench.estimators.models.balance import UniformPriorClassifier
from workbench.estimators.models.boosting import LinearPlusTreesClassifier, LinearPlusTreesRegressor
from workbench.estimators.models.in_context import InContextClassifier, InContextRegressor
from workbench.estimators.models.kernels import (
    CalibratedSVC,
    ProcessClassifier,
    ProcessRegressor,
    by_distance,
)
from workbench.estimators.models.neural import (
    LossNetworkRegressor,
    NetworkClassifier,
    NetworkRegressor,
)
from workbench.estimators.models.objectives import UnitScale
from workbench.estimators.monotone import SignConstrainedClassifier, SignConstrainedRegressor
from workbench.estimators.preparation import Preparation
from workbench.estimators.scalers import (
    LogScale,
    LongTailScaler,
    MedianImputer,
    PiecewiseLinearEncoder,
    non_negative,
    soft_clip,
    squared,
)
from workbench.estimators.steps.cleaning import (
    ColumnDropper,
    HtmlStripper,
    LevelMerger,
    QuantileClipper,
    ReplaceWithMissing,
)
from workbench.estimators.steps.dates import DatePartsExtractor, Lags, RollingMeans
from workbench.estimators.steps.encoding import OneHotColumns, OrdinalColumns, TargetMeanColumns
from workbench.estimators.steps.impute import Imputer
from workbench.estimators.steps.learnt import LeafEncoder, ProbeSelector
from workbench.estimators.steps.pipeline import ColumnTypes, StepPipeline
from workbench.estimators.steps.rows import DuplicateDropper, IncompleteRowDropper, RowFilter
from workbench.estimators.steps.scaling import Binner, ColumnScaler
from workbench.estimators.steps.terms import (
    DerivedColumn,
    InteractionTerms,
    PolynomialTerms,
    PowerTerms,
)
from workbench.estimators.steps.transformer import Skipped
from workbench.estimators.steps.vectors import TextTopics, dense
from workbench.estimators.text import TermWeights, TextRidge, TextScores
from workbench.saved.packing import Packed
