"""The command group. A command's module is imported only when that command runs."""

import json
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from workbench.base.address import is_url, without_secrets
from workbench.base.errors import NO_MEMORY, WorkbenchError, nearest
from workbench.base.text import safe

COMMANDS = (
    *("profile", "prepare", "compare", "rank", "check", "run", "runs", "formula"),
    *("predict", "forecast", "export", "serve", "drift", "retrain", "audit", "lesson"),
    *("schema", "skill", "completion"),
)

# Opens the terminal app. `__main__` supplies it as the click context's `obj`, with the keywords
# `path`, `options` (how to read it), `lesson` and `ascii_only`.
Launcher = Callable[..., None]


def _without_secrets(argument: str) -> str:
    """A URL may follow a flag or a name, as in `--related=visits=URL`."""
    name, equals, value = argument.partition("=")
    if is_url(argument) or not equals:
        return without_secrets(argument)
    return name + equals + _without_secrets(value)


@contextmanager
def _one_message(as_json: bool) -> Iterator[None]:
    """A mistake is a line on stderr and exit status 2. With `--json`, stdout has it too."""

    def print_as_json(message: str) -> None:
        if as_json:
            click.echo(json.dumps({"error": message}))

    try:
        yield
        return
    except click.UsageError as error:
        print_as_json(error.format_message())
        raise
    except WorkbenchError as error:
        message = str(error)
    except MemoryError:
        message = NO_MEMORY
    except BrokenPipeError:
        raise  # click ends quietly when the reader, such as `head`, has had enough
    except OSError as error:
        message = ": ".join(str(part) for part in (error.filename, error.strerror) if part)
        message = message or str(error)
    except (click.exceptions.Exit, click.Abort):
        raise
    except Exception as error:
        if not as_json:
            raise
        traceback.print_exc()  # and not status 1, which a gate would take for a finding
        message = f"A fault of Workbench's own: {type(error).__name__}: {error}"
    print_as_json(message)
    click.echo(f"Error: {safe(message)}", err=True)
    raise click.exceptions.Exit(2)


class Commands(click.Group):
    """Subcommands by name; any other first word is a file or project to open."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*COMMANDS, "open"):
            return None
        command: click.Command = import_module(f"workbench.cli.{cmd_name}").command
        if ctx.resilient_parsing:  # the shell asks for completions
            from workbench.cli.completion import offer_columns

            offer_columns(command)
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> Any:
        return super().shell_complete(ctx, incomplete) or click.Path().shell_complete(
            ctx, self.params[0], incomplete
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = list(map(_without_secrets, args))  # or an error would repeat them
        ctx.meta["json"] = "--json" in args
        opens = args[0] not in (*COMMANDS, "--help", "-h", "--version") if args else True
        with _one_message(ctx.meta["json"]):
            if ctx.resilient_parsing:
                return super().parse_args(ctx, ["open", *args] if args and opens else args)
            if opens and len(args) > 1 and args[0].isalpha() and not Path(args[0]).exists():
                ctx.fail(f"There is no command `{args[0]}`. {nearest(args[0], COMMANDS)}")
            return super().parse_args(ctx, ["open", *args] if opens else args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_message(ctx.meta["json"]):
            return super().invoke(ctx)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="workbench")
def commands() -> None:
    """Take a table to a deployed model.

    `workbench [FILE or PROJECT] [--ascii]` opens the app. The commands below do the same work
    without a terminal.
    """
