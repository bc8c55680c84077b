"""Starting one of earmark's modules in a process of its own."""

import sys


def module_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]  # -P: import nothing from the working folder
