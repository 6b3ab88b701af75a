"""Finding the table in a file: encodings, separators, headers, footers and damage."""

import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.read_options import overriding
from workbench.sources import containers as source
from workbench.sources import delimited
from workbench.sources.read import read_table

HEADER, BODY = "city,mass,n\n", "Oslo,1.5,10\nRome,2.5,20\nLyon,4.25,30\n"
TABLE = {"city": ["Oslo", "Rome", "Lyon"], "mass": [1.5, 2.5, 4.25], "n": [10, 20, 30]}
PLAIN = HEADER + BODY


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (PLAIN.replace(",", ";"), "semicolons"),
        (PLAIN.replace(",", "\t"), "tabs"),
        (PLAIN.replace(",", "|"), "bars"),
        (PLAIN.replace(",", "   "), "spaces"),
        ("sep=;\n" + PLAIN.replace(",", ";"), "Skipped 1 row"),
        (PLAIN.replace(",", " , "), None),
        (PLAIN.replace("\n", "\r\n"), None),
        (PLAIN.replace("\n", "\r\r\n"), None),
        (PLAIN.replace("\n", "\r").rstrip(), None),
        ("\ufeff" + PLAIN.replace("mass", '"mass\t"'), None),
        ("Sales report\n\n" + PLAIN, "Skipped 2 rows"),
        ("Sales report,,\nExported,2024-01-05,\n,,\n" + PLAIN, "Skipped 3 rows"),
        ("# made, by, some, tool\n" + PLAIN, "Skipped 1 row"),
        (HEADER + ",kg,(count)\n" + BODY, "row of units"),
        (PLAIN + "Total,8.25,60\n", "1 footer row"),
        (PLAIN + "\nSource: the registry\n", "1 footer row"),
        (PLAIN + ",,\n,,\n", "2 empty rows"),
        (PLAIN.replace("\n", ",\n"), "1 column with no name"),
        (PLAIN.replace("Rome", HEADER + "Rome"), "1 repeat of the header"),
        (PLAIN.replace("Rome", "Rome\0\0"), "2 NUL bytes"),
    ],
)
def test_a_table_is_found_however_it_is_laid_out_and_a_note_says_how(read, cells, text, note):
    table = read(text)
    assert cells(table.frame) == TABLE
    assert note in " ".join(table.notes) if note else not table.notes
    assert "fewer than" not in " ".join(table.notes)
    again = read_table(table.path, table.options)
    assert (cells(again.frame), again.options, again.notes) == (TABLE, table.options, table.notes)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("a,a,y\n1,2,3\n", ["a", "a_2", "y"], 1),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], 1),
        ("a[0],b:c,rate [/h],年龄\n1,2,3,4\n", ["a[0]", "b:c", "rate [/h]", "年龄"], 1),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", ["column_1", "column_2", "column_3"], 2),
        ("28,7;1\n3,5;2\n", ["column_1", "column_2"], 2),
        ('18.0   8   30\t"a b"\n15.0   8   35\t"c d"\n', [f"column_{n}" for n in range(1, 5)], 2),
        ("2019,2020,2021\n1.5,2,3\n4,5,6\n", ["2019", "2020", "2021"], 2),
        ("1,2,3,class\n.5,.2,.1,a\n.3,.9,.2,b\n", ["1", "2", "3", "class"], 2),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        ("Jan-24,Q1 2024\n1,2\n4,5\n", ["Jan-24", "Q1 2024"], 2),
        ("sales 2023,top-10\n1,2\n4,5\n", ["sales 2023", "top-10"], 2),
        ("name,city\nBob,Oslo\nAnn,Rome\n", ["name", "city"], 2),
        ("a,b\nr1,1,2\nr2,3,4\n", ["column_1", "a", "b"], 2),
        ("firm,staff\nShell,10\nBP,20\nTotal,15\n", ["firm", "staff"], 3),
        ("size,n\nm,1\ns,2\nl,3\nm,4\n", ["size", "n"], 4),
    ],
)
def test_names_and_data_are_told_apart(read, text, names, rows):
    frame = read(text).frame
    assert (list(frame), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("utf-8", "Zürich 年"),
        ("utf-8-sig", "Zürich"),
        ("utf-16", "Zürich 年"),
        ("cp1252", "Température (°C)"),
        ("gb18030", "武汉市洪山区光谷"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_an_encoding_is_detected_however_late_it_shows(read, encoding, word, plain_rows):
    text = "place,n\n" + "Oslo,1\n" * plain_rows + f"{word},2\n" * 5
    assert read(text.encode(encoding)).frame["place"].iloc[-1] == word


def test_another_encoding_can_be_given(read):
    assert read("a,b\nМосква,1\n".encode("cp1251"), encoding="cp1251").frame["a"][0] == "Москва"


def zipped(data, names=("table.csv",)):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return packed.getvalue()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped, zstd])
def test_a_packed_file_is_known_by_its_bytes(read, cells, pack):
    assert cells(read(pack(PLAIN.encode()), "no_suffix").frame) == TABLE


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "is empty"),
        (" \n\n", {}, "is empty"),
        (HEADER, {}, "no rows of data"),
        (PLAIN + "Bonn,1,2,3\n", {}, "Line 5 .* has 4 cells where the header has 3"),
        (PLAIN + '"Bonn,1,2\nRiga,1,2\n', {}, "Line 5 .* opens a quote"),
        ("<!DOCTYPE html><p>Not found", {}, "web page"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, {}, "binary data"),
        (gzip.compress(PLAIN.encode())[:-12], {}, "cut short"),
        (zipped(PLAIN, ["a.csv", "b.csv"]), {}, "holds `a.csv` and `b.csv`"),
        ("a\né\n".encode("cp1252"), {"encoding": "utf-8"}, "cannot be read as text"),
        (b"a\n\x81\n", {"encoding": "cp1252"}, "cannot be read as text. Give its encoding"),
        (PLAIN, {"encoding": "klingon"}, "not an encoding"),
        (PLAIN, {"sep": "::"}, "cannot be the separator"),
        (PLAIN, {"header_row": 9}, "Row 9 is empty"),
        (PLAIN, {"kinds": {"citty": "text"}}, "Did you mean `city`"),
        (",".join(["x"] * 20_001) + "\n1\n", {}, "20,001 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_read_gets_a_message_that_names_the_cause(
    read, content, options, cause
):
    with pytest.raises(WorkbenchError, match=cause):
        read(content, **options)


def test_what_is_no_file_is_refused(tmp_path):
    for path, cause in [(tmp_path, "is a folder"), (tmp_path / "gone.csv", "no file")]:
        with pytest.raises(WorkbenchError, match=cause):
            read_table(path)


def test_size_is_limited_before_and_after_unpacking(read, monkeypatch):
    large = (HEADER + BODY * 50_000).encode()
    monkeypatch.setattr(source, "FREE_EXPANSION", 10**5)
    with pytest.raises(WorkbenchError, match="unpacks to more than 200 times"):
        read(gzip.compress(large))
    monkeypatch.setattr(source, "MOST_BYTES", 10**6)
    with pytest.raises(WorkbenchError, match="more than 1 MB"):
        read(large)


def test_short_rows_and_a_lone_column_are_reported(read):
    assert "first on line 3" in read("a,b,c\n1,2,3\n4,5\n6,7,8\n").notes[0]
    assert "one column only" in read("a^b\n1^2\n").notes[0]


def test_a_cell_with_line_breaks_may_cross_blocks(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1)
    notes = [f"note {n}" if n < 3000 else f'line, "one"\n\nline {n}' for n in range(6000)]
    rows = ['{},"{}"\n'.format(n, note.replace('"', '""')) for n, note in enumerate(notes)]
    assert read("n,note\n" + "".join(rows)).frame["note"].tolist() == notes


def test_an_override_unsettles_only_what_followed_from_it():
    assert overriding("decimal", ",") == {"decimal": ","}
    changes = overriding("sep", ";")
    assert changes["header_row"] is changes["kinds"] is None and "encoding" not in changes


@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        ("Bob,Oslo\nAnn,Rome\nEve,Lyon\n", True),
        ("good film,pos\n" + "".join(f"take {n},pos\ncut {n},neg\n" for n in range(9)), True),
        ("review,label\n" + "".join(f"take {n},pos\ncut {n},neg\n" for n in range(9)), False),
        (PLAIN, False),
    ],
)
def test_a_header_that_may_be_a_row_of_text_gets_a_note(read, text, doubtful):
    assert ("is taken as the header" in " ".join(read(text).notes)) == doubtful
    assert len(read(text, header_row=0).frame) == text.count("\n")
