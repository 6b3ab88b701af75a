"""`workbench completion`, and the columns that the shell is offered."""

import re
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

COLUMN_FLAGS = {
    *("--target", "--group", "--time", "--drop", "--available", "--unavailable", "--weight"),
    *("--exposure", "--series", "--entity", "--treatment", "--value", "--by", "--within"),
    *("--adjust", "--predictions"),
}
PLAIN_WORD = re.compile(r"\w[\w.-]*")  # a shell would split or run any other name


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script with which a shell completes commands, flags, files and columns."""
    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "workbench", "_WORKBENCH_COMPLETE").source())


class ColumnNames(click.types.StringParamType):
    """Those of the table that the command line names so far. They may be listed as A,B."""

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        before, comma, typed = incomplete.rpartition(",")
        names = [name for name in _header(ctx) if PLAIN_WORD.fullmatch(name)]
        return [CompletionItem(before + comma + name) for name in names if name.startswith(typed)]


def _header(context: click.Context) -> list[str]:
    from workbench.base.errors import WorkbenchError
    from workbench.base.read_options import ReadOptions
    from workbench.sources.batches import read_batches

    given = [context.params.get(name) for name in ("file", "source")]
    path = next((Path(each) for each in [*given, *context.args] if each), None)
    with suppress(WorkbenchError, OSError, RuntimeError):  # the last is for an unknown ~user
        if path and (path := path.expanduser()).is_file():
            return list(next(read_batches(path, ReadOptions(), rows=1), ()))
    return []


def offer_columns(command: click.Command) -> None:
    for option in command.params:
        if option.opts[0] in COLUMN_FLAGS:
            option.type = ColumnNames()
        elif option.metavar == "FILE":
            option.type = click.Path()
