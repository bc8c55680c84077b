"""Writing the trained encoder as the two ONNX files that a listener runs."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...kernels.timing import FRAME, HOP_FRAMES, TICK
from ...models.events.hearing import N_BANDS
from ...models.events.manifest import Manifest, write_manifest
from ...models.events.windows import CONTEXT_FRAMES
from ..whitening import fit_whitening
from .batches import Batches
from .corpus import Corpus
from .learning import Pupil
from .network import POOLED, TOKEN_FRAMES, TOKENS, WIDTH, Bert

_EMBEDDING = 192
_TOKENS_A_HOP = HOP_FRAMES // TOKEN_FRAMES


class _Embedder(nn.Module):
    def __init__(self, bert: Bert, mean: np.ndarray, axes: np.ndarray) -> None:
        super().__init__()
        self.bert, self.whitening = bert, nn.Linear(POOLED, len(axes))
        self.whitening.load_state_dict({"weight": torch.tensor(axes), "bias": torch.tensor(-axes @ mean)})

    def forward(self, tokens: Tensor) -> Tensor:
        return self.whitening(self.bert(tokens.reshape(-1, TOKENS, WIDTH))[0])


@torch.no_grad()
def _whitening(pupil: Pupil, corpus: Corpus, n_batches: int) -> tuple[np.ndarray, np.ndarray]:
    batches = Batches(corpus, seed=0)
    pooled = [pupil.bert(pupil.stem(torch.from_numpy(batches.draw(64).pictures)))[0] for _ in range(n_batches)]
    first, second = torch.stack(pooled).unflatten(1, (2, -1)).transpose(0, 1).flatten(1, 2).numpy()
    return fit_whitening(first, second, _EMBEDDING)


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


def export(pupil: Pupil, corpus: Corpus, folder: Path, n_batches: int = 120) -> None:
    manifest = Manifest(
        version=1,
        input="contrast",
        window_samples=TOKENS * TOKEN_FRAMES * FRAME,
        hop_samples=TICK,
        model="bert.onnx",
        stem="stem.onnx",
    )
    folder.mkdir(parents=True, exist_ok=True)
    embedder = _Embedder(pupil.bert, *_whitening(pupil, corpus, n_batches))
    _write_onnx(pupil.stem, (2, CONTEXT_FRAMES + HOP_FRAMES, N_BANDS), folder / manifest.stem)
    _write_onnx(embedder, (TOKENS // _TOKENS_A_HOP, _TOKENS_A_HOP, WIDTH), folder / manifest.model)
    write_manifest(folder, manifest)
