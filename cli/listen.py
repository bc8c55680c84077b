from contextlib import suppress
from pathlib import Path

import click

from ..clients.subscriber import Notice, Subscription, subscribe
from ..errors import ConfigError, EarmarkError
from ..messages import Event, Status, to_json
from ..store.atomic import write_atomically
from .display import describe, overall_state
from .options import config_option, json_option
from .text import warn


@click.command()
@click.argument("endpoints", metavar="[ENDPOINT]...", nargs=-1)
@config_option
@json_option
@click.option("--key", "keys", metavar="FILE", multiple=True, help="A file from `earmark key`, one for each endpoint.")
@click.option(
    "--cursor",
    "cursor_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep the place in this file, so that the next start prints the events that were missed.",
)
def command(
    endpoints: tuple[str, ...], config_path: Path | None, as_json: bool, keys: tuple[str, ...], cursor_path: Path | None
) -> None:
    """Print the messages of running daemons: by default, the config's."""
    if not endpoints and not keys:
        endpoints = _configured_endpoints(config_path)
    cursor = cursor_path.read_bytes() if cursor_path and cursor_path.exists() else None
    with suppress(KeyboardInterrupt), subscribe(*endpoints, key=keys, cursor=cursor) as subscription:
        states: dict[str, object] = {}
        for item in subscription:
            if isinstance(item, Notice):
                warn(item.text)
                states.clear()
            elif as_json:
                click.echo(to_json(item))
            elif not isinstance(item, Status):
                click.echo(describe(item))
            elif states.get(item.host) != (state := (item.run, overall_state(item), item.problems)):
                states[item.host] = state
                click.echo(describe(item))
            if cursor_path and isinstance(item, Event | Status):
                cursor = _save(subscription, cursor_path, cursor)


def _configured_endpoints(config_path: Path | None) -> tuple[str, ...]:
    from ..store.config.settings import find_config, load_config

    try:
        path = find_config(config_path)
    except ConfigError:  # a machine that only subscribes has none
        return ()
    try:
        return (load_config(path).publish.endpoint,)
    except ConfigError as error:
        if config_path:
            raise
        warn(f"Trying the default endpoint. {error}")
        return ()


def _save(subscription: Subscription, path: Path, saved: bytes | None) -> bytes:
    if (cursor := subscription.cursor.encode()) != saved:
        try:
            write_atomically(path, cursor)
        except OSError as error:
            raise EarmarkError(f"Cannot write the cursor {path}: {error.strerror}. Choose another file.") from None
    return cursor
