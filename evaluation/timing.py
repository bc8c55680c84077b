"""What a config costs on this machine: CPU for each stage, memory and delay."""

import mmap
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from ..audio.conditioning import Conditioner
from ..audio.decoding import stream_recording
from ..kernels.timing import RATE, TICK
from ..models.decisions import Decision, EventStart
from ..models.events.encoding.yamnet import WINDOW
from ..models.model_set import ModelSet, Progress, no_progress
from ..models.pipeline import Pipeline
from ..store.config.settings import Config
from ..store.sounds.recordings import find_recordings
from .demo_sounds import doorbell, quiet_room, take

_MICROPHONE_RATE, _MICROPHONE_CHANNELS = 48_000, 2
_STAGES = "resampling", "spectrum", "events", "yamnet", "scenes", "total"
_FAST_S = 1.0  # of CPU, for the speed on files


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    cpu_percent: dict[str, float]  # of one core while listening, by stage, and "total"
    input_cpu_percent: dict[str, float]  # by input; empty without `inputs:`
    decision_ms_median: float  # from a tick's last sample to its decisions
    decision_ms_worst: float
    event_delay_s: float | None  # median from a sound's start to its decision; None if none was heard
    memory_mib: float
    analyze_times_real_time: float


def _resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20


def time_listening(
    config: Config, inputs: Mapping[str, ModelSet], seconds: float, progress: Progress = no_progress
) -> Timing:
    """Plays the config's own examples in real time, since a core that sleeps between ticks is slower than a busy one.

    `inputs` are the classes of each input, by its name.
    """
    pipelines = {name: Pipeline(model_set) for name, model_set in inputs.items()}
    for pipeline in pipelines.values():
        for tick in _ticks(take(doorbell, np.random.default_rng(0)), TICK):  # loads the kernels
            pipeline.push(tick)
        pipeline.skip(0)
    cpu_s: defaultdict[str, float] = defaultdict(float)
    input_cpu_s: defaultdict[str, float] = defaultdict(float)
    all_views = (one.scene_encoder.views if one.scene_encoder else one.views for one in inputs.values() if one.yamnet)
    if views := next(filter(None, all_views), None):
        views.second_stage(np.ones((1, WINDOW), np.float32))  # opens the model
        _time_method(views, "second_stage", cpu_s, "yamnet")
    memory_mib = _resident_mib()  # before PyAV is loaded, as it never is in the listener
    hearers = [_timed(_hearer(pipeline, cpu_s), input_cpu_s, name) for name, pipeline in pipelines.items()]
    audio = _examples_in_turn(config, round(seconds * RATE))
    captured = np.repeat(soxr.resample(audio, RATE, _MICROPHONE_RATE)[:, None], _MICROPHONE_CHANNELS, axis=1)
    blocks = _ticks(captured, TICK * _MICROPHONE_RATE // RATE)
    decision_s, delays, began = [], [], time.monotonic()
    for k, block in enumerate(blocks):
        progress(k, len(blocks), "")
        time.sleep(max(0, began + (k + 1) * TICK / RATE - time.monotonic()))
        captured_at = time.monotonic()
        decisions = [decision for hear in hearers for decision in hear(block)]
        decision_s.append(time.monotonic() - captured_at)
        delays += [(d.decided_sample - d.at_sample) / RATE for d in decisions if isinstance(d, EventStart)]
    cpu_s["total"] = sum(input_cpu_s.values())
    percent = 100 * RATE / (len(blocks) * TICK)
    return Timing(
        cpu_percent={stage: percent * cpu_s[stage] for stage in _STAGES if views or stage != "yamnet"},
        input_cpu_percent={name: percent * spent for name, spent in input_cpu_s.items() if name},
        decision_ms_median=1000 * float(np.median(decision_s)),
        decision_ms_worst=1000 * max(decision_s),
        event_delay_s=float(np.median(delays)) if delays else None,
        memory_mib=memory_mib,
        analyze_times_real_time=_speed(max(pipelines.values(), key=lambda one: len(one.names)), audio),
    )


def _time_method(owner: object, method: str, cpu_s: defaultdict[str, float], name: str) -> None:
    setattr(owner, method, _timed(getattr(owner, method), cpu_s, name))


def _hearer(pipeline: Pipeline, cpu_s: defaultdict[str, float]) -> Callable[[np.ndarray], list[Decision]]:
    """What one input does with a block from its microphone, with each stage timed."""
    conditioner = Conditioner(_MICROPHONE_RATE, _MICROPHONE_CHANNELS)
    stages: dict[str, Any] = {
        "resampling": conditioner,
        "spectrum": pipeline.spectrum,
        "events": pipeline.events,
        "scenes": pipeline.scenes,
    }
    for name, stage in stages.items():
        if stage:
            _time_method(stage, "push", cpu_s, name)
    return lambda block: pipeline.push(conditioner.push(block))


def _ticks(samples: np.ndarray, size: int) -> list[np.ndarray]:
    return [samples[first : first + size] for first in range(0, len(samples) - size + 1, size)]


def _examples_in_turn(config: Config, n_samples: int) -> np.ndarray:
    """A busy house: the start of each class's first example, over room tone, again and again."""
    parts: list[np.ndarray] = []
    for examples in filter(None, (spec.examples for spec in (config.events or config.scenes).values())):
        parts.append(next(stream_recording(find_recordings(examples)[0]))[: 5 * RATE])
        if sum(map(len, parts)) >= n_samples:
            break
    parts = parts or [take(doorbell, np.random.default_rng(0))]  # labels have no examples
    return np.resize(np.concatenate(parts), n_samples) + quiet_room(np.random.default_rng(0), n_samples / RATE)


def _timed(function: Callable[..., Any], cpu_s: defaultdict[str, float], name: str) -> Callable[..., Any]:
    """The time that a nested call adds to `cpu_s` is not counted twice."""

    def timed(*arguments: Any) -> Any:
        began = time.thread_time() - sum(cpu_s.values())
        result = function(*arguments)
        cpu_s[name] += time.thread_time() - sum(cpu_s.values()) - began
        return result

    return timed


def _speed(pipeline: Pipeline, audio: np.ndarray) -> float:
    audio = np.resize(audio, max(len(audio), 15 * RATE))
    first, began = pipeline.position, time.thread_time()
    while time.thread_time() < began + _FAST_S:
        pipeline.push(audio)
    return (pipeline.position - first) / RATE / (time.thread_time() - began)
