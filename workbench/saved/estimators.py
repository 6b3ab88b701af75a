"""An unfitted estimator as plain text, so that a recipe can hold it."""

import base64
import hashlib
import json
from collections.abc import Mapping
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from workbench.base.errors import WorkbenchError, listed
from workbench.base.plugins import trusting
from workbench.saved.files import foreign_types, require_importable, trusted_types, untrusted

LONGEST_SUMMARY = 200
MOST_BYTES = 1_000_000  # parameters take a few thousand


def record(name: str, estimator: Any, before: Mapping[str, Any]) -> dict[str, Any]:
    """It is the one from `before` if nothing differs, since skops never writes the same twice."""
    import cloudpickle  # which holds the code of a class from a notebook, so an edit shows

    from workbench.saved import skops_io

    try:
        content = skops_io.dumps(estimator, compression=ZIP_DEFLATED)
        digest = hashlib.sha256(cloudpickle.dumps(estimator)).hexdigest()[:16]
    except Exception as error:
        raise _unsaveable(name, error) from error
    if len(content) > MOST_BYTES:
        raise WorkbenchError(f"The parameters of `{name}` take over {MOST_BYTES:,} bytes.")
    if before.get("digest") == digest:
        return dict(before)
    summary = " ".join(repr(estimator).split())[:LONGEST_SUMMARY]
    return {"estimator": summary, "digest": digest, "skops": base64.b64encode(content).decode()}


def restored(name: str, recorded: Mapping[str, Any]) -> Any:
    from workbench.saved import skops_io

    try:
        content = base64.b64decode(recorded["skops"])
        with ZipFile(BytesIO(content)) as archive:
            json.loads(archive.read("schema.json"), object_hook=_without_cache)
        return skops_io.loads(content, trusted=trusted_types())
    except skops_io.UntrustedTypesFoundException as error:
        raise untrusted(f"The estimator `{name}`", foreign_types(BytesIO(content))) from error
    except Exception as error:
        require_importable(error, f"The estimator `{name}`")
        raise WorkbenchError(f"The estimator `{name}` cannot be loaded: {error}") from error


def _without_cache(node: dict[str, Any]) -> dict[str, Any]:
    """To fit with a `memory` would unpickle whatever lies in the folder that it names."""
    if any(key.endswith("memory") and value["content"] != "null" for key, value in node.items()):
        raise ValueError("it has a `memory`, whose cache is made of pickles. Set that to None.")
    return node


def types_in(name: str, estimator: Any) -> list[str]:
    """The foreign types that loading it needs. One that could not be loaded again is refused."""
    from workbench.saved import skops_io

    try:
        content = skops_io.dumps(estimator)
        types = foreign_types(BytesIO(content))
        if nameless := [each for each in types if "<" in each]:
            raise ValueError(f"{listed(nameless)} has no name. Define it with `def`")
        with trusting(types):
            skops_io.loads(content, trusted=trusted_types())
    except Exception as error:
        raise _unsaveable(name, error) from error
    return types


def _unsaveable(name: str, error: Exception) -> WorkbenchError:
    return WorkbenchError(f"`{name}` cannot be saved without pickle: {str(error).rstrip('.')}.")
