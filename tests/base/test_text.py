import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.base import text


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_safe_text_has_no_control_character_and_loses_none(given_text):
    shown = text.safe(given_text)
    assert len(shown) == len(given_text)
    assert not {unicodedata.category(each) for each in shown} & {"Cc", "Zl", "Zp"}


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_a_number_reads_back_to_three_digits(value):
    assert float(text.number(value).replace(",", "")) == pytest.approx(value, rel=0.006)


@pytest.mark.parametrize("share", [1e-9, 0.0004, 0.004, 0.996, 0.99999])
def test_a_share_is_never_rounded_to_none_or_all(share):
    assert text.percent(share) not in ("0%", "0.0%", "100%", "100.0%")
