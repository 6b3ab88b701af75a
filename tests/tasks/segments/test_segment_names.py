"""Names follow their segments from one race to the next, or are not used."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench

CENTRES = {"Big spenders": (900, 5), "Browsers": (10, 60), "Sleepers": (10, 2), "": (500, 120)}
NAMES = {"1": "Big spenders", "2": "Browsers", "3": "Sleepers"}
TYPICAL = pd.DataFrame(CENTRES.values(), columns=["spend", "visits"])
KMEANS = {"goal.task": "clustering", "models.names": ["kmeans"], "clustering.scale": False}

pytestmark = pytest.mark.filterwarnings("ignore:.*has changed")


def run(sizes, **settings):
    rows = TYPICAL.loc[TYPICAL.index.repeat(sizes)]
    (rows + np.random.default_rng(0).normal(0, 0.5, rows.shape)).to_csv("t.csv", index=False)
    k = {"clustering.k": int(np.count_nonzero(sizes))}
    return workbench.run("t.csv", "p", settings=KMEANS | k | settings).predict(TYPICAL).prediction


@pytest.mark.parametrize("named_at_first", [True, False])
def test_names_stay_with_their_rows_as_the_sizes_change(named_at_first):
    named = {"clustering.names": NAMES}
    run([60, 40, 20, 0], **(named if named_at_first else {}))
    assert run([60, 40, 20, 0], **named)[:3].tolist() == list(NAMES.values())
    assert run([60, 80, 150, 0], **named)[:3].tolist() == list(NAMES.values())
    assert run([60, 200, 150, 300], **named).tolist() == [*NAMES.values(), "Segment 4"]
    refitted = workbench.run("p", refit=True).predict(TYPICAL).prediction
    assert refitted.tolist() == [*NAMES.values(), "Segment 4"]


def test_a_segment_that_has_gone_leaves_its_name_to_no_other():
    run([60, 40, 20, 0], **{"clustering.names": NAMES})
    found = run([0, 40, 20, 90], **{"clustering.names": NAMES})
    assert found[1:].tolist() == ["Browsers", "Sleepers", "Segment 4"]


def test_names_are_not_used_if_the_segments_that_had_them_are_unknown():
    run([60, 40, 20, 0], **{"clustering.names": NAMES})
    shutil.move(next(Path("p/runs/1").glob("*.segments.parquet")), "elsewhere")
    assert not set(run([60, 80, 150, 0], **{"clustering.names": NAMES})) & set(NAMES.values())


def test_without_names_segments_are_numbered_by_size():
    run([60, 40, 20, 0])
    assert run([60, 80, 150, 0])[:3].tolist() == ["Segment 3", "Segment 2", "Segment 1"]
