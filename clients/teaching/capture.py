"""Getting takes: from the microphone now, or from the minutes that the daemon remembers."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np

from ...audio.activity import LONGEST_PAUSE_S, find_sounds
from ...audio.standing_out import MARGIN, clear_sounds, distinct_sounds
from ...daemon.reports import Live
from ...daemon.sources.choice import open_source
from ...errors import ConfigError, EarmarkError
from ...kernels.timing import HOP, RATE
from ...messages import Event
from ...store.config.settings import Config
from ..control import Control, DaemonNotRunning
from .takes import Take, TakeKind, inspect_take

Blocks = Generator[np.ndarray, None, None]

# An event's take ends sooner, once its sound is over.
DEFAULT_SECONDS: dict[TakeKind, float] = {"event": 45, "scene": 20, "background": 60}

_STALL_S = 20.0
_CLICK = RATE // 2  # a sound that is over this early is the key that began the take
_PAUSE = int((LONGEST_PAUSE_S + 0.3) * RATE)
_SEARCH_S = 300  # the history is searched in stretches of this length, to bound the memory
_OVERLAP_S = 40
_MOST_STRETCHES = 30


def hear(config: Config, input_name: str | None) -> Blocks:
    """The input from now on: through the daemon, which holds it, or directly if none runs."""
    control = Control(config.path)
    try:
        while (now := control.live(input=input_name)).state == "starting":
            time.sleep(HOP / RATE)
    except DaemonNotRunning:
        return _hear_directly(config, input_name)
    return hear_through(control, now)


def _hear_directly(config: Config, input_name: str | None) -> Blocks:
    with open_source(config.inputs[input_name]) as source:
        yield from source.blocks()


def hear_through(control: Control, first: Live) -> Blocks:
    """The audio of that reply's input, from that reply's position on."""
    position, heard_at = round(first.position_s * RATE), time.monotonic()
    while True:
        time.sleep(HOP / RATE / 2)
        live = control.live(input=first.input)
        if live.run != first.run:
            raise EarmarkError("The daemon restarted during the take. Record it again.")
        _check_not_paused(live)
        if live.state == "no_input" or time.monotonic() - heard_at > _STALL_S:
            problems = control.status().status.problems or ("Find out why: earmark doctor",)
            raise EarmarkError(" ".join(["The daemon hears nothing.", *problems]))
        if round(live.position_s * RATE) > position:
            block = control.audio(position / RATE, live.position_s, first.input)
            yield block
            position, heard_at = position + len(block), time.monotonic()  # the caller's time is no stall


def _check_not_paused(live: Live) -> None:
    if live.state == "paused":
        raise EarmarkError("Listening is paused, so there is no audio. Resume it on the page, or run: earmark resume")


def warm_up() -> None:
    """An account's first take compiles kernels, which would freeze the meter and outlast the microphone's buffer."""
    find_sounds(np.zeros(RATE, np.float32))


def record_take(
    config: Config,
    kind: TakeKind,
    blocks: Blocks,
    stop: Callable[[np.ndarray], bool],
    seconds: float | None = None,
    input_name: str | None = None,
) -> Take:
    """`stop` sees the take so far after each block, and may end it. `seconds` fixes its length."""
    buffer = np.empty(round((seconds or DEFAULT_SECONDS[kind]) * RATE), np.float32)
    samples, sounds = buffer[:0], []
    with closing(blocks):
        for block in blocks:
            n_before = len(samples)
            samples = buffer[: n_before + len(block)]
            samples[n_before:] = block[: len(samples) - n_before]
            if kind == "event" and not seconds:
                sounds = clear_sounds(samples, [(start, end) for start, end in find_sounds(samples) if end > _CLICK])
            if stop(samples) or len(samples) == len(buffer) or (sounds and len(samples) - sounds[-1][1] > _PAUSE):
                break
    if sounds:
        samples = samples[max(0, sounds[0][0] - MARGIN) : sounds[-1][1] + MARGIN]
    heard_as = _heard_lately(config, input_name, len(samples) / RATE) if kind == "background" else ()
    return inspect_take(kind, samples, heard_as=heard_as)


def recent_takes(
    config: Config, kind: TakeKind, seconds: float | None = None, input_name: str | None = None
) -> list[Take]:
    """Each distinct sound in the daemon's memory, or for a scene or the background each stretch of it.

    The newest is first, but faint sounds come after all others.
    """
    if not config.history_s:
        raise ConfigError(f"The daemon remembers no audio, since history_s is 0. Raise it in {config.path}.")
    control = Control(config.path)
    _check_not_paused(live := control.live(input=input_name))
    from_s = max(held_from_s(live), live.position_s - (seconds if seconds and kind == "event" else config.history_s))
    if kind == "event":
        clips = _sounds_between(control, input_name, from_s, live.position_s)
    else:
        clips = _stretches_between(control, input_name, from_s, live.position_s, seconds or DEFAULT_SECONDS[kind])
    events = control.recent_events()
    takes = [
        inspect_take(
            kind,
            samples,
            is_faint=is_faint,
            ago_s=live.position_s - start_s,
            heard_as=_names_between(events, input_name, start_s, start_s + len(samples) / RATE),
        )
        for start_s, samples, is_faint in clips
    ]
    if not (takes := [take for take in takes if take.learnt or kind != "event"]):
        raise EarmarkError(
            f"No sound stood out in the last {live.position_s - from_s:.0f} s. Make it, then look again."
        )
    return sorted(takes, key=lambda take: (kind == "event" and take.is_doubtful, take.ago_s))


def held_from_s(live: Live) -> float:
    """Where audio can safely be asked for from: a full history loses its oldest while the request is on its way."""
    return min(live.oldest_s + 1, live.position_s) if live.oldest_s else 0.0


def _sounds_between(
    control: Control, input_name: str | None, from_s: float, to_s: float
) -> Iterator[tuple[float, np.ndarray, bool]]:
    """When each begins, its audio, and whether it is faint beside another in the same stretch of noise."""
    for stretch_s in np.arange(from_s, to_s, _SEARCH_S).tolist():
        oldest_s = held_from_s(control.live(input=input_name))  # it moves on during the search
        origin_s = max(from_s, stretch_s - _OVERLAP_S, oldest_s)
        audio = control.audio(origin_s, min(to_s, stretch_s + _SEARCH_S + _OVERLAP_S), input_name)
        for start, stop, is_faint in distinct_sounds(audio):
            if stretch_s <= origin_s + start / RATE < stretch_s + _SEARCH_S:
                yield origin_s + start / RATE, audio[start:stop], is_faint


def _stretches_between(
    control: Control, input_name: str | None, from_s: float, to_s: float, length_s: float
) -> Iterator[tuple[float, np.ndarray, bool]]:
    """As `_sounds_between`. The oldest is read first, since it is the next to leave the daemon's memory."""
    for n in range(min(max(1, int((to_s - from_s) / length_s + 0.5)), _MOST_STRETCHES), 0, -1):
        start_s = max(from_s, to_s - n * length_s)
        yield start_s, control.audio(start_s, to_s - (n - 1) * length_s, input_name), False


def _heard_lately(config: Config, input_name: str | None, seconds: float) -> tuple[str, ...]:
    control = Control(config.path)
    try:
        now_s = control.live(input=input_name).position_s
        return _names_between(control.recent_events(), input_name, now_s - seconds, now_s)
    except DaemonNotRunning:
        return ()


def _names_between(events: list[Event], input_name: str | None, from_s: float, to_s: float) -> tuple[str, ...]:
    ends_s = {event.id: event.offset_s for event in events if event.state == "end"}
    starts = (event for event in events if event.state == "start" and event.input == input_name)
    return tuple(sorted({one.name for one in starts if one.offset_s < to_s and ends_s.get(one.id, math.inf) > from_s}))
