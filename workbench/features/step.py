"""What every step of a recipe has in common. Light to import: the recipe depends on it."""

from typing import Any

from workbench.values import Setting


class Step(Setting):
    """One `[[steps]]` table of the recipe. The catalog has a subclass for each `op`."""

    op: str

    def plain(self) -> dict[str, Any]:
        """The step as it is written in the recipe."""
        return {"op": self.op} | self.model_dump(mode="json", exclude_defaults=True)
