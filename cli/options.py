"""Options that several subcommands share. Importing this is cheap."""

from pathlib import Path
from typing import Any

import click


class PathType(click.Path):
    """Refuses a URL without showing it, since it may hold a password."""

    def __init__(self) -> None:
        super().__init__(path_type=Path, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "://" in str(value):
            self.fail("this takes a file, not a URL.", param, ctx)
        return super().convert(value, param, ctx)


config_option = click.option(
    "-c",
    "--config",
    "config_path",
    type=PathType(),
    metavar="CONFIG",
    help="The config. Default: $EARMARK_CONFIG, ./config.yaml, ~/.config/earmark/config.yaml, then the service's.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
