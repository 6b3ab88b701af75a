"""What each column of a prepared matrix stands for."""

from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion

from workbench.estimators.blocks import CALENDAR_PARTS
from workbench.estimators.crosses import Crosses
from workbench.estimators.encoders import LevelLookup
from workbench.estimators.preparation import CODED, RAW, Preparation

Term = tuple[str, str]  # the frame's column, and which part of it; empty for the column itself
CROSS_SIGNS = ("/ ", "- ", "+ ", "* ")
WITH = "\0"  # stands before each further column of a combination


def columns_of(term: Term) -> list[str]:
    """The frame's columns that it is made of."""
    column, part = term
    if part.startswith(CROSS_SIGNS):
        return [column, part[2:]]
    return (column + part).split(WITH) if part.startswith(WITH) else [column]


def terms_of(preparation: Preparation) -> list[Term]:
    """A term for each column of the matrix; none if no column varies."""
    if preparation.style == RAW:
        return [(column, "") for column in preparation.columns_]
    terms: list[Term] = []
    for name, part in preparation.parts.items():
        if name == "numbers":
            terms += _numbers(part)
        elif name == "levels":
            lookup = part.named_transformers_["levels"]
            coded = preparation.style in CODED
            terms += [(column, "") for column in lookup.codes_] if coded else _flags(lookup)
        elif name == "sparse":
            terms += [term for branch in part.transformers_ for term in _gathered(*branch)]
    return terms


def _numbers(pipeline: Any) -> list[Term]:
    terms = [term for branch in pipeline[0].transformers_ for term in _gathered(*branch)]
    for _, step in pipeline.steps[1:]:
        if isinstance(step, SimpleImputer):
            terms += [(terms[k][0], "is missing") for k in step.indicator_.features_]
        elif isinstance(step, Crosses):
            terms += [(terms[a][0], f"{sign} {terms[b][0]}") for a, sign, b in step.crosses_]
        elif isinstance(step, FeatureUnion):
            terms += [(terms[int(k)][0], "piece") for k in step.transformer_list[-1][1].columns_]
    return terms


def _gathered(name: str, transformer: Any, columns: Any) -> list[Term]:
    match name.partition(" ")[0]:
        case "numbers":
            return [(column, "") for column in columns]
        case "date":
            return [(columns, CALENDAR_PARTS[k]) for k in transformer[-1].get_support(True)]
        case "length":
            return [(columns, "length")]
        case "words":
            return [(columns, f"has “{word}”") for word in transformer.get_feature_names_out()]
        case "score":
            return [(transformer.column_, "score")] * transformer.outputs_
        case "means":
            tables = zip(transformer.codes_, transformer.tables_, strict=True)
            return [(column, "target mean") for column, table in tables for _ in table.T]
        case "combinations":
            pairs = zip(transformer.combinations, transformer.means_.tables_, strict=True)
            return [
                (first, "".join(WITH + each for each in others))
                for (first, *others), table in pairs
                for _ in table.T
            ]
        case "terms":
            return [(columns, "term")] * sum(len(kept) for kept, _ in transformer.kinds_)
        case "levels":
            levels = zip(columns, transformer[-1].categories_, strict=True)
            return [(column, "level") for column, codes in levels for _ in codes]
    return []


def _flags(lookup: LevelLookup) -> list[Term]:
    terms = []
    for (column, codes), table in zip(lookup.codes_.items(), lookup.tables_, strict=True):
        levels = [*codes, None]  # the last is any new one
        for flag in table.T:
            first, *others = (levels[code] for code in np.flatnonzero(flag))
            level = "(other)" if others else first
            terms.append((column, f"= {level}" if level else "is missing"))
    return terms
