"""A streamed table is known by all of its bytes, which are not read again without need."""

import json
import math
import os
import shutil
from pathlib import Path

import pytest

from workbench.base.project import Project
from workbench.base.read_options import ReadOptions
from workbench.base.recipe import parse_recipe
from workbench.problem.loading import load_table
from workbench.saved.spot_digests import as_recorded, is_digest_of, spot_digest
from workbench.sources import fingerprint
from workbench.sources.scan import Scan


def scan(name="t.csv"):
    return Scan(Path(name), ReadOptions())


def correct_in_place():
    before = Path("t.csv").stat()
    Path("t.csv").write_bytes(Path("t.csv").read_bytes().replace(b"\n15000,0\n", b"\n15000,9\n"))
    os.utime("t.csv", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(autouse=True)
def table(monkeypatch):
    """With its middle between the blocks of a spot digest."""
    monkeypatch.setattr("workbench.saved.spot_digests.SPOT_BLOCKS", 2)
    Path("t.csv").write_text("x,y\n" + "".join(f"{n},{n % 3}\n" for n in range(30_000)))


def test_a_correction_at_the_same_length_is_another_table():
    recipe = parse_recipe({"format": 2, "data": {"path": "t.csv", "sample": 30_000}})
    project = Project(Path("p"))
    before = load_table(recipe, project)
    correct_in_place()
    after = load_table(recipe, project)
    assert after.digest != before.digest and (before.frame.y.max(), after.frame.y.max()) == (2, 9)


def test_a_copy_is_the_same_table_and_an_untouched_one_is_not_read(monkeypatch):
    monkeypatch.setattr(fingerprint, "CLOCK_TICK", -math.inf)
    assert scan().fingerprint(at_once=True) == ""
    digest = scan().fingerprint()
    assert scan(shutil.copy("t.csv", "copy.csv")).fingerprint() == digest
    monkeypatch.setattr(fingerprint, "file_digest", lambda path: pytest.fail("It was read."))
    assert scan().fingerprint() == scan().fingerprint(at_once=True) == digest


def test_a_run_that_recorded_a_spot_digest_is_fresh_until_the_table_changes():
    spot = spot_digest(scan())
    Project(Path("p")).lock("a test").release()
    Path("p/runs/1").mkdir(parents=True)
    Path("p/runs/1/manifest.json").write_text(json.dumps({"digest": spot}))
    assert as_recorded(scan().fingerprint(), scan(), Project(Path("p"))) == spot
    assert is_digest_of(spot, scan())
    correct_in_place()
    assert spot_digest(scan()) == spot
    assert as_recorded(scan().fingerprint(), scan(), Project(Path("p"))) != spot
