"""An encoder's folder, and the manifest that says how to run it."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ....errors import ConfigError
from ....kernels.timing import FRAME, HOP, RATE, TICK

BUILTIN = Path(__file__).parents[2] / "builtin"
MANIFEST, WHITENING, BANK = "manifest.json", "whitening.npz", "bank.npz"
TAKE_MASK = "takes.onnx"
REMAKE = "Make the folder again with `earmark encoder`."


class Manifest(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: Literal[1]
    input: Literal["waveform", "log_mel", "contrast", "feature_maps"]
    window_samples: Annotated[int, msgspec.Meta(ge=HOP, le=10 * RATE)]
    hop_samples: Annotated[int, msgspec.Meta(ge=TICK, le=2 * TICK, multiple_of=TICK)]
    model: str  # an ONNX file, or YAMNet's .tflite
    stem: str = ""  # for contrast and feature_maps: the ONNX file that turns a hop's maps into the model's tokens
    n_bands: Annotated[int, msgspec.Meta(ge=1, le=128)] = 64  # for log_mel
    split: Annotated[int, msgspec.Meta(ge=0)] = 0  # if not 0, the output is two views, and the second starts here

    @property
    def window_frames(self) -> int:
        return self.window_samples // FRAME


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def read_manifest(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / MANIFEST).read_text("utf-8-sig"), type=Manifest)
    except OSError as error:
        raise ConfigError(
            f"encoders: cannot read {folder / MANIFEST}: {error.strerror}. "
            "List `builtin`, or a folder made by `earmark encoder`."
        ) from error
    except ValueError as error:
        raise ConfigError(f"encoders: {folder / MANIFEST} is not valid: {error}. {REMAKE}") from error
