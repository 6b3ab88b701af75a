"""The recipe's search as one row of a race."""

from workbench.base import text
from workbench.base.jobs.pool import Pool
from workbench.training.context import Context
from workbench.training.problem import Problem
from workbench.training.run import Entry
from workbench.training.scheduler import CandidateResult
from workbench.training.tuning.reading import edge_notes, written_params
from workbench.training.tuning.results import Search, tuned_name
from workbench.training.tuning.search import Searcher


def tuned_result(
    context: Context, problem: Problem, pool: Pool, deadline: float
) -> CandidateResult | None:
    """The best of the saved trials and of those there is time for. None without `[tuning]`."""
    if context.recipe.tuning is None:
        return None
    searcher = Searcher(context, problem, pool, deadline)
    search, name = searcher.run(), tuned_name(context.recipe.tuning.model)
    if name in context.skipped():
        return CandidateResult(Entry(model=name, status="skipped", error="Skipped."))
    if (winner := searcher.winner) is None or winner.entry.candidate is None:
        return CandidateResult(_without_winner(search, name))
    candidate = winner.entry.candidate.model_copy(update={"name": name})
    note = " ".join(filter(None, [_note(search, candidate.params), winner.entry.note]))
    entry = winner.entry.model_copy(update={"model": name, "candidate": candidate, "note": note})
    return CandidateResult(entry, winner.predicted, winner.fits)


def _without_winner(search: Search, name: str) -> Entry:
    if search.trials and all(trial.status == "failed" for trial in search.trials):
        return Entry(model=name, status="failed", error=search.trials[0].error)
    return Entry(model=name, status="stopped", error="No trial finished within the budget.")


def _note(search: Search, resolved: dict[str, object]) -> str:
    tried = text.count(len(search.scored), "trial")
    note = f"A selection score: the best of {tried} on these folds, so a little optimistic."
    if search.ended < search.planned:
        note += f" The budget ended the search before its {search.planned}."
    if search.best and all(resolved.get(k, v) == v for k, v in search.best.params.items()):
        note = " ".join([note, f"{written_params(search.best.params)}.", *edge_notes(search)])
    return note
