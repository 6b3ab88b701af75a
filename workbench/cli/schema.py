"""`workbench schema`: the recipe and the commands, described for programs."""

from typing import Any

import click

from workbench.cli.json_output import print_json


@click.command("schema")
@click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
@click.pass_context
def command(context: click.Context) -> None:
    """Print the recipe's JSON Schema, and every command's flags."""
    from workbench.base.recipe_schema import recipe_schema

    group = context.find_root().command
    assert isinstance(group, click.Group)
    found = {name: group.get_command(context, name) for name in group.list_commands(context)}
    commands = {name: _described(each) for name, each in found.items() if each}
    print_json(recipe=recipe_schema(), commands=commands)


def _described(command: click.Command) -> dict[str, Any]:
    options = [each for each in command.params if isinstance(each, click.Option)]
    return {
        "help": " ".join((command.help or "").split()),
        "arguments": [_argument(each) for each in command.params if each not in options],
        "flags": {each.opts[0]: _flag(each) for each in options},
    }


def _argument(argument: click.Parameter) -> dict[str, Any]:
    return {"name": argument.human_readable_name, "required": argument.required}


def _flag(option: click.Option) -> dict[str, Any]:
    facts = option.to_info_dict()
    return {
        "help": option.help,
        "type": option.type.name,
        "takes_value": not option.is_flag,
        "choices": facts["type"].get("choices"),
        "default": facts["default"],
        "required": option.required,
        "repeatable": option.multiple,
        "opposite": next(iter(option.secondary_opts), None),
    }
