"""What every step of a recipe has in common."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, field_validator, model_validator

from workbench.base.errors import listed
from workbench.base.values import Setting

Family = Literal["Rows", "Cleaning", "Missing", "Processing", "Interaction", "Mapping", "Selection"]

T = TypeVar("T")


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


# A list that may be written as its only item: `periods = 1` for `periods = [1]`.
Several = Annotated[tuple[T, ...], BeforeValidator(as_list)]


class Step(Setting):
    """One `[[steps]]` table of the recipe. The catalog has a subclass for each `op`.

    The fields are the recipe keys, the on-screen form and the parameters of `transformer`.
    """

    op: str

    transformer: ClassVar[Any]  # a `StepTransformer` class, from the layer of estimators
    title: ClassVar[str]
    family: ClassVar[Family]
    does: ClassVar[str]
    hurts: ClassVar[str]
    only_for: ClassVar[dict[str, tuple[str, ...]]] = {}  # keys that only some methods read

    def plain(self) -> dict[str, Any]:
        """The step as it is written in the recipe."""
        return {"op": self.op} | self.model_dump(mode="json", exclude_defaults=True)

    def build(self, **placement: Any) -> Any:
        """The step's transformer, unfitted."""
        return self.transformer(**self.model_dump(mode="json", exclude={"op"}), **placement)

    def summary(self) -> str:
        """The step's settings in a few words, to follow its title in a list."""
        return str(getattr(self, "method", ""))

    @model_validator(mode="after")
    def _keys_match_method(self) -> Self:
        for key, methods in self.only_for.items():
            if key in self.plain() and getattr(self, "method", None) not in methods:
                raise ValueError(f"`{key}` is read only with the method {listed(methods)}.")
        return self


class ColumnStep(Step):
    """A step that works on some columns, or on every column that it suits."""

    columns: Several[str] | None = Field(
        None, min_length=1, description="Left out: every column that the step suits."
    )

    @field_validator("columns")
    @classmethod
    def _each_once(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return columns and tuple(dict.fromkeys(columns))

    def summary(self) -> str:
        which = ", ".join(self.columns) if self.columns else "all that suit"
        return ": ".join(filter(None, [super().summary(), which]))


def closing_index(steps: Sequence[Step]) -> int:
    """Where the steps that model the target begin. They work best on everything else's output."""
    closing = (at for at, step in enumerate(steps) if step.family in ("Mapping", "Selection"))
    return next(closing, len(steps))


def with_steps(steps: Sequence[Step], new: Sequence[Step], first: bool = False) -> list[Step]:
    """The steps, with those of `new` that they lack put first, or else before the closing ones."""
    at = 0 if first else closing_index(steps)
    return [*steps[:at], *(step for step in dict.fromkeys(new) if step not in steps), *steps[at:]]
