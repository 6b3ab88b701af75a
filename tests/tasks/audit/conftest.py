import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def scored():
    """Generated customers, with their true chance of leaving as `p`."""

    def make(rows=400, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "age": rng.integers(18, 80, rows),
                "bill": rng.normal(60, 20, rows).round(2),
                "plan": rng.choice(["basic", "plus", "max"], rows),
            }
        )
        p = expit((frame.bill - 70) / 15 - (frame.age - 50) / 20).round(4).clip(1e-4, 1 - 1e-4)
        return frame.assign(left=np.where(rng.random(rows) < p, "yes", "no"), p=p)

    return make
