import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screens.ascii import TO_ASCII
from screens.dialogs.ask import parse_number
from screens.dialogs.choose import Choose
from screens.style import STRONG, fitted, line, message, styled, verbatim
from screens.widgets.cells import Column, begin_alike, both_ends, column_widths, plain_value
from screens.widgets.plot import draw_bars, draw_chart
from tests.conftest import SAMPLES
from workbench.base.chart import Bars, Chart, Series
from workbench.base.errors import WorkbenchError


def plain(lines):
    return [each.plain for each in lines]


def test_bars_are_as_long_as_their_values():
    lines = plain(draw_bars(Bars(labels=["a", "年龄", "[/]"], values=[3, 1, 2]), 67, 5))
    assert [each.count("█") for each in lines] == [60, 20, 40]
    assert {styled(each).cell_len for each in lines} == {67}


def test_long_names_that_differ_at_the_end_still_do_when_cut():
    assert begin_alike([["a_long_name_1"], ["a_long_name_2"]], 0, 10)
    assert not begin_alike([["ann@example.com"], ["bob@example.com"]], 0, 10)
    assert both_ends("Naive_Bayes_Classifier_mon_1", 15) == "Naive_Bay…mon_1"
    assert both_ends("a sentence is cut at its end", 15) == "a sentence is cut at its end"


def test_a_negative_bar_lies_left_of_zero():
    up, down = plain(draw_bars(Bars(labels=["a", "b"], values=[3, -1]), 50, 5))
    assert down.rindex("█") < up.index("█") and 2.5 < up.count("█") / down.count("█") < 3.5


def test_a_histogram_is_as_tall_as_its_counts():
    lines = plain(draw_chart(Chart(series=[Series(kind="bars", x=[0, 1, 2], y=[3, 1, 2])]), 62, 33))
    heights = [sum(line[column] == "█" for line in lines) for column in (12, 32, 52)]
    assert np.divide(heights, heights[0]) == pytest.approx([1, 1 / 3, 2 / 3], abs=0.05)


@given(
    st.lists(st.tuples(st.floats(), st.floats()), max_size=6),
    st.sampled_from(["line", "points", "marked", "bars", "guide"]),
    st.text(max_size=90),
    st.integers(1, 90),
    st.integers(1, 20),
)
def test_any_chart_draws_within_its_room(points, kind, label, width, height):
    series = Series(kind=kind, x=[x for x, _ in points], y=[y for _, y in points], label=label)
    lines = draw_chart(Chart(series=[series], x_label=label, y_label=label), width, height)
    assert len(lines) <= height and not any("\x1b" in line for line in plain(lines))


def test_a_plot_has_an_ascii_form():
    series = [Series(kind=kind, x=[0, 1, 2], y=[1, 3, 2], label=kind) for kind in ("bars", "line")]
    drawn = "".join(plain(draw_chart(Chart(series=series, x_label="x", y_label="y"), 60, 12)))
    assert not drawn.isascii() and drawn.translate(TO_ASCII).isascii()


@given(st.text("a年\n\x1b[/] ", max_size=40), st.integers(1, 30))
def test_fitted_text_is_exactly_as_wide_as_asked(text, width):
    assert fitted(styled(text), width).cell_len == width


def test_long_text_gives_way_to_numbers():
    widths = column_widths([Column("name"), Column("score", True)], [["x" * 200, 1234.5]], 40)
    assert widths == [33, 5]


@pytest.mark.parametrize("cell", ["=1+1", "+cmd", "-x", "@a"])
def test_a_saved_cell_is_never_a_formula(cell):
    assert plain_value(cell) == f"'{cell}"
    assert plain_value("-1.5") == "-1.5"


@pytest.mark.parametrize(
    ("typed", "value"),
    [("0.2", 0.2), ("0,2", 0.2), ("20%", 0.2), ("1,000", 1000), ("0,125", 0.125)],
)
def test_numbers_are_read_as_people_type_them(typed, value):
    assert parse_number(typed) == value


@pytest.mark.parametrize("typed", ["", "nan", "inf", "1e999", "ten"])
def test_anything_else_is_refused(typed):
    with pytest.raises(WorkbenchError, match="not a number"):
        parse_number(typed)


@pytest.mark.parametrize("height", range(5, 12))
@pytest.mark.parametrize("ends", [(1, 948), (0.0152, 0.985), (-987, -13)])
def test_even_a_short_axis_has_round_ticks(ends, height):
    lines = plain(draw_chart(Chart(series=[Series(kind="line", x=[0, 1], y=ends)]), 60, height))
    ticks = [line.split("┤")[0] for line in lines if "┤" in line]
    assert len(ticks) >= 2 and all(len(tick.strip(" -0.")) <= 1 for tick in ticks)


def test_a_name_is_bold_in_a_message_and_the_users_own_backticks_stay():
    said = message(line("`a b` is in ", verbatim("`a b` > `c`"), ", as `c` is. A lone ` stays."))
    assert said.plain == "a b is in `a b` > `c`, as c is. A lone ` stays."
    assert [said.plain[s.start : s.end] for s in said.spans if s.style == STRONG] == ["a b", "c"]


async def test_a_dialog_loses_no_double_width_character_and_shows_in_full_what_it_cuts(open_app):
    async with open_app(shutil.copy(SAMPLES / "houses.csv", Path.cwd())) as app:
        texts = [" " * shift + "北京上海" * 7 for shift in (0, 1)]  # one straddles every edge
        app.app.open(Choose("Cities", [*texts, "long " * 20 + "end"], print))
        await app.settle()
        assert app.text.count("北京上海" * 7) == 2 and "end" not in app.text
        await app.press("end", "ctrl+f")
        assert "long end" in app.text
        await app.press("escape", "escape")
        assert "Target" in app.text
