from pathlib import Path

import click

from ..clients.control import Control
from ..store.config import find_config
from .display import warn
from .options import config_option


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Apply the config and the recordings to the running daemon, which listens on meanwhile.

    If the config is bad, this fails with its error and the daemon keeps the old one.
    """
    status = Control(find_config(config_path)).reload().status
    for problem in status.problems:
        warn(problem)
    click.echo(f"Reloaded. Events: {len(status.classes.events)}. Scenes: {len(status.classes.scenes)}.")
