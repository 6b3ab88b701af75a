"""ARFF, Stata, SPSS, SAS and archives, and backslashes in CSV."""

import gzip
import io
import subprocess
import sys
import zipfile

import pandas as pd
import pyreadstat
import pytest

from workbench.base.errors import WorkbenchError
from workbench.sources import delimited

FRAME = pd.DataFrame(
    {
        "AGE": [76, 56, 60],
        "SPEND": [21.3, None, 330.74],
        "PLAN": ["plus", "", "max"],
        "DAY": pd.to_datetime(["2024-01-31", "1950-02-01", None]),
    }
)
PLAIN = FRAME.to_csv(index=False)
ARFF = """% generated
@RELATION\tcustomers

@ATTRIBUTE\tAGE\tINTEGER
@attribute 'SPEND' real [0,400]
@attribute PLAN string
@attribute DAY date "yyyy-MM-dd"
@data
76, 21.3, 'plus', 2024-01-31
% a remark
56,?,?,"1950-02-01"
{0 60, 1 330.74, 2 max, 3 ?}
"""


@pytest.fixture
def saved(tmp_path):
    def save(kind, frame=FRAME, **settings):
        getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / kind, **settings)
        return (tmp_path / kind).read_bytes()

    return save


def stata(version):
    FRAME.astype({"SPEND": "float32"}).to_stata(
        file := io.BytesIO(), write_index=False, version=version
    )
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"a": data})])
def test_every_format_gives_the_same_table_packed_or_not(read, predicted, saved, as_xlsx, pack):
    expected = read(PLAIN)
    files = [saved(kind) for kind in ("dta", "sav", "por", "xport")]
    files += [saved("sav", compress=True), saved("xport", file_format_version=5)]
    files += [stata(114), stata(118), ARFF.encode(), FRAME.to_parquet()]
    files += [
        as_xlsx([list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).values.tolist()])
    ]
    for content in map(pack, files):
        pd.testing.assert_frame_equal(read(content, "no_suffix").frame, expected.frame)
        pd.testing.assert_frame_equal(predicted(expected.formats, content), expected.frame)


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_codes_become_their_labels_if_all_have_one(read, predicted, saved, cells, kind):
    labels = {"sex": {1: "man", 2: "woman"}, "mood": {1: "low", 9: "high"}}
    frame = pd.DataFrame({"sex": [1, 2, None], "mood": [1, 5, 9]})
    table = read(saved(kind, frame, variable_value_labels=labels))
    assert cells(table.frame) == {"sex": ["man", "woman", None], "mood": [1, 5, 9]}
    assert "`sex`" in table.notes[0] and "`9 = high`" in table.notes[1]
    new = saved(kind, pd.DataFrame({"sex": [2, 3], "mood": [9, 1]}), variable_value_labels=labels)
    assert cells(predicted(table.formats, new)) == {"sex": ["woman", "3"], "mood": [9, 1]}
    by_code = read(frame.to_csv(index=False), kinds={"sex": "categorical"})
    assert predicted(by_code.formats, new)["sex"][0] == "2.0"


def test_spss_has_missing_codes_and_long_times(read, saved, cells):
    frame = pd.DataFrame({"age": [30, 99], "took": [1800, 90_000]})
    content = saved("sav", frame, missing_ranges={"age": [99]}, variable_format={"took": "TIME8"})
    assert cells(read(content).frame) == {"age": [30, None], "took": [0.5, 25]}


def test_arff_says_which_numbers_are_categories(read, cells):
    table = read("@relation r\n@attribute a {1,2,3}\n@attribute b numeric\n@data\n{0 3}\n{1 5}\n")
    assert cells(table.frame) == {"a": ["3", "1"], "b": [0, 5]}


@pytest.mark.parametrize("row", ["1,2", "1,2%,3,4,5", "1,'open,3,4"])
def test_a_bad_line_of_arff_is_named(read, row):
    with pytest.raises(WorkbenchError, match=r"table.csv as ARFF.*line 13"):
        read(ARFF + row)


@pytest.mark.parametrize(("kind", "program"), [("dta", "Stata"), ("sav", "SPSS"), ("xport", "SAS")])
def test_a_file_that_is_cut_short_is_named(read, saved, kind, program):
    with pytest.raises(WorkbenchError, match=f"table.csv as a {program} file"):
        read(saved(kind)[:300])


def test_a_sas_data_set_is_known_by_its_bytes(read):
    with pytest.raises(WorkbenchError, match="as a SAS file"):
        read(bytes(12) + b"\xc2\xea\x81\x60" + bytes(99))


@pytest.mark.parametrize(
    "other", ["README.txt", "LICENSE", "docs/guide.pdf", "Metadata_Country.csv", "liesmich.txt"]
)
def test_an_archives_paperwork_is_left_out_with_a_note(read, other):
    table = read(zipped({other: "About it.", "data/rows.csv": PLAIN, "__MACOSX/._rows.csv": "x"}))
    assert table.frame.shape == (3, 4) and f"left out `{other}`" in table.notes[0]


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize(
    ("spelt", "text"),
    [
        (r'"the \"big\" one"', 'the "big" one'),
        (r'"lid 12\"| blue"', 'lid 12"| blue'),
        (r'"C:\new \"a\" \\"', 'C:\\new "a" \\'),
        (r"red\| blue", "red| blue"),
        (r'"C:\dir\"', "C:\\dir\\"),
        (r'"{""a"": ""b\""c""}"', r'{"a": "b\"c"}'),
        ("C:\\dir\\", "C:\\dir\\"),
    ],
)
@pytest.mark.parametrize("plain_rows", [2, 3000])
def test_a_backslash_escapes_only_where_the_rows_need_it(
    read, monkeypatch, sep, spelt, text, plain_rows
):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 1)
    monkeypatch.setattr(delimited, "HEAD_SIZE", 2**10)
    content = "n|item|price\n" + '5|"plain box"|22\n' * plain_rows + f"6|{spelt}|\\N\n" * 2
    frame = read(content.replace("|", sep)).frame
    assert frame["item"].tolist() == ["plain box"] * plain_rows + [text.replace("|", sep)] * 2
    assert frame["price"].count() == plain_rows


def test_a_csv_loads_no_library_of_another_format(written):
    code = (
        "import sys; from workbench.sources.read import read_table; read_table(sys.argv[1]); "
        "sys.exit(bool({'arff', 'openpyxl', 'pyreadstat', 'xlrd'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code, written(PLAIN)], check=True)
