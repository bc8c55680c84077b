"""What a config costs on this machine: CPU for each stage, memory and delay."""

import mmap
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from ..audio.conditioning import Conditioner
from ..audio.decoding import stream_recording
from ..kernels.timing import RATE, TICK
from ..models.decisions import EventStart
from ..models.model_set import ModelSet, Progress, no_progress
from ..models.pipeline import Pipeline
from ..store.config import Config
from ..store.recordings import find_recordings
from .demo_sounds import doorbell, quiet_room, take

_MICROPHONE_RATE, _MICROPHONE_CHANNELS = 48_000, 2
_FAST_S = 1.0  # of CPU, for the speed on files


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    cpu_percent: dict[str, float]  # of one core while listening, by stage, and "total"
    decision_ms_median: float  # from a tick's last sample to its decisions
    decision_ms_worst: float
    event_delay_s: float | None  # median from a sound's start to its decision; None if none was heard
    memory_mib: float
    analyze_times_real_time: float


def _resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20


def time_listening(config: Config, model_set: ModelSet, seconds: float, progress: Progress = no_progress) -> Timing:
    """Plays the config's own examples in real time, since a core that sleeps between hops is slower than a busy one."""
    pipeline = Pipeline(model_set)
    for tick in _ticks(take(doorbell, np.random.default_rng(0)), TICK):  # loads the kernels
        pipeline.push(tick)
    pipeline.skip(0)
    memory_mib = _resident_mib()  # before PyAV is loaded, as it never is in the listener
    audio = _examples_in_turn(config, round(seconds * RATE))
    conditioner = Conditioner(_MICROPHONE_RATE, _MICROPHONE_CHANNELS)
    cpu_s: Counter[str] = Counter()
    stages: dict[str, Any] = {
        "resampling": conditioner,
        "spectrum": pipeline.spectrum,
        "events": pipeline.events,
        "scenes": pipeline.scenes,
    }
    for name, stage in stages.items():
        if stage:
            stage.push = _timed(stage.push, cpu_s, name)
    hear = _timed(lambda block: pipeline.push(conditioner.push(block)), cpu_s, "total")
    captured = np.repeat(soxr.resample(audio, RATE, _MICROPHONE_RATE)[:, None], _MICROPHONE_CHANNELS, axis=1)
    blocks = _ticks(captured, TICK * _MICROPHONE_RATE // RATE)
    decision_s, delays, began = [], [], time.monotonic()
    for k, block in enumerate(blocks):
        progress(k, len(blocks), "")
        time.sleep(max(0, began + (k + 1) * TICK / RATE - time.monotonic()))
        captured_at = time.monotonic()
        decisions = hear(block)
        decision_s.append(time.monotonic() - captured_at)
        delays += [(d.decided_sample - d.at_sample) / RATE for d in decisions if isinstance(d, EventStart)]
    return Timing(
        cpu_percent={name: 100 * cpu_s[name] * RATE / (len(blocks) * TICK) for name in (*stages, "total")},
        decision_ms_median=1000 * float(np.median(decision_s)),
        decision_ms_worst=1000 * max(decision_s),
        event_delay_s=float(np.median(delays)) if delays else None,
        memory_mib=memory_mib,
        analyze_times_real_time=_speed(pipeline, audio),
    )


def _ticks(samples: np.ndarray, size: int) -> list[np.ndarray]:
    return [samples[first : first + size] for first in range(0, len(samples) - size + 1, size)]


def _examples_in_turn(config: Config, n_samples: int) -> np.ndarray:
    """A busy house: the start of each class's first example, over room tone, again and again."""
    parts: list[np.ndarray] = []
    for class_spec in (config.events or config.scenes).values():
        parts.append(next(stream_recording(find_recordings(class_spec.examples)[0]))[: 5 * RATE])
        if sum(map(len, parts)) >= n_samples:
            break
    return np.resize(np.concatenate(parts), n_samples) + quiet_room(np.random.default_rng(0), n_samples / RATE)


def _timed(function: Callable[..., Any], cpu_s: Any, name: str) -> Callable[..., Any]:
    def timed(*arguments: Any) -> Any:
        began = time.thread_time()
        result = function(*arguments)
        cpu_s[name] += time.thread_time() - began
        return result

    return timed


def _speed(pipeline: Pipeline, audio: np.ndarray) -> float:
    audio = np.resize(audio, max(len(audio), 15 * RATE))
    first, began = pipeline.position, time.thread_time()
    while time.thread_time() < began + _FAST_S:
        pipeline.push(audio)
    return (pipeline.position - first) / RATE / (time.thread_time() - began)
