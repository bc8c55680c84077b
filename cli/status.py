import sys
from datetime import timedelta
from pathlib import Path

import click
import msgspec

from ..clients.control import Control
from ..daemon.reports import Health
from ..store.config import find_config
from .display import coloured_state
from .options import config_option, json_option
from .progress import printable


@click.command()
@config_option
@json_option
def command(config_path: Path | None, as_json: bool) -> None:
    """Show the running daemon's health. Exits with 1 if it is not running or cannot hear."""
    health = Control(find_config(config_path)).status()
    click.echo(msgspec.json.encode(health) if as_json else _summary(health))
    sys.exit(0 if health.can_hear else 1)


def _summary(health: Health) -> str:
    status = health.status
    rows = {
        "Input": [health.input],
        "Level": [f"{status.level_dbfs:.0f} dBFS"],
        "Scene": [status.scene or "none"],
        "Sounding": [", ".join(status.open_events)] if status.open_events else [],
        "Last events": [
            f"{event.time.astimezone():%F %T}  {event.name} (confidence {event.confidence:.2f})"
            for event in reversed(health.last_events)
        ]
        or ["none"],
        "Taught": [f"{kind}: {', '.join(getattr(status.classes, kind)) or 'none'}" for kind in ("events", "scenes")],
        "Load": [f"{health.load:.1%} of one core"],
        "Dropped": [f"{status.dropped_s:.1f} s"],
        "Publishing": list(health.endpoints),
        "Problems": [*status.problems, *health.faults],
    }
    uptime = timedelta(seconds=round(health.uptime_s))
    lines = [f"{printable(status.host)}: {coloured_state(status.state)} (process {health.pid}, up {uptime})"]
    for title, values in rows.items():
        lines += [f"  {'' if n else title:12} {printable(value)}" for n, value in enumerate(values)]
    return "\n".join(lines)
