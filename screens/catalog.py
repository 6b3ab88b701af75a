"""The screens of each task, by the task's name."""

from screens import prediction
from screens.audit import stages as audit
from screens.forecast import stages as forecast
from screens.segments import stages as segments
from screens.uplift import stages as uplift

SCREENS = {
    "prediction": prediction.SCREENS,
    "segments": segments.SCREENS,
    "forecast": forecast.SCREENS,
    "uplift": uplift.SCREENS,
    "audit": audit.SCREENS,
}
