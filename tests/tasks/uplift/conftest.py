import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def offers():
    """Generated: a coupon, drawn by lot, adds `gain` to what members spend and 1 for the rest."""

    def make(rows=900, gain=5.0, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "age": rng.integers(18, 80, rows),
                "member": rng.choice(["yes", "no"], rows),
                "town": rng.choice(["north", "south", "east"], rows),
                "offer": rng.choice(["coupon", "no offer"], rows),
            }
        )
        effect = np.where(frame["member"] == "yes", gain, 1.0) * (frame["offer"] == "coupon")
        return frame.assign(spend=(frame["age"] / 10 + effect + rng.normal(size=rows)).round(2))

    return make


@pytest.fixture(scope="session")
def treated_run(make_run):
    def make(frame, changes=None):
        keys = {"goal.target": "spend", "goal.treatment": "offer", "models.names": ["dr_linear"]}
        return make_run(frame, keys | (changes or {}))

    return make
