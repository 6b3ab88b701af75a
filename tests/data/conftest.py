import pytest

from workbench.base.read_options import ReadOptions
from workbench.sources.read import read_table


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """A file with this text or these bytes, in a folder of its own."""

    def write(content, name="table.csv"):
        path = tmp_path_factory.mktemp("file") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read(written):
    return lambda content, name="table.csv", **options: read_table(
        written(content, name), ReadOptions(**options)
    )


@pytest.fixture(scope="session")
def cells():
    """A frame as plain lists, with None for a missing value and dates as text."""

    def plain(frame):
        dates = {name: frame[name].astype(str) for name in frame.select_dtypes("datetime")}
        return frame.assign(**dates).astype(object).where(frame.notna(), None).to_dict("list")

    return plain
