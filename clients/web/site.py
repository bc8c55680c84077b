"""What the server's routes share."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from ...errors import ConfigError, EarmarkError
from ...store.config.settings import Config, load_config
from ...store.paths import sounds_folder
from ..control import Control, apply_changes
from .replies import Json
from .uploads import Uploads

_ANSWER_S = 2.5  # so that the page reports a frozen daemon within 5 s


class Site:
    def __init__(self, config: Config) -> None:
        self.path = config.path
        self._shown: tuple[bytes | None, Config] = None, config  # the last good file, and what it parsed to
        self.control = Control(config.path, _ANSWER_S)
        self.uploads = Uploads()
        self.decoding = threading.Lock()  # one recording at a time, which bounds the memory
        self.learnt: Json = {"change": 0.0, "outcome": ""}  # the last change that the daemon has answered
        self._reloading = threading.Lock()

    def config(self) -> Config:
        """As it is now. Raises ConfigError."""
        return load_config(self.path)

    def shown_config(self) -> tuple[Config, list[str]]:
        """For polling: it is parsed only if it has changed. While it has a mistake: the last good one, and why."""
        content = None
        with suppress(OSError):  # `load_config` explains it
            content = self.path.read_bytes()
        try:
            if content is None or content != self._shown[0]:
                self._shown = content, self.config()
        except ConfigError as error:
            return self._shown[1], [str(error)]
        return self._shown[1], []

    def shortened(self, text: str) -> str:
        """With recordings named from sounds/, since whole paths fill a phone's screen."""
        return text.replace(f"{sounds_folder(self.path)}/", "sounds/")

    def changed(self, text: str, name: str | None = None, then: Callable[[], None] = lambda: None) -> Json:
        """The reply to a change that is saved. The daemon learns it meanwhile, which can take minutes."""
        change = time.monotonic()
        threading.Thread(target=self._reload, args=[change, name, then], daemon=True).start()
        return {"text": text, "change": change}

    def _reload(self, change: float, name: str | None, then: Callable[[], None]) -> None:
        with self._reloading:
            if change > self.learnt["change"]:  # or a reload that began after it has covered it
                began = time.monotonic()
                try:
                    outcome = apply_changes(self.path, name)
                except EarmarkError as error:
                    outcome = str(error)
                self.learnt = {"change": began, "outcome": self.shortened(outcome)}
            then()
