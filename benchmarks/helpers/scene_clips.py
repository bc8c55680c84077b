"""Reads TUT Acoustic Scenes, packed or as it unzips."""

import zipfile
from dataclasses import dataclass

import numpy as np

from earmark.audio.decoding import read_recording
from earmark.errors import EarmarkError
from earmark.kernels.mel import MelBands
from earmark.kernels.mfcc import log_mel
from earmark.kernels.spectrum import power_spectrum
from earmark.kernels.timing import RATE

N_BANDS = 60
CLIP = 10 * RATE


@dataclass(frozen=True, eq=False)
class Clips:
    frames: list[np.ndarray]  # log-mel, each (n_frames, N_BANDS)
    scenes: np.ndarray
    recordings: np.ndarray  # what each clip was cut from


def read_clips(path):
    try:
        return _read_folder(path) if path.is_dir() else _read_packed(path)
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise EarmarkError(f"{path} is neither a TUT folder nor an .npz file as --help describes: {error}") from error


def _read_packed(path):
    with np.load(path) as file:
        return Clips([code / np.float32(7) - 20 for code in file["log_mel_code"]], file["scene"], file["recording"])


def _read_folder(folder):
    """A line of meta.txt is a file, its scene and perhaps its recording, which otherwise starts the file's name."""
    rows = [line.split("\t") for line in (folder / "meta.txt").read_text("utf-8-sig").splitlines() if line.strip()]
    bands, frames, scenes, recordings = MelBands(N_BANDS), [], [], []
    for name, scene, *rest in rows:
        frames.append(log_mel(power_spectrum(read_recording(folder / name)[:CLIP]), bands))
        scenes.append(scene.strip())
        recordings.append("".join(rest[:1]).strip() or (folder / name).stem.split("_")[0])
    return Clips(frames, np.array(scenes), np.array(recordings))
