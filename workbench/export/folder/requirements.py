"""The packages that a folder needs, at the versions with which it was checked."""

import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution, packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from workbench.base.errors import WorkbenchError
from workbench.export.folder.excerpts import OURS

WITHOUT_US = f"import sys; sys.modules[{OURS!r}] = None; __import__(sys.argv[1])"


@cache
def _providers() -> dict[str, list[str]]:
    return dict(packages_distributions())


def packages_of(modules: Iterable[str]) -> set[str]:
    """Those that provide these top-level modules, of which the standard library needs none."""
    foreign = set(modules) - sys.stdlib_module_names
    return {canonicalize_name(name) for module in foreign for name in _providers()[module]}


@cache
def _needs(package: str) -> frozenset[str]:
    stated = map(Requirement, distribution(package).requires or ())
    here = (each for each in stated if not each.marker or each.marker.evaluate({"extra": ""}))
    return frozenset(canonicalize_name(each.name) for each in here)


def _with_needs(packages: set[str]) -> set[str]:
    more = packages.union(*map(_needs, packages - {OURS}))
    return more if more == packages else _with_needs(more)


def requirements_text(packages: set[str]) -> str:
    def pinned(names: set[str]) -> list[str]:
        return [f"{name}=={distribution(name).version}" for name in sorted(names)]

    indirect = pinned(_with_needs(packages) - packages)
    return "\n".join([*pinned(packages), "", "# What those need in turn", *indirect, ""])


def require_installable(kind: str) -> None:
    """Refuse a type that neither the folder nor a package without Workbench would provide."""
    module = kind.rpartition(".")[0]
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or {*_providers().get(top, ())} & _needs(OURS):
        return
    if top not in _providers():
        cause = "which belongs to no installed package, so requirements.txt cannot name it"
    elif OURS in _with_needs(packages_of([top])) or not _imports_alone(module):
        cause = "whose package needs Workbench"
    else:
        return
    raise WorkbenchError(
        f"The model holds `{kind}`, {cause}. Choose a model without it, or use `workbench serve`."
    )


@cache
def _imports_alone(module: str) -> bool:
    command = [sys.executable, "-P", "-c", WITHOUT_US, module]
    return subprocess.run(command, capture_output=True).returncode == 0
