import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from rigs import needs

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# Only a test that asks for YAMNet gets it. The path moves to a variable that xdist's workers inherit.
if path := os.environ.pop("EARMARK_YAMNET", None):
    os.environ[needs.YAMNET_VARIABLE] = str(Path(path).resolve())

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_environment():
    """Keep the tests, and the commands that they start, away from the user's own config, data, cache and daemon."""
    home = Path(tempfile.mkdtemp(prefix="earmark-"))  # short, since sockets live here
    with pytest.MonkeyPatch.context() as patch:
        for variable, name in {
            "XDG_CACHE_HOME": "cache",
            "XDG_CONFIG_HOME": "config",
            "XDG_DATA_HOME": "data",
            "XDG_RUNTIME_DIR": "run",
        }.items():
            (home / name).mkdir(mode=0o700)
            patch.setenv(variable, str(home / name))
        for variable in ("EARMARK_CONFIG", "CACHE_DIRECTORY", "STATE_DIRECTORY", "NOTIFY_SOCKET"):
            patch.delenv(variable, raising=False)
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def yamnet(monkeypatch):
    """YAMNet's path. It is installed for this test, and for the commands that the test starts."""
    monkeypatch.setenv("EARMARK_YAMNET", str(path := needs.yamnet()))
    return path


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI installs everything, so no test may skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
