from pathlib import Path

import click

from ..store.config.settings import find_config
from .options import config_option
from .pause import input_option, set_pause


@click.command()
@config_option
@input_option
def command(config_path: Path | None, input_name: str | None) -> None:
    """End a pause, and open the inputs again."""
    set_pause(find_config(config_path), input_name, 0)
