"""The entry point. A subcommand's module is imported only when it runs, which keeps start-up short."""

import importlib
import io
import os
import sys

import click

from ..errors import EarmarkError

COMMANDS = {
    "demo": "Teach and hear synthesised sounds, with no microphone",
    "run": "Listen and publish",
    "listen": "Print the messages of running daemons",
    "history": "Show what was heard, and when",
    "record": "Teach an event, a scene or the background",
    "mark": "Mark a recent detection as wrong or right",
    "review": "Answer questions about doubtful and new sounds",
    "sounds": "List, play, rename, remove, export and import what was taught",
    "labels": "List the sounds that need no teaching",
    "download": "Fetch YAMNet, for labels and better recall",
    "check": "Validate the config and grade every class",
    "analyze": "Find the taught sounds in audio files",
    "evaluate": "Score the config on a labelled recording",
    "status": "Show the running daemon's health",
    "pause": "Stop listening, for a time or until resumed",
    "resume": "End a pause",
    "reload": "Apply the config to the running daemon",
    "devices": "List the audio inputs",
    "doctor": "Find what is wrong and say how to mend it",
    "bench": "Time this machine",
    "key": "Make a key for a subscriber on another machine",
    "actions": "Send notifications and run programs when something is heard",
    "mqtt": "Bridge to MQTT and Home Assistant",
    "web": "Serve the web page",
    "train": "Train an encoder",
    "encoder": "Make an encoder folder from a trained model or YAMNet",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f".{cmd_name}", __package__).command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earmark")
def cli() -> None:
    """Hear a household's own sounds and scenes, taught from a few recordings."""


def main() -> None:
    # The matrices are small: BLAS threads would only spin and take memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8 whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        cli(prog_name="earmark")
    except EarmarkError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
