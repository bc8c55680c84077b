"""The child process that marks the last detection. Its arguments are the config and the verdict."""

import sys
from pathlib import Path

from ...errors import EarmarkError
from ..control import Control, apply_changes
from ..teaching.detections import Verdict, known_detections, mark_detection

_VERDICTS: dict[str, Verdict | None] = {"right": "right", "wrong": "wrong", "undo": None}


def _mark_last(config_path: Path, verdict: Verdict | None) -> str:
    control = Control(config_path)
    if not (detections := known_detections(control)):
        return "Nothing has been detected, so there is nothing to mark."
    mark_detection(control, last := detections[0], verdict)
    outcome = f"is marked {verdict}" if verdict else "has no mark"
    return f"The last {last.name} {outcome}. {apply_changes(config_path, last.name)}"


if __name__ == "__main__":
    try:
        text = _mark_last(Path(sys.argv[1]), _VERDICTS[sys.argv[2]])
    except EarmarkError as error:
        text = str(error)
    sys.stdout.buffer.write(text.encode(errors="replace"))
