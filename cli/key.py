import os
from pathlib import Path

import click

from ..clients.control import Control, DaemonNotRunning
from ..errors import ConfigError, EarmarkError
from ..store.config import values
from ..store.config.editing import change_setting, editing
from ..store.config.settings import find_config, load_config
from ..store.keys import make_client_key
from .options import config_option


@click.command()
@click.argument("name")
@config_option
@click.option("-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="The key file. Default: NAME.key")
def command(name: str, config_path: Path | None, out: Path | None) -> None:
    """Make the key file of a subscriber on another machine, and admit it.

    This adds NAME to publish.remote.clients, which opens the encrypted socket. An earlier key of NAME stops working.
    """
    try:
        name = values.client_name(name)
    except ValueError as error:
        raise ConfigError(f"Not a client's name: {error}") from None
    out, config_path = out or Path(f"{name}.key"), find_config(config_path)
    if out.exists():
        raise ConfigError(f"{out} exists, and is left as it is. Name another file with -o.")
    if not os.access(out.parent, os.W_OK):
        raise ConfigError(f"Cannot write in {out.parent.absolute()}. Name another file with -o.")
    with editing(config_path) as config:
        clients = config.publish.remote.clients if config.publish.remote else ()
        if name not in clients:
            change_setting(config_path, ("publish", "remote", "clients"), lambda _: [*clients, name])
        remote = load_config(config_path).publish.remote
        assert remote
        endpoint = _seen_from_outside(remote.endpoint)
        make_client_key(config_path, name, endpoint, out)
    click.echo(f"Wrote {out}, for {endpoint}. It is a secret: move it to the other machine, and there run")
    click.echo(f"  earmark listen --key '{out.name}'")
    try:
        Control(config_path).reload()
    except DaemonNotRunning:
        click.echo("The daemon will admit it once it is started.")
    except EarmarkError as error:
        raise EarmarkError(f"The daemon has not admitted it yet. {error}") from None


def _seen_from_outside(endpoint: str) -> str:
    address, port = endpoint.removeprefix("tcp://").rsplit(":", 1)
    if address not in ("*", "0.0.0.0", "[::]"):
        return endpoint
    host = os.uname().nodename
    return f"tcp://{host if '.' in host else f'{host}.local'}:{port}"
