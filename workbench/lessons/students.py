"""The tables of the lesson on importance: generated students, or the user's own file."""

from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.labels import label_text
from workbench.data.profile import profile_table
from workbench.lessons.lesson import Changes
from workbench.problem.goal import suggest_target
from workbench.sources.read import read_table

NOISE = "Random noise"
OUTCOMES = ["Graduate", "Dropout"]
STUDENTS = 3_600
FEWEST_ROWS, MOST_ROWS = 200, 10_000

# Each flag's share of the students, and what it adds to the log odds of dropping out.
FLAGS = {
    "Fees overdue": (0.12, 2.5),
    "Scholarship": (0.25, -0.9),
    "In debt": (0.11, 0.8),
    "Evening classes": (0.1, 0.7),
    "Works full time": (0.12, 0.8),
    "Has children": (0.06, 0.9),
    "Lives on campus": (0.15, -0.6),
    "International": (0.04, 0.9),
    "Transferred": (0.06, 0.8),
    "Has a mentor": (0.1, -0.8),
    "In a club": (0.14, -0.6),
    "Changed course": (0.05, 1.0),
    "Missed induction": (0.07, 0.8),
    "Special needs": (0.03, 0.9),
    "Gap year": (0.09, -0.6),
    "Repeated a year": (0.06, 0.9),
    "Athlete": (0.04, -0.9),
    "Carer": (0.04, 1.0),
    "First choice": (0.85, -0.6),
    "Sibling enrolled": (0.08, -0.7),
}
# Each category's number of levels, and the spread of their effects.
CODES = {
    "Course": (14, 0.9),
    "Application route": (8, 0.25),
    "Marital status": (4, 0.2),
    "Mother's schooling": (7, 0.15),
    "Father's schooling": (7, 0.15),
    "Region": (6, 0.0),
}
# Each measure's mean, spread and decimals, and its effect for one spread.
MEASURES = {
    "Units passed, term 1": (5, 1.5, 0, -1.4),
    "Units passed, term 2": (5, 1.5, 0, -2.0),
    "Grade, term 1": (12, 2, 1, -0.8),
    "Grade, term 2": (12, 2, 1, -0.9),
    "Admission grade": (127, 14, 1, -0.6),
    "Age": (23, 2, 0, 0.8),
    "Commute minutes": (35, 10, 0, 0.0),
    "Library visits": (20, 6, 0, -0.6),
    "Unemployment rate": (11, 1, 0, 0.0),
    "Class size": (60, 15, 0, 0.0),
}


def student_table() -> pd.DataFrame:
    """A few strong measures and many rare flags that each matter a little, as in real records."""
    rng = np.random.default_rng(0)
    columns: dict[str, np.ndarray] = {}
    odds = rng.logistic(size=STUDENTS) - 0.6
    for name, (mean, spread, decimals, effect) in MEASURES.items():
        z = rng.normal(size=STUDENTS).clip(-3, 3)
        columns[name] = (mean + spread * z).round(decimals).astype(float if decimals else int)
        odds += effect * z
    for name, (levels, spread) in CODES.items():
        columns[name] = 1 + rng.integers(levels, size=STUDENTS)
        odds += rng.normal(0, spread, levels + 1)[columns[name]]
    for name, (share, effect) in FLAGS.items():
        columns[name] = (rng.random(STUDENTS) < share).astype(int)
        odds += effect * columns[name]
    return with_noise(pd.DataFrame(columns), pd.Series(np.take(OUTCOMES, odds > 0), name="Target"))


def with_noise(features: pd.DataFrame, target: pd.Series) -> pd.DataFrame:
    noise = np.random.default_rng(1).normal(size=len(features)).round(4)
    return features.assign(**{NOISE: noise, str(target.name): target})


def adopt(path: Path) -> tuple[dict[str, pd.DataFrame], Changes]:
    """Graduates against dropouts if the target has them, or else any target of two classes."""
    table = read_table(path)
    target = suggest_target(table)[0]
    labels = label_text(table.frame[target]) if target else pd.Series(dtype="str")
    students = set(OUTCOMES) <= set(labels.dropna())
    labels = labels[labels.isin(OUTCOMES)] if students else labels.dropna()
    if labels.nunique() != 2 or labels.value_counts().min() < FEWEST_ROWS / 4:
        raise WorkbenchError(
            f"This lesson needs a column `Target` with {FEWEST_ROWS // 4} or more rows of each of "
            f"two classes, such as Graduate and Dropout. {path.name} has none."
        )
    labels = labels.sample(min(len(labels), MOST_ROWS), random_state=0).sort_index()
    features = table.measured.drop(columns=[target, NOISE], errors="ignore").loc[labels.index]
    profiles = [each for each in profile_table(table).columns if each.name in features]
    codes = [each.name for each in profiles if each.looks_categorical]
    changes = {
        "goal.target": target,
        "goal.positive": "Dropout" if students else None,
        "data.kinds": dict.fromkeys(codes, "categorical"),
    }
    return {f"{path.stem}.csv": with_noise(features, labels)}, changes
