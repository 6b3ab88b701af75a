"""The commands of docs/shape.md run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd

import sample_data

PAGE = (Path(__file__).parents[2] / "docs/shape.md").read_text(encoding="utf-8")


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.S)[1]


def test_the_page_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(sample_data.__file__).with_name("penguins.csv"), tmp_path)
    penguins = pd.read_csv("penguins.csv")
    for command in block("sh").splitlines():
        done = cli(*shlex.split(command)[1:])
        assert done.exit_code == 0, done.stderr
    counts = pd.read_excel("counts.xlsx", index_col="species", engine="calamine")
    assert (counts.to_numpy() == pd.crosstab(penguins["species"], penguins["year"])).all(axis=None)
    assert (pd.read_csv("species.csv")["prediction"] == penguins["species"]).mean() > 0.95
    assert list(pd.read_parquet("table.parquet")) == [*penguins, "ratio"]
    exec(block("python"), names := {})
    expected = penguins.groupby("species")["body_mass_g"].mean()
    assert names["means"]["mass"].round(6).tolist() == expected.round(6).tolist()
