"""Running a graph in onnxruntime beside the model that it was made from."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import onnxruntime
import pandas as pd

from workbench.base import text
from workbench.base.columns import column_kind, sample_positions
from workbench.base.metrics import decide
from workbench.deploy.predictor import Predictor
from workbench.export.onnx.columns import feed_of
from workbench.export.onnx.convert import Progress, convert, members_of
from workbench.export.onnx.graph import UnconvertibleError, inside

# Of a probability, or as a share of how much the predictions vary. A sum of leaves is rounded to
# float32, which is a hundredth of this; a row that takes a wrong branch is far above it.
TOLERANCE = 1e-5
TRAINING_ROWS, GENERATED_ROWS = 2000, 500
CHANGED_SHARE = 0.05  # of the generated cells, for each way to be unusual


@dataclass(frozen=True)
class Comparison:
    """`undecided` rows are so near the line between two classes that rounding changed theirs."""

    rows: int
    difference: float
    undecided: int = 0


def trial_rows(training: pd.DataFrame) -> pd.DataFrame:
    """Some training rows, and generated ones whose cells are drawn from them one by one.

    A few of those cells are missing, or new: between two values, beyond them, or another level.
    """
    rng, generated = np.random.default_rng(0), {}
    for name, column in training.items():
        drawn = rng.integers(len(training), size=(2, GENERATED_ROWS))
        cells, others = (column.iloc[each].reset_index(drop=True) for each in drawn)
        missing, between, beyond = rng.random((3, GENERATED_ROWS)) < CHANGED_SHARE
        if (kind := column_kind(column)) == "number":
            cells = cells + (1.0 * others - cells).fillna(0) * (between / 2 - beyond)
        elif kind == "date":
            cells = cells.mask(between, cells + (others - cells) / 2)
        else:
            cells = cells.astype("str").mask(beyond, "A new level")
        generated[name] = cells.mask(missing)
    seen = training.iloc[sample_positions(len(training), TRAINING_ROWS, seed=0)]
    parts = feed_of(seen), feed_of(pd.DataFrame(generated))
    return pd.DataFrame(
        {name: np.vstack([each[name] for each in parts])[:, 0] for name in training}
    )


def _allowed(expected: np.ndarray) -> np.ndarray:
    """Not a share of their size alone, which for a year or a pressure would hide real faults."""
    known = np.nan_to_num(expected, posinf=0, neginf=0)
    away = np.abs(known - np.median(known, axis=0))
    away = np.maximum(away, away[:, :1])  # a bound carries the rounding of its prediction
    return TOLERANCE * (away + away.mean(axis=0)) + np.finfo(np.float32).eps * np.abs(known)


def compare(graph: bytes, predictor: Predictor, cells: pd.DataFrame) -> Comparison:
    """Refuse a graph that does not answer as the model does. Both are given the same cells."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    feed = {name: column.to_numpy()[:, None] for name, column in cells.items()}
    try:
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        *found, flagged = session.run(None, feed)
    except Exception as error:  # its errors share no other base
        raise UnconvertibleError(f"onnxruntime cannot run the graph ({error})") from error
    answers = predictor.answers(predictor.typed(cells)[0], {})
    if classes := predictor.card.classes:
        labels, numbers = found
        expected = np.column_stack([answers[f"proba_{label}"] for label in classes])
        allowed = np.full(expected.shape, TOLERANCE)
        codes = decide(numbers, predictor.threshold)
        wrong = labels != predictor.as_written(np.array(classes, object))[codes]
        undecided = int((codes != decide(expected, predictor.threshold)).sum())
    else:
        numbers, undecided = np.column_stack(found), 0
        expected = np.column_stack(list(answers.values())[: len(found)])
        allowed = _allowed(expected)
        wrong = np.zeros(len(cells), bool)
    is_same = (numbers == expected) | (np.isnan(numbers) & np.isnan(expected))
    differences = np.where(is_same, 0, np.abs(numbers - expected))
    wrong |= ~(differences <= allowed).all(axis=1) | (flagged != answers["out_of_domain"])
    if wrong.any():
        raise UnconvertibleError(
            f"the graph answers {wrong.sum():,} of {text.count(len(cells), 'row')} differently in "
            f"onnxruntime, by up to {text.number(differences.max(), 2)}"
        )
    return Comparison(len(cells), float(differences.max()), undecided)


def checked_graph(
    predictor: Predictor, cells: pd.DataFrame, progress: Progress = lambda share, message: None
) -> tuple[bytes, Comparison]:
    """The file's contents. If they fail the comparison, the refusal names the member at fault."""
    graph = convert(predictor, progress).SerializeToString()
    progress(1, "Running the graph in onnxruntime")
    try:
        return graph, compare(graph, predictor, cells)
    except UnconvertibleError:
        members = members_of(blend := copy(predictor.estimator[-1]))
        for name, member in members.items() if len(members) > 1 else ():
            blend.estimators, blend.estimators_, blend.weights = [(name, member)], [member], None
            alone = replace(predictor, estimator=predictor.estimator[:-1].with_model(blend))
            with inside(f"the model `{name}`"):
                checked_graph(alone, cells)
        raise
