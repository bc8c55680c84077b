"""Do what the manual tells a new user on an emulated Pi: Debian 13 on a Cortex-A53 with 512 MB, systemd and ALSA.

    sudo .venv/bin/python benchmarks/emulated_pi.py FOLDER [--yamnet FILE] [--commit COMMIT] [STAGE...]

It needs Debian's qemu-system-arm, qemu-utils, qemu-user-static, mmdebstrap, arch-test, apt-utils and openssh-client.
A stage that passes leaves its disk in FOLDER and is not run again; delete STAGE.qcow2, and those of the stages that
start from it, to repeat it. Emulation shows correctness and memory, never speed.
"""

import argparse
import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import soxr
from rigs import pi_image
from rigs.pi_machine import Failed, Machine

from earmark.evaluation import demo_sounds
from earmark.kernels.timing import RATE

ROOT = Path(__file__).parents[1]
OLD_RELEASE = "ed6955c"
DATA = "/var/lib/earmark"
COMPILE_S = 1800
CARD = "/sys/bus/platform/drivers/snd_aloop"
ACTION = "actions: [{when: doorbell, run: [sh, -c, 'printenv EARMARK_NAME >> rung']}]"
# The command line, which stands still once it has replaced the config and before it syncs the folder.
STOPS_IN_A_SAVE = """
import os, sys, time
from earmark.cli.main import main
def stand_still(descriptor):
    print("saving", flush=True)
    time.sleep(3600)
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("config.yaml"):
        os.fsync = stand_still
sys.addaudithook(watch)
main()
"""


def write_room(folder):
    """Raw audio at 48 kHz: a minute of quiet in seconds, and takes of each sound that all differ."""
    rng = np.random.default_rng(0)
    quiet = np.split(demo_sounds.quiet_room(rng, 60), 60)
    pieces = {f"quiet-{second}": samples for second, samples in enumerate(quiet)}
    for name, sound in demo_sounds.EVENTS.items():
        pieces |= {f"{name}-{take}": demo_sounds.take(sound, rng) for take in range(4)}
    folder.mkdir(exist_ok=True)
    for name, samples in pieces.items():
        (32767 * soxr.resample(samples, RATE, 48000)).astype("<i2").tofile(folder / name)


def share_checkout(commit, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    pi_image.run("tar", "-x", "-C", folder, input=archive)
    pi_image.download_wheels(folder, folder.parent / "wheels")


def run_installer(pi, checkout, options):
    script = f"rm -rf earmark; cp -r /mnt/{checkout} earmark; cd earmark; sudo ./install.sh {options}"
    said = pi.run(script, COMPILE_S)
    pi.log_in_again()
    return said


def wait_for_state(pi, state, within_s=60):
    pi.wait(f"systemctl show --value -p StatusText earmark | grep -E '^{state}:'", within_s)


def play(pi, name):
    pi.run(f"sudo ln -s /mnt/room/{name} /run/lock/sound")


def record(pi, name, takes, command="earmark"):
    """Makes the sound at each prompt, and yields the other lines."""
    files = (f"{name}-{take}" for take in range(takes))
    for line in pi.lines(f"{command} record event {name} --takes {takes}", COMPILE_S):
        if "make the sound now" in line:
            play(pi, next(files))
        else:
            yield line


def hear_a_ring(pi):
    """A ring that was not taught reaches a subscriber."""
    wait_for_state(pi, "listening")
    has_rung = False
    lines = pi.lines("echo $$; exec earmark listen --json", 60)
    pid = int(next(lines))
    for message in map(json.loads, lines):
        if not has_rung:
            play(pi, "doorbell-3")
            has_rung = True
        elif (message.get("name"), message.get("state")) == ("doorbell", "end"):
            pi.run(f"kill -INT {pid}")


def check_doctor(pi, yamnet):
    report = pi.run("earmark doctor")
    complaints = [line for line in report.splitlines() if not line.startswith("ok")]
    if complaints or ("It is in use" in report) != bool(yamnet):
        raise Failed(f"doctor is not content: {complaints or 'YAMNet'}")


def check_no_unit_restarted(pi):
    pi.run("! systemctl show -p NRestarts -p ActiveState 'earmark*' | grep -Ev '^(NRestarts=0|ActiveState=active|)$'")


def main_pid(pi):
    return pi.run("systemctl show --value -p MainPID earmark")


def checksum_the_users_files(pi):
    pi.run(f"find {DATA}/sounds {DATA}/secrets -type f -exec sha256sum {{}} + > checksums; sync")


def install(pi, yamnet):
    said = run_installer(pi, "new", f"--mqtt=localhost --web=lan {yamnet}")
    if "█" not in said:
        raise Failed("The installer drew no QR code.")
    wait_for_state(pi, "listening", 300)
    pi.run("earmark doctor")
    check_no_unit_restarted(pi)


def teach(pi, yamnet):
    wait_for_state(pi, "listening")
    list(record(pi, "doorbell", 3))
    pi.run(f'echo "{ACTION}" >> {DATA}/config.yaml')
    pi.run("mosquitto_sub -t earmark/hall/event/doorbell -C 1 > mqtt 2>&1 &")
    hear_a_ring(pi)
    pi.wait("grep doorbell mqtt")
    pi.wait(f"grep -x doorbell {DATA}/rung")
    headers = {"Host": "hall.local", "Authorization": f"Bearer {pi.run(f'cat {DATA}/secrets/web')}"}
    request = urllib.request.Request(f"http://127.0.0.1:{pi.page_port}/api/heard?name=doorbell", headers=headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        if not json.load(reply)["runs"]:
            raise Failed("The page lacks the ring.")
    check_doctor(pi, yamnet)
    check_no_unit_restarted(pi)
    pi.run("sudo ps -eo unit:24,pss,rss,comm | grep -E 'earmark|UNIT'")


def recover(pi, _):
    """The stage's own boot is the first reboot."""
    hear_a_ring(pi)
    for signal, result in (("KILL", "signal"), ("STOP", "watchdog")):
        pid = main_pid(pi)
        pi.run(f"sudo kill -{signal} {pid}")
        pi.wait(f"[[ ! -e /proc/{pid} ]] && systemctl --quiet is-active earmark", 300)
        pi.run(f"journalctl -u earmark | grep \"Failed with result '{result}'\"")
        hear_a_ring(pi)

    pid = main_pid(pi)
    pi.run(f"echo snd_aloop.0 | sudo tee {CARD}/unbind")
    wait_for_state(pi, "no_input")
    pi.run(f"echo snd_aloop.0 | sudo tee {CARD}/bind")
    hear_a_ring(pi)
    if main_pid(pi) != pid:
        raise Failed("The card's removal restarted the daemon.")

    pi.run("earmark pause")
    pi.power_off()
    pi.boot()
    wait_for_state(pi, "paused")
    pi.run("grep -x closed /proc/asound/Loopback/pcm1c/sub0/status; earmark resume")
    hear_a_ring(pi)


def power_cut(pi, yamnet):
    wait_for_state(pi, "listening")
    checksum_the_users_files(pi)
    command = "/opt/earmark/current/bin/python /mnt/stops_in_a_save.py"
    if "saving\n" not in (lines := record(pi, "microwave", 1, command)):
        raise Failed("The save did not stop.")
    pi.cut_power()
    lines.close()
    pi.boot()
    pi.run("sha256sum --check checksums")
    hear_a_ring(pi)
    list(record(pi, "microwave", 1))
    check_doctor(pi, yamnet)


def cold_start(pi, _):
    pi.run(
        "sudo systemctl stop earmark; sudo find /var/cache/earmark -mindepth 1 -delete; sudo systemctl start earmark"
    )
    wait_for_state(pi, "listening", COMPILE_S)
    hear_a_ring(pi)
    check_no_unit_restarted(pi)


def old_release(pi, _):
    run_installer(pi, "old", "--mqtt=localhost --web")
    wait_for_state(pi, "listening", 300)
    list(record(pi, "doorbell", 3))
    hear_a_ring(pi)
    checksum_the_users_files(pi)


def upgrade(pi, yamnet):
    pi.run(f"sha256sum {DATA}/config.yaml >> checksums")
    run_installer(pi, "new", yamnet)
    wait_for_state(pi, "listening", COMPILE_S)
    pi.run("earmark history | grep doorbell; systemctl is-enabled earmark-web; systemctl is-enabled earmark-mqtt")
    hear_a_ring(pi)
    check_doctor(pi, yamnet)
    check_no_unit_restarted(pi)
    pi.run("sha256sum --check checksums")


def remove(pi, _):
    pi.run("cd earmark; sudo ./install.sh --remove")
    pi.run("sha256sum --check checksums")
    pi.run("! pgrep --uid earmark")
    pi.run("! sudo find /etc /opt /run /usr /var/cache -xdev -name '*earmark*' ! -name '*.lock' | grep .")


# Each stage, and the one whose disk it starts from.
STAGES = {
    "install": (install, "empty"),
    "teach": (teach, "install"),
    "recover": (recover, "teach"),
    "power-cut": (power_cut, "teach"),
    "cold-start": (cold_start, "teach"),
    "old-release": (old_release, "empty"),
    "upgrade": (upgrade, "old-release"),
    "remove": (remove, "upgrade"),
}


def run_stage(name, work, yamnet):
    passed, trial = work / f"{name}.qcow2", work / f"{name}.trial"
    if passed.exists():
        return
    check, before = STAGES[name]
    run_stage(before, work, yamnet)
    print(f"\n== {name}", flush=True)
    pi_image.run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", f"{before}.qcow2", trial)
    pi = Machine(work, trial)
    try:
        pi.boot()
        check(pi, yamnet)
        pi.power_off()
    except Failed as failure:
        pi.run("journalctl -u 'earmark*' -u room -n 60; sudo dmesg | tail")
        sys.exit(f"== {name} failed. {failure}")
    finally:
        pi.cut_power()
    trial.rename(passed)
    print("== {} passed. Of {} MiB, at most {} were in use.".format(name, *pi.memory_mib()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}; all by default")
    parser.add_argument("--yamnet", type=Path, help="install and upgrade with this file")
    parser.add_argument("--commit", default="HEAD")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"there is no stage {', '.join(unknown)}")
    work = arguments.folder.resolve()
    if not (work / "empty.qcow2").exists():
        pi_image.build(work)
    shared = work / "shared"
    write_room(shared / "room")
    (shared / "stops_in_a_save.py").write_text(STOPS_IN_A_SAVE)
    share_checkout(OLD_RELEASE, shared / "old")
    share_checkout(arguments.commit, shared / "new")
    if arguments.yamnet:
        shutil.copyfile(arguments.yamnet, shared / "yamnet.tflite")
    for name in arguments.stages or STAGES:
        run_stage(name, work, "--yamnet=/mnt/yamnet.tflite" if arguments.yamnet else "")


if __name__ == "__main__":
    main()
