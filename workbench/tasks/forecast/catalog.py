"""The models that forecast, and the recipe keys that their race reads."""

from workbench.models.run import RACE_NEEDS

PANEL_NEEDS = ("goal.series", "goal.horizon", "goal.available", "forecast")
FORECAST_NEEDS = (*RACE_NEEDS, *PANEL_NEEDS)

BASELINE = "baseline"
FORECASTERS = {
    BASELINE: "Seasonal naive: last season again. A model that cannot beat it has learnt nothing.",
    "seasonal_median": "The middle value of the last three seasons; suits schedules and habits.",
    "seasonal_mean": "The mean of the last eight seasons; suits noisy series that hold steady.",
    "linear": "One linear model of all the series; learns from few of them, and from short ones.",
    "lightgbm": "Boosted trees on all the series; suits many series, and other columns.",
    "ets": "Exponential smoothing of each series' level, trend and season.",
    "theta": "Smoothing plus half the trend; hard to beat on yearly and monthly series.",
}
PER_SERIES = ("ets", "theta")
GLOBAL = ("linear", "lightgbm")
