"""The part of a take that the user chose to be learnt: an Audacity label in a file beside the untouched audio."""

import math
from pathlib import Path

from ...errors import RecordingError
from ...kernels.timing import RATE
from ...models.enrolment import Part
from ..atomic import write_atomically

SHORTEST_PART_S = 0.05


def part_file(recording: Path) -> Path:
    return Path(f"{recording.resolve()}.part.txt")


def checked_part(start_s: float, end_s: float, duration_s: float = math.inf) -> Part:
    """An end beyond the recording's is taken as its end."""
    if not (math.isfinite(end_s) and 0 <= start_s < min(end_s, duration_s) - SHORTEST_PART_S + 1e-9):
        within = f", within the recording's {duration_s:.1f} s" if math.isfinite(duration_s) else ""
        raise RecordingError(f"A part must end at least {SHORTEST_PART_S} s after it starts{within}.")
    return round(start_s * RATE), round(min(end_s, duration_s) * RATE)


def read_part(recording: Path) -> Part | None:
    """None if earmark chooses."""
    file = part_file(recording)
    try:
        start_s, end_s = map(float, file.read_text("utf-8-sig").split()[:2])
        return checked_part(start_s, end_s)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RecordingError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from None
    except (ValueError, RecordingError):
        raise RecordingError(f"{file} must start with two rising times in seconds. Correct it, or delete it.") from None


def write_part(recording: Path, part: Part | None) -> None:
    """Raises OSError."""
    if part:
        write_atomically(part_file(recording), f"{part[0] / RATE:.6f}\t{part[1] / RATE:.6f}\tlearnt\n".encode())
    else:
        part_file(recording).unlink(missing_ok=True)
