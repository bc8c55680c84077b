"""Skip a test that needs something missing, saying what to install. Under CI=true a skip is a failure.

Call these inside a test or a fixture, or at the top of a module to skip all of it.
"""

import ctypes.util
import importlib
import importlib.util
import os
import shutil
from pathlib import Path

import pytest

YAMNET_VARIABLE = "EARMARK_TESTS_YAMNET"  # where conftest.py keeps $EARMARK_YAMNET


def _skip(missing, remedy):
    pytest.skip(f"needs {missing}: {remedy}", allow_module_level=True)


def program(name, apt=None):
    """The program's path. `apt` is its Debian package, if that has another name."""
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"])
    return shutil.which(name, path=search) or _skip(name, f"apt install {apt or name}")


def library(name, apt):
    if not ctypes.util.find_library(name):
        _skip(f"lib{name}", f"apt install {apt}")


def file(pattern, apt):
    """The first path that matches an absolute glob."""
    return next(Path("/").glob(pattern.lstrip("/")), None) or _skip(pattern, f"apt install {apt}")


def module(name, extra):
    """The imported module, which comes with this extra of earmark."""
    if not importlib.util.find_spec(name):
        _skip(name, f"pip install '.[{extra}]'")
    return importlib.import_module(name)


def portaudio():
    library("portaudio", apt="libportaudio2")


def torch():
    return module("torch", extra="train")


def yamnet():
    """The path of YAMNet's file. The fixture `yamnet` also installs it."""
    path = Path(os.environ.get(YAMNET_VARIABLE, ""))
    return path if path.is_file() else _skip("YAMNet", "run `earmark download`, and set EARMARK_YAMNET to its file")


def root():
    if os.geteuid() != 0:
        _skip("root", "run the tests with sudo")
