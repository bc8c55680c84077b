import json

import click

from ..daemon.sources.devices import hidden_card
from ..daemon.sources.microphone import list_devices
from ..errors import EarmarkError
from .options import json_option
from .text import printable, warn


@click.command()
@json_option
def command(as_json: bool) -> None:
    """List the audio inputs. `input.device` in the config takes any part of a name."""
    devices = list_devices()
    hidden = hidden_card("")
    if as_json:
        click.echo(json.dumps([d._asdict() | {"config_name": d.config_name, "hardware": d.hardware} for d in devices]))
    elif not devices:
        raise EarmarkError(hidden or "There is no audio input. Plug in a microphone; `arecord -l` should list it.")
    else:
        for device in devices:
            kind = f"{device.channels} ch, {device.rate} Hz" if device.hardware else "virtual"
            click.echo(f"{printable(device.name)}  [{kind}{', the default' if device.default else ''}]")
    if hidden:
        warn(hidden)
