import sys
from datetime import timedelta
from pathlib import Path

import click
import msgspec

from ..clients.control import Control
from ..daemon.reports import Health
from ..messages import Event, InputStatus
from ..store.config.settings import find_config
from .display import coloured_state, overall_state
from .options import config_option, json_option
from .text import printable


@click.command()
@config_option
@json_option
def command(config_path: Path | None, as_json: bool) -> None:
    """Show the running daemon's health. Exits with 1 if it cannot hear an input or a class. A pause is no fault."""
    health = Control(find_config(config_path)).status()
    click.echo(msgspec.json.encode(health) if as_json else _summary(health))
    sys.exit(0 if health.status.is_healthy else 1)


def _summary(health: Health) -> str:
    status = health.status
    uptime = timedelta(seconds=round(health.uptime_s))
    lines = [f"{printable(status.host)}: {overall_state(status)} (process {health.pid}, up {uptime})"]
    if not status.inputs:
        lines += _lines(_input_rows(health.input, status.by_input[None]))
    lines += _lines(
        {
            "Last events": [_event(event) for event in reversed(health.last_events)] or ["none"],
            "Taught": [f"{kind}: {_names(getattr(status.classes, kind))}" for kind in ("events", "scenes")],
            "Cannot hear": [_names(status.unheard)] if status.unheard else [],
            "Questions": [f"{status.questions}; answer them with: earmark review"] * bool(status.questions),
            "YAMNet": ["in use"] if health.yamnet else [health.yamnet_note] if health.yamnet_note else [],
            "Load": [f"{health.load:.1%} of one core"],
            "Publishing": list(health.endpoints),
            "Problems": [*status.problems, *health.faults, *health.action_failures],
        }
    )
    for name, one in status.inputs.items():
        lines.append(f"Input {printable(name)}: {coloured_state(one)}")
        lines += _lines(_input_rows(health.inputs[name].source, one))
    return "\n".join(lines)


def _input_rows(source: str, one: InputStatus) -> dict[str, list[str]]:
    return {
        "Input": [source],
        "Level": [f"{one.level_dbfs:.0f} dBFS"],
        "Scene": [one.scene or "none"],
        "Sounding": [_names(one.open_events)] if one.open_events else [],
        "Dropped": [f"{one.dropped_s:.1f} s"],
    }


def _event(event: Event) -> str:
    where = f" at {event.input}" if event.input else ""
    return f"{event.time.astimezone():%F %T}  {event.name}{where} (confidence {event.confidence:.2f})"


def _names(names: tuple[str, ...]) -> str:
    return ", ".join(names) or "none"


def _lines(rows: dict[str, list[str]]) -> list[str]:
    return [
        f"  {'' if n else title:12} {printable(value)}"
        for title, values in rows.items()
        for n, value in enumerate(values)
    ]
