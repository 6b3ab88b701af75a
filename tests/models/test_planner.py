"""The planner on plain data, and whole races on made-up machines with a fake clock."""

from dataclasses import replace
from functools import cache
from itertools import product

import pytest

from tests.models.simulation import generated, simulate
from workbench.estimators.models.catalog import models, spec_named
from workbench.estimators.models.spec import Family, ModelSpec, Shape
from workbench.models import planner
from workbench.models.candidates import family_of
from workbench.models.costs import Pilot
from workbench.models.planner import RaceState, TimeStyle, next_step
from workbench.models.portfolio import Slot, portfolio_rows
from workbench.models.run import Candidate, Entry

BUDGET = 30
TABLES = [(1500, 0), (8000, 8), (70_000, 0)]  # rows and classes
MACHINES = list(product((0.3, 1, 3), (1, 4, 32)))  # speed and cores
every_race = pytest.mark.parametrize(("table", "machine"), [*product(TABLES, MACHINES)], ids=str)


@pytest.fixture(scope="module")
def raced(make_context, tmp_path_factory):
    @cache
    def path_of(table):
        generated(*table).to_parquet(path := tmp_path_factory.mktemp("table") / "rows.parquet")
        return path

    @cache
    def raced(table, machine):
        metric = "log_loss" if table[1] else "rmse"
        goal = {"goal.target": "y", "goal.metric": metric, "models.budget": BUDGET}
        return simulate(make_context(path_of(table), goal), *machine)

    return raced


def gain(run):
    return run.entry("baseline").score - run.entry(run.recommended).score


@every_race
def test_the_budget_is_kept_or_the_user_is_told_early_that_it_cannot_be(raced, table, machine):
    race = raced(table, machine)
    is_announced = any("will take longer than the budget" in each for each in race.said)
    assert race.seconds <= 1.05 * BUDGET or is_announced
    assert not is_announced or (table[0] > 50_000 and machine[0] < 1)
    assert race.run.seconds <= BUDGET


@every_race
def test_the_main_trees_run_and_the_chosen_model_beats_a_linear_one(raced, table, machine):
    run = raced(table, machine).run
    assert run.finished and run.entry("lightgbm").folds_done == run.folds
    assert run.entry(run.recommended).score < run.entry("linear").score


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_more_speed_or_cores_never_gives_a_clearly_poorer_result(raced, table):
    for weaker, stronger in product(MACHINES, repeat=2):
        if weaker[0] <= stronger[0] and weaker[1] <= stronger[1]:
            before, after = (raced(table, machine).run for machine in (weaker, stronger))
            assert gain(after) >= 0.97 * gain(before), (weaker, stronger)
    assert gain(raced(table, MACHINES[-1]).run) > gain(raced(table, MACHINES[0]).run)


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_with_next_to_no_time_there_is_still_a_usable_model(make_context, tmp_path, table):
    generated(*table).to_parquet(path := tmp_path / "rows.parquet")
    context = make_context(path, {"goal.target": "y", "models.budget": 0.01})
    run = simulate(context, 0.3, 1).run
    assert run.finished and any(run.entry(run.recommended).iterations)


SHAPE = Shape(rows=10_000, columns=8, classes=5, metric="log_loss", seed=0)


def slot(model, **more):
    return Slot(Candidate(name=model, model=model, params=models()[model].defaults(SHAPE)), **more)


def after_pilot(seconds_left, pilot_cut_short=False):
    """Five classes, one fold and one core. The pilot took 10 s, and full trees would take 100."""
    others = [slot(name) for name in ("linear", "mlp", "extra_trees")]
    slots = [slot("lightgbm", sure=True, main=True), *others]
    race = RaceState(
        shape=SHAPE,
        folds=1,
        cores=1,
        efforts={each.name: 1 for each in slots},
        pilot=Pilot(10, pilot_cut_short, relative_loss=0.5, fold_cost=100, least_seconds=1),
        seconds_left=seconds_left,
        until_deadline=seconds_left,
        finished={"baseline": Entry(model="baseline", candidate=slot("baseline").candidate)},
        losses={"baseline": 1.0},
    )
    return planner.with_slots(race, slots)


@pytest.mark.parametrize(
    ("seconds", "cut_short", "order"),
    [
        (500, False, ["linear", "mlp", "extra_trees", "lightgbm"]),
        (30, False, ["lightgbm", "linear", "mlp", "extra_trees"]),
        (8, True, ["linear", "mlp", "extra_trees", "lightgbm"]),
        (4, True, ["linear", "mlp", "extra_trees"]),
    ],
)
def test_with_many_classes_the_main_trees_wait_while_they_safely_can(seconds, cut_short, order):
    race, started = after_pilot(seconds, cut_short), []
    while step := next_step(race):
        assert step == next_step(race) and step.request.seconds <= seconds
        started.append(step.request.candidate.name)
        race = planner.after_start(race, step)
    assert started == order


def test_trees_that_are_short_of_time_learn_faster():
    def rate(seconds):
        race = after_pilot(seconds)
        step = next_step(replace(race, pending=race.pending[-1:]))
        return step.request.candidate.params["learning_rate"]

    assert rate(50) > rate(100) == slot("lightgbm").candidate.params["learning_rate"] > rate(500)


def test_a_row_with_its_own_learning_rate_is_paced_to_the_same_time():
    def rate(own):
        race = after_pilot(100)
        trees = race.pending[-1]
        params = trees.candidate.params | {"learning_rate": own}
        trees = replace(trees, candidate=trees.candidate.model_copy(update={"params": params}))
        return next_step(replace(race, pending=(trees,))).request.candidate.params["learning_rate"]

    assert rate(0.05) == rate(0.08) == rate(0.12)


def test_a_large_tables_style_is_timed_first_and_a_slow_one_is_passed_over():
    race = replace(after_pilot(500), is_large=True)
    assert next_step(race) == TimeStyle(slot("linear").candidate)
    timed = replace(race, style_seconds={"linear": 400, "spline": 1})
    assert next_step(timed).slot.name == "mlp"


def test_a_model_states_its_family_whatever_its_parameters_are_called(monkeypatch):
    monkeypatch.setitem(models(), "sgd", ModelSpec("sgd", "", "linear", 1, lambda *_: None))
    assert family_of(Candidate(name="sgd_2", model="sgd", params={"learning_rate": 1})) == "sgd"
    assert family_of(Candidate(name="mine", model="catboost_crossed")) is Family.BOOSTING
    for spec in models().values():
        assert bool(spec.family) == ("learning_rate" in spec.defaults(SHAPE))


def test_the_portfolio_names_only_known_models_and_parameters_and_one_main_model():
    for row in portfolio_rows():
        assert row.model in models() and set(row.params) <= set(models()[row.model].parameters)
        assert spec_named(row.key).make is models()[row.model].make
    assert [row.model for row in portfolio_rows() if row.main] == ["lightgbm"]
