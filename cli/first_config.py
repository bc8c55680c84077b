"""The installer's edits to a config. Usage: python -m earmark.cli.first_config CONFIG microphone|broker|page [HOST]"""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..daemon.sources.devices import Device
from ..daemon.sources.microphone import list_devices
from ..errors import EarmarkError
from ..store.config.editing import change_setting, editing
from ..store.config.settings import load_config


def name_microphone(config_path: Path, devices: Sequence[Device]) -> str:
    """A Pi's default input is its first card, which cannot record. Returns what to tell the user."""
    cards = [device for device in devices if device.hardware]
    if len(cards) != 1:
        found = "There are several microphones." if cards else "No microphone is free. Plug one in."
        return f"{found} Set input.device in {config_path} to a name from `earmark devices`."
    with editing(config_path):
        change_setting(config_path, ("input", "device"), lambda _: cards[0].config_name)
    return f"The microphone is {cards[0].config_name}."


def name_broker(config_path: Path, broker: str) -> None:
    """`broker` is HOST or HOST:PORT."""
    host, _, port = broker.partition(":")
    with editing(config_path):
        change_setting(config_path, ("mqtt", "host"), lambda _: host)
        if port:
            change_setting(config_path, ("mqtt", "port"), lambda _: int(port))


def serve_page_on(config_path: Path, host: str) -> None:
    """The port stays as it is."""
    with editing(config_path):
        change_setting(config_path, ("web", "listen"), lambda _: f"{host}:{load_config(config_path).web.port}")


if __name__ == "__main__":
    try:
        if sys.argv[2] == "broker":
            name_broker(Path(sys.argv[1]), sys.argv[3])
        elif sys.argv[2] == "page":
            serve_page_on(Path(sys.argv[1]), sys.argv[3])
        else:
            print(name_microphone(Path(sys.argv[1]), list_devices()))
    except EarmarkError as error:
        sys.exit(f"Error: {error}")
