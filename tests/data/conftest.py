import pytest

from workbench.sources.read import read_table


@pytest.fixture
def read(tmp_path):
    def table_of(text):
        path = tmp_path / "table.csv"
        path.write_text(text, encoding="utf-8")
        return read_table(path)

    return table_of
