"""All of install.sh, in a mount namespace whose system folders are throwaway overlays.

Accounts, permissions and `systemctl enable` are real. apt and the virtual environment, which need the network, are not.
"""

import shutil
import subprocess
from pathlib import Path

import pytest
from rigs import needs

ROOT = Path(__file__).parents[2]

OVERLAYS = """
mount -t tmpfs tmpfs "$0"
for name in etc opt usr var; do
    mkdir "$0/$name" "$0/$name.work"
    mount -t overlay -o "lowerdir=/$name,upperdir=$0/$name,workdir=$0/$name.work" overlay "/$name"
done
mount -t tmpfs -o mode=755 tmpfs /run
echo ready
exec cat
"""

ACTIONS = "system/multi-user.target.wants/earmark-actions.service"

# Each program of the release only says how it was called.
OFFLINE_INSTALLER = """
source ./install.sh
dpkg-query() { printf installed; }
python3() {
    [[ $1 == -m ]] || return 0
    for program in pip python earmark; do
        install -D /dev/stdin "$3/bin/$program" <<END
#!/bin/sh
echo "\\$(id -un) ran $program \\$* with \\${EARMARK_CONFIG:-no config}"
[ ! -e /etc/broken-$program ]
END
    done
}
main "$@"
"""


class Machine:
    def __init__(self, pid, checkout):
        self._enter = [needs.program("nsenter", apt="util-linux"), f"--mount=/proc/{pid}/ns/mnt"]
        self._enter += ["env", f"--chdir={checkout}"]
        self.root = Path(f"/proc/{pid}/root")

    def run(self, script, *arguments, code=0):
        environment = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "SUDO_USER": "nobody"}
        command = [*self._enter, "bash", "-c", script, "sudo", *arguments]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == code, done.stdout
        return done.stdout

    def install(self, *options, code=0):
        return self.run(OFFLINE_INSTALLER, *options, code=code)

    def enabled(self):
        return sorted(str(link).partition("systemd/")[2] for link in self.root.glob("etc/systemd/*/*.wants/earmark*"))

    def releases(self):
        return sorted(self.root.glob("opt/earmark/release-*"))


@pytest.fixture
def machine(tmp_path):
    needs.root()
    needs.program("setfacl", apt="acl")
    needs.program("systemctl", apt="systemd")
    checkout, layers = tmp_path / "checkout", tmp_path / "layers"
    for folder in (checkout / "src/earmark", layers):
        folder.mkdir(parents=True)
    shutil.copytree(ROOT / "systemd", checkout / "systemd")
    for name in ("install.sh", "config.yaml", "pyproject.toml", "README.md", "LICENSE"):
        Path(shutil.copy(ROOT / name, checkout)).chmod(0o600)  # as cloned under a private umask
    command = [needs.program("unshare", apt="util-linux"), "--mount", "--propagation=private", "sh", "-ec", OVERLAYS]
    with subprocess.Popen([*command, layers], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("needs the right to mount overlays: run the tests outside an unprivileged container")
        machine = Machine(holder.pid, checkout)
        machine.install("--remove")  # this may be a Pi with a real one
        machine.run("rm -rf /var/lib/earmark")
        yield machine


def test_install_upgrade_and_removal(machine):
    printed = machine.install("--headless", "--web")
    assert "build[actions,plot,web]" in printed
    assert "earmark ran earmark demo" in printed
    assert "first_config /var/lib/earmark/config.yaml microphone" in printed
    assert "audio" in machine.run("id -nG earmark").split()
    assert "earmark" in machine.run("id -nG nobody").split()
    modes = machine.run("cd /var; stat -c '%U %a' lib/earmark lib/earmark/config.yaml lib/earmark/sounds cache/earmark")
    assert modes.splitlines() == ["earmark 2770", "earmark 660", "earmark 2770", "earmark 700"]
    units = [f"system/multi-user.target.wants/earmark{part}.service" for part in ("-actions", "-mqtt", "-web", "")]
    assert machine.enabled() == [units[0], *units[2:]]

    data = machine.root / "var/lib/earmark"
    kept = {data / "config.yaml": "host: hall\n", data / "sounds/bell.wav": "ring"}
    for file, text in kept.items():
        file.write_text(text)
    first = machine.releases()
    printed = machine.install("--mqtt")
    assert "build[actions,plot,mqtt,web]" in printed
    assert "first_config" not in printed
    assert machine.enabled() == units
    assert len(machine.releases()) == 1
    assert machine.releases() != first

    machine.install("--remove")
    left = machine.run("find /etc /opt /usr/local/bin /var/cache /var/lib -maxdepth 4 -name 'earmark*' -prune")
    assert left.split() == ["/var/lib/earmark"]
    assert {file: file.read_text() for file in kept} == kept


@pytest.mark.parametrize("program", ["pip", "earmark"])
def test_a_failed_upgrade_leaves_the_old_release(machine, program):
    machine.install("--headless")
    before = machine.releases(), machine.run("readlink /opt/earmark/current"), machine.enabled()
    (machine.root / f"etc/broken-{program}").touch()
    assert "failed, for the reason above" in machine.install("--web", code=1)
    assert (machine.releases(), machine.run("readlink /opt/earmark/current"), machine.enabled()) == before


def test_the_checkouts_template_does_not_hide_the_services_config(machine):
    machine.install("--headless")
    assert machine.run("earmark record 'a b'") == "root ran earmark record a b with /var/lib/earmark/config.yaml\n"
    assert machine.run("EARMARK_CONFIG=mine earmark status").endswith("with mine\n")
    assert machine.run("cd /; earmark status").endswith("with no config\n")


def test_a_desktop_gets_the_user_unit_in_place_of_the_systems(machine):
    machine.install("--headless")
    printed = machine.install("--desktop")
    assert "nobody ran earmark demo" in printed
    assert "microphone" not in printed.partition("is installed")[0]
    assert machine.enabled() == [ACTIONS, "user/default.target.wants/earmark.service"]
    assert "ConditionUser=nobody" in (machine.root / "etc/systemd/user/earmark.service.d/user.conf").read_text()
    machine.install("--headless")
    assert machine.enabled() == [ACTIONS, "system/multi-user.target.wants/earmark.service"]
