from contextlib import suppress
from pathlib import Path

import click

from ..clients.control import Control, DaemonNotRunning
from ..errors import ConfigError, EarmarkError
from ..models.events.encoding.yamnet import is_intact
from ..store.config.settings import find_config
from ..store.yamnet_file import download_path, install
from .options import PathType, config_option
from .progress import progress_bar
from .text import printable, warn


@click.command()
@config_option
@click.option("--from", "source", type=PathType(), metavar="FILE", help="Take a copy that you have, with no network.")
def command(config_path: Path | None, source: Path | None) -> None:
    """Fetch YAMNet (4 MB) from Google. It finds more sounds, and gives events ready-made labels."""
    with suppress(ConfigError):  # it may be fetched before there is a config
        config_path = find_config(config_path)
    path = download_path(config_path)
    if not source and is_intact(path):
        click.echo(f"YAMNet is already at {printable(str(path))}.")
        return
    with progress_bar("Downloading") as progress:
        install(path, source, progress)
    click.echo(f"YAMNet is at {printable(str(path))}. It is Google's, under the Apache License 2.0.")
    if config_path:
        _reload(config_path)


def _reload(config_path: Path) -> None:
    try:
        Control(config_path).status()
        click.echo("The daemon is learning its classes again with it.")
        health = Control(config_path).reload()
    except DaemonNotRunning:
        return
    except EarmarkError as error:
        warn(f"The daemon has not taken it up. {error}")
        return
    click.echo(f"The daemon does not use it. {health.yamnet_note}" if health.yamnet_note else "It is in effect now.")
