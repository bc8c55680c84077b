"""Rebuild models/builtin/takes.onnx from the public data, and score it on takes simulated from held-out sounds."""

import argparse
import os
from pathlib import Path

from rich.progress import track

from ...models.events.learning.take_mask import WEIGHTS
from .material import load_material
from .measuring import table
from .simulation import Simulator


def rebuild(data: Path, n_takes: int, epochs: int) -> None:
    # Each length of take needs kernels of its own, and making them again would take a third of the time.
    os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = os.environ["LRU_CACHE_CAPACITY"] = "16384"
    import torch

    from .learning import Example, fit
    from .network import export

    torch.set_num_threads(1)  # more hardly help a network so small
    simulator = Simulator(load_material(data, held_out=False), seed=0)
    examples = [Example.of(simulator.take()) for _ in track(range(n_takes), "Simulating")]
    export(fit(examples, epochs), WEIGHTS)


def main() -> None:
    parser = argparse.ArgumentParser("python -m earmark.training.takes", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds open/, esc50/ and ambience/")
    parser.add_argument("--takes", type=int, default=18_000, help="to learn from")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--score-only", action="store_true", help="leave the weights as they are")
    options = parser.parse_args()
    if not options.score_only:
        rebuild(options.data, options.takes, options.epochs)
    simulator = Simulator(load_material(options.data, held_out=True), seed=2)
    print(*table(simulator.take() for _ in range(2000)), sep="\n")


if __name__ == "__main__":
    main()
