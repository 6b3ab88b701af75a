"""Everything that is shown about one clustering of a run."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from workbench.analyses.segments.profile import profile_column, summary
from workbench.analyses.segments.results import Segment, Segments
from workbench.analyses.segments.rules import readable_rules
from workbench.base import text
from workbench.base.errors import WorkbenchError
from workbench.estimators.clustering.catalog import CLUSTERERS
from workbench.estimators.clustering.placement import Placement
from workbench.estimators.steps.pipeline import required_columns
from workbench.training.clustering.replay import fitted_segmenter
from workbench.training.clustering.results import Sweep, sweep_path
from workbench.training.context import Context
from workbench.training.replay import Replay

MOST_PROFILED_ROWS = 50_000
MOST_PROFILED_COLUMNS = 60
MOST_PLOTTED = 1500
AXIS_COLUMNS = 2


def describe(context: Context, run: str, model: str) -> Segments:
    replay = Replay.open(context, run)
    problem, table = replay.context.problem, replay.context.table
    context.progress(0.1, "Assigning the rows")
    segmenter = fitted_segmenter(context, replay.run, model)
    order = np.random.default_rng(0).permutation(len(problem.X))
    rows, k = problem.X.iloc[order[:MOST_PROFILED_ROWS]], segmenter.k
    labels = segmenter.predict(rows)

    context.progress(0.5, "Profiling the segments")
    source = table.measured.loc[rows.index]
    used = set(required_columns(rows, problem.recipe.steps, problem.context))
    columns = [profile_column(source[name], labels, k, name in used) for name in source]
    columns.sort(key=lambda column: -column.separation)
    telling = [column.name for column in columns if column.used][:MOST_PROFILED_COLUMNS]
    rules, agreement = readable_rules(source[telling], labels, k)
    flat, axes, shown = _flatten(segmenter.placement_, segmenter.points(rows[:MOST_PLOTTED]))

    notes = []
    if len(rows) < len(problem.X):
        notes.append(f"From a sample of {len(rows):,} of the {len(problem.X):,} rows.")
    if len(columns) > MOST_PROFILED_COLUMNS:
        notes.append(f"The {MOST_PROFILED_COLUMNS} of {len(columns):,} columns that differ most.")
    shares = np.bincount(labels, minlength=k) / len(labels)
    return Segments(
        model=model,
        sweep=_sweep(context, run).of(model),
        segments=[
            Segment(
                number=segmenter.numbers[n],
                rows=round(shares[n] * len(problem.X)),
                share=shares[n],
                summary=summary(columns, n),
                x=flat[labels[: len(flat)] == n, 0].tolist(),
                y=flat[labels[: len(flat)] == n, 1].tolist(),
            )
            for n in range(k)
        ],
        columns=columns[:MOST_PROFILED_COLUMNS],
        axes=axes,
        variance_shown=shown,
        exact_rule=CLUSTERERS[model].rule,
        rules=rules,
        agreement=agreement,
        notes=notes,
    )


def _sweep(context: Context, run: str) -> Sweep:
    path = sweep_path(context.home, run)
    try:
        return Sweep.model_validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{path} is missing or damaged. Race again.") from error


def _flatten(placement: Placement, points: np.ndarray) -> tuple[np.ndarray, tuple[str, str], float]:
    """The points on their two leading components, what those are, and the variance they hold."""
    if points.shape[1] == 1:
        jitter = np.random.default_rng(0).random((len(points), 1))
        return np.hstack([points, jitter]), (placement.columns[0], "spread out at random"), 1.0
    pca = PCA(2, random_state=0).fit(points)
    loadings, shares = pca.components_.T, np.nan_to_num(pca.explained_variance_ratio_)
    if placement.components_ is not None:
        loadings = placement.components_ @ loadings
    weights = pd.DataFrame(loadings**2).groupby(placement.columns).sum()
    first, second = (
        f"PC{n + 1} {text.percent(shares[n])}: {', '.join(weights[n].nlargest(AXIS_COLUMNS).index)}"
        for n in range(2)
    )
    return pca.transform(points), (first, second), float(shares.sum())
