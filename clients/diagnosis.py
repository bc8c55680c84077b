"""The checks of `earmark doctor`. While a daemon runs, it holds the microphone and the port, so it is asked."""

import ctypes.util
import importlib.util
import os
import platform
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ..daemon.reports import Health, about
from ..errors import EarmarkError
from ..kernels.timing import RATE
from ..store import paths
from ..store.config.action_lock import NOT_RUNNING, action_problems
from ..store.config.settings import Config, Input, find_config, load_config
from ..store.pauses import Pauses
from .actions.targets import flaws
from .control import Control, DaemonNotRunning

_LISTEN_S = 3.2  # enough for the channels to be judged, and for zeros to count as no signal
_FAINT_DBFS, _LOUD_DBFS = -85, -20
_LOW_SPACE_BYTES = 50 * 2**20


class Finding(NamedTuple):
    topic: str
    severity: Literal["ok", "warning", "problem"]
    text: str  # unless all is well: the cause and the remedy


_PAUSED = Finding("Device", "warning", "It is paused, so it was not tried. To listen again: earmark resume")


def diagnose(config_path: Path | None) -> Iterator[Finding]:
    yield _system()
    config = None
    try:
        config_path = find_config(config_path)
        config = load_config(config_path)
        yield Finding("Config", "ok", f"{config_path}. Events: {len(config.events)}. Scenes: {len(config.scenes)}.")
    except EarmarkError as error:
        yield Finding("Config", "problem", str(error))
    else:
        if not config.events and not config.scenes:
            yield Finding("Config", "warning", "Nothing is taught. Start with: earmark record event doorbell")
        yield from _storage(config)
    if not config_path:  # a new machine, whose owner wants to know whether the microphone works
        yield from _own_input(Input())
        return
    try:
        health = Control(config_path).status()
    except DaemonNotRunning:
        yield Finding("Daemon", "warning", "It is not running. Start it: earmark run, or sudo systemctl start earmark")
        if config:  # a broken one does not say which port and device are meant
            yield from _recordings(config)
            yield from _actions(config, action_problems(config, ()))
            yield from _ports(config)
            for name, settings in config.inputs.items():
                is_paused = Pauses(config_path).left_s(name) > 0
                yield from _named(name, [_PAUSED] if is_paused else _own_input(settings))
    except EarmarkError as error:
        yield Finding("Daemon", "problem", str(error))
    else:
        yield from _running_daemon(health)
        yield from _actions(config, health.action_failures)


def _system() -> Finding:
    if sys.maxsize < 2**32:
        return Finding(
            "System", "problem", "This system is 32-bit, which onnxruntime does not run on. Install a 64-bit OS."
        )
    if missing := [name for name in ("numba", "onnxruntime", "sounddevice") if not importlib.util.find_spec(name)]:
        return Finding("System", "problem", f"Python lacks {', '.join(missing)}. Install earmark again.")
    if not ctypes.util.find_library("portaudio"):
        return Finding("System", "warning", "A microphone needs PortAudio. Install it: sudo apt install libportaudio2")
    return Finding("System", "ok", f"64-bit {platform.system()} on {platform.machine()}, with PortAudio.")


def _storage(config: Config) -> Iterator[Finding]:
    findings = []
    uses = {
        paths.home_folder(config.path): "nothing can be recorded",
        config.state_dir: "every start learns everything again",
    }
    for wanted, loss in uses.items():
        folder = next(folder for folder in (wanted, *wanted.parents) if os.path.exists(folder))  # noqa: PTH110
        if not os.access(folder, os.W_OK):
            remedy = "Join the group that owns it, or see whether the card has gone read-only."
            findings.append(Finding("Permissions", "warning", f"You cannot write in {folder}, so {loss}. {remedy}"))
        elif shutil.disk_usage(folder).free < _LOW_SPACE_BYTES:
            findings.append(Finding("Storage", "warning", f"{folder} is nearly full, so {loss}. Free some space."))
    yield from findings or [Finding("Permissions", "ok", "You can write the config, the recordings and the cache.")]


def _recordings(config: Config) -> Iterator[Finding]:
    """Only that each file is there and can be opened: `earmark check` listens to them."""
    from ..audio.decoding import stated_duration_s
    from ..store.sounds.recordings import find_recordings

    labelled = [name for name, class_spec in config.events.items() if class_spec.labels]
    if labelled and not (config.yamnet and config.yamnet.is_file()):
        yield Finding("YAMNet", "problem", f"The labels of {', '.join(labelled)} need it. Get it: earmark download")
    lists = [config.background, *(class_spec.examples for class_spec in config.scenes.values())]
    lists += [class_spec.examples + class_spec.counter_examples for class_spec in config.events.values()]
    for pattern in dict.fromkeys(pattern for patterns in lists for pattern in patterns):
        try:
            for path in find_recordings([pattern]):
                stated_duration_s(path)
        except EarmarkError as error:
            yield Finding("Recordings", "problem", str(error))


def _actions(config: Config | None, reported: Sequence[str]) -> Iterator[Finding]:
    """What `earmark actions` reports, and what can be seen to be wrong without it."""
    seen = [flaw for action in config.actions for flaw in flaws(config, action)] if config else []
    for problem in dict.fromkeys([*reported, *seen]):
        yield Finding("Actions", "warning" if problem == NOT_RUNNING else "problem", problem)


def _ports(config: Config) -> Iterator[Finding]:
    from ..daemon.publisher import Publisher

    try:
        publisher = Publisher(config, run="")
    except EarmarkError as error:
        yield Finding("Port", "problem", str(error))
        return
    publisher.close()
    yield from (Finding("Port", "problem", problem) for problem in publisher.problems)
    yield from (Finding("Port", "ok", f"{outlet.endpoint} is free.") for outlet in publisher.outlets)


def _own_input(settings: Input) -> Iterator[Finding]:
    from ..daemon.signal_watch import SignalWatch, only_zeros
    from ..daemon.sources.choice import open_source

    signal, levels, n_samples = SignalWatch(), [], 0
    try:
        with open_source(settings) as source:
            for samples in source.blocks():
                signal.push(samples)
                levels.append(signal.level_dbfs)
                if (n_samples := n_samples + len(samples)) >= _LISTEN_S * RATE:
                    break
            faults, notes = source.faults(), source.notes()
    except EarmarkError as error:
        yield Finding("Device", "problem", str(error))
        return
    yield Finding("Device", "ok", f"Audio comes from {source.name}.")
    if signal.is_lost:
        yield Finding("Level", "problem", only_zeros(source.name))
    else:
        yield from _signal(sorted(levels)[len(levels) // 2], faults, notes)


def _running_daemon(health: Health) -> Iterator[Finding]:
    status = health.status
    if status.state == "starting":
        yield Finding("Daemon", "warning", "It is still learning. Try again in a minute.")
    elif status.unheard:
        yield Finding("Daemon", "problem", f"Process {health.pid} cannot hear {', '.join(status.unheard)}.")
    else:
        yield Finding("Daemon", "ok" if status.is_healthy else "problem", f"Process {health.pid}: {status.state}.")
    yield from (Finding("Daemon", "problem", problem) for problem in status.problems)
    if health.yamnet or health.yamnet_note:
        yield Finding("YAMNet", "ok", health.yamnet_note or "It is in use.")
    yield Finding("Port", "ok", f"Publishing on {' and '.join(health.endpoints)}.")
    if status.dropped_s:
        remedy = "See what else loads the machine (top), and whether it overheats (vcgencmd get_throttled)."
        yield Finding("Load", "warning", f"{status.dropped_s:.1f} s of audio were dropped. {remedy}")
    for name, one in health.by_input.items():
        if (heard := status.by_input[name]).state == "listening":
            device = Finding("Device", "ok", f"Audio comes from {one.source}.")
            yield from _named(name, [device, *_signal(heard.level_dbfs, one.faults, one.notes)])
        elif heard.state == "paused":
            yield from _named(name, [_PAUSED])


def _named(input_name: str | None, findings: Iterable[Finding]) -> Iterator[Finding]:
    return (finding._replace(text=about(input_name, finding.text)) for finding in findings)


def _signal(level_dbfs: float, faults: Sequence[str], notes: Sequence[str]) -> Iterator[Finding]:
    level = f"{level_dbfs:.0f} dBFS"
    if level_dbfs < _FAINT_DBFS:
        yield Finding("Level", "warning", f"{level} is very faint. Raise the capture gain in alsamixer (F4).")
    elif level_dbfs > _LOUD_DBFS:
        yield Finding("Level", "warning", f"{level} is loud. If the room is quiet, lower the gain in alsamixer (F4).")
    else:
        yield Finding("Level", "ok", f"{level}.")
    yield from (Finding("Channels", "problem", fault) for fault in faults)
    yield from (Finding("Channels", "ok", note) for note in notes)
    if not faults and not notes:
        yield Finding("Channels", "ok", "None is dead, noisy or inverted. No offset, no clipping.")
