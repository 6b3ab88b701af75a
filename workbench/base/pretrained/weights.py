"""Where a pretrained model's weights are, and which they are. Only `fetch` uses the network."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from workbench.base.errors import WorkbenchError, listed
from workbench.base.pretrained.process import TORCH
from workbench.base.text import byte_size
from workbench.base.values import Result

OFF = "off"
VARIABLE = "WORKBENCH_PRETRAINED"  # a folder of weights for this machine, or `OFF`
MODELS = ("chronos", "tabicl")
PARAMETER = "pretrained"  # of a candidate: its `Weights`
NEEDS_EXTRA = (
    "`{}` needs PyTorch, from the `pretrained` extra: `uv sync --extra pretrained`, or "
    "`pip install '.[pretrained]'`."
)


class DownloadError(WorkbenchError):
    """Another try may succeed, with nothing changed."""


@dataclass(frozen=True)
class Published:
    """Weights as their makers publish them on the Hugging Face Hub. `model` is also the package."""

    model: str
    name: str
    files: tuple[str, ...]
    size: int  # about, in bytes


CHRONOS = Published(
    "chronos", "amazon/chronos-2", ("config.json", "model.safetensors"), 478 * 10**6
)
TABICL_CLASSIFIER, TABICL_REGRESSOR = (
    Published("tabicl", "jingang/TabICL", (f"tabicl-{kind}-v2-20260212.ckpt",), 110 * 10**6)
    for kind in ("classifier", "regressor")
)


class Weights(Result):
    """`name` is a folder, or a repository of the Hub. `digest` is a SHA-256 of the files' own."""

    model: str
    name: str
    files: list[str]
    digest: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.name} ({self.digest[:12]})"

    def folder(self) -> Path:
        """One that has these very weights."""
        require_extra(self.model)
        places = (_folder(name, self.files, self.revision) for name in (_own_folder(), self.name))
        folders = [each for each in places if each]
        for folder in folders:
            if _digest(folder, self.files) == self.digest:
                return folder
        found = f"{folders[0]} has others" if folders else "they are not on this machine"
        advice = f"Set {VARIABLE} to a folder that has them"
        if self.revision:
            command = ["hf download", self.name, *self.files, "--revision", self.revision]
            advice += f", or fetch them with `{' '.join(command)}`"
        raise WorkbenchError(f"`{self.model}` needs the weights {self}, and {found}. {advice}.")


def is_installed(model: str) -> bool:
    return os.environ.get(VARIABLE) != OFF and model in MODELS and bool(find_spec(model))


def races_by_default(model: str, asked: str | None) -> bool:
    """Without the extra too, if weights were asked for, so that its row says what is missing."""
    return asked != OFF and (bool(asked) or is_installed(model))


def require_extra(model: str) -> None:
    if os.environ.get(VARIABLE) == OFF:
        raise WorkbenchError(f"`{model}` is a pretrained model, and {VARIABLE} is {OFF}.")
    if not is_installed(model):
        raise WorkbenchError(NEEDS_EXTRA.format(model))


def require_wanted(model: str, asked: str | None) -> None:
    require_extra(model)
    if asked == OFF:
        raise WorkbenchError(f"`{model}` is a pretrained model, and `models.pretrained` is {OFF}.")


def at_hand(published: Published, asked: str | None) -> Weights:
    """Those that `models.pretrained` asks for, if they need no download."""
    name, files = _name(published, asked), list(published.files)
    if (folder := _folder(name, files)) is None:
        if Path(name).is_absolute():
            raise WorkbenchError(f"There is no folder {name} with {listed(files)}.")
        raise WorkbenchError(
            f"The weights {name} are not on this machine. `hf download {name} {' '.join(files)}` "
            "fetches them."
        )
    return Weights(
        model=published.model,
        name=name,
        files=files,
        digest=_digest(folder, files),
        revision=None if Path(name).is_absolute() else folder.name,
    )


def fetch(published: Published, asked: str | None, announce: Callable[[str], None]) -> Weights:
    """The same, after a download if it takes one."""
    name = _name(published, asked)
    if not (Path(name).is_absolute() or _folder(name, list(published.files))):
        size = f" (about {byte_size(published.size)})" if name == published.name else ""
        announce(f"Downloading the weights {name}{size} from Hugging Face, once.")
        try:
            TORCH.call(_download, name, published.files)  # the client has threads too
        except WorkbenchError as error:
            raise DownloadError(str(error)) from error
    return at_hand(published, asked)


def _download(name: str, files: tuple[str, ...]) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for file in files:
            hf_hub_download(name, file)
    except Exception as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0].partition(". ")[0]
        raise WorkbenchError(
            f"The weights {name} could not be downloaded ({reason[:120].rstrip('.')}). "
            "--pretrained takes a folder that has them, or off."
        ) from error


def _name(published: Published, asked: str | None) -> str:
    require_wanted(published.model, asked)
    return asked or _own_folder() or published.name


def _own_folder() -> str | None:
    given = os.environ.get(VARIABLE)
    return str(Path(given).expanduser().resolve()) if given else None


def _folder(name: str | None, files: list[str], revision: str | None = None) -> Path | None:
    """The folder itself, or the repository's in the client's cache, if it has all the files."""
    if not name:
        return None
    folder = Path(name)
    if not folder.is_absolute():
        from huggingface_hub import try_to_load_from_cache

        cached = None
        with suppress(ValueError):  # no repository has such a name
            cached = try_to_load_from_cache(name, files[0], revision=revision)
        if not isinstance(cached, str):
            return None
        folder = Path(cached).parent
    return folder if all((folder / file).is_file() for file in files) else None


def _digest(folder: Path, files: list[str]) -> str:
    try:
        states = [(folder / file, (folder / file).stat()) for file in files]
        each = [_file_digest(path, state.st_size, state.st_ctime_ns) for path, state in states]
    except OSError as error:
        raise WorkbenchError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return hashlib.sha256("".join(each).encode()).hexdigest()


@cache
def _file_digest(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
