"""Keep, watch or retrain: by the labels of a file if it has enough, and else by its drift."""

from workbench.base.chart import Figure
from workbench.base.errors import WorkbenchError, listed
from workbench.base.project import Project
from workbench.base.text import count, percent
from workbench.checks.decay import Decay, judge
from workbench.checks.drift import ColumnDrift
from workbench.checks.evidence.new_labels import Labels
from workbench.deploy.monitor.sampled_rows import NewRows
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import out_of_fold
from workbench.models.scoring import Predictions

LEAST_RELIANCE = 0.1  # a column with less can move without the predictions following
MOST_STRANGE = 0.05  # of the labels, that may be none of the model's classes
MOST_FLAGGED = 0.5  # of the rows, that may be out of domain
FEWEST_UNLABELLED = 100  # in fewer rows, even a major shift passes for chance


class Shift(ColumnDrift):
    """`reliance` is how far shuffling it moves the predictions, against shuffling whole rows."""

    reliance: float | None = None
    figure: Figure | None = None


def matters(shift: Shift) -> bool:
    return shift.drifted and (shift.reliance is None or shift.reliance >= LEAST_RELIANCE)


def verdict_on(
    project: Project,
    predictor: Predictor,
    read: NewRows,
    labels: Labels,
    rows: Predictions,
    columns: list[Shift],
    prediction: Shift,
) -> Decay:
    """`rows` are those of `read` that can be scored."""
    card, moved = predictor.card, _what_moved(read, columns, prediction)
    if not len(rows.y):
        found = _without_labels(read, "" if card.task.supervised else "Segments have no score.")
    else:
        try:
            found = judge(out_of_fold(project, card, predictor.recipe), rows, read.is_flattered)
        except WorkbenchError as error:
            found = Decay(verdict="watch", severity="warning", reason=f"It was not judged. {error}")
    if found.verdict == "retrain":
        return found
    strange = labels.strange if card.classes else labels.strange[:0]
    if len(strange) > MOST_STRANGE * (labelled := len(strange) + labels.known.sum()):
        names = listed(strange.value_counts().loc[lambda counts: counts > 0].index, 3)
        unknown = (
            f"The model knows no class {names}: {percent(len(strange) / labelled)} of the labels."
        )
        return _warned(found, f"{unknown} On the rest, {found.reason}" if found.rows else unknown)
    if moved and not found.rows:
        if card.task.supervised:
            moved += " Only labels can tell whether that does harm."
        return _warned(found, moved)
    if moved and found.verdict == "watch" and not read.is_flattered:
        return _warned(found, f"{found.reason} {moved}")
    return found


def _warned(found: Decay, reason: str) -> Decay:
    return found.model_copy(update={"verdict": "watch", "severity": "warning", "reason": reason})


def _what_moved(read: NewRows, columns: list[Shift], prediction: Shift) -> str:
    if names := [each.name for each in columns if matters(each) and each.reliance is not None]:
        return f"The model relies on {listed(names, 3)}, which drifted."
    if prediction.drifted:
        return "The predictions have drifted."
    return ""


def _without_labels(read: NewRows, unscored: str) -> Decay:
    if read.is_flattered:
        reason = "The model learnt from these rows, so they tell nothing."
    elif len(read.typed) < FEWEST_UNLABELLED:
        reason = f"Without a score, {count(len(read.typed), 'row')} cannot show a change."
    elif read.flagged.mean() > MOST_FLAGGED:
        reason = f"There is no score, and {percent(read.flagged.mean())} of rows are out of domain."
    else:
        unscored = unscored or "Without labels, a change in the outcomes would not be seen."
        return Decay(
            verdict="keep", reason=f"Nothing that the model relies on has moved. {unscored}"
        )
    return Decay(verdict="watch", severity="info", reason=reason)
