"""Making a folder that `encoders:` can list: a model, its manifest, its whitening and its negative bank."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np

from ..audio.decoding import stream_recording
from ..audio.pieces import pieces
from ..errors import ConfigError, EarmarkError
from ..kernels.timing import RATE, TICK
from ..models.events.encoding.manifest import WHITENING, Manifest, write_manifest
from ..models.events.encoding.views import Views
from ..models.events.encoding.yamnet import WINDOW
from ..models.model_set import Progress, no_progress
from ..store.sounds.recordings import find_recordings
from .bank import describe_each, synthesised_sounds, unlike_each_other, write_bank
from .whitening import fit_whitening

MOST_CLIPS = 2000  # of the user's audio, since enrolment holds the whole bank in memory
_CLIP = 5 * RATE
_WIDEST = 320
_WHITENING_SOUNDS = 700
_PAIRS_A_SOUND = 4


def make_encoder_folder(
    model: Path, folder: Path, audio: Sequence[Path], n_synthesised: int, progress: Progress = no_progress
) -> None:
    """`model` is YAMNet's .tflite file or a folder of `earmark train`. `folder` appears only when it is complete."""
    if folder.exists():
        raise ConfigError(f"{folder} already exists. Remove it, or name another folder.")
    files = find_recordings(path / "**" if path.is_dir() else path for path in audio)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "encoder"
            draft.mkdir()
            write_manifest(draft, _bring_model(model, draft))
            _fill(draft, files, n_synthesised, progress)
            draft.rename(folder)
    except OSError as error:
        raise EarmarkError(f"Cannot make {folder}: {error}. Check the permissions and the free space.") from error


def _bring_model(model: Path, folder: Path) -> Manifest:
    if model.is_dir():
        from .paper.export import export_onnx

        exported = export_onnx(model, folder / "model.onnx")
        return Manifest(
            version=1,
            input=exported.input,
            window_samples=exported.window_samples,
            hop_samples=TICK,
            model="model.onnx",
            n_bands=exported.n_bands or 64,
        )
    if model.suffix != ".tflite":
        raise ConfigError(f"{model} is no model. Give YAMNet's .tflite file, or a folder that `earmark train` made.")
    shutil.copyfile(model, folder / "yamnet.tflite")
    return Manifest(version=1, input="waveform", window_samples=WINDOW, hop_samples=TICK, model="yamnet.tflite")


def _fill(folder: Path, audio: Sequence[Path], n_synthesised: int, progress: Progress) -> None:
    raw = Views([folder])
    columns = raw.columns[0]  # a file that is no such model fails here, before the long work
    sounds = [*_clips(audio, progress), *synthesised_sounds(n_synthesised)]
    some = sounds[:: -(-len(sounds) // _WHITENING_SOUNDS)]
    played = count()

    def playing(sounds: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        for sound in sounds:
            progress(next(played), total, "Listening")
            yield sound

    total, rng = 2 * len(some) + len(sounds), np.random.default_rng(0)
    twice = zip(*(describe_each(playing(some), raw, seed) for seed in (1, 2)), strict=True)
    pairs = [[rng.choice(rows[:, columns], _PAIRS_A_SOUND) for rows in two] for two in twice if all(map(len, two))]
    first, second = np.concatenate(pairs, 1)
    mean, axes = fit_whitening(first, second, _WIDEST, shrink=1)
    np.savez(folder / WHITENING, mean=mean, axes=axes)
    views = Views([folder])
    described = describe_each(playing(sounds), views, 0)
    write_bank(folder, [unlike_each_other(rows, views.columns[0], most=4) for rows in described], views)


def _clips(files: Sequence[Path], progress: Progress) -> Iterator[np.ndarray]:
    """Pieces from the start of each file, as many as its share of MOST_CLIPS."""
    for done, file in enumerate(files):
        progress(done, len(files), file.name)
        yield from islice(pieces(stream_recording(file), _CLIP), MOST_CLIPS // len(files))
