"""The calls that `TORCH` runs. Each keeps what it has loaded, for the next."""

import json
from functools import lru_cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import joblib
import numpy as np

from workbench.base.errors import WorkbenchError

# The sizes of the network. Other keys of a config.json can make transformers fetch and run code.
CHRONOS_KEYS = ["chronos_config", "d_ff", "d_kv", "d_model", "feed_forward_proj"]
CHRONOS_KEYS += ["layer_norm_epsilon", "num_heads", "num_layers", "rope_theta"]
CHRONOS_BATCH = 64  # series and their columns; its attention across a batch grows as the square
KEPT_CONTEXTS = 2
_contexts: dict[str, Any] = {}


def tabicl_answers(
    checkpoint: Path, digest: str, settings: dict[str, Any], rows: Any, y: Any, X: Any, threads: int
) -> np.ndarray:
    """Probabilities if `y` holds codes, or else numbers. The pass over `rows` is made once."""
    import torch
    from tabicl import TabICLClassifier, TabICLRegressor

    torch.set_num_threads(threads)
    has_classes = y.dtype.kind == "i"
    key = joblib.hash([digest, settings, rows, y])
    if key not in _contexts:
        if len(_contexts) == KEPT_CONTEXTS:
            del _contexts[next(iter(_contexts))]
        kind = TabICLClassifier if has_classes else TabICLRegressor
        model = kind(**settings, kv_cache=True, model_path=checkpoint, allow_auto_download=False)
        try:
            _contexts[key] = model.fit(rows, y)  # which reads it with `weights_only`
        except (UnpicklingError, EOFError) as error:
            raise WorkbenchError(
                f"{checkpoint} is damaged, or holds more than tensors. It was not loaded."
            ) from error
    model = _contexts[key]
    return np.asarray(model.predict_proba(X) if has_classes else model.predict(X), float)


def chronos_quantiles(
    folder: Path, digest: str, series: list[dict[str, Any]], horizon: int, threads: int
) -> tuple[list[float], np.ndarray]:
    """The levels, and the quantiles by series, level and step."""
    import torch

    torch.set_num_threads(threads)
    pipeline = _chronos(folder, digest)
    context = min(max(len(each["target"]) for each in series), pipeline.model_context_length)
    found = pipeline.predict(series, horizon, CHRONOS_BATCH, context)
    return pipeline.quantiles, torch.cat(found).numpy().astype(float)


@lru_cache(1)
def _chronos(folder: Path, digest: str) -> Any:
    import torch
    from chronos import Chronos2Model, Chronos2Pipeline
    from chronos.chronos2.config import Chronos2CoreConfig
    from safetensors.torch import load_file

    try:
        described = json.loads((folder / "config.json").read_bytes())
        model, loading = Chronos2Model.from_pretrained(
            None,
            config=Chronos2CoreConfig(**{key: described[key] for key in CHRONOS_KEYS}),
            state_dict=load_file(folder / "model.safetensors"),
            dtype=torch.float32,
            output_loading_info=True,
        )
        if loading["missing_keys"]:  # which would be left at random values
            raise KeyError(min(loading["missing_keys"]))
    except MemoryError:
        raise
    except Exception as error:
        raise WorkbenchError(
            f"The weights in {folder} are damaged, or are not of a Chronos-2."
        ) from error
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return Chronos2Pipeline(model.to(device).eval())
