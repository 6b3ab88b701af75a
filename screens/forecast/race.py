"""What the models of a forecast are given, and their race."""

from collections.abc import Sequence

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.forecast.goal import panel_in
from screens.models.leaderboard import RaceView
from screens.models.picker import pick_models
from screens.style import STRONG, styled
from screens.view import View
from screens.widgets.prose import Prose
from workbench.base.errors import listed
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.models.run import Run
from workbench.tasks.forecast.backtest import forecast_metric, holdout_origin, origin_map


class InputsView(View):
    TITLE = "Inputs"
    HELP = """The linear model and the trees learn from every series at once. Each example is a
    forecast from some origin, so all that they see of a series was known before it. Values are
    divided by the size of their series, and so a large shop teaches about a small one. A new series
    starts with the season that the others share.

    Steps may filter rows, mark missing values and derive columns. Lags and scales are made here."""

    def build(self) -> list[Widget]:
        self.page = Prose(classes="page")
        return [self.page]

    def show(self) -> None:
        panel = panel_in(self)
        noun, season = panel.calendar.noun, panel.season
        longer = "".join(f", and {count(each, noun)} back" for each in panel.seasons[1:])
        seasonal = f"The same {noun} in up to 8 past seasons of {season}{longer}, in every series."
        said = {
            "Each series, up to the origin": "Its last values, recent means, size and noise.",
            "The season": seasonal if season > 1 else "",
            "Known ahead": listed(panel.ahead, 20) if panel.ahead else "",
            "Known up to the origin": listed(panel.past, 20) if panel.past else "",
            "Of each series": listed(panel.static, 20) if panel.static else "",
        }
        paragraphs: list[str | Text] = []
        for title, words in said.items():
            if words:
                paragraphs += [styled(title, STRONG), words, ""]
        self.page.show(*paragraphs)


class ForecastRaceView(RaceView):
    HELP = """Every model forecasts from the same earlier origins, knowing only what came before
    each. ± reaches the farther end of the 95% interval, from how the score varies between origins.
    The baseline repeats last season.

    The blend is the mean of the best models' forecasts, weighted by their errors at earlier
    origins. ● marks the model that Evaluate and Deploy use."""
    PREPARING = "Preparing the series…"
    RESUMES = OPEN_ENDED = False

    def scored_on(self, run: Run) -> str:
        return f", from {count(run.folds, 'origin')}" if self.store.task.owns(run) else ""

    def planned(self) -> tuple[dict[str, str], Sequence[str]]:
        panel, recipe = panel_in(self), self.store.recipe
        picture, cut = origin_map(panel, recipe), holdout_origin(panel, recipe)
        self.folds.show(picture)
        origins = picture.names
        ahead = count(panel.horizon, panel.calendar.noun)
        plan = {
            "Scored": f"by {forecast_metric(recipe).label}, {ahead} ahead",
            "Origins": f"{len(origins)}, from {origins[0]} to {origins[-1]}",
        }
        if cut < panel.periods:
            plan["Holdout"] = f"from {panel.label(cut)}, which no model sees"
        return plan, ()

    @action("m", "choose the models", footer="models")
    def choose_models(self) -> None:
        self.shell.open(pick_models(self.store, TaskType.FORECASTING))
