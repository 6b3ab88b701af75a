"""The kinds of question that a table can be asked. Code asks the task, and not for its name."""

from enum import StrEnum


class TaskType(StrEnum):
    """Its value is how a recipe spells it."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"
    CLUSTERING = "clustering"
    FORECASTING = "forecasting"
    UPLIFT = "uplift"

    @property
    def line(self) -> str:
        if not self.supervised:
            return "sort rows into segments, with no target"
        if self.looks_ahead:
            return "continue series in time"
        if self.has_arms:
            return "find whom a treatment helps"
        return "predict a label" if self.has_classes else "predict a number"

    @property
    def supervised(self) -> bool:
        """Whether there is a target, and with it folds, a holdout and a baseline."""
        return self is not TaskType.CLUSTERING

    @property
    def has_classes(self) -> bool:
        return self is TaskType.CLASSIFICATION

    @property
    def predicts_number(self) -> bool:
        return self is TaskType.REGRESSION

    @property
    def looks_ahead(self) -> bool:
        """Whether it continues series in time, and does not predict rows that are given."""
        return self is TaskType.FORECASTING

    @property
    def has_arms(self) -> bool:
        """Whether it predicts the effect of a treatment on the target, and not the target."""
        return self is TaskType.UPLIFT

    def default_metric(self, classes: int) -> str:
        if self.has_arms:
            return "r_score"
        if self.looks_ahead:
            return "rmsse"
        if self.has_classes:
            return "roc_auc" if classes == 2 else "log_loss"
        return "rmse" if self.supervised else "silhouette"

    def baseline_strategy(self, metric: str) -> str:
        """The best guess that ignores every column, as scikit-learn's dummy estimators name it."""
        if self.has_classes:
            return "prior"
        return "median" if metric in ("mae", "mape") else "mean"

    def outputs(self, classes: list[str]) -> list[str]:
        """The columns of a prediction."""
        if self.predicts_number:
            return ["prediction", "lower", "upper"]
        return ["prediction", *(f"proba_{label}" for label in classes)]


SUPERVISED = (TaskType.CLASSIFICATION, TaskType.REGRESSION)  # those that predict a row's target
