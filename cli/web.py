"""`earmark web`: serve the page, or print its link."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..clients.actions import phone
from ..clients.web.access import addresses, is_loopback, load_secret
from ..errors import ConfigError
from ..store.config.settings import find_config, load_config
from .options import config_option


@click.command()
@config_option
@click.option("--link", is_flag=True, help="Print the page's link, which holds its secret, and exit.")
@click.option("--qr", is_flag=True, help="Print the link as a QR code too, for a phone's camera.")
@click.option("--new-secret", is_flag=True, help="Shut out every earlier link and phone, print the new one, and exit.")
def command(config_path: Path | None, link: bool, qr: bool, new_secret: bool) -> None:
    """Serve the page on which to watch, teach and correct the daemon."""
    config = load_config(find_config(config_path))
    secret, urls = load_secret(config.path, renew=new_secret), addresses(config.web)
    if new_secret and phone.retire(config.path):
        click.echo("The phone's topic is retired too. Choose Notify my phone on the page again.", err=True)
    if link or qr or new_secret:
        links = [f"{url}#{secret}" for url in urls]  # a browser never sends what follows the #, so no log can hold it
        click.echo("\n".join(links))
        if is_loopback(config.web):
            click.echo(
                "Only this machine can open it. For a phone, run `sudo ./install.sh --web=lan`, "
                f"or add `web: {{listen: 0.0.0.0}}` to {config.path} and restart the page.",
                err=True,
            )
        elif qr:
            _print_qr_code(links[0])
        return
    with _web_extra():
        from ..clients.web.app import create_server
    server = create_server(config)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    click.echo(f"Serving {urls[0]}. For the link with its secret, run: earmark web --link", err=True)
    server.run()


def _print_qr_code(text: str) -> None:
    with _web_extra():
        import segno
    segno.make_qr(text).terminal(drawing := io.StringIO(), compact=True)
    for line in drawing.getvalue().splitlines():
        click.secho(line, fg="bright_white", bg="black")  # a light terminal's own colours would invert the code


@contextmanager
def _web_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"The page needs {error.name}. Run install.sh --web, or in earmark's folder: pip install '.[web]'"
        ) from None
