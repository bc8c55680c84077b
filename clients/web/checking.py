"""Each class's grade, from `earmark check` in a child process, which gives its memory back when it ends."""

import subprocess
import sys
import threading
from concurrent.futures import Future, wait
from pathlib import Path

import msgspec

from ...store.config.settings import Config
from ...store.sounds.folders import recordings_outside
from ...store.sounds.parts import part_file
from .replies import Json

_TIME_LIMIT_S = 15 * 60
_WAIT_S = 1.0


class Grades:
    def __init__(self) -> None:
        self._lock, self._running = threading.Lock(), threading.Lock()
        self._basis: object = None
        self._grades: dict[str, Future[Json]] = {}

    def get(self, config: Config, name: str) -> Json | None:
        """None while it is being worked out. It is kept until anything that is taught changes."""
        files = sorted(file for one in recordings_outside(config, []) for file in (one, part_file(one)))
        basis = config, [(file, file.stat().st_mtime_ns) for file in files if file.exists()]
        with self._lock:
            if basis != self._basis:
                for outdated in self._grades.values():
                    outdated.cancel()
                self._basis, self._grades = basis, {}
            if name not in self._grades:
                self._grades[name] = Future()
                threading.Thread(target=self._run, args=[config.path, name, self._grades[name]], daemon=True).start()
            grade = self._grades[name]
        return grade.result() if wait([grade], _WAIT_S).done and not grade.cancelled() else None

    def _run(self, config_path: Path, name: str, grade: Future[Json]) -> None:
        with self._running:
            if grade.set_running_or_notify_cancel():
                grade.set_result(_check(config_path, name))


def _check(config_path: Path, name: str) -> Json:
    command = ["nice", sys.executable, "-m", "earmark.cli.main", "check", "-c", str(config_path), "--json", "--", name]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_TIME_LIMIT_S)
    except (OSError, subprocess.TimeoutExpired):
        return {"grade": None, "advice": "Grading did not finish. The Pi may be short of memory."}
    for grade in msgspec.json.decode(done.stdout) if done.stdout.startswith(b"[") else ():
        if grade["name"] == name:
            return grade
    cause = done.stderr.decode(errors="replace").strip().rpartition("Error: ")[2]
    return {"grade": None, "advice": cause or "It could not be graded."}
