"""Which spellings of a key are one key."""

import pandas as pd
import pytest

from workbench.base.recipe import parse_recipe
from workbench.problem.loading import load_table


@pytest.mark.parametrize("in_capitals", ["rows.csv", "events.csv"])
def test_an_address_joins_in_any_letter_case(in_capitals):
    addresses = [f"person{k}@example.org" for k in range(30)]
    for name, copies in {"rows.csv": 2, "events.csv": 1}.items():
        keys = addresses * copies + ["person0@example.org"] * (3 - copies)
        if name == in_capitals:
            keys[0] = keys[0].upper()
        pd.DataFrame({"email": keys, "x": range(len(keys))}).to_csv(name, index=False)
    related = {"name": "events", "path": "events.csv", "on": {"email": "email"}}
    data = {"path": "rows.csv", "related": [related]}
    counts = load_table(parse_recipe({"format": 2, "data": data})).frame["events: count"]
    assert counts[[0, 30, 60]].tolist() == [3, 3, 3] and counts[1] == 1
