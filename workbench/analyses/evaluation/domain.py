"""Where `Domain` was, until its last importers follow it to `base`."""

from workbench.base.domain import HARDLY_EVER, Domain

__all__ = ["HARDLY_EVER", "Domain"]
