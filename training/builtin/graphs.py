"""The trained network as two 8-bit ONNX graphs.

They are written node by node, with onnxruntime's fused operators. A listener wakes with cold caches, and then each
node costs more than its arithmetic: PyTorch's exporter makes twice as many. Whatever feeds a quantised product is
scaled, channel by channel, to give its codes directly.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from .network import HEADS, TOKENS, WIDTH, Bert, Convolution, Layer, Stem
from .quantisation import Affine, Quantised, steps_of

_FUSED = "com.microsoft"
_SIGNED, _RECTIFIED = 128, 0  # zero points; saturation at the second is a ReLU


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: Any, n_outputs: int = 1, **attributes: Any) -> str:
        """Each input is an earlier result or a constant. The result's other outputs are named with primes."""
        result = f"{operator}{len(self._nodes)}"
        names, outputs = [self._name(one) for one in inputs], [result + "'" * k for k in range(n_outputs)]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return result

    def codes(self, values: str, zero: int, step: float = 1.0) -> str:
        return self.node("QuantizeLinear", values, step, np.uint8(zero))

    def product(self, codes: str, zero: int, layer: Quantised) -> str:
        inputs = codes, layer.codes, 1.0, layer.scales, np.uint8(zero), "", layer.bias
        return self.node("MatMulIntegerToFloat", *inputs, domain=_FUSED)

    def save(self, path: Path, input_shape: tuple[int, ...], output_shape: tuple[int, ...]) -> None:
        self._nodes[-1].output[0] = "output"
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])]
            for name, shape in (("input", input_shape), ("output", output_shape))
        ]
        graph = helper.make_graph(self._nodes, path.stem, ends[0], ends[1], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name


def affine_of(layer: Any) -> Affine:
    """Of a linear layer, or of a batch normalisation with its running statistics."""
    if isinstance(layer, nn.Linear):
        return Affine(layer.weight.T.numpy(), layer.bias.numpy())
    gains = layer.weight / (layer.running_var + layer.eps).sqrt()
    return Affine(gains.diag().numpy(), (layer.bias - gains * layer.running_mean).numpy())


def write_stem(stem: Stem, maps: Tensor, path: Path) -> None:
    """`maps` is a sample of its inputs."""
    graph, input_shape = _Graph(), tuple(maps.shape[1:])
    steps = np.full(maps.shape[1], float(steps_of(maps.reshape(-1, 1).numpy(), 255)[0]))
    codes = graph.codes("input", _RECTIFIED, steps[0])
    for convolution in stem.convolutions:
        assert isinstance(convolution, Convolution)
        _, height, width, _ = convolution.shape
        patches = functional.unfold(maps, (height, width), padding=(0, 1), stride=convolution.stride).mT.numpy()
        weights = convolution.weight.view(convolution.shape).permute(0, 3, 1, 2)
        maps = convolution(maps)
        layer = Affine(weights.flatten(1).T.numpy(), np.zeros(len(weights))).then(affine_of(convolution.norm))
        before, steps = steps, steps_of(maps.movedim(1, -1).numpy(), 255)
        own = Quantised.fit(layer.over(steps), patches, before.repeat(height * width))
        unit, kernel = (1.0, np.uint8(_RECTIFIED)), (own.codes.T.reshape(weights.shape), own.scales, np.int8(0))
        bias = (own.bias / own.scales).round().clip(-(2**30), 2**30).astype(np.int32)
        codes = graph.node(
            "QLinearConv", codes, *unit, *kernel, *unit, bias, strides=convolution.stride, pads=(0, 1, 0, 1)
        )
    rows = maps.permute(0, 2, 3, 1).flatten(2).numpy()
    codes = graph.node("Reshape", graph.node("Transpose", codes, perm=(0, 2, 3, 1)), [0, 0, -1])
    projection = Quantised.fit(affine_of(stem.projection), rows, np.tile(steps, maps.shape[3]))
    graph.product(codes, _RECTIFIED, projection)
    graph.save(path, input_shape, (maps.shape[2], WIDTH))


def _normalised(graph: _Graph, values: str, norm: Any, steps: np.ndarray) -> str:
    gains, bias = norm.weight.numpy() / steps, norm.bias.numpy() / steps
    return graph.codes(graph.node("LayerNormalization", values, gains, bias, epsilon=norm.eps), _SIGNED)


def _perceptron(graph: _Graph, codes: str, inputs: np.ndarray, steps: np.ndarray, first: Affine, last: Affine) -> str:
    hidden = first(inputs).clip(0)
    hidden_steps = steps_of(hidden, 255)
    values = graph.product(codes, _SIGNED, Quantised.fit(first.over(hidden_steps), inputs, steps))
    return graph.product(graph.codes(values, _RECTIFIED), _RECTIFIED, Quantised.fit(last, hidden, hidden_steps))


def _layer(graph: _Graph, values: str, layer: Layer, tokens: Tensor) -> str:
    normalised = layer.norm(tokens)
    attended = layer.attend(normalised)
    steps, attended_steps = steps_of(normalised.numpy(), 127), steps_of(attended.numpy(), 127)
    codes = _normalised(graph, values, layer.norm, steps)
    projection = affine_of(layer.query_key_value).over(np.append(np.ones(2 * WIDTH), attended_steps))
    joined = graph.product(codes, _SIGNED, Quantised.fit(projection, normalised.numpy(), steps))
    part = graph.node("Split", joined, n_outputs=3, axis=2)
    inputs = part, part + "'", part + "''", "", "", layer.position_bias()[None].numpy()
    codes = graph.codes(graph.node("MultiHeadAttention", *inputs, num_heads=HEADS, domain=_FUSED), _SIGNED)
    merged = graph.product(codes, _SIGNED, Quantised.fit(affine_of(layer.merge), attended.numpy(), attended_steps))

    norm, first, _, last = layer.feed_forward
    rows = norm(tokens + layer.merge(attended)).numpy()
    values, steps = graph.node("Add", values, merged), steps_of(rows, 127)
    codes = _normalised(graph, values, norm, steps)
    return graph.node("Add", values, _perceptron(graph, codes, rows, steps, affine_of(first), affine_of(last)))


def write_bert(bert: Bert, tokens: Tensor, fine: Affine, broad: tuple[Affine, Affine], path: Path) -> None:
    """`tokens` is a sample of windows, (n, hops, tokens of a hop, WIDTH). The heads read the pooled features."""
    graph, input_shape = _Graph(), tuple(tokens.shape[1:])
    tokens = tokens.flatten(1, 2)
    pooled = bert(tokens)[0].numpy()
    outputs = [graph.node("Reshape", "input", [-1, TOKENS, WIDTH])]
    for layer in bert.layers:
        assert isinstance(layer, Layer)
        outputs.append(_layer(graph, outputs[-1], layer, tokens))
        tokens = layer(tokens)
    joined = graph.node("Concat", *outputs, axis=2)
    # onnxruntime rounds ReduceMean differently in a batch of one.
    means = graph.node("MatMul", np.full(TOKENS, 1 / TOKENS), joined)
    features = graph.node("Concat", means, graph.node("ReduceMax", joined, axes=[1], keepdims=0), axis=1)
    order = np.arange(pooled.shape[1]).reshape(-1, 2, WIDTH).swapaxes(0, 1).ravel()  # there, they alternate by layer
    centre = pooled.mean(0)
    rows, steps = (pooled - centre)[:, order], steps_of(pooled - centre, 127)[order]
    codes = graph.codes(graph.node("Mul", graph.node("Add", features, -centre[order]), 1 / steps), _SIGNED)
    fine, first = (Affine(one.weights[order], one(centre)) for one in (fine, broad[0]))
    views = graph.product(codes, _SIGNED, Quantised.fit(fine, rows, steps))
    graph.node("Concat", views, _perceptron(graph, codes, rows, steps, first, broad[1]), axis=1)
    graph.save(path, input_shape, (len(fine.bias) + len(broad[1].bias),))
