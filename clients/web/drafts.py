"""Takes that the user has not kept yet, and the recording under way. They are in memory only."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from flask import abort

from ...errors import EarmarkError, RecordingError
from ...kernels.timing import RATE
from ..teaching.takes import Take, TakeKind
from .replies import Json

_HELD_S = 60 * 60
_MOST_HELD_S = 70 * 60  # of audio: the longest background, and some takes beside it


@dataclass
class Draft:
    kind: TakeKind
    name: str  # as typed when it was made
    origin: str  # "recorded", "recent", or an upload's file name after "file:"
    take: Take | None  # None once it is kept
    kept: Json | None = None  # the reply to Keep, which is given again if Keep is repeated
    warned_of: str | None = None  # the name under which the user has seen its warning
    began: float = field(default_factory=time.time)  # Unix time
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    made: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def unkept_take(self) -> Take:
        return self.take or abort(409, "That take is kept already.")


class Drafts:
    """None is dropped to make room for another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drafts: dict[str, Draft] = {}

    def all(self) -> list[Draft]:
        """Oldest first."""
        with self._lock:
            return list(self._drafts.values())

    def get(self, token: str) -> Draft:
        return self._drafts.get(token) or abort(404, "That take is no longer held. Record or pick it again.")

    def check_room(self, seconds: float) -> None:
        takes = [draft.take for draft in self.all() if draft.origin != "recent"]
        if seconds + sum(len(take.pcm) for take in takes if take) / RATE > _MOST_HELD_S:
            raise RecordingError("Too much audio is waiting. Keep or discard the other takes first.")

    def add(self, draft: Draft) -> None:
        with self._lock:
            self._drafts[draft.token] = draft

    def discard(self, is_unwanted: Callable[[Draft], bool]) -> None:
        with self._lock:
            self._drafts = {token: draft for token, draft in self._drafts.items() if not is_unwanted(draft)}

    def forget_old(self) -> None:
        self.discard(lambda draft: time.monotonic() - draft.made > _HELD_S)


class Recorder:
    """A recording runs in a thread and not in a request, so any page can see it, stop it and get its take."""

    def __init__(self, drafts: Drafts) -> None:
        self._drafts, self._lock, self._stop = drafts, threading.Lock(), threading.Event()
        self._current: tuple[TakeKind, str, float] | None = None
        self.failure: str | None = None  # of the last one

    def state(self) -> Json | None:
        current = self._current
        return current and {"kind": current[0], "name": current[1], "elapsed_s": time.monotonic() - current[2]}

    def start(self, kind: TakeKind, name: str, record: Callable[[Callable[[], bool]], Take]) -> None:
        """`record` is given a function that tells whether to stop."""
        with self._lock:
            if self._current:
                abort(409, "Another recording is under way. Stop it first.")
            self._stop.clear()
            self._current, self.failure = (kind, name, time.monotonic()), None

        def run() -> None:
            try:
                self._drafts.add(Draft(kind, name, "recorded", record(self._stop.is_set)))
            except EarmarkError as error:
                self.failure = str(error)
            finally:
                self._current = None

        threading.Thread(target=run, daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
