"""The demo's household for tests: events doorbell and microwave, scenes rain and fan, and an 18 s stream.

`make(folder)` gives .config, .stream, .samples, and the truth as .events and .scenes (name, start_s, end_s).
"""

import dataclasses
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from earmark.evaluation.demo_sounds import write_household
from earmark.store.config.settings import load_config
from earmark.store.enrolment.engine import enrol


def make(folder, warm=True, **settings):
    """`settings` are further top-level config keys. A warm one comes with its cache filled, in folder/state."""
    household = write_household(Path(folder), **settings)
    if warm:
        shutil.copytree(_first()[0].state_dir, Path(folder) / "state", dirs_exist_ok=True)
    return household


def model_set():
    """What the household enrols to."""
    return _first()[1]


@functools.cache
def _first():
    config = load_config(write_household(Path(os.environ["XDG_CACHE_HOME"]) / "household").config)
    return config, enrol(dataclasses.replace(config, yamnet=None), config.state_dir).complete()


def earmark(*arguments, **options):
    """Run the command to its end, and return the CompletedProcess with its output as text."""
    command = [sys.executable, "-m", "earmark.cli.main", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
