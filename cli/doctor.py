import sys
from pathlib import Path

import click

from ..clients.diagnosis import diagnose
from .options import config_option
from .text import printable

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@config_option
def command(config_path: Path | None) -> None:
    """Check the system, config, permissions, port, device, level and channels. Exits with 1 if there is a problem."""
    severities = set()
    for topic, severity, text in diagnose(config_path):
        severities.add(severity)
        click.echo(f"{click.style(f'{severity:8}', fg=_COLOURS[severity])} {topic:12} {printable(text)}")
    sys.exit(1 if "problem" in severities else 0)
