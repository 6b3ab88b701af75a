"""What `workbench run` says of a clustering."""

from pathlib import Path

import pandas as pd
import pytest

import sample_data
import workbench


def test_run_lists_the_segments_that_predict_gives(cli):
    table = Path(sample_data.__file__).with_name("shoppers.csv")
    printed = cli("run", table, "--task", "clustering", "--models", "kmeans", "--out", "p").stdout
    segments = cli("run", "p", "--json").json["segments"]
    given = workbench.load("p").predict(pd.read_csv(table))["prediction"]
    shares = given.value_counts(normalize=True).to_dict()
    assert {each["name"]: each["share"] for each in segments} == pytest.approx(shares)
    assert all(each["summary"] in printed for each in segments)
