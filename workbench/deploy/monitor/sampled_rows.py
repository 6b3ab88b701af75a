"""The rows of a file that a saved model is judged by: a sample of those it did not learn from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.text import count
from workbench.base.uncertainty import FEWEST_ROWS
from workbench.checks.evidence.seen_rows import same_rows
from workbench.deploy.input_file import new_batches, typed_columns, updated_rows, with_target
from workbench.deploy.newer_log import log_events
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import keys_of, sample_size, training_keys
from workbench.sources.log.newer import rows_since_training


@dataclass(frozen=True, eq=False)
class NewRows:
    """Of a file's `rows`, the model learnt from so many `seen`. If `is_flattered` there are hardly
    any others, so they are kept. `typed` has every known column, and `inputs` what the model takes.
    """

    rows: int
    seen: int
    is_flattered: bool
    typed: pd.DataFrame
    inputs: pd.DataFrame
    flagged: np.ndarray
    notes: list[str]


def read_new_rows(
    project: Project, predictor: Predictor, path: Path, reading: Mapping[str, Any]
) -> NewRows:
    card, most = predictor.card, sample_size(len(predictor.card.formats))
    parts, learnt = [], training_keys(project, card, predictor.recipe)

    said: list[str] = []
    entities = rows_since_training(log_events(predictor, path, reading, said)) if card.log else None

    def batches() -> Iterator[pd.DataFrame]:
        if entities is not None:
            return iter([entities])
        every = new_batches(predictor, path, reading, every_row=False)
        return (with_target(card, batch) for batch in every)

    def keyed() -> Iterator[pd.DataFrame]:
        for batch in batches():
            parts.append(keys_of(card, typed_columns(card, batch)))
            yield batch

    cells = _sample(keyed(), np.inf if predictor.needs_history else most)
    if cells.empty:
        raise WorkbenchError(f"{path.name} has no rows of data.")
    keys = pd.concat(parts)
    seen = same_rows(learnt, keys).new
    unseen = int((~seen).sum())
    is_flattered = unseen < min(int(seen.sum()), FEWEST_ROWS)
    wanted = ~seen | is_flattered
    if len(cells) < len(keys) and not wanted.all():  # the sample would be mostly of old rows
        cells = _sample((batch[wanted[batch.index]] for batch in batches()), most)
    inputs, unreadable = predictor.typed(cells, path.name)  # old rows are the new ones' history
    kept = np.flatnonzero(wanted[cells.index])
    kept = kept[sample_positions(len(kept), most, seed=0)]
    inputs, masks = inputs.iloc[kept], {name: mask.iloc[kept] for name, mask in unreadable.items()}
    notes, old = said, count(int(seen.sum()), "row")
    if is_flattered:
        notes.append(f"The model learnt from {old} of the file, so their scores flatter it.")
    elif seen.any():
        notes.append(f"Left out, since the model learnt from them: {old}.")
    if len(kept) < wanted.sum():
        notes.append(f"Compared by a random {len(kept):,} of {wanted.sum():,} rows.")
    if len(learnt) < card.known_rows:
        notes.append("Only some of the training rows are known, so others may pass for new.")
    return NewRows(
        rows=len(keys),
        seen=int(seen.sum()),
        is_flattered=is_flattered,
        typed=typed_columns(card, cells.iloc[kept]),
        inputs=inputs,
        flagged=predictor.flags(inputs, masks)[0],
        notes=notes if card.log else notes + updated_rows(card, learnt, keys[~seen]),
    )


def _sample(batches: Iterable[pd.DataFrame], most: float) -> pd.DataFrame:
    """Up to `most` rows at random, in their order."""
    rng, keys = np.random.default_rng(0), np.zeros(0)
    held: list[pd.DataFrame] = []
    for batch in batches:
        keys, held = np.r_[keys, rng.random(len(batch))], [pd.concat([*held, batch])]
        if len(keys) > most:
            kept = np.sort(np.argsort(keys)[: int(most)])
            held, keys = [held[0].iloc[kept]], keys[kept]
    return held[0]
