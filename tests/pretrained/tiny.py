"""What the tests run in PyTorch's process."""

import json
import os

from workbench.base.pretrained.weights import TABICL_CLASSIFIER, TABICL_REGRESSOR

TABLES = {"embed_dim": 8, "col_num_inds": 4, "row_num_cls": 2, "num_quantiles": 9}
TABLES |= {f"{part}_num_blocks": 1 for part in ("col", "row", "icl")}
TABLES |= {f"{part}_nhead": 2 for part in ("col", "row", "icl")} | {"zero_init": False}
QUANTILES = [0.01, 0.05, *(tenth / 10 for tenth in range(1, 10)), 0.95, 0.99]
SERIES = {"context_length": 2048, "quantiles": QUANTILES}
SERIES |= {"input_patch_size": 16, "input_patch_stride": 16, "output_patch_size": 16}
SERIES |= {"max_output_patches": 8, "use_reg_token": True, "use_arcsinh": True}


def write_weights(folder):
    import torch
    from chronos import Chronos2Model
    from chronos.chronos2.config import Chronos2CoreConfig
    from tabicl._model.tabicl import TabICL

    torch.manual_seed(0)
    for published, classes in ((TABICL_CLASSIFIER, 10), (TABICL_REGRESSOR, 0)):
        config = TABLES | {"max_classes": classes}
        saved = {"config": config, "state_dict": TabICL(**config).state_dict()}
        torch.save(saved, folder / published.files[0])
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = Chronos2CoreConfig(**sizes, chronos_config=dict(SERIES), initializer_factor=0.3)
    Chronos2Model(config).save_pretrained(folder)


class Mischief:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def write_with_code(checkpoint, trace):
    import torch

    torch.save({"config": Mischief(trace), "state_dict": {}}, checkpoint)


def tabicls_own(checkpoint, rows, y, X):
    from tabicl import TabICLClassifier, TabICLRegressor

    given = {"n_estimators": 2, "random_state": 0, "model_path": checkpoint, "device": "cpu"}
    if y.dtype.kind == "f":
        return TabICLRegressor(**given).fit(rows, y).predict(X)
    return TabICLClassifier(**given).fit(rows, y).predict_proba(X)


def chronos_own(folder, history, future):
    from chronos import Chronos2Pipeline

    assert json.loads((folder / "config.json").read_text())["architectures"] == ["Chronos2Model"]
    names = {"id_column": "shop", "timestamp_column": "day", "target": "sold"}
    pipeline = Chronos2Pipeline.from_pretrained(folder)
    return pipeline.predict_df(history, future, prediction_length=7, **names).predictions.to_numpy()
