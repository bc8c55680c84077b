"""BERT on vq-wav2vec's tokens, which learns by filling in masked spans."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .presets import Sizes
from .standardiser import Standardiser
from .wav2vec import Wav2Vec

MASK_STARTS, MASK_SPAN = 0.05, 20
_HIDDEN, _REPLACED = 0.8, 0.1  # of the chosen tokens; the rest stay as they are
_POSITIONS = 512


class Bert(nn.Module):
    """A token is one codeword from each group, and its embedding the sum of theirs: no pair is ever unknown."""

    def __init__(self, tokeniser: Wav2Vec, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.bert_width
        self.tokeniser = tokeniser.requires_grad_(False)
        self.outputs = sizes.bert_outputs
        self.dim = len(self.outputs) * width
        self.codewords = nn.ModuleList(nn.Embedding(sizes.codewords, width) for _ in range(sizes.groups))
        self.mask = nn.Parameter(torch.randn(width))
        # Learnt, but starting as sinusoids: a short run has no time to discover which positions are neighbours.
        angles = torch.arange(_POSITIONS)[:, None] * 1000 ** -torch.linspace(0, 1, width // 2)
        self.positions = nn.Parameter(torch.cat([angles.sin(), angles.cos()], 1))
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, sizes.bert_heads, 4 * width, sizes.dropout, "gelu", batch_first=True)
            for _ in range(sizes.bert_layers)
        )
        self.standardise = Standardiser(self.dim)
        with torch.no_grad():
            for parameter in (*self.codewords.parameters(), self.mask, self.positions):
                parameter.mul_(0.02)

    def tokenise(self, waveforms: Tensor) -> Tensor:
        """(batch, n_samples) -> (batch, n_tokens, groups), from every second frame."""
        assert self.tokeniser.quantiser
        return self.tokeniser.quantiser.logits(self.tokeniser.encode(waveforms)[:, ::2]).argmax(-1)

    def hidden_layers(self, tokens: Tensor, masked: Tensor | None = None, depth: int | None = None) -> list[Tensor]:
        hidden = torch.stack([table(tokens[..., group]) for group, table in enumerate(self.codewords)]).sum(0)
        if masked is not None:
            hidden = torch.where(masked[..., None], self.mask, hidden)
        layers = [self.norm(hidden + self.positions[: tokens.shape[1]])]
        # On a CPU, the fused attention's backward pass takes longer than all the rest of a step.
        with sdpa_kernel(SDPBackend.MATH) if tokens.is_cpu else nullcontext():
            for layer in list(self.layers)[:depth]:
                layers.append(layer(layers[-1]))
        return layers

    def forward(self, waveforms: Tensor) -> Tensor:
        layers = self.hidden_layers(self.tokenise(waveforms), depth=max(self.outputs))
        return self.standardise(torch.cat([layers[number].mean(1) for number in self.outputs], 1))


class MaskedPrediction(nn.Module):
    def __init__(self, network: Bert, sizes: Sizes) -> None:
        super().__init__()
        self.network, self.codewords = network, sizes.codewords
        width = sizes.bert_width
        self.predict = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width), nn.Linear(width, sizes.groups * sizes.codewords)
        )

    def forward(self, waveforms: Tensor, targets: Tensor, progress: float) -> Tensor:
        tokens = self.network.tokenise(waveforms)
        chosen = mask_spans(*tokens.shape[:2]).to(tokens.device)
        logits = self.predict(self.network.hidden_layers(*corrupt(tokens, chosen, self.codewords))[-1][chosen])
        answers = tokens[chosen].flatten()
        return functional.cross_entropy(logits.float().reshape(len(answers), -1), answers)


def corrupt(tokens: Tensor, chosen: Tensor, n_codewords: int) -> tuple[Tensor, Tensor]:
    """RoBERTa's 80/10/10 rule. Returns the tokens, some of them replaced at random, and which are to be masked."""
    draws = torch.rand(chosen.shape, device=chosen.device)
    replaced = chosen & (draws > 1 - _REPLACED)
    return torch.where(replaced[..., None], torch.randint_like(tokens, n_codewords), tokens), chosen & (draws < _HIDDEN)


def mask_spans(batch: int, n_tokens: int) -> Tensor:
    """(batch, n_tokens) of bool. Spans may overlap, and the end of the sequence cuts them short."""
    starts = torch.rand(batch, n_tokens).topk(max(1, round(MASK_STARTS * n_tokens))).indices
    since_start = torch.arange(n_tokens) - starts[..., None]
    return ((since_start >= 0) & (since_start < MASK_SPAN)).any(1)
