"""Running part of a TFLite model. LiteRT's own way to read inner tensors keeps them all, and is slower."""

import struct
from typing import Any, NamedTuple

from ....audio.stderr import muted_stderr

# Where TFLite's schema puts the fields Model.subgraphs, and SubGraph.inputs, outputs and operators.
_SUBGRAPHS, _INPUTS, _OUTPUTS, _OPERATORS = 8, 6, 8, 10


class Entry(NamedTuple):
    """A place at which to start, in place of the model's input."""

    tensor: int
    operator: int  # the first that is run; those before it only make that tensor


def _rewired(model: bytes, outputs: tuple[int, ...], entry: Entry | None) -> bytes:
    from flatbuffers.table import Table

    buffer = bytearray(model)
    buffer += bytes(-len(model) % 4)
    root = Table(buffer, struct.unpack_from("<I", buffer)[0])
    graph = Table(buffer, root.Indirect(root.Vector(root.Offset(_SUBGRAPHS))))

    def move(field: int, to: int, length: int) -> None:
        at = graph.Pos + graph.Offset(field)
        struct.pack_into("<I", buffer, at, to - at)
        struct.pack_into("<I", buffer, to, length)

    if entry:
        operators = graph.Offset(_OPERATORS)
        move(_OPERATORS, graph.Vector(operators) + 4 * entry.operator - 4, graph.VectorLen(operators) - entry.operator)
        struct.pack_into("<i", buffer, graph.Vector(graph.Offset(_INPUTS)), entry.tensor)
    buffer += struct.pack(f"<4x{len(outputs)}i", *outputs)
    move(_OUTPUTS, len(buffer) - 4 * len(outputs) - 4, len(outputs))
    return bytes(buffer)


def open_tflite(model: bytes, outputs: tuple[int, ...] = (), entry: Entry | None = None) -> Any:
    """An interpreter on one thread. `outputs` are tensors, in place of the model's own; an `entry` needs them."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=_rewired(model, outputs, entry) if outputs else model, num_threads=1)
    with muted_stderr():
        interpreter.allocate_tensors()
    return interpreter
