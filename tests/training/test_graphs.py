"""The 8-bit graphs against the network that they are made from."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rigs import needs

from earmark.kernels.products import unit_rows
from earmark.models.events.encoding.runtime import open_model

needs.torch()

import torch  # noqa: E402

from earmark.training.builtin.graphs import write_bert, write_stem  # noqa: E402
from earmark.training.builtin.network import POOLED, WIDTH, Bert, Stem  # noqa: E402
from earmark.training.builtin.quantisation import Affine  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def assert_agrees(path, inputs, expected):
    """In what tells the inputs apart, and whatever the size of the batch."""
    outputs = open_model(path, at_once=16)(inputs.numpy())
    assert_array_equal(outputs, open_model(path)(inputs.numpy()))
    ours, theirs = (unit_rows((rows - expected.mean(0)).reshape(len(rows), -1)) for rows in (outputs, expected))
    assert (ours * theirs).sum(1).min() > 0.99


def test_the_stem(tmp_path):
    stem, maps = Stem(), torch.rand(300, 3, 18, 64)
    for _ in range(40):
        stem(maps[:50])  # gives the batch normalisations their statistics
    write_stem(stem.eval(), maps[:250], tmp_path / "stem.onnx")
    assert_agrees(tmp_path / "stem.onnx", maps[250:], stem(maps[250:]).numpy())


def test_the_bert_and_its_heads(tmp_path):
    bert, tokens, rng = Bert().eval(), torch.randn(1500, 6, 2, WIDTH), np.random.default_rng(0)
    for layer in bert.layers:
        layer.distance_bias.normal_(0, 2)
    shapes = (POOLED, 20), (POOLED, 30), (30, 10)
    fine, first, last = (Affine(rng.normal(0, n**-0.5, (n, m)), rng.normal(size=m)) for n, m in shapes)
    write_bert(bert, tokens[50:], fine, (first, last), tmp_path / "bert.onnx")
    pooled = bert(tokens[:50].flatten(1, 2))[0].numpy()
    assert_agrees(tmp_path / "bert.onnx", tokens[:50], np.hstack([fine(pooled), last(first(pooled).clip(0))]))
