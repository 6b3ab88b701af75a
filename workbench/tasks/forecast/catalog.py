"""The models that forecast, and the recipe keys that their race reads."""

from workbench.models.run import RACE_NEEDS

PANEL_NEEDS = ("goal.series", "goal.horizon", "goal.available", "forecast")
FORECAST_NEEDS = (*RACE_NEEDS, *PANEL_NEEDS)

BASELINE, PRETRAINED = "baseline", "chronos"
FORECASTERS = {
    BASELINE: "Seasonal naive: last season again. A model that cannot beat it has learnt nothing.",
    "seasonal_median": "The middle value of the last three seasons; suits schedules and habits.",
    "seasonal_mean": "The mean of the last eight seasons; suits noisy series that hold steady.",
    "smoothing": "Smoothed levels and trends, times the seasons and the columns known ahead.",
    "linear": "One linear model of all the series; learns from few of them, and from short ones.",
    "boosted": "Boosted trees that correct the smoothing; suits many series, and other columns.",
    "lightgbm": "Boosted trees on the series' own past values.",
    "ets": "statsmodels' exponential smoothing of each series alone; slow for many.",
    "theta": "statsmodels' Theta for each series alone: smoothing plus half the trend.",
    PRETRAINED: "Chronos-2, a pretrained transformer, from the extra `pretrained`; slow for many.",
}
OF_LAST_SEASONS = (BASELINE, "seasonal_median", "seasonal_mean")
DECOMPOSED = ("smoothing", "boosted")
GLOBAL = ("linear", "lightgbm")
PER_SERIES = ("ets", "theta")
# The others race only when they are named: on real panels they took long and added nothing.
DEFAULT_FORECASTERS = (*OF_LAST_SEASONS, *DECOMPOSED, "linear")
