"""A Debian 13 ARM64 disk that holds about what Raspberry Pi OS Lite does, and the packages to install on it.

Building needs root, mmdebstrap, apt-utils, qemu-utils, and qemu-user-static registered with binfmt_misc.
"""

import shutil
import subprocess
import sys
import tomllib

PRESENT = (
    "systemd-sysv udev dbus libpam-systemd kmod procps sudo openssh-server e2fsprogs python3 tzdata "
    "linux-image-arm64 tiny-initramfs alsa-utils curl mosquitto mosquitto-clients"
)
FOR_THE_INSTALLER = "acl ca-certificates libportaudio2 python3-venv"
EXTRAS = ("actions", "mqtt", "plot", "web")
# Indexing every driver would take an emulated processor minutes.
DPKG_OPTIONS = [
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/man/*",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/lib/modules/*/kernel/drivers/*.xz",
    "path-exclude=/usr/lib/modules/*/kernel/sound/soc/*",
    "path-include=/usr/lib/modules/*/kernel/drivers/*virtio*",
    "path-include=/usr/lib/modules/*/kernel/drivers/*failover*",
]
# Plays a quiet room into the loopback card, and once the file that /run/lock/sound links to.
ROOM = """
while true; do
    if [[ -L /run/lock/sound ]]; then cat /run/lock/sound; rm /run/lock/sound; fi
    cat /mnt/room/quiet-$((second++ % 60)) || exit
done | aplay --quiet --device=plughw:Loopback,0 --format=S16_LE --rate=48000 --buffer-time=1000000
"""
ROOM_UNIT = """
[Unit]
Before=earmark.service
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/bash /etc/room
Restart=always
RestartSec=1
Nice=-10
[Install]
WantedBy=multi-user.target
"""
FILES = {
    "etc/hostname": "hall\n",
    "etc/hosts": "127.0.0.1 localhost hall\n",
    "etc/resolv.conf": "",
    "etc/fstab": "/dev/vda / ext4 noatime 0 1\nhost /mnt 9p ro,trans=virtio,msize=262144 0 0\n",
    "etc/apt/sources.list": "deb [trusted=yes] file:/mnt/debs ./\n",
    "etc/pip.conf": "[global]\nno-index = true\nfind-links = /mnt/wheels\n",
    "etc/modules-load.d/sound.conf": "snd-aloop\n",
    "etc/modprobe.d/sound.conf": "options snd-aloop pcm_substreams=1\n",
    # The card has two inputs. Hiding one leaves what a single microphone shows.
    "etc/udev/rules.d/99-sound.rules": 'KERNEL=="pcmC*D0c", MODE="0600"\n',
    "etc/room": ROOM,
    "etc/systemd/system/room.service": ROOM_UNIT,
    "etc/sudoers.d/pi": "pi ALL=(ALL) NOPASSWD: ALL\n",
    "etc/systemd/network/wired.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n",
    "etc/systemd/journald.conf.d/volatile.conf": "[Journal]\nStorage=volatile\n",
}
SET_UP = """
mktirfs -o /boot/initrd -m no --include-modules=virtio_blk,crc32c_generic,ext4 "$(ls /lib/modules)"
useradd --shell /bin/bash --groups audio,adm pi
chown -R pi: /home/pi
systemctl enable systemd-networkd room
systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer fstrim.timer serial-getty@ttyAMA0
"""


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, **options)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).unlink(missing_ok=True)  # it may be a link that leads out of the root
        (root / name).write_text(text)


def build(work):
    """Leaves the kernel, its initrd, an SSH key, shared/debs and, last, empty.qcow2."""
    root, debs = work / "root", work / "shared/debs"
    for folder in (root, debs):
        shutil.rmtree(folder, ignore_errors=True)
    (debs / "partial").mkdir(parents=True)
    download = f"apt-get install --yes --download-only -o Dir::Cache::archives={debs} {FOR_THE_INSTALLER}"
    run(
        *("mmdebstrap", "--architectures=arm64", "--variant=apt", f"--include={PRESENT}"),
        *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
        f"--customize-hook=APT_CONFIG=$MMDEBSTRAP_APT_CONFIG {download}",
        *("trixie", root),
    )
    with (debs / "Packages").open("w") as index:
        run("apt-ftparchive", "packages", ".", cwd=debs, stdout=index)
    pack(work)


def pack(work):
    root, key, raw = work / "root", work / "key", work / "empty.raw"
    if not key.exists():
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    write(root, FILES | {"home/pi/.ssh/authorized_keys": key.with_suffix(".pub").read_text()})
    run("chroot", root, "sh", "-ec", SET_UP)
    shutil.copy(next(root.glob("boot/vmlinuz-*")), work / "vmlinuz")
    shutil.copy(root / "boot/initrd", work)
    run("mke2fs", "-q", "-F", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", root, raw, "6G")
    run("qemu-img", "convert", "-O", "qcow2", raw, work / "empty.qcow2")
    raw.unlink()


def download_wheels(checkout, folder):
    """All that the checkout's installer asks pip for."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text())
    wanted = project["build-system"]["requires"] + project["project"]["dependencies"]
    wanted += [name for extra in EXTRAS for name in project["project"]["optional-dependencies"][extra]]
    wanted = [name for name in wanted if not name.startswith("earmark[")]
    platforms = [f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", *(f"_2_{n}" for n in range(17, 42)))]
    pip = (sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--python-version=3.13")
    run(*pip, *platforms, "--dest", folder, *wanted)
