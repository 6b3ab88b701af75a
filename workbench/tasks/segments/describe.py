"""Everything that is shown about one clustering of a run."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from workbench.base import text
from workbench.base.chart import Chart, Series
from workbench.base.errors import WorkbenchError
from workbench.base.values import Result
from workbench.estimators.clustering.catalog import CLUSTERERS
from workbench.estimators.clustering.placement import Placement
from workbench.estimators.steps.pipeline import required_columns
from workbench.models.replay import Replay
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.tasks.segments.profile import ColumnProfile, profile_column, summary
from workbench.tasks.segments.replay import fitted_segmenter
from workbench.tasks.segments.rules import Rule, readable_rules
from workbench.tasks.segments.solutions import Solution, Sweep, sweep_path

MOST_PROFILED_ROWS = 50_000
MOST_PROFILED_COLUMNS = 60
MOST_PLOTTED = 1500
AXIS_COLUMNS = 2
MOST_NAMED_ON_MAP = 4  # a legend of more has room only for their numbers


def sweep_chart(solutions: list[Solution]) -> Chart:
    ks = [float(each.k) for each in solutions]
    return Chart(
        series=[
            Series(kind="line", x=ks, y=[s.silhouette for s in solutions], label="silhouette"),
            Series(kind="marked", x=ks, y=[s.stability for s in solutions], label="stability"),
        ],
        x_label="segments",
        x_ticks=[(k, f"{k:g}") for k in ks],
    )


class Segment(Result):
    """`x` and `y` place some of its rows on the two leading principal components."""

    number: int = 0  # by which it is named; 0 stands for its rank
    rows: int
    share: float
    summary: str
    x: list[float]
    y: list[float]


class Segments(Result):
    """`rules` approximate the `exact_rule`, and agree with it on `agreement` of unseen rows."""

    model: str
    sweep: list[Solution]
    segments: list[Segment]
    columns: list[ColumnProfile]
    axes: tuple[str, str]
    variance_shown: float
    exact_rule: str
    rules: list[Rule]
    agreement: float
    notes: list[str]

    @property
    def k(self) -> int:
        return len(self.segments)

    @property
    def numbers(self) -> list[int]:
        return [each.number or rank for rank, each in enumerate(self.segments, 1)]

    def map(self, names: list[str], picked: int | None = None) -> Chart:
        """Every segment's rows on the two components, or the `picked` one's against the rest."""
        series = [
            Series(kind="points", x=each.x, y=each.y, label=name)
            for name, each in zip(names, self.segments, strict=True)
        ]
        if picked is not None:
            own = series.pop(picked).model_copy(update={"kind": "marked"})
            x, y = [v for s in series for v in s.x], [v for s in series for v in s.y]
            series = [Series(kind="points", x=x, y=y, label="the rest"), own]
        elif self.k > MOST_NAMED_ON_MAP:
            numbered = zip(self.numbers, series, strict=True)
            series = [each.model_copy(update={"label": str(n)}) for n, each in numbered]
        return Chart(series=series, x_label=self.axes[0], y_label=self.axes[1])


@analysis("segments", "Describing segments", ())
def SEGMENTS(context: Context, *, run: str, model: str) -> Segments:
    """A run never changes, so its segments depend on no part of the current recipe."""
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
