import csv
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from workbench.base.file_kinds import CSV_FILE
from workbench.deploy import input_file as newfile
from workbench.deploy.destination import Destination
from workbench.deploy.json_rows import RecordReader, UnreadableCellError
from workbench.deploy.predict import Writing
from workbench.deploy.predictor import Predictor
from workbench.deploy.writer import write_csv
from workbench.evaluate.thresholds import threshold_for
from workbench.models.replay import Replay

FLAGS = ["out_of_domain", "out_of_domain_columns"]
INPUTS = ["size", "visits", "city", "postcode", "joined"]


def opened(context):
    return Predictor.open(context.project, context.recipe)


def test_classes_come_in_the_users_labels_beside_the_cells_verbatim(churn, generated, predict):
    new = generated(80, 1).astype(str).assign(size=lambda rows: rows["size"] + "0")
    out = predict(churn, new)
    assert list(out) == [*new, "prediction", "proba_no", "proba_yes", *FLAGS]
    assert_frame_equal(out[new.columns], new)
    chance = out.proba_yes.astype(float)
    np.testing.assert_allclose(chance + out.proba_no.astype(float), 1)
    assert list(out.prediction) == list(np.where(chance > 0.5, "yes", "no"))
    assert (out.prediction == new.churn).mean() > 0.75


@pytest.mark.parametrize("labels", [("False", "True"), ("0", "1"), ("07", "08")])
def test_labels_keep_their_spelling(labels, make_shipped, generated, predict):
    rows = generated(90)[["size", "churn"]]
    rows["churn"] = rows.churn.map(dict(zip(["no", "yes"], labels, strict=True)))
    out = predict(make_shipped(rows, {"goal.target": "churn"}), rows)
    assert set(out.prediction) == set(labels)
    assert {f"proba_{label}" for label in labels} <= set(out)


def test_intervals_cover_about_nine_in_ten_new_rows(spend, generated, predict):
    out = predict(spend, generated(1500, 2))[["spend", "prediction", "lower", "upper"]].astype(
        float
    )
    assert out.prediction.between(out.lower, out.upper).all()
    assert 0.84 < out.spend.between(out.lower, out.upper).mean() < 0.96


def test_columns_are_matched_by_name_and_rows_do_not_affect_each_other(spend, generated, predict):
    new = generated(250, 3)
    whole = predict(spend, new).prediction.astype(float)
    turned = predict(spend, new[INPUTS[::-1]].assign(extra=1)[::-1]).prediction.astype(float)
    np.testing.assert_allclose(turned[::-1], whole, rtol=1e-12)
    for row in (0, 7):
        alone = predict(spend, new.iloc[[row]]).prediction.astype(float)
        np.testing.assert_allclose(alone, whole[row], rtol=1e-12)


def test_a_missing_column_is_named_and_nothing_is_written(spend, generated, cli, tmp_path):
    generated(5).drop(columns="visits").to_csv("new.csv", index=False)
    result = cli("predict", spend.project.folder, "new.csv", "--out", "out.csv")
    assert result.exit_code == 2 and "`visits`" in result.stderr and "new.csv" in result.stderr
    assert not list(tmp_path.glob("*out.csv"))


@pytest.mark.parametrize("fixture", ["churn", "spend", "segments"])
def test_odd_cells_get_a_prediction_and_a_flag(fixture, request, generated, predict):
    context = request.getfixturevalue(fixture)
    odd = [
        ("size", "", "size"),
        ("city", "", "city"),
        ("city", "Lima", "city"),
        *(("size", cell, "size") for cell in ("inf", "-inf", "1e308", "1e999", "-5", "big")),
        ("visits", "9" * 400, "visits"),
    ]
    new = generated().head(1).astype(str).loc[[0] * len(odd)].reset_index(drop=True)
    for row, (column, cell, _) in enumerate(odd):
        new.loc[row, column] = cell
    out = predict(context, new)
    assert list(out.out_of_domain_columns) == [flagged for *_, flagged in odd]
    assert list(out.out_of_domain) == ["true" if flagged else "false" for *_, flagged in odd]
    assert out.prediction.ne("").all()
    assert np.isfinite(out.filter(regex="proba|lower|upper").astype(float)).all(axis=None)
    assert "Not readable" in predict.said


def test_dates_are_read_in_the_saved_order_even_when_they_fit_both(spend):
    cells = pd.DataFrame({name: ["1"] for name in INPUTS} | {"joined": ["03.01.2024"]})
    assert opened(spend).typed(cells)[0].joined[0] == pd.Timestamp("2024-01-03")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("new.xlsx", lambda rows, name: rows.to_excel(name, index=False)),
        ("new.parquet", lambda rows, name: rows.to_parquet(name)),
        ("new.jsonl", lambda rows, name: rows.to_json(name, orient="records", lines=True)),
        ("new.csv.gz", lambda rows, name: rows.to_csv(name, index=False)),
        ("new.txt", lambda rows, name: rows.to_csv(name, sep=";", index=False, encoding="utf-16")),
    ],
)
def test_every_kind_of_file_gives_the_same(name, write, spend, generated, predict, tmp_path):
    new = generated(30, 4)
    write(new, name)
    assert_frame_equal(
        predict(spend, tmp_path / name).iloc[:, -5:], predict(spend, new).iloc[:, -5:]
    )


def test_lines_that_are_no_rows_are_counted(spend, generated, predict, tmp_path):
    table = generated(5).to_csv(index=False)
    (tmp_path / "new.csv").write_text(f"Export of today\n{table}Source: generated\n")
    assert len(predict(spend, tmp_path / "new.csv")) == 5
    assert "Export of today" in predict.said and "Source: generated" in predict.said


def test_a_header_alone_gives_a_header_alone(churn, generated, predict):
    out = predict(churn, generated().head(0))
    assert out.empty and "proba_yes" in out


def test_a_submission_holds_the_id_and_the_target(churn, generated, predict):
    new = generated(20, 5).drop(columns="churn")
    out = predict(churn, new, "--submission", "customer_id")
    assert list(out) == ["customer_id", "churn"]
    assert list(out.customer_id) == list(new.customer_id)
    assert list(out.churn) == list(predict(churn, new).prediction)


def test_an_input_called_prediction_is_kept_aside(spend, generated, predict):
    out = predict(spend, generated(5).assign(prediction="mine"))
    assert set(out.input_prediction) == {"mine"} and "mine" not in set(out.prediction)


def test_formulas_are_verbatim_and_counted_unless_it_is_for_a_spreadsheet(
    spend, generated, predict
):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", " =A1", "=\n1"]
    harmless = ["-5", "+1.5e-3", "-", "-1,200.5", "a=b", "-12%"]
    new = generated(12).assign(note=formulas + harmless)
    assert list(predict(spend, new).note) == formulas + harmless
    assert "6 cells" in predict.said
    defused = predict(spend, new.rename(columns={"note": "=note"}), "--spreadsheet")
    assert list(defused["'=note"]) == [f"'{cell}" for cell in formulas] + harmless


def test_no_source_is_ever_overwritten(spend, generated, cli, copied, tmp_path):
    context = copied(spend)
    generated(5).to_csv("new.csv", index=False)
    (tmp_path / "link.csv").symlink_to(context.recipe.data.path)
    kept = [tmp_path / "new.csv", tmp_path / "link.csv", context.project.recipe_path]
    before = [path.read_bytes() for path in kept]
    for out in [*kept, tmp_path, tmp_path / "out.xlsx"]:
        assert cli("predict", context.project.folder, "new.csv", "--out", out).exit_code == 2
    assert [path.read_bytes() for path in kept] == before


def test_memory_follows_the_batch_and_not_the_file(spend, generated, monkeypatch, tmp_path):
    monkeypatch.setattr(newfile, "BATCH_CELLS", 1)
    predictor, peaks = opened(spend), []
    for copies in (3, 15):
        pd.concat([generated(1000)] * copies).to_csv("new.csv", index=False)
        tracemalloc.start()
        out = Destination(tmp_path / "out.csv", CSV_FILE, None, None)
        done = Writing(predictor, tmp_path / "new.csv").save(out)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    with (tmp_path / "out.csv").open() as file:
        assert done.rows == 15_000 == len(list(csv.reader(file))) - 1
    assert peaks[1] < 2.5 * peaks[0]


def test_history_crosses_batches_and_every_row_stays(make_shipped, predict, monkeypatch):
    monkeypatch.setattr(newfile, "BATCH_CELLS", 1)
    x = np.random.default_rng(0).normal(size=2500).round(3)
    rows = pd.DataFrame({"x": x, "y": np.roll(x, 1)})
    steps = [{"op": "lag", "columns": ["x"]}, {"op": "filter_rows", "where": "y < 1"}]
    out = predict(
        make_shipped(rows.head(300), {"goal.target": "y", "steps": steps[:1]}), rows[["x"]]
    )
    np.testing.assert_allclose(out.prediction.astype(float)[1:], rows.y[1:], atol=0.1)
    filtering = make_shipped(rows.head(300), {"goal.target": "y", "steps": steps[1:]})
    assert len(predict(filtering, rows)) == len(rows)


@pytest.mark.parametrize(
    "goal",
    [{"threshold": 0.1}, {"payoff": {"tp": 9, "fp": -1}}, {"payoff": {"tp": "visits", "fp": -2}}],
)
def test_a_later_threshold_or_payoff_needs_neither_refit_nor_table(
    goal, churn, copied, generated, predict
):
    context = copied(churn)
    recipe = context.recipe.edit({f"goal.{key}": value for key, value in goal.items()})
    context.project.save_recipe(recipe)
    replay = Replay.open(context, "1")
    threshold = threshold_for(recipe, replay.problem, replay.out_of_fold("linear"))
    context.table.path.unlink()
    out = predict(context, generated(200, 6))
    assert threshold < 0.4 and "changed" not in predict.said
    assert list(out.prediction == "yes") == list(out.proba_yes.astype(float) >= threshold)


def test_later_names_reach_the_segments(segments, copied, predict):
    context = copied(segments)
    before = predict(context, context.table.path).prediction
    context.project.save_recipe(context.recipe.edit({"clustering.names": {"1": "Regulars"}}))
    after = predict(context, context.table.path).prediction
    assert set(before) == {"Segment 1", "Segment 2", "Segment 3"}
    assert list(after) == list(before.replace("Segment 1", "Regulars"))


CELLS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=4)),
    st.sampled_from(["Oslo", " oslo", "02116", 2116, 10001.0, "NA", "", "1,200", "05.01.2024"]),
)


@pytest.fixture(scope="module")
def reader(spend):
    return RecordReader(opened(spend))


@given(column=st.sampled_from(INPUTS), cells=st.lists(CELLS, min_size=1, max_size=3))
def test_json_rows_are_read_as_a_files_cells_are(reader, column, cells):
    usual = {"size": 1.5, "visits": 3, "city": "Oslo", "postcode": "02116", "joined": None}
    records = [usual | {column: cell} for cell in cells]
    frame, unreadable = reader.predictor.typed(pd.DataFrame(records, dtype=object))
    try:
        answers = pd.DataFrame(reader.answers(records))
    except UnreadableCellError as error:
        assert error.column == column
        assert unreadable[column][error.row] or isinstance(cells[error.row], bool)
    else:
        expected = pd.DataFrame(reader.predictor.answers(frame, unreadable))
        assert_frame_equal(answers, expected, check_dtype=False)


@given(st.lists(st.tuples(st.text(), st.text(' ",\r\n\t=a')), min_size=1), st.sampled_from(",\t"))
def test_any_text_reads_back_from_the_csv(rows, sep):
    stream = io.StringIO(newline="")
    write_csv([{"a": [a for a, _ in rows], "b": [b for _, b in rows]}], stream, sep)
    stream.seek(0)
    assert list(map(tuple, csv.reader(stream, delimiter=sep))) == [("a", "b"), *rows]


def test_a_terminal_is_shown_control_characters_and_not_sent_them():
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    write_csv([{"a": ["\x1b[2J"], "b": [1.5]}], terminal)
    assert terminal.getvalue() == "a,b\n␛[2J,1.5\n"
