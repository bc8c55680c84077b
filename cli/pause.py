import math
from pathlib import Path

import click

from ..clients.control import Control, DaemonNotRunning
from ..store.config.settings import find_config, load_config
from ..store.history.words import parse_duration
from ..store.pauses import Pauses
from .display import coloured_state
from .options import config_option
from .text import printable

input_option = click.option("--input", "input_name", metavar="NAME", help="Only this one of the config's `inputs`.")


@click.command()
@config_option
@input_option
@click.argument("words", metavar="[DURATION]", nargs=-1)
def command(config_path: Path | None, input_name: str | None, words: tuple[str, ...]) -> None:
    """Close the inputs and drop the audio in memory, for a time such as 30m, 2h or 1h30m, or until `earmark resume`.

    A pause outlasts a restart.
    """
    if not (duration_s := parse_duration(" ".join(words)) if words else math.inf):
        raise click.UsageError(f"{' '.join(words)!r} is not a duration. Write it like 45s, 30m, 2h, 1h30m or 7d.")
    set_pause(find_config(config_path), input_name, duration_s)


def set_pause(config_path: Path, input_name: str | None, duration_s: float) -> None:
    try:
        status = Control(config_path).pause(duration_s, input_name).status
    except DaemonNotRunning:
        config = load_config(config_path)
        Pauses(config_path).set(config.pick_input(input_name) if input_name else None, duration_s)
        click.echo("No daemon is running: it takes effect when one starts.")
        return
    for name, one in status.by_input.items():
        click.echo(f"{printable(name or status.host)}: {coloured_state(one)}")
