import platform
import time
from pathlib import Path

import click
import msgspec

from ..daemon.enroller import enrol_in_child
from ..daemon.inputs import classes_for
from ..evaluation.timing import time_listening
from ..kernels.timing import RATE, TICK
from ..store.config.settings import find_config, load_config
from .options import config_option, json_option
from .progress import progress_bar
from .text import printable


@click.command()
@config_option
@json_option
@click.option("--seconds", type=click.IntRange(2, 600), default=15, show_default=True, help="How long to listen.")
def command(config_path: Path | None, as_json: bool, seconds: int) -> None:
    """Time this machine with your config: CPU for each stage, memory and delay. It needs no microphone."""
    config = load_config(find_config(config_path))
    config.require_classes()
    began = time.monotonic()
    with progress_bar("Learning") as progress:
        model_set = enrol_in_child(config, progress).complete()
    loading_s = time.monotonic() - began
    with progress_bar("Listening") as progress:
        inputs = {name or "": model_set.only(classes_for(config, name)) for name in config.inputs}
        timing = time_listening(config, inputs, seconds, progress)
    if as_json:
        click.echo(msgspec.json.encode({"machine": _machine(), "loading_s": loading_s, **msgspec.to_builtins(timing)}))
        return
    click.echo(f"{_machine()}; events: {len(model_set.events)}, scenes: {len(model_set.scenes)}")
    click.echo(f"\nCPU, % of one core, hearing your examples for {seconds} s as if from a 48 kHz stereo microphone:")
    for stage, percent in timing.cpu_percent.items():
        click.echo(f"  {stage:<11}{percent:6.2f}")
    for name, percent in timing.input_cpu_percent.items():
        click.echo(f"  of it{percent:12.2f}  for the input {printable(name)}")
    if model_set.yamnet_note:
        click.echo(f"  {model_set.yamnet_note}")
    click.echo(
        f"\nMemory       {timing.memory_mib:.0f} MiB resident, without the capture process and the audio history"
    )
    click.echo(
        f"Delay        a decision every {1000 * TICK // RATE} ms, which takes {timing.decision_ms_median:.1f} ms "
        f"(at worst {timing.decision_ms_worst:.1f})"
    )
    if timing.event_delay_s is not None:
        click.echo(f"             an event is decided {timing.event_delay_s:.2f} s after it starts")
    click.echo(f"Files        {timing.analyze_times_real_time:.0f} times real time")
    click.echo(f"Loading      {loading_s:.1f} s, enrolment of changed recordings included")


def _machine() -> str:
    """A Pi names its board under Model; a PC names its processor."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in lines}
    return facts.get("Model") or facts.get("model name") or platform.machine()
