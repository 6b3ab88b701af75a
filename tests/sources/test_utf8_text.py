"""Bytes that are passed through are the text that Python would decode."""

import gzip
import random

import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import ReadOptions
from workbench.sources.read import read_table
from workbench.sources.utf8_text import Utf8Text, utf8_blocks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("endings", [["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
def test_blocks_and_lines_in_any_order_give_the_decoded_text(tmp_path, encoding, endings):
    rng = random.Random(0)
    lines = ["".join(rng.choices('ab,"é室 ', k=rng.randrange(9))) for _ in range(300)]
    # The start decides whether bytes are passed through, and the mixed endings come after it.
    start = f"name,city{endings[0]}" * 7000
    written = start + "".join(line + rng.choice(endings) for line in lines) + "last"
    (plain := tmp_path / "a.csv").write_bytes(written.encode(encoding))
    (packed := tmp_path / "a.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    for path, size in ((plain, 7), (packed, 100)):
        text, found = Utf8Text(utf8_blocks(path, encoding, size)), []
        while part := text.line() if rng.random() < 0.5 else text.block().decode():
            found.append(part)
        assert "".join(found).removeprefix("\ufeff") == plain.read_text(encoding)
        assert all(part.endswith("\n") for part in found[:-1])


@pytest.mark.parametrize(("encoding", "cell"), [("utf-8", b"\xe9"), ("ascii", "é".encode())])
def test_a_late_byte_that_is_not_of_the_encoding_is_refused(tmp_path, encoding, cell):
    path = tmp_path / "a.csv"
    path.write_bytes(b"n,city\n" + b"1234567,Lyon\n" * 30_000 + b"2,Orl" + cell + b"ans\n")
    with pytest.raises(WorkbenchError, match="cannot be read as text"):
        read_table(path, ReadOptions(encoding=encoding))
