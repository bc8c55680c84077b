"""The networks, losses and batches, against the paper's text."""

from pathlib import Path

import numpy as np
import pytest
from rigs import needs

torch = needs.torch()

from earmark.kernels.timing import RATE  # noqa: E402
from earmark.training.dataset import Clip  # noqa: E402
from earmark.training.paper.batches import Episodes, crop  # noqa: E402
from earmark.training.paper.bert import corrupt, mask_spans  # noqa: E402
from earmark.training.paper.networks import FrontEnd, build_network, embed_clip  # noqa: E402
from earmark.training.paper.presets import PRESETS, SYSTEMS, Episode  # noqa: E402
from earmark.training.paper.protocol import probability  # noqa: E402
from earmark.training.paper.supervised import Prototypical  # noqa: E402
from earmark.training.paper.wav2vec import Quantiser, contrastive_loss  # noqa: E402

TINY = PRESETS["tiny"].sizes


def test_the_paper_preset_has_the_papers_sizes():
    preset = PRESETS["paper"]
    with torch.device("meta"):
        network = build_network("bert-linear", preset.sizes)
    assert network.layer.linear.weight.shape == (512, 2304)
    assert network.base.tokeniser.quantiser.codebook.shape == (2, 320, 256)
    assert sum(part.numel() for part in network.base.layers.parameters()) == 85_054_464  # as in RoBERTa-base
    assert preset.schedules["bert"].batch * preset.schedules["bert"].accumulate == 2048


def test_a_clip_of_ten_seconds_is_500_tokens_less_its_edge_and_bert_takes_them_all():
    bert, clip = build_network("bert", TINY), torch.zeros(1, PRESETS["paper"].sizes.crop_samples)
    assert bert.tokenise(clip).shape == (1, 499, 2)
    assert bert(clip).shape == (1, 3 * TINY.bert_width)


def test_the_prototypical_loss_is_equation_3_with_the_scoring_rules_odds_sharpened():
    rows = np.random.default_rng(0).normal(size=(2 * 3 + 4 + 2, 8))
    targets = np.eye(2)
    chances = np.stack([probability(rows[10:], support, rows[6:10]) for support in (rows[:3], rows[3:6])], 1)
    chances = chances**10 / (chances**10 + (1 - chances) ** 10)
    expected = -np.mean(targets * np.log(chances) + (1 - targets) * np.log(1 - chances))
    objective = Prototypical(torch.nn.Identity(), Episode(shots=3, negatives=4, queries=1))
    assert objective(torch.tensor(rows), torch.tensor(targets).float(), 0).item() == pytest.approx(expected, rel=1e-5)


def test_an_episode_is_laid_out_as_that_loss_expects():
    clips = [Clip(Path(), (name,), "") for name in "abcd" for _ in range(6)]
    episodes = Episodes(clips, None, Episode(shots=2, negatives=4, queries=1))
    numbers, targets = episodes.choose(np.random.default_rng(0))
    names = [clips[number].labels[0] for number in numbers]
    assert names[0:6:2] == names[1:6:2] == names[10:]  # three ways, since the fourth class must give the negatives
    assert set(names[6:10]) == set("abcd") - set(names[:6])
    assert torch.equal(targets, torch.eye(3))


def test_the_contrastive_loss_rewards_the_right_frame_at_each_step_against_ten_others():
    frames = torch.eye(30)[None]

    def loss(steps_ahead):
        predictions = torch.stack([frames.roll(-step, 1) for step in steps_ahead], 2)
        return contrastive_loss(frames, 40 * predictions - 20, TINY.distractors).item()

    assert loss([1, 2, 3]) < 1e-3  # so no distractor was the true frame
    assert loss([1, 2, 2]) > 5
    at_chance = contrastive_loss(frames, torch.zeros(1, 30, 3, 30), TINY.distractors).item()
    assert at_chance == pytest.approx(np.log(11) + 10 * np.log(1.1))


def test_the_quantiser_gives_whole_codewords_and_still_passes_gradients():
    torch.manual_seed(0)
    quantiser, frames = Quantiser(16, 2, 320), torch.randn(1, 20, 16, requires_grad=True)
    drawn, _ = quantiser.sample(frames, 2.0)
    for quantised in (drawn, quantiser(frames)):
        for half, book in zip(quantised[0].chunk(2, 1), quantiser.codebook, strict=True):
            assert (half[:, None] - book).abs().amax(2).amin(1).max() < 1e-5
    drawn.square().sum().backward()
    assert frames.grad.abs().sum(2).min() > 0


def test_a_twentieth_of_the_tokens_start_a_mask_of_twenty():
    torch.manual_seed(0)
    masked = mask_spans(200, 500).numpy()
    assert masked[:, 20:].mean() == pytest.approx(1 - 0.95**20, abs=0.015)
    edges = np.diff(masked.astype(int), prepend=0, append=0)
    starts, ends = np.nonzero(edges == 1)[1], np.nonzero(edges == -1)[1]
    assert (ends - starts)[ends < 500].min() == 20


def test_of_the_chosen_tokens_eight_in_ten_are_masked_one_is_replaced_and_one_is_kept():
    torch.manual_seed(0)
    tokens, chosen = torch.randint(320, (50, 500, 2)), mask_spans(50, 500)
    heard, masked = corrupt(tokens, chosen, 320)
    replaced = (heard != tokens).any(-1)
    assert not (masked | replaced)[~chosen].any()
    assert not (masked & replaced).any()
    assert [masked[chosen].float().mean(), replaced[chosen].float().mean()] == pytest.approx([0.8, 0.1], abs=0.01)


@torch.no_grad()
def test_bert_cannot_see_a_masked_token():
    bert = build_network("bert", TINY).eval()
    tokens, masked = torch.randint(320, (1, 50, 2)), mask_spans(1, 50)
    others = torch.where(masked[..., None], (tokens + 1) % 320, tokens)
    assert torch.equal(bert.hidden_layers(tokens, masked)[-1], bert.hidden_layers(others, masked)[-1])
    assert not torch.equal(bert.hidden_layers(tokens)[-1], bert.hidden_layers(others)[-1])


@pytest.mark.parametrize("system", SYSTEMS)
def test_any_length_of_clip_gives_one_finite_embedding_even_of_silence(system):
    network = build_network(system, TINY)
    for n_samples in (1, RATE, 20 * RATE + 1):
        embedding = embed_clip(network, FrontEnd(system, TINY), np.zeros(n_samples, np.float32))
        assert embedding.shape == (network.dim,)
        assert np.isfinite(embedding).all()


def test_a_crop_holds_the_sound_and_not_only_the_silence_around_it():
    clip = np.zeros(5 * RATE, np.float32)
    clip[4 * RATE : 4 * RATE + 640] = 1
    crops = np.stack([crop(clip, RATE, np.random.default_rng(seed)) for seed in range(50)])
    assert crops.any(1).all()
    assert len(set(crops.argmax(1))) > 40
