"""An emulated Cortex-A53 with 512 MB and no route outside, driven over SSH as its user `pi`.

Its clock counts instructions, one a nanosecond, so that a busy host trips none of earmark's time limits.
"""

import shlex
import socket
import subprocess
import time

PAGE_PORT = 8559
_LOGIN_TRIES = 200


class Failed(Exception):
    pass


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Machine:
    """`work` is the folder of `pi_image.build`. The guest sees its `shared` as /mnt."""

    def __init__(self, work, disk):
        self._work, self._disk = work, disk
        self._ssh_port, self.page_port = _free_port(), _free_port()
        self._memory_log = disk.with_suffix(".memory")
        self._memory_log.write_text("")

    def boot(self):
        work = self._work
        forwards = f"hostfwd=tcp:127.0.0.1:{self._ssh_port}-:22,hostfwd=tcp:127.0.0.1:{self.page_port}-:{PAGE_PORT}"
        options = {
            "-machine": "virt",
            "-cpu": "cortex-a53",
            "-m": "512",
            "-icount": "shift=0",
            "-rtc": "clock=vm",
            "-display": "none",
            "-serial": f"file:{self._disk.with_suffix('.console')}",
            "-kernel": work / "vmlinuz",
            "-initrd": work / "initrd",
            "-append": "root=/dev/vda rootfstype=ext4 ro quiet",
            "-drive": f"if=none,id=card,format=qcow2,file={self._disk}",
            "-netdev": f"user,id=lan,restrict=on,{forwards}",
            "-fsdev": f"local,id=host,path={work / 'shared'},security_model=none,readonly=on",
        }
        devices = [
            "blk-device,drive=card",
            "net-device,netdev=lan",
            "9p-device,fsdev=host,mount_tag=host",
            "rng-device",
        ]
        command = ["qemu-system-aarch64", "-nodefaults", *(word for pair in options.items() for word in pair)]
        self._qemu = subprocess.Popen([*command, *(word for one in devices for word in ("-device", f"virtio-{one}"))])
        self._log_in()
        with self._memory_log.open("a") as log:
            self._sampler = subprocess.Popen(self._ssh("sudo chrt 1 free -m -s 1"), stdout=log, stderr=log)

    def _log_in(self):
        for _ in range(_LOGIN_TRIES):
            if self._qemu.poll() is not None:
                break
            if not subprocess.run(self._ssh("true"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode:
                return
            time.sleep(3)
        raise Failed(f"It did not boot. See {self._disk.with_suffix('.console')}")

    def log_in_again(self):
        subprocess.run(self._ssh("", "-O", "stop"), capture_output=True, check=True)
        self._log_in()

    def _ssh(self, command, *more):
        settings = {
            "StrictHostKeyChecking": "no",
            "UserKnownHostsFile": "/dev/null",
            "LogLevel": "error",
            "BatchMode": "yes",
            "ConnectTimeout": 120,
            "ControlMaster": "auto",
            "ControlPersist": "yes",
            "ControlPath": self._work / "ssh-%p",
            "IdentityFile": self._work / "key",
            "Port": self._ssh_port,
        }
        return [
            "ssh",
            "-nF",
            "none",
            *(f"-o{key}={value}" for key, value in settings.items()),
            *more,
            "pi@127.0.0.1",
            command,
        ]

    def lines(self, script, within_s=300):
        """Prints and yields the script's lines as they come. The limit is on the guest's clock."""
        print(f"$ {script}", flush=True)
        command = self._ssh(f"timeout {within_s} bash -eo pipefail -c {shlex.quote(script)}")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as ssh:
            for line in ssh.stdout:
                print(f"  {line}", end="", flush=True)
                yield line
        if ssh.returncode:
            raise Failed(f"{f'Over {within_s} s' if ssh.returncode == 124 else f'Status {ssh.returncode}'}: {script}")

    def run(self, script, within_s=300):
        return "".join(self.lines(script, within_s)).strip()

    def wait(self, condition, within_s=60):
        self.run(f"until {condition}; do sleep 1; done", within_s)

    def power_off(self):
        self.run("grep -x 'oom_kill 0' /proc/vmstat")
        subprocess.run(self._ssh("sudo systemctl poweroff"), capture_output=True)
        self._qemu.wait()
        self._sampler.wait()

    def cut_power(self):
        self._qemu.kill()
        self._qemu.wait()

    def memory_mib(self):
        """The total, and the most that was in use in any second: the kernel's and programs', without cached files."""
        rows = [line.split() for line in self._memory_log.read_text().splitlines() if line.startswith("Mem:")]
        return int(rows[0][1]), max(int(row[2]) for row in rows if len(row) > 3)
