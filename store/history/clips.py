"""The audio of detections, kept only with `keep.clips`: a WAV file for each, in a folder for each class."""

import glob
import shutil
from collections import defaultdict
from pathlib import Path

from ..atomic import write_atomically
from .database import history_file

MAX_DAYS = 7
MAX_BYTES = 200_000_000


class Clips:
    def __init__(self, config_path: Path) -> None:
        file = history_file(config_path)
        self.folder = file.with_name(f"{file.stem}-clips")

    def find(self, event_id: str) -> Path | None:
        return None if "/" in event_id else next(self.folder.glob(f"*/{glob.escape(event_id)}.wav"), None)

    def ids(self) -> set[str]:
        return {file.stem for file in self.folder.glob("*/*.wav")}

    def save(self, event_id: str, name: str, wav: bytes) -> None:
        write_atomically(self.folder / name / f"{event_id}.wav", wav)

    def prune(self, before: float) -> None:
        """Over the size limit, the class that takes the most room loses its oldest, so that rare sounds stay."""
        by_class: dict[Path, list[tuple[float, int, Path]]] = defaultdict(list)
        for file in self.folder.glob("*/*"):
            if (found := file.stat()).st_mtime < before:
                file.unlink()
            else:
                by_class[file.parent].append((found.st_mtime, found.st_size, file))
        sizes = {folder: sum(size for _, size, _ in files) for folder, files in by_class.items()}
        for files in by_class.values():
            files.sort(reverse=True)
        while sum(sizes.values()) > MAX_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            _, size, file = by_class[largest].pop()
            file.unlink()
            sizes[largest] -= size

    def delete(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)
