from pathlib import Path

import pytest

TEXT = "Shop report\n\nday;price;town;gap\n31.01.2024;1,5;\x1b[2J;\n01.02.2024;2,5;年;\n"


@pytest.fixture
def file():
    Path("shop.csv").write_text(TEXT, encoding="utf-8")
    return "shop.csv"


def test_json_has_the_rows_the_notes_and_each_column(cli, file):
    found = cli("profile", file, "--json").json
    keys = ("name", "kind", "missing", "distinct", "min", "max", "mean")
    assert [tuple(column[key] for key in keys) for column in found["columns"]] == [
        ("day", "datetime", 0, 2, "2024-01-31", "2024-02-01", "2024-01-31T12:00:00"),
        ("price", "numeric", 0, 2, 1.5, 2.5, 2),
        ("town", "categorical", 0, 2, None, None, None),
        ("gap", "empty", 2, 0, None, None, None),
    ]
    assert (found["rows"], found["options"]["header_row"]) == (2, 3)
    assert "Read decimal commas in `price`." in found["notes"]


def test_flags_overrule_the_reader(cli, file):
    flags = ["--header-row", 3, "--sep", ";", "--footer-rows", 1, "--kind", "price=text"]
    found = cli("profile", file, "--json", *flags).json
    assert (found["rows"], found["columns"][1]["kind"]) == (1, "text")


def test_people_get_a_table_the_notes_and_depth_on_request(cli, file):
    depth = ["--column", "price", "--column", "town", "--column", "day", "--correlations"]
    shown = cli("profile", file, *depth).stdout
    for part in ("2 rows × 4 columns", "Skipped 2 rows", "1.75 | 2 | 2.25", "Strongest pairs"):
        assert part in shown
    assert "␛[2J" in shown
    found = cli("profile", file, "--json", *depth).json
    assert found["details"][0]["numbers"]["mean"] == 2 and len(found["correlations"]) == 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--column", "prize"], "Did you mean `price`"),
        (["--kind", "price=money"], "money"),
        (["--header-row", -1], "header_row"),
        (["--sheet", "Sales"], "not a workbook"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, file, flags, cause):
    result = cli("profile", file, *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr and result.stderr.count("\n") == 1
