import signal
import threading
from importlib.util import find_spec
from pathlib import Path

import click

from ..daemon.logs import set_up_logging
from ..errors import ConfigError
from ..store.config.settings import find_config, load_config
from .options import config_option


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Pass this config's daemon's events, scene and health to the broker in its `mqtt` section.

    Home Assistant discovers them by itself, with controls unless mqtt.controls is false.
    The daemon and the broker may come and go.
    """
    if not find_spec("paho"):
        raise ConfigError(
            "The MQTT bridge is not installed. In earmark's folder: sudo ./install.sh --mqtt, or pip install '.[mqtt]'"
        )
    from ..clients.mqtt.bridge import Bridge
    from ..clients.subscriber import subscribe

    config = load_config(find_config(config_path))
    set_up_logging(to_syslog=False)
    bridge = Bridge(config)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: bridge.stop())
    threading.Thread(target=bridge.follow, args=[subscribe(config.publish.endpoint)], daemon=True).start()
    bridge.run()
