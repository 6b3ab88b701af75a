"""Empty classes that take the attributes of the objects in a format 1 file."""

import json
from typing import Any

MODULES = {
    "features.estimator": "Features",
    "features.operation": "StepContext",
    "features.steps.cleaning": "CodeBlanker ColumnDropper HtmlStripper LevelMerger QuantileClipper",
    "features.steps.dates": "DateSplitter Lagger RollingAverager",
    "features.steps.encoding": "OneHotCoder OrdinalCoder TargetCoder",
    "features.steps.impute": "GapFiller",
    "features.steps.learnt": "LeafMapper ProbeSelector",
    "features.steps.rows": "DuplicateDropper GapDropper RowFilter",
    "features.steps.scaling": "Binner ColumnScaler",
    "features.steps.terms": "CurveMaker Deriver Interactor PolynomialMaker",
    "features.steps.vectors": "TextVectoriser",
    "models.clustering.partition": "Partition",
    "models.clustering.placement": "Placement",
    "models.clustering.segmenter": "Segmenter",
    "models.columns": "ColumnEncoder",
    "models.ensemble": "Ensemble Member Part",
    "models.families.boosting": "CatBoost LightGBM LinearPlusTrees Trees",
    "models.families.kernels": "GaussianProcess ProbableSVC",
    "models.families.neural": "Network",
    "models.formula.estimator": "Formula",
    "models.learner": "Learner",
    "models.packing": "Packed",
    "models.preparation": "Preparation",
    "models.splits": "Scheme",
}
NAMES = {
    f"workbench.{module}.{name}": f"{__name__}.{name}"
    for module, names in MODULES.items()
    for name in names.split()
}


class StandIn:
    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({key: _unpacked(value) for key, value in state.items()})


def _unpacked(value: Any) -> Any:
    if type(value) is list:
        return [_unpacked(each) for each in value]
    if type(value) is dict:
        return {key: _unpacked(each) for key, each in value.items()}
    return json.loads(value.text) if kind_of(value) == "Packed" else value


def kind_of(value: Any) -> str | None:
    """The class that it had in format 1; None for a library's object."""
    return type(value).__name__ if isinstance(value, StandIn) else None


for _name in " ".join(MODULES.values()).split():
    globals()[_name] = type(_name, (StandIn,), {})
