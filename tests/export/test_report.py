import re
from html.parser import HTMLParser
from math import inf, nan
from pathlib import Path

import pytest

from workbench.base.chart import Bars, Chart, Series
from workbench.evaluate.ledger import models_scored
from workbench.evaluate.scores import HOLDOUT
from workbench.export.report.drawing import LETTER
from workbench.export.report.export import TEMPLATES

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
    assert "not revealed" in page.text and models_scored(context.project) == 0
    context.project.save_recipe(context.recipe.edit({"goal.success": 10}))
    context.result(HOLDOUT, run="1", model="linear")
    assert re.search("On 60 rows set aside.*meets the goal of 10", report(context).text)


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
    assert f"</title>{odd}" in page.text and f"Called {odd}!" in page.text
    assert not {"script", "img", "link", "iframe", "a"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)


def test_bars_are_as_long_as_their_values():
    bars = Page(figure(Bars(labels=list("abc"), values=[3, 1, -2]), "Bars")).all("rect")
    starts, widths = ([float(bar[key]) for bar in bars] for key in ("x", "width"))
    assert [width / widths[1] for width in widths] == pytest.approx([3, 1, 2], rel=0.01)
    assert starts[0] == starts[1] == pytest.approx(starts[2] + widths[2], abs=0.2)


def test_points_are_placed_in_proportion_and_odd_values_do_not_break_a_chart():
    line = Series(kind="line", x=[0, 1, 4, 5], y=[0, 2, 1, nan])
    path = Page(figure(Chart(series=[line]), "Line")).all("path")[-1]["d"]
    (x0, y0), (x1, y1), (x2, y2) = (map(float, p.split()) for p in path[1:].split("L"))
    assert ((x2 - x0) / (x1 - x0), (y1 - y0) / (y2 - y0)) == pytest.approx((4, 2), rel=0.01)
    assert y1 < y0
    for values in ([0, 0], [7, 7], [1e-300, 2e-300], [-1e299, 1e299], [1, inf]):
        drawn = figure(Chart(series=[Series(kind="bars", x=values, y=values)]), "Odd")
        assert "nan" not in drawn and "inf" not in drawn
    assert figure(Chart(series=[]), "Empty") == ""


def test_control_characters_are_shown_and_not_obeyed():
    drawn = figure(Bars(labels=["a\x1b[2J"], values=[1]), "b\u202e", "c\n")
    assert Page(drawn).text.split()[:3] == ["b�", "c␊", "a␛[2J"]


def test_long_tick_labels_leave_room_for_the_axis_title():
    line = Series(kind="line", x=[0, 1], y=[-3e9, 0])
    page = Page(figure(Chart(series=[line], y_label="price"), "Line"))
    (title,) = (each for each in page.all("text") if each["class"] == "upright")
    tick_end = float(page.all("text")[0]["x"])
    assert "-3,000,000,000" in page.text
    assert tick_end - len("-3,000,000,000") * LETTER > float(title["y"])
