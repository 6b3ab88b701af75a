"""The screens of each task, by the task's name."""

from screens import prediction
from screens.audit import stages as audit
from screens.forecast import stages as forecast
from screens.segments import stages as segments

SCREENS = {
    "prediction": prediction.SCREENS,
    "segments": segments.SCREENS,
    "forecast": forecast.SCREENS,
    "audit": audit.SCREENS,
}
