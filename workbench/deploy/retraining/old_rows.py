"""The rows of a saved model's table that retraining keeps beside those of a newer file."""

from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.checks.evidence.seen_rows import SameRows, hashed, is_in, same_rows
from workbench.deploy.card import Card
from workbench.deploy.input_file import typed_columns
from workbench.deploy.reference import keys_of, training_rows
from workbench.problem.loading import reading_of
from workbench.sources.batches import read_batches

WHOLE_SHARE = 0.9  # in a file with so many of the old rows, one with an old id is a correction


def old_cells(
    card: Card, recipe: Recipe, new: pd.DataFrame, name: str, notes: list[str]
) -> pd.DataFrame:
    """The rows of the training file that the `new` ones neither hold nor correct."""
    source = Path(recipe.data.path)
    if not card.was_trained_on(source):
        raise WorkbenchError(
            f"{source} is gone or has changed, so the old rows are not at hand. Point at them with "
            f"--data FILE, or train on {name} alone with --file-only (`o` in the app)."
        )
    cells = pd.concat(read_batches(source, reading_of(recipe), list(card.formats)))
    old = typed_columns(card, cells)
    same = same_rows(keys_of(card, old), keys_of(card, new))
    corrected = _corrected(card, old, new, same)
    if corrected.any():
        notes.append(f"{name} corrects {count(int(corrected.sum()), 'old row')}, known by id.")
    if len(lacking := cells[~same.old & ~corrected]):
        notes.append(f"{count(len(lacking), 'row')} of {source.name} come before its own.")
    else:
        notes.append(f"{name} holds the old rows too, so it is the whole table.")
    return lacking


def rolled_off(
    project: Project, card: Card, new: pd.DataFrame, same: SameRows, name: str, notes: list[str]
) -> pd.DataFrame:
    """The rows that a window has left behind, if the training file was overwritten by a later one.

    They are those before its first row or after its last. Other changes are edits, which stand.
    """
    behind = np.zeros(len(same.old), dtype=bool)
    seen = same.new[new[str(card.context.target)].notna()]
    if seen[0]:
        behind[: same.old.argmax()] = True
    if seen[-1]:
        behind[::-1][: same.old[::-1].argmax()] = True
    if edited := int((~same.old & ~behind).sum()):
        notes.append(f"Changed or deleted in {name}: {count(edited, 'old row')}.")
    if not behind.any():
        notes.append(f"{name} has changed in place, so its rows are the whole table.")
        return new.head(0)
    old, rows = training_rows(project, card), count(int(behind.sum()), "old row")
    if len(old) != len(behind):
        raise WorkbenchError(
            f"{name} was overwritten, and lacks {rows}. Put the old file back and give the new one "
            "another name, or train on it alone with --file-only (`o` in the app)."
        )
    notes.append(f"Kept from the saved model, since {name} no longer has them: {rows}.")
    return old[behind]


def _corrected(card: Card, old: pd.DataFrame, new: pd.DataFrame, same: SameRows) -> np.ndarray:
    """The old rows that come again with other values, under their id and at their time."""
    ids = [name for name, each in card.formats.items() if each.kind == "id" and name in new]
    for name in ids if same.old.mean() >= WHOLE_SHARE else []:
        by = list(dict.fromkeys([name, card.context.scheme.time or name]))
        ours, theirs = hashed(old[by], [name]), hashed(new[by], [name])
        if is_in(ours[same.old], theirs[same.new]).all():  # or each file counts its rows anew
            return ~same.old & is_in(ours, theirs[~same.new]) & old[name].notna().to_numpy()
    return np.zeros(len(old), dtype=bool)
