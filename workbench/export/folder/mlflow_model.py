"""What makes the folder an MLflow model too. JSON is YAML, so it needs no library."""

import json
from typing import Any

import pandas as pd

from workbench.deploy.predictor import Predictor

CODE, LOADER = "mlflow_code", "exported_folder_loader"
LOADER_SOURCE = '''"""How `mlflow.pyfunc.load_model` opens this folder."""

import runpy
from pathlib import Path
from types import SimpleNamespace


def _load_pyfunc(folder: str) -> SimpleNamespace:
    predict = runpy.run_path(str(Path(folder) / "predict.py"))["predict"]
    return SimpleNamespace(predict=lambda rows: predict(rows))
'''
TYPES = {"f": "double", "i": "long", "b": "boolean"}  # by NumPy's kind; any other is a string


def mlflow_files(predictor: Predictor, answers: pd.DataFrame, python: str) -> dict[str, str]:
    """By name. `answers` are some that the folder gave."""
    outputs = [
        {"name": name, "type": TYPES.get(values.dtype.kind, "string")}
        for name, values in answers.items()
    ]
    flavor = {
        "loader_module": LOADER,
        "code": CODE,
        "python_version": python,
        "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
    }
    needs = ["mlflow>=2.19", "-r requirements.txt"]
    documents = {
        "MLmodel": {
            "flavors": {"python_function": flavor},
            "signature": {"inputs": json.dumps(_inputs(predictor)), "outputs": json.dumps(outputs)},
        },
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": needs},
        "conda.yaml": {
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": needs}],
        },
    }
    files = {name: json.dumps(each, indent=2) + "\n" for name, each in documents.items()}
    return files | {f"{CODE}/{LOADER}.py": LOADER_SOURCE}


def _inputs(predictor: Predictor) -> list[dict[str, Any]]:
    """Cells reach the model as they are, to be read as in training. Given a type, MLflow would
    refuse whole numbers for a `double`, and read 01/02/2024 in its own way.

    It drops what the signature lacks, so the columns that a filter may read are there as optional.
    """
    card = predictor.card
    required = card.shaping.needs(card.columns_read)
    header = card.shaping.header(card.log.columns if card.log else card.formats)
    joined = {name for link in card.related for name in link.outputs}
    optional = [name for name in header if name not in (*required, *joined, card.context.target)]
    return [
        {"name": name, "type": "any", "required": name in required}
        for name in [*required, *optional]
    ]
