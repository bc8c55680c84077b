"""The package as users get it: installed away from the checkout, with the test environment's libraries."""

import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import needs
import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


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


def install_and_run_the_demo(requirement, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python, (packages,) = folder / "venv/bin/python", folder.glob("venv/lib/*/site-packages")
    # Folders named in a .pth file are searched, but their own .pth files are not, so the checkout stays out of reach.
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", requirement, cwd=folder, env=environment)
    printed = run(folder / "venv/bin/earmark", "demo", cwd=folder, env=environment)
    assert "All 4 were heard" in printed
    where = run(python, "-c", "import earmark; print(*earmark.__path__)", cwd=folder, env=environment)
    assert where.strip() == str(packages / "earmark")


def test_the_wheel(repository, tmp_path):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    source = repository / "src"
    expected = {
        str(Path(folder, name).relative_to(source))
        for folder, _, names in os.walk(source / "earmark", followlinks=True)
        for name in names
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
        assert sum(file.file_size for file in archive.infolist() if "/models/builtin/" in file.filename) <= 8e6
    install_and_run_the_demo(wheel, tmp_path)


def test_a_git_url(repository, tmp_path):
    install_and_run_the_demo(f"git+{repository.as_uri()}", tmp_path)
