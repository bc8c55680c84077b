import os
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import click

from ..clients.subscriber import subscribe
from ..commands import module_command
from ..daemon.enroller import enrol_in_child
from ..errors import EarmarkError
from ..evaluation.demo_sounds import EVENTS, SCENES, write_household
from ..messages import Event, Scene, Status
from ..store.config.settings import Config, load_config
from .display import describe
from .progress import progress_bar


@click.command()
def command() -> None:
    """Teach synthesised sounds, play them to the real daemon, and print what a subscriber receives.

    It needs no microphone and no download, and does not disturb a running daemon.
    """
    with tempfile.TemporaryDirectory(prefix="earmark-") as folder:
        household = write_household(
            Path(folder), host="demo", encoders="builtin", publish={"endpoint": "ipc://demo.sock"}
        )
        click.echo(f"Teaching the events {' and '.join(EVENTS)}, and the scenes {' and '.join(SCENES)}.")
        click.echo("The first run after an install also compiles the kernels, which takes a minute or more on a Pi.")
        config = load_config(household.config)
        with progress_bar("Learning") as progress:
            enrol_in_child(config, progress).complete()
        played = sorted([*household.scenes, *household.events], key=lambda happening: happening.start_s)
        click.echo("\nThe daemon now hears new takes of them, in real time:")
        for happening in played:
            click.echo(f"  at {happening.start_s:4.1f} s  {happening.name}")
        click.echo("\nA ZeroMQ subscriber receives:")
        heard = set()
        with closing(_received(config, household.stream)) as messages:
            for message in messages:
                click.echo(f"  {describe(message)}")
                heard.add(message.name)
    if missed := [happening.name for happening in played if happening.name not in heard]:
        raise EarmarkError(f"The demo did not hear {' or '.join(missed)}. Install earmark again.")
    click.echo(f"\nAll {len(played)} were heard. Teach a sound of your own with: earmark record event doorbell")


def _received(config: Config, stream: Path) -> Generator[Event | Scene, None, None]:
    run = [*module_command(f"{__package__}.main"), "run", "-c", str(config.path), "--input", str(stream)]
    private = os.environ | {"XDG_RUNTIME_DIR": str(config.path.parent)}
    with (
        tempfile.TemporaryFile("w+") as log,
        subscribe(config.publish.endpoint) as subscription,
        subprocess.Popen(run, stderr=log, env=private) as daemon,
    ):
        try:
            while (item := subscription.poll(timeout_s=1)) or daemon.poll() is None:
                if isinstance(item, Event | Scene):
                    yield item
                elif isinstance(item, Status) and item.state == "stopped":
                    break
        except BaseException:
            daemon.terminate()
            raise
        if daemon.wait():
            log.seek(0)
            raise EarmarkError(f"The demo's daemon failed:\n{log.read().strip()}")
