import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import rankdata

from workbench.estimators.boosting import centred_ranks

CELLS = st.sampled_from([0, 1, 1, -2.5, np.nan, np.inf])


@settings(max_examples=150)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=7), elements=CELLS))
def test_flags_constants_and_numbers_all_get_scipys_ranks(matrix):
    found = centred_ranks(matrix)
    assert found.shape == matrix.shape and found.dtype == np.float32
    for column, ranks in zip(matrix.T, found.T, strict=True):
        known, expected = ~np.isnan(column), np.zeros(len(column))
        expected[known] = rankdata(column[known]) - (known.sum() + 1) / 2
        np.testing.assert_allclose(ranks, expected / (np.linalg.norm(expected) or 1), atol=1e-6)
