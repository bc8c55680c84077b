"""Options that several subcommands share. Importing this is cheap."""

from pathlib import Path

import click

config_option = click.option(
    "-c",
    "--config",
    "config_path",
    type=click.Path(path_type=Path, readable=False),
    metavar="CONFIG",
    help="The config. Default: $EARMARK_CONFIG, ./config.yaml, ~/.config/earmark/config.yaml, then the service's.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
