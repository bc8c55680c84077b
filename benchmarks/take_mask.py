"""How often the take mask finds a take's sound, on takes that are simulated from sounds that it has not heard."""

import argparse
from pathlib import Path

import numpy as np
from helpers.take_scores import table

from earmark.training.acoustics import Acoustics, measured_rooms
from earmark.training.takes.material import load_material
from earmark.training.takes.simulation import Simulator

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    simulator = Simulator(load_material(data, held_out=True), Acoustics(measured_rooms(data), np.random.default_rng(2)))
    print(*table(simulator.take() for _ in range(2000)), sep="\n")
