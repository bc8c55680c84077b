"""Starting one of earmark's modules in a process of its own."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def module_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]  # -P: import nothing from the working folder


def give_way() -> None:
    """Put this process behind the listener: for the CPU, and if memory runs out."""
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
