"""The end of a race on a sample: the model of every row joins the leaderboard."""

from workbench.base import memory, text
from workbench.base.errors import WorkbenchError
from workbench.models.cross_validation import CandidateResult
from workbench.models.every_row.fit import fit_every_row
from workbench.models.fold_leaderboard import FoldLeaderboard
from workbench.models.replay import STAGES_FILE, entry_path
from workbench.models.run import Candidate, Entry
from workbench.models.scoring import lead, out_of_fold
from workbench.saved.files import save_model


def add_every_row(board: FoldLeaderboard, candidate: Candidate) -> None:
    """If it fails or is stopped the run stays unfinished, and racing again comes straight here."""
    context, entry = board.context, Entry(model=candidate.name, candidate=candidate)
    board.mark(entry, status="running")
    board.publish()
    try:
        fitted = fit_every_row(context, board.problem, entry, context.progress)
    except WorkbenchError as error:
        board.mark(entry, status="failed", error=str(error))
        board.publish()
        raise
    path = entry_path(context.home, board.run, entry.model, STAGES_FILE)
    save_model(fitted.model, path, context.home)
    entry = fitted.outcome.entry.model_copy(update={"note": _gain_note(board, fitted.outcome)})
    if entry.row_share < 1:
        board.note(
            f"Within {text.byte_size(memory.memory_limit())}, {entry.model} had room for "
            f"{entry.stage_rows[-1]:,} of the {context.table.rows:,} rows. For all, give more "
            "--memory or a cluster."
        )
    board.record(CandidateResult(entry, fitted.outcome.predicted))
    board.note(entry.note)


def _gain_note(board: FoldLeaderboard, outcome: CandidateResult) -> str:
    """What the extra rows did, row by row against the best model of the sample."""
    problem, entry, best = board.problem, outcome.entry, board.standings().done[0]
    theirs = board.outcomes[best.model].predicted
    assert outcome.predicted is not None and theirs is not None
    gain = lead(problem.metric, *(out_of_fold(problem, p) for p in (outcome.predicted, theirs)))
    verdict = "no clear difference"
    if gain.low > 0:
        verdict = f"better by {text.score(gain.value)} ({gain.span})"
    elif gain.high < 0:
        verdict = f"worse by {text.score(-gain.value)}, so it is not the one to use"
    return (
        f"{entry.stage_rows[0]:,} rows against {best.model}'s {len(problem.folds[-1][0]):,}: "
        f"{problem.metric.label} {text.score(entry.score)} against {text.score(best.score)}, "
        f"{verdict}."
    )
