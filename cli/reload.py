from pathlib import Path

import click

from ..clients.control import Control
from ..errors import EarmarkError
from ..store.config.settings import find_config, load_config
from ..store.sounds.folders import unused_folders
from .options import config_option
from .text import warn


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Apply the config and the recordings to the running daemon, which listens on meanwhile.

    If the config is bad, this fails with its error and the daemon keeps the old one.
    It also fails if a class could not be learnt.
    """
    config_path = find_config(config_path)
    health = Control(config_path).reload()
    status = health.status
    for text in (*status.problems, *(warning for warnings in health.warnings.values() for warning in warnings)):
        warn(text)
    for folder in unused_folders(load_config(config_path)):
        warn(f"No class uses {folder}. Add it to the config, or delete it.")
    failures = [f"These cannot be heard: {', '.join(status.unheard)}."] if status.unheard else []
    failures += [f"These keep what they learnt before: {', '.join(health.stale)}."] if health.stale else []
    if failures:
        raise EarmarkError(f"Not every class could be learnt. {' '.join(failures)} Mend the above, and reload.")
    click.echo(f"Reloaded. Events: {len(status.classes.events)}. Scenes: {len(status.classes.scenes)}.")
