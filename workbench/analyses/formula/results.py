"""The equations that were found, as plain data. It is light to import."""

from workbench.base.chart import Chart, Series
from workbench.base.values import Result
from workbench.training.analysis import analysis
from workbench.training.context import Context


class Equation(Result):
    """`formula` is for SymPy and `text` for people. `r2` and `rmse` are on rows it never saw."""

    formula: str
    text: str
    size: int
    train_r2: float
    r2: float
    rmse: float


class Equations(Result):
    """From the shortest to the closest. The choice was made without the rows that are scored."""

    target: str
    equations: list[Equation]
    choice: int
    rows: int
    scored_rows: int
    notes: list[str]

    @property
    def chosen(self) -> Equation:
        return self.equations[self.choice]

    def chart(self, marked: int) -> Chart:
        sizes = [float(each.size) for each in self.equations]
        errors = [each.rmse for each in self.equations]
        return Chart(
            series=[
                Series(kind="line", x=sizes, y=errors),
                Series(kind="marked", x=[sizes[marked]], y=[errors[marked]]),
            ],
            x_label="size",
            y_label="RMSE on unseen rows",
        )


@analysis("equations", "Searching for formulas")
def EQUATIONS(context: Context, *, size: int | None = None) -> Equations:
    from workbench.analyses.formula.front import equations

    return equations(context, size)
