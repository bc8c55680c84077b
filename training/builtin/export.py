"""Writing the trained encoder as the folder that a listener runs."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...kernels.timing import FRAME, HOP_FRAMES, TICK
from ...models.events.encoding.manifest import Manifest, write_manifest
from ...models.events.encoding.windows import CONTEXT_FRAMES
from ..whitening import fit_whitening
from .batches import Batches
from .corpus import Corpus
from .graphs import affine_of, write_bert, write_stem
from .learning import Student
from .network import TOKEN_FRAMES, TOKENS
from .quantisation import Affine

_FINE, _BROAD = 160, 128
_PAIRS = 64
_STEM_SAMPLE, _BERT_SAMPLE = 8, 40  # batches, from which the ranges and the rounding are chosen


def _whitening(batches: Tensor, width: int, shrink: float) -> Affine:
    first, second = np.concatenate(batches.unflatten(1, (2, -1)).numpy(), 1)
    mean, axes = fit_whitening(first, second, width, shrink)
    return Affine(axes.T, -axes @ mean)


@torch.no_grad()
def export(student: Student, corpus: Corpus, folder: Path, n_batches: int = 120) -> None:
    """Two views: the BERT's own output, and its imitation of YAMNet. Each is whitened by how one sound varies."""
    manifest = Manifest(
        version=1,
        input="feature_maps",
        window_samples=TOKENS * TOKEN_FRAMES * FRAME,
        hop_samples=TICK,
        model="bert.onnx",
        stem="stem.onnx",
        split=_FINE,
    )
    batches = Batches(corpus, seed=0)
    maps = [torch.from_numpy(batches.draw(_PAIRS).maps) for _ in range(n_batches)]
    tokens = [student.stem(batch) for batch in maps]
    pooled = torch.stack([student.bert(batch)[0] for batch in tokens])
    imitated = student.imitation(pooled.flatten(0, 1)).unflatten(0, pooled.shape[:2])
    norm, first, _, last = student.imitation
    broad = affine_of(norm).then(affine_of(first)), affine_of(last).then(_whitening(imitated, _BROAD, shrink=1))

    folder.mkdir(parents=True, exist_ok=True)
    hops = torch.cat(maps[:_STEM_SAMPLE]).unfold(2, CONTEXT_FRAMES + HOP_FRAMES, HOP_FRAMES).permute(0, 2, 1, 4, 3)
    write_stem(student.stem, hops.flatten(0, 1), folder / manifest.stem)
    windows = torch.cat(tokens[:_BERT_SAMPLE]).unflatten(1, (hops.shape[1], -1))
    write_bert(student.bert, windows, _whitening(pooled, _FINE, shrink=0.1), broad, folder / manifest.model)
    write_manifest(folder, manifest)
