"""Writing the trained encoder as the two ONNX files that a listener runs."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...kernels.bands import N_BANDS
from ...kernels.feature_maps import N_MAPS
from ...kernels.timing import FRAME, HOP_FRAMES, TICK
from ...models.events.manifest import Manifest, write_manifest
from ...models.events.windows import CONTEXT_FRAMES
from ..whitening import fit_whitening
from .batches import Batches
from .corpus import Corpus
from .learning import Student
from .network import TOKEN_FRAMES, TOKENS, WIDTH

_FINE, _BROAD = 160, 128
_TOKENS_A_HOP = HOP_FRAMES // TOKEN_FRAMES


class _Embedder(nn.Module):
    """Two views: the BERT's own output, and its imitation of YAMNet. Each is whitened by how one sound varies."""

    def __init__(self, student: Student, corpus: Corpus, n_batches: int) -> None:
        super().__init__()
        batches = Batches(corpus, seed=0)
        maps = (torch.from_numpy(batches.draw(64).maps) for _ in range(n_batches))
        pooled = torch.stack([student.bert(student.stem(batch))[0] for batch in maps])
        imitated = student.imitation(pooled.flatten(0, 1)).unflatten(0, pooled.shape[:2])
        self.bert, self.fine = student.bert, _whitening(pooled, _FINE, shrink=0.1)
        self.broad = nn.Sequential(student.imitation, _whitening(imitated, _BROAD, shrink=1))

    def forward(self, tokens: Tensor) -> Tensor:
        pooled = self.bert(tokens.reshape(-1, TOKENS, WIDTH))[0]
        return torch.cat([self.fine(pooled), self.broad(pooled)], 1)


def _whitening(batches: Tensor, width: int, shrink: float) -> nn.Linear:
    first, second = np.concatenate(batches.unflatten(1, (2, -1)).numpy(), 1)
    mean, axes = fit_whitening(first, second, width, shrink)
    layer = nn.Linear(len(mean), width)
    layer.load_state_dict({"weight": torch.tensor(axes), "bias": torch.tensor(-axes @ mean)})
    return layer


def _write_onnx(module: nn.Module, shape: tuple[int, ...], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):  # the newer exporter cannot write opset 17
        torch.onnx.export(
            module.eval(),
            (torch.zeros(2, *shape),),
            path,
            dynamo=False,
            opset_version=17,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "batch"}, "output": {0: "batch"}},
        )


@torch.no_grad()
def export(student: Student, corpus: Corpus, folder: Path, n_batches: int = 120) -> None:
    manifest = Manifest(
        version=1,
        input="feature_maps",
        window_samples=TOKENS * TOKEN_FRAMES * FRAME,
        hop_samples=TICK,
        model="bert.onnx",
        stem="stem.onnx",
        split=_FINE,
    )
    folder.mkdir(parents=True, exist_ok=True)
    embedder = _Embedder(student, corpus, n_batches)
    _write_onnx(student.stem, (N_MAPS, CONTEXT_FRAMES + HOP_FRAMES, N_BANDS), folder / manifest.stem)
    _write_onnx(embedder, (TOKENS // _TOKENS_A_HOP, _TOKENS_A_HOP, WIDTH), folder / manifest.model)
    write_manifest(folder, manifest)
