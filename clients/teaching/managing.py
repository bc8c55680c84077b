"""What was taught, as the page and `earmark sounds` show and change it. Removing and archives are in the store."""

import mmap
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ...errors import EarmarkError, RecordingError
from ...kernels.timing import RATE
from ...store.config.editing import editing
from ...store.config.settings import Config, load_config
from ...store.history.reader import History
from ...store.sounds.class_edits import find_class, rename_in_config
from ...store.sounds.folders import RecordingList, find_list, recordings_in
from ...store.sounds.parts import Part, checked_part, read_part, write_part
from ...store.sounds.removal import removed_recordings, write_record
from ...store.sounds.saving import safe_name, save_recording
from .pcm import Pcm, read_pcm
from .takes import MAX_SECONDS, Take, TakeKind, inspect_take


@dataclass(frozen=True, slots=True)
class SavedRecording:
    listed: RecordingList
    file: Path

    @property
    def noun(self) -> str:
        return {"counter_example": "counter-example", "background": "background"}.get(self.listed.kind, "take")

    @property
    def kind(self) -> TakeKind:
        """All of a counter-example counts, as of a background."""
        return "background" if self.listed.kind == "counter_example" else self.listed.kind

    def read(self) -> Pcm:
        return read_pcm(self.file, MAX_SECONDS[self.kind])


def saved_recordings(config: Config, name: str) -> list[SavedRecording]:
    """Of a class, takes first, or of "background"."""
    listed = RecordingList("background") if name.casefold() == "background" else find_class(config, name)
    lists = [listed, RecordingList("counter_example", listed.name)]
    return [SavedRecording(one, file) for one in lists for file in sorted(recordings_in(config, one))]


def inspect_saved(recording: SavedRecording) -> Take:
    return inspect_take(recording.kind, recording.read(), part=read_part(recording.file), is_file=True)


def with_part(take: Take, part_s: tuple[float, float] | None) -> Take:
    """The take with the part between these seconds as the one that is learnt. With None, earmark chooses."""
    return inspect_take(take.kind, take.pcm, part=_part_of(take.pcm, part_s), is_file=take.is_file, ago_s=take.ago_s)


def _part_of(pcm: Pcm, part_s: tuple[float, float] | None) -> Part | None:
    return checked_part(*part_s, len(pcm) / RATE) if part_s else None


def set_part(config_path: Path, recording: SavedRecording, part_s: tuple[float, float] | None) -> Take:
    """The audio file stays as it is."""
    pcm = recording.read()
    take = inspect_take(recording.kind, pcm, part=_part_of(pcm, part_s), is_file=True)
    if take.part and take.problem:
        raise RecordingError(f"That part cannot be learnt. {take.problem}")
    with editing(config_path):
        write_part(recording.file, take.part)
    return take


def keep_take(config_path: Path, name: str, take: Take, file_name: str = "") -> tuple[Path, bool]:
    """Its file, and whether it is new to the class. `file_name` is that of the user's file, if it came from one."""
    if take.problem:
        raise RecordingError(take.problem)
    config = load_config(config_path)
    if take.ago_s is not None and (file := _file_with_moment(config, find_list(config, take.kind, name), take)):
        return file, False
    file_name = file_name and str(Path(safe_name(file_name)).with_suffix(".wav"))
    return save_recording(config_path, take.kind, name, replace(take.recording, name=file_name))


def _file_with_moment(config: Config, listed: RecordingList, take: Take) -> Path | None:
    """Each look at the daemon's memory cuts a sound a little differently, but the samples in its middle are the same.

    earmark saves 16-bit WAV files, so their bytes are searched without decoding.
    """
    start, stop = take.learnt[0]
    middle, reach = (start + stop) // 2, min(RATE, (stop - start) // 4)
    samples = take.pcm[middle - reach : middle + reach]
    for file in sorted(recordings_in(config, listed)) if samples.any() else ():
        with (
            suppress(OSError, ValueError, RecordingError),  # the daemon reports a damaged file
            file.open("rb") as wav,
            mmap.mmap(wav.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            first, last = read_part(file) or (0, len(content))
            if content.find(samples.tobytes(), 2 * first, 2 * last) >= 0:
                return file
    return None


def rename_class(config_path: Path, old: str, new: str) -> tuple[str, str]:
    """Returns both names as the config spells them. Call `rename_in_history` once the daemon has reloaded."""
    with editing(config_path) as config:
        old, new = rename_in_config(config, old, new)
        for removal in removed_recordings(config, old):
            write_record(config, msgspec.structs.replace(removal, name=new))
    return old, new


def rename_in_history(config_path: Path, old: str, new: str) -> None:
    with suppress(EarmarkError):  # the daemon reports a damaged history
        History(config_path).rename(old, new)
