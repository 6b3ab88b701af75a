"""`workbench skill`."""

from pathlib import Path

import click


@click.command("skill")
def command() -> None:
    """Print the skill file that teaches a coding agent to check its modelling work."""
    click.echo(Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8"), nl=False)
