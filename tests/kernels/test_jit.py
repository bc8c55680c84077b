import os
import subprocess
import sys

PROGRAM = """
import math
import numpy as np
from earmark.kernels.jit import kernel

@kernel(fastmath=True)
def double(x):
    return 2 * x

@kernel
def total(x):
    np.random.seed(1)
    return double(np.sort(x)).sum() + math.lgamma(x[0]) + int(np.random.random())

print(total(np.array([1.0, 3.0, 2.0])), sum(total.stats.cache_hits.values()))
"""


def run(folder, preamble=""):
    """The program's result, and whether its machine code came from the cache."""
    script = folder / "program.py"
    if not script.exists():
        script.write_text(preamble + PROGRAM)
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    result, hits = subprocess.check_output([sys.executable, script], env=env, text=True).split()
    return float(result), hits == "1"


def test_a_damaged_cache_is_rebuilt(tmp_path):
    assert run(tmp_path) == (12, False)
    for index in tmp_path.rglob("*double*.nbi"):
        index.write_bytes(b"")
    for code in tmp_path.rglob("*total*.nbc"):
        data = code.read_bytes()
        code.write_bytes(data[:4096] + bytes(4096) + data[8192:])  # one block that never reached the card
    assert run(tmp_path) == (12, False)
    assert run(tmp_path) == (12, True)


def test_a_kernel_from_the_cache_is_linked_into_one_that_is_compiled(tmp_path):
    run(tmp_path)
    for file in list(tmp_path.rglob("*total*")):
        file.unlink()
    assert run(tmp_path) == (12, False)
    assert run(tmp_path) == (12, True)


def test_a_full_card_only_costs_the_cache(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(tmp_path, full) == (12, False)
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_change_in_a_called_kernels_file_is_noticed(tmp_path):
    caller = PROGRAM.replace("@kernel(fastmath=True)\ndef double(x):\n    return 2 * x", "from other import double")
    (tmp_path / "program.py").write_text(caller)
    for factor in (2, 20):
        called = f"from earmark.kernels.jit import kernel\n@kernel\ndef double(x):\n    return {factor} * x\n"
        (tmp_path / "other.py").write_text(called)
        assert run(tmp_path) == (6 * factor, False)
