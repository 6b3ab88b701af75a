import csv
import io

import openpyxl
import pytest

from workbench.base.read_options import ReadOptions
from workbench.sources.batches import apply_formats, read_batches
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
def as_csv():
    def save(rows, sep=","):
        text = io.StringIO()
        csv.writer(text, delimiter=sep).writerows(rows)
        return text.getvalue()

    return save


@pytest.fixture(scope="session")
def as_xlsx():
    """Rows as a workbook's bytes, with ranges `merged`, and number `formats` by column letter."""

    def save(rows, merged=(), **formats):
        book, saved = openpyxl.Workbook(), io.BytesIO()
        for row in rows:
            book.active.append(row)
        for letter, format in formats.items():
            for cell in book.active[letter]:
                cell.number_format = format
        for span in merged:
            book.active.merge_cells(span)
        book.save(saved)
        return saved.getvalue()

    return save


@pytest.fixture(scope="session")
def predicted(written):
    """A new file's values, as a model with these formats reads them."""

    def read(formats, content, name="new"):
        (batch,) = read_batches(written(content, name), ReadOptions(), list(formats))
        return apply_formats(batch, formats)[0]

    return read


@pytest.fixture(scope="session")
def cells():
    """A frame as plain lists, with None for a missing value and dates as text."""

    def plain(frame):
        dates = {name: frame[name].astype(str) for name in frame.select_dtypes("datetime")}
        return frame.assign(**dates).astype(object).where(frame.notna(), None).to_dict("list")

    return plain
