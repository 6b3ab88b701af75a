"""A seeded share of the draws. `python -m tests.together` goes on for as long as asked."""

import pytest

from tests.together.draws import TARGETS, draw
from tests.together.properties import hold

SEEDS = range(349, 361)  # twelve in a row that cover every feature, and are not refused


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_property_holds(seed, postgres):
    assert "folder agreed" in hold(seed, lambda: postgres)


def test_the_seeds_cover_every_kind_of_target_and_each_feature():
    drawn = [draw(seed) for seed in SEEDS]
    assert {each.target for each in drawn} == set(TARGETS)
    roles = ("group", "time", "weight", "exposure")
    for feature in (*roles, "related", "sample", "lone_level", "queries"):
        assert any(getattr(each, feature) for each in drawn), feature
