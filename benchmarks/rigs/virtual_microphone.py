"""A private PulseAudio whose null sinks PortAudio sees as microphones. Give `.env` to whatever should hear them."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soxr

from rigs import needs

RATE = 16000


class VirtualMicrophone:
    """Use it in a `with`. Unless `hiss` is off, faint noise plays throughout: an idle sink gives pure zeros."""

    def __init__(self, rate=48000, channels=2, hiss=True, sample_format="float32le"):
        needs.portaudio()
        needs.program("pulseaudio")
        needs.program("pacat", apt="pulseaudio-utils")
        needs.file("/usr/lib/*/alsa-lib/libasound_module_pcm_pulse.so", apt="libasound2-plugins")
        self.rate, self.channels, self._hiss, self._format = rate, channels, hiss, sample_format
        self.folder = Path(tempfile.mkdtemp(prefix="mic-"))  # short, since a socket lives here
        self.env = {"PULSE_SERVER": f"unix:{self.folder}/socket", "ALSA_CONFIG_PATH": str(self.folder / "asound.conf")}
        self.env |= {"JACK_DEFAULT_SERVER": self.folder.name, "JACK_NO_START_SERVER": "1"}  # PortAudio looks for one
        self.server = None
        self._players = []
        self.plug("default")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def environ(self):
        return os.environ | self.env

    def plug(self, *names):
        """From now on these are the machine's inputs, in this order. PortAudio aborts unless one is `default`."""
        text = "".join(f'pcm."{name}" {{ type pulse device room.monitor }}\n' for name in names)
        (self.folder / "next.conf").write_text(text)
        (self.folder / "next.conf").replace(self.folder / "asound.conf")

    def start(self):
        (self.folder / "socket").unlink(missing_ok=True)
        (self.folder / "client.conf").write_text("autospawn = no\n")
        self.env["PULSE_CLIENTCONFIG"] = str(self.folder / "client.conf")
        self.env["PULSE_COOKIE"] = str(self.folder / "cookie")
        layout = f"format={self._format} rate={self.rate} channels={self.channels}"
        modules = [
            f"module-null-sink sink_name=room norewinds=1 {layout}",
            f"module-native-protocol-unix socket={self.folder}/socket auth-anonymous=1",
            "module-cli-protocol-unix",
        ]
        self.server = self._spawn(
            ["pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm=yes", "--realtime=no"]
            + [f"--load={module}" for module in modules]
        )
        deadline = time.monotonic() + 60
        while self._spawn(["pactl", "info"]).wait():
            assert self.server.poll() is None and time.monotonic() < deadline, "PulseAudio did not start"
            time.sleep(0.05)
        if self._hiss:
            with open("/dev/urandom", "rb") as noise:  # noqa: PTH123
                self._pacat(noise, "--format=s16le", "--volume=3000")  # about -85 dBFS

    def play(self, samples, wait=True):
        """16 kHz samples: (n,) for all channels alike, or (n, channels)."""
        frames = np.broadcast_to(samples.reshape(len(samples), -1), (len(samples), self.channels))
        with tempfile.TemporaryFile(dir=self.folder) as file:
            file.write(soxr.resample(np.ascontiguousarray(frames, np.float32), RATE, self.rate).tobytes())
            file.seek(0)
            player = self._pacat(file, "--format=float32le")
        if wait:
            player.wait(len(samples) / RATE + 60)
        return player

    def recorders(self):
        """The numbers of the streams that are recording now. A reopened one has a new number."""
        listing = self._spawn(["pactl", "list", "short", "source-outputs"], stdout=subprocess.PIPE).communicate()[0]
        return [int(line.split()[0]) for line in listing.splitlines()]

    def unplug_recorders(self):
        """The streams that are recording lose their device, while the server lives on."""
        for number in self.recorders():
            assert self._spawn(["pacmd", "kill-source-output", str(number)]).wait() == 0

    def freeze(self):
        self.server.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.server.send_signal(signal.SIGCONT)

    def kill(self):
        for process in filter(None, [self.server, *self._players]):
            process.kill()
            process.wait()
        self._players = []

    def _pacat(self, file, *options):
        layout = [f"--rate={self.rate}", f"--channels={self.channels}", "--latency-msec=2000"]
        self._players.append(self._spawn(["pacat", "--raw", "--device=room", *layout, *options], stdin=file))
        return self._players[-1]

    def _spawn(self, command, **options):
        private = {
            name: str(self.folder) for name in ("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PULSE_RUNTIME_PATH")
        }
        env = os.environ | self.env | private | {"DBUS_SESSION_BUS_ADDRESS": "unix:path=/nonexistent"}
        return subprocess.Popen(
            command, env=env, **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        )
