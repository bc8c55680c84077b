"""What was taught, as the page and `earmark sounds` show and change it. Removing and archives are in the store."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...errors import EarmarkError, RecordingError
from ...kernels.timing import RATE
from ...store.config.editing import editing
from ...store.config.settings import Config
from ...store.history.reader import History
from ...store.sounds.class_edits import find_class, rename_in_config
from ...store.sounds.folders import RecordingList, recordings_in
from ...store.sounds.parts import checked_part, read_part, write_part
from ...store.sounds.removal import rename_in_removals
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


def with_part(kind: TakeKind, pcm: Pcm, part_s: tuple[float, float] | None) -> Take:
    """The take with the part between these seconds as the one that is learnt. With None, earmark chooses."""
    return inspect_take(kind, pcm, part=checked_part(*part_s, len(pcm) / RATE) if part_s else None, is_file=True)


def set_part(config_path: Path, recording: SavedRecording, part_s: tuple[float, float] | None) -> Take:
    """The audio file stays as it is."""
    take = with_part(recording.kind, recording.read(), part_s)
    if take.part and take.problem:
        raise RecordingError(f"That part cannot be learnt. {take.problem}")
    with editing(config_path):
        write_part(recording.file, take.part)
    return take


def rename_class(config_path: Path, old: str, new: str) -> tuple[str, str]:
    """Returns both names as the config spells them. Call `rename_in_history` once the daemon has reloaded."""
    with editing(config_path) as config:
        old, new = rename_in_config(config, old, new)
        rename_in_removals(config, old, new)
    return old, new


def rename_in_history(config_path: Path, old: str, new: str) -> None:
    with suppress(EarmarkError):  # the daemon reports a damaged history
        History(config_path).rename(old, new)
