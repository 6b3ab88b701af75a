"""What a clustering found, as plain data. It is light to import."""

from workbench.base.chart import Chart, Series
from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.clustering.results import Solution
from workbench.training.context import Context

NOTABLE_LEAN = 0.2  # a segment's typical row then outranks 60% of all rows, or only 40%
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


class Trait(Result):
    """A column in one segment: its median or commonest level, and the middle half or the share.

    `lean` is how far the segment's mean rank lies from the table's, from -1 to 1; for a category,
    how much commoner the level is here.
    """

    typical: str
    spread: str
    lean: float = 0


class ColumnProfile(Result):
    """`separation` is the share of the column's variation that lies between the segments."""

    name: str
    is_category: bool
    used: bool
    separation: float
    overall: Trait
    traits: list[Trait]


class Segment(Result):
    """`x` and `y` place some of its rows on the two leading principal components."""

    number: int = 0  # by which it is named; 0 stands for its rank
    rows: int
    share: float
    summary: str
    x: list[float]
    y: list[float]


class Rule(Result):
    """Rows that meet all the `conditions` are `share` of all, and `purity` of them in `segment`."""

    segment: int
    conditions: list[str]
    share: float
    purity: float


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
    from workbench.analyses.segments.describe import describe

    return describe(context, run, model)
