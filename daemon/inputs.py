"""The daemon's inputs: a listener for each, all on one set of models, and the sources that feed them."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..errors import EarmarkError
from ..models.model_set import ModelSet
from ..store.config.address import looks_like_url
from ..store.config.settings import Config, Input
from ..store.config.values import find_name
from ..store.pauses import Pauses
from .clips import RECENT_S
from .listener import Listener
from .outputs import Outputs
from .sources.choice import open_source
from .sources.source import Source

_Members = tuple[tuple[str | None, Input], ...]  # the names and settings of the inputs on one device or stream


@dataclass(slots=True)
class _Reader:
    """What a source last said that it waits for. Asking every source at every turn would cost n² for n inputs."""

    source: Source
    filenos: Sequence[int] = ()
    due: float = 0.0


def classes_for(config: Config, input_name: str | None) -> list[str]:
    """The config's classes that this input listens for. An input with no name listens for all."""
    specs = config.classes
    return [name for name in config.classes_on(input_name) if specs[name].enabled]


class Inputs:
    """The sources open at once, unless they are paused. There are no listeners until the first `configure`.

    `override`, the value of `--input`, replaces them all by one with no name.
    """

    def __init__(self, config: Config, override: str | None, outputs: Outputs, on_change: Callable[[], object]) -> None:
        self._override, self._outputs, self._on_change = override, outputs, on_change
        self._settings: Mapping[str | None, Input] = config.inputs
        if override:
            self._settings = {None: replace(next(iter(config.inputs.values())), channel=None)}
        self.pauses = Pauses(config.path)
        self._paused: set[str | None] = set()
        self._readers: dict[_Members, _Reader] = {}
        self.listeners: dict[str | None, Listener] = {}
        self.filenos: list[int] = []  # to wait on
        self.due = math.inf  # by the monotonic clock: turn then, even if none of them is readable
        self.ended = False  # a file or a pipe is over
        self._follow_pauses()

    @property
    def names(self) -> Collection[str | None]:
        return self._settings.keys()

    def configure(self, config: Config, model_set: ModelSet, reopen_lost: bool) -> None:
        """Opening a lost source afresh lets another microphone of the same description take its place."""
        if not self._override:
            self._close_sources(kept=_grouped(config.inputs), lost_too=reopen_lost)
            for name in self.listeners.keys() - config.inputs.keys():
                del self.listeners[name]
                self._outputs.recorder.remove(name)
            self._settings = config.inputs
        for name in self.names:
            if not (listener := self.listeners.get(name)):
                listener = self.listeners[name] = Listener(name, self._outputs, self._on_change)
            listener.cuts_clips = bool(config.history_s or config.keep.clips)
            listener.audio.resize(max(config.history_s, RECENT_S if config.keep.clips else 0))
            listener.retrain(model_set.only(set(classes_for(config, name))))
        self._follow_pauses()

    def pause(self, name: str | None, duration_s: float) -> None:
        """As `Pauses.set`."""
        try:
            self.pauses.set(name, duration_s)
        finally:
            self._follow_pauses()

    def state_of(self, name: str | None) -> str:
        if listener := self.listeners.get(name):
            return listener.state
        return "paused" if name in self._paused else "starting"

    def find(self, name: str | None) -> str | None:
        """The input that a request means. None is the first."""
        if not name:
            return next(iter(self.names))
        if found := find_name(name, filter(None, self.names)):
            return found
        raise EarmarkError(f"The daemon has no input named {name!r}. `earmark status` lists its inputs.")

    def source_of(self, name: str | None) -> tuple[Source, int] | None:
        """And the input's place among the source's channels. None while it is paused."""
        for members, reader in self._readers.items():
            for place, (member, _) in enumerate(members):
                if member == name and name not in self._paused:
                    return reader.source, place
        return None

    def turn(self, ready: set[object]) -> None:
        """Read each source that is due, or has one of these file descriptors."""
        if not self.listeners:
            return
        if not all(map(self.pauses.left_s, self._paused)):
            self._follow_pauses()
        now = time.monotonic()
        for members, reader in self._readers.items():
            if now >= reader.due or not ready.isdisjoint(reader.filenos):
                self._read(reader.source, [self.listeners[name] for name, _ in members])
                reader.filenos, reader.due = reader.source.filenos(), time.monotonic() + reader.source.wait_s()
        self.filenos = [fileno for reader in self._readers.values() for fileno in reader.filenos]
        pauses_end = (now + self.pauses.left_s(name) for name in self._paused)
        self.due = min([*(reader.due for reader in self._readers.values()), *pauses_end])

    def stop(self) -> None:
        for listener in self.listeners.values():
            if self.ended:
                listener.finish()
            listener.interrupt("stopped")

    def close(self) -> None:
        for reader in self._readers.values():
            reader.source.close()

    def _read(self, source: Source, listeners: list[Listener]) -> None:
        if blocks := source.read():
            for listener, block in zip(listeners, blocks, strict=True):
                if listener.state != "paused":
                    listener.hear(block, source)
        elif source.problem:
            for listener in listeners:
                if listener.state != "paused":
                    listener.lose(source.problem)
        self.ended = source.ended

    def _follow_pauses(self) -> None:
        """A file, a pipe or a shared device stays open, and the paused input's audio is discarded."""
        self._paused = {name for name in self.names if self.pauses.left_s(name)}
        for name, listener in self.listeners.items():
            listener.set_paused(name in self._paused)
        wanted = _grouped(self._settings)
        if not self._override or looks_like_url(self._override):
            wanted = [members for members in wanted if any(name not in self._paused for name, _ in members)]
        self._close_sources(kept=wanted, lost_too=False)
        self.due = 0.0 if self.listeners else math.inf
        for members in wanted:
            if members not in self._readers:
                channels = [settings.channel for _, settings in members]
                self._readers[members] = _Reader(open_source(members[0][1], self._override, channels))

    def _close_sources(self, kept: Collection[_Members], lost_too: bool) -> None:
        closing = [m for m, reader in self._readers.items() if m not in kept or (lost_too and reader.source.problem)]
        for members in closing:
            self._readers.pop(members).source.close()
            for name, _ in members:
                if name in self.listeners:
                    self.listeners[name].change_source()
        self.filenos = []


def _grouped(inputs: Mapping[str | None, Input]) -> list[_Members]:
    """Inputs that are channels of one device share a source, since ALSA opens a card only once."""
    groups: dict[Input, _Members] = {}
    for name, settings in inputs.items():
        key = replace(settings, device=settings.device and settings.device.casefold(), channel=None)
        groups[key] = (*groups.get(key, ()), (name, settings))
    return list(groups.values())
