import numpy as np
import pandas as pd

from workbench.base.applicability_domain import Domain
from workbench.evaluate.run_rows import domain_of

TRAINING = pd.DataFrame(
    {
        "size": [1.0, 5.0, np.nan, np.inf],
        "kind": pd.Categorical(["a", "b", "a", None], ["a", "b", "unused"]),
        "day": pd.to_datetime(["2020-01-01", "2020-01-11", "2020-01-21", None]),
        "note": pd.array(["one", "two", "three", "four"], dtype="str"),
        "blank": np.nan,
    }
)
NEW = pd.DataFrame(
    {
        "size": [1.0, 5.01, -np.inf, np.inf, np.nan],
        "kind": pd.Categorical(["b", "unused", "new", None, "a"]),
        "day": pd.to_datetime(["2019-12-31", "2020-01-25", "2021-06-01", None, "2020-01-01"]),
        "note": "never seen",
        "blank": 3.0,
    }
)


def test_ranges_levels_and_dates_each_flag_their_own_cells():
    assert Domain.of(TRAINING).outside(NEW).to_dict("list") == {
        "size": [False, True, True, True, False],
        "kind": [False, True, True, False, False],
        "day": [True, False, True, False, False],
    }


def test_a_row_is_judged_the_same_alone_and_after_saving():
    saved = Domain.model_validate_json(Domain.of(TRAINING).model_dump_json())
    alone = pd.concat([saved.outside(NEW.iloc[[k]]) for k in range(len(NEW))])
    pd.testing.assert_frame_equal(alone, Domain.of(TRAINING).outside(NEW))


def test_a_numeric_time_column_may_move_on():
    years, later = pd.DataFrame({"year": [2000, 2020]}), pd.DataFrame({"year": [2021, 2050]})
    assert Domain.of(years, time=years.year).outside(later)["year"].tolist() == [False, True]


def test_no_rows_and_no_columns_give_an_empty_answer():
    assert Domain.of(TRAINING).outside(NEW.iloc[:0]).shape == (0, 3)
    assert not Domain.of(TRAINING[["note"]]).outside(NEW).any(axis=1).any()


def test_columns_that_the_model_never_reads_have_no_domain(make_context):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "dropped", "y"])
    frame = frame.assign(id=np.arange(60), site=rng.choice(list("pqrstu"), 60))
    steps = [{"op": "drop_columns", "columns": ["dropped"]}]
    problem = make_context(
        frame, {"goal.target": "y", "goal.group": "site", "steps": steps}
    ).problem
    domain = domain_of(problem, problem.X)
    assert [*domain.ranges, *domain.levels] == ["a"]
