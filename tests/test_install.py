"""The package as users get it: installed away from the checkout, with no extra and no PortAudio."""

import functools
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import household
import pytest
from packaging.requirements import Requirement
from rigs import needs

from earmark.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-build-isolation"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What committing the working tree would give."""
    git, folder = needs.program("git"), tmp_path_factory.mktemp("repository")
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Everything"]):
        run(git, *step, cwd=folder)
    return folder


def link_libraries(requirements, packages):
    """From the test environment, so that nothing is downloaded."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            library = metadata.distribution(requirement.name)
            for top in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
                if not os.path.lexists(packages / top):
                    (packages / top).symlink_to(library.locate_file(top))
            link_libraries(library.requires or [], packages)


def install_and_run_the_demo(requirement, folder):
    """Returns a function that runs the installed command."""
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python, (packages,) = folder / "venv/bin/python", folder.glob("venv/lib/*/site-packages")
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    link_libraries([*dependencies, "pip", "setuptools"], packages)
    away = {"cwd": folder, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    run(python, *PIP[1:], "install", *OFFLINE, requirement, **away)
    (packages / "sounddevice.py").unlink()
    (packages / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    assert run(python, "-c", "import earmark; print(*earmark.__path__)", **away).strip() == str(packages / "earmark")
    earmark = functools.partial(run, folder / "venv/bin/earmark", **away)
    assert "All 4 were heard" in earmark("demo")
    return earmark


def test_the_wheel(repository, tmp_path):
    run(*PIP, "wheel", *OFFLINE, "--no-deps", "--wheel-dir", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    source = repository / "src"
    expected = {
        str(Path(folder, name).relative_to(source))
        for folder, _, names in os.walk(source / "earmark", followlinks=True)
        for name in names
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
        assert sum(file.file_size for file in archive.infolist() if "/models/builtin/" in file.filename) <= 20e6
    earmark = install_and_run_the_demo(wheel, tmp_path)
    assert "start  doorbell" in earmark("analyze", household.make(tmp_path, warm=False).stream)
    for command in COMMANDS:  # one that needs an extra must still be able to say so
        assert f"Usage: earmark {command}" in earmark(command, "--help")


def test_a_git_url(repository, tmp_path):
    install_and_run_the_demo(f"git+{repository.as_uri()}", tmp_path)


def test_the_container_is_built_from_every_part_of_the_package():
    linked = {f"!{link.name}" for link in (ROOT / "src/earmark").iterdir() if link.is_symlink()}
    assert "!kernels" in linked
    assert linked <= set((ROOT / ".dockerignore").read_text().splitlines())
