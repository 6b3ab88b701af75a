"""A seeded share of the draws, with a treatment."""

import pytest

from tests.together.uplift import hold_with_a_treatment


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", [349])
def test_every_property_holds_with_a_treatment(seed, postgres):
    assert "uplift found whom it helps" in hold_with_a_treatment(seed, lambda: postgres)
