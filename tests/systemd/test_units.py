import re
import shutil
import subprocess
from pathlib import Path

import pytest
from rigs import needs

from earmark.cli.main import COMMANDS
from earmark.store import paths

FOLDER = Path(__file__).parents[2] / "systemd"
SYSTEM_UNITS = ["earmark.service", "earmark-actions.service", "earmark-mqtt.service", "earmark-web.service"]


def analyze(*arguments):
    command = [needs.program("systemd-analyze", apt="systemd"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("name", [*SYSTEM_UNITS, "user/earmark.service"])
def test_systemd_accepts_the_unit_without_a_warning(name, tmp_path):
    text = (FOLDER / name).read_text()
    assert set(re.findall(r"(?m)^Exec\w+=/opt/earmark/current/bin/earmark (\w+)$", text)) & set(COMMANDS)
    assert f"EARMARK_CONFIG={paths.SYSTEM_CONFIG}\n" in text
    assert "\nOOMPolicy=continue\n" in text
    unit = tmp_path / Path(name).name
    unit.write_text(text.replace("/opt/earmark/current/bin/earmark", shutil.which("earmark")))
    result = analyze("--user" if "/" in name else "--system", "verify", "--recursive-errors=no", unit)
    assert (result.returncode, [line for line in result.stdout.splitlines() if "earmark" in line]) == (0, [])


@pytest.mark.parametrize("name", SYSTEM_UNITS)
def test_exposure_is_at_most_three(name):
    report = analyze("security", "--offline=true", FOLDER / name).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 3.0


def test_the_sandbox_leaves_what_listening_needs():
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", (FOLDER / "earmark.service").read_text()))
    assert (settings["DeviceAllow"], settings["SupplementaryGroups"]) == ("char-alsa rw", "audio")
    assert "AF_NETLINK" in settings["RestrictAddressFamilies"]
    assert not {"PrivateDevices", "PrivateNetwork", "ProcSubset", "MemoryDenyWriteExecute"} & set(settings)


@pytest.mark.parametrize("name", SYSTEM_UNITS)
def test_each_service_can_write_beside_the_config_and_dumps_no_audio(name):
    lines = set((FOLDER / name).read_text().splitlines())
    assert lines & {"StateDirectory=earmark", f"ReadWritePaths={paths.SYSTEM_CONFIG.parent}"}
    assert "LimitCORE=0" in lines
