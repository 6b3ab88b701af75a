import re
import subprocess
import sys
from html.parser import HTMLParser
from math import inf, nan
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from workbench.base.chart import Bars, Chart, Series
from workbench.evaluate.holdout_ledger import models_scored
from workbench.evaluate.scores import HOLDOUT
from workbench.export.report.page import TEMPLATES

figure = TEMPLATES.get_template("macros.html").module.figure


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += "".join(f"{word} " for word in data.split())

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@pytest.fixture
def report(cli):
    def run(context):
        assert cli("export", context.project.folder, "--report", "r.html").exit_code == 0
        return Page(Path("r.html").read_text(encoding="utf-8"))

    return run


def test_it_has_every_part_and_reveals_no_holdout(spend, copied, report):
    context = copied(spend)
    page = report(context)
    parts = [
        "The goal",
        "How good it is",
        "The data",
        "How it was prepared",
        "were tried",
        "Limits",
    ]
    assert all(part in page.text for part in [*parts, "Actual against predicted", "customer_id"])
    assert len(page.all("svg")) >= 5 and "missing." not in page.text
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert {use["xlink:href"].removeprefix("#") for use in page.all("use")} <= set(ids)
    assert "not revealed" in page.text and models_scored(context.project) == 0
    context.project.save_recipe(context.recipe.edit({"goal.success": 10}))
    context.result(HOLDOUT, run="1", model="linear")
    assert re.search("On the 60 rows of the holdout.*meets the goal of 10", report(context).text)


def test_segments_are_reported_by_their_names(segments, copied, report):
    context = copied(segments)
    context.project.save_recipe(context.recipe.edit({"clustering.names": {"2": "Regulars"}}))
    page = report(context)
    assert "3 segments" in page.text and "Regulars" in page.text and page.all("svg")


def test_user_text_is_text_and_nothing_is_loaded(make_shipped, generated, report):
    odd = '<script>x</script>"><img src=x>&amp;'
    rows = generated(120)[["size", "city", "churn"]].replace({"Oslo": odd, "yes": f"{odd}!"})
    rows.columns = [f"{odd}{name}" for name in rows]
    steps = [{"op": "impute", "columns": [f"{odd}size"]}]
    goal = {"goal.target": f"{odd}churn", "goal.question": f"</title>{odd}", "steps": steps}
    page = report(make_shipped(rows, goal, "linear"))
    assert f"</title>{odd}" in page.text and f"Predicted {odd}!" in page.text
    assert not {"script", "img", "link", "iframe", "a"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)


def corners(drawn, colour="c0"):
    """The points of each path in that colour."""
    paths = [each for each in Page(drawn).all("path") if f"var(--{colour})" in each["style"]]
    return [np.array(re.findall(r"(\S+) (\S+)", re.sub("[MLz]", "", p["d"])), float) for p in paths]


def test_bars_are_as_long_as_their_values():
    bars = corners(figure(Bars(labels=list("abc"), values=[3, 1, -2]), "Bars"))
    starts, widths = [bar[:, 0].min() for bar in bars], [np.ptp(bar[:, 0]) for bar in bars]
    assert [width / widths[1] for width in widths] == pytest.approx([3, 1, 2], rel=0.01)
    assert starts[0] == starts[1] == pytest.approx(starts[2] + widths[2], abs=0.2)
    assert bars[0][0, 1] < bars[1][0, 1] < bars[2][0, 1]


@pytest.mark.filterwarnings("error")
def test_points_are_placed_in_proportion_and_odd_values_do_not_break_a_chart():
    line = Series(kind="line", x=[0, 1, 4, 5], y=[0, 2, 1, nan])
    (((x0, y0), (x1, y1), (x2, y2)),) = corners(figure(Chart(series=[line]), "Line"))
    assert ((x2 - x0) / (x1 - x0), (y1 - y0) / (y2 - y0)) == pytest.approx((4, 2), rel=0.01)
    assert y1 < y0
    for values in ([0, 0], [7, 7], [1e-300, 2e-300], [-1e299, 1e299], [1, inf]):
        charts = [Chart(series=[Series(kind=k, x=values, y=values)]) for k in ("bars", "line")]
        for content in (*charts, Bars(labels=["a", "b"], values=values)):
            drawn = figure(content, "Odd")
            assert "<svg" in drawn and "nan" not in drawn and "inf" not in drawn
    assert figure(Chart(series=[]), "Empty") == figure(Bars(labels=[], values=[]), "Empty") == ""


def test_control_characters_are_shown_and_not_obeyed():
    drawn = figure(Bars(labels=["a\x1b[2J"], values=[1]), "b\u202e", "c\n")
    assert Page(drawn).text.split() == ["b�", "c␊", "a␛[2J", "1"]


def test_long_tick_labels_leave_room_for_the_axis_title():
    line = Series(kind="line", x=[0, 1], y=[-3e9, 0])
    page = Page(figure(Chart(series=[line], y_label="price"), "Line"))
    *_, tick, title = (each for each in page.all("text") if "x" in each)
    assert "-3,000,000,000" in page.text and title["transform"].startswith("rotate(-90")
    assert float(tick["x"]) - len("-3,000,000,000") * 6.4 > float(title["x"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "label",
    ["$1 to $2", r"$\frac$", "_hidden", "北京市", "#000001 0.12345", '<g id="a">&', "很长" * 60],
)
def test_a_label_is_kept_as_text_wherever_it_stands(label):
    line = Series(kind="line", x=[0, 1], y=[0, 1], label=label)
    chart = Chart(series=[line], x_label=label, y_label=label, x_ticks=[(0, label)])
    assert Page(figure(chart, "Line")).text.count(label) == 4
    assert label in Page(figure(Bars(labels=[label], values=[1]), "Bars")).text


def test_a_plot_is_the_same_whatever_matplotlibs_settings_and_has_only_the_pages_colours():
    kinds = ("line", "points", "marked", "bars", "guide")
    chart = Chart(series=[Series(kind=k, x=[0, 1], y=[1, 2], label=k) for k in kinds])
    drawn = figure(chart, "All")
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red"}):
        before = dict(matplotlib.rcParams.copy())
        assert figure(chart, "All") == drawn and dict(matplotlib.rcParams.copy()) == before
    colours = set(re.findall(r"(?:fill|stroke): ([^;\"]+)", drawn)) - {"none"}
    css = TEMPLATES.get_template("report.css").render()
    assert colours and all(css.count(f"{each[4:-1]}:") == 2 for each in colours)
    ids = re.findall(r' id="(\w+)"', drawn + figure(chart, "All", key=2))
    assert ids and len(ids) == len(set(ids))


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    code = """
import sys
from workbench.export.report.page import TEMPLATES
from workbench.base.chart import Bars
assert "matplotlib" not in sys.modules
assert TEMPLATES.get_template("macros.html").module.figure(Bars(labels=["a"], values=[1]), "")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
