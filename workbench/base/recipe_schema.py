"""The JSON Schema of a recipe as people write it, with the steps of the catalog."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from workbench.base.recipe import FORMAT, Recipe
from workbench.base.step import as_list
from workbench.base.step_catalog import step_classes
from workbench.base.values import Setting


class AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """A list may be written as its only item."""
        found = super().function_before_schema(schema)
        if schema["function"]["function"] is as_list:
            return {"anyOf": [found, found["items"]]}
        return found

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        found = super().str_schema(schema)
        return (
            found | {"type": ["string", "number"]} if schema.get("coerce_numbers_to_str") else found
        )


def recipe_schema() -> dict[str, Any]:
    """It checks keys and types. Which keys go together is checked when a recipe is read."""
    steps = step_classes()
    kinds: list[type[Setting]] = [Recipe, *steps.values()]
    references, whole = models_json_schema(
        [(kind, "validation") for kind in kinds], schema_generator=AsWritten
    )
    definitions, choices = whole["$defs"], []
    for op, kind in steps.items():
        choices.append(reference := references[kind, "validation"])
        step = definitions[reference["$ref"].rpartition("/")[2]]
        step["properties"]["op"] = {"const": op}
        step.update(title=kind.title, description=kind.does)
    definitions["Step"] = {"oneOf": choices}
    recipe = definitions.pop("Recipe")
    recipe["properties"]["format"] = {"enum": list(range(1, FORMAT + 1))}
    return {"$schema": AsWritten.schema_dialect, **recipe, "$defs": definitions}
