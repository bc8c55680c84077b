"""The real daemon's life: start, systemd, detaching, stop, and a machine that misbehaves around it."""

import os
import resource
import signal
import socket
import subprocess
from datetime import UTC, datetime, timedelta

import household
import pytest
from quirks import patient_pipe, site
from rigs import needs
from rigs.running_daemon import PATIENCE_S, RunningDaemon, free_endpoint, is_alive, wait_until

from earmark.clients import Event, Status
from earmark.clients.control import Control
from earmark.kernels.timing import RATE
from earmark.messages import decode
from earmark.store import paths
from earmark.store.sounds.recordings import write_wav

RINGING = round(5.6 * RATE)  # the doorbell has started and not yet ended


@pytest.fixture
def home(tmp_path):
    return household.make(tmp_path, publish={"endpoint": free_endpoint()})


@pytest.fixture
def datagrams():
    """A socket that stands for systemd's or syslog's."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(path := f"{os.environ['XDG_RUNTIME_DIR']}/{os.urandom(4).hex()}")
        receiver.settimeout(PATIENCE_S)
        yield path, receiver


def decisions(messages):
    return [(m.topic, m.offset_s, m.decided_s, m.confidence) for m in messages if not isinstance(m, Status)]


def test_standard_input_gives_the_decisions_of_analyze_in_numbered_messages(home):
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.expect(Status)
        daemon.feed(home.samples)
        assert daemon.finish() == 0
        log = daemon.log.splitlines()
    analyzed = household.earmark("analyze", "-c", home.config, "--json", home.stream).stdout.splitlines()
    assert decisions(daemon.received) == decisions(decode(line.encode()) for line in analyzed)
    assert [event.seq for event in daemon.events] == [1, 2, 3, 4]
    assert len({event.id for event in daemon.events}) == 2
    assert len({message.run for message in daemon.received}) == 1
    assert [line.split()[2] for line in log] == ["Publishing", "Listening"]


def test_a_file_is_played_and_its_end_ends_the_event_and_the_daemon(home):
    write_wav(home.stream, home.samples[3 * RATE : 5 * RATE])
    with RunningDaemon(home.config, "--input", home.stream) as daemon:
        daemon.expect_state("stopped")
        assert daemon.process.wait(PATIENCE_S) == 0
    assert [(event.name, event.state) for event in daemon.events] == [("doorbell", "start"), ("doorbell", "end")]


def test_systemd_is_told_of_readiness_state_and_stop(home, datagrams):
    def told(start):
        while not (line := systemd.recv(4096).decode()).startswith(start):
            pass
        return line

    path, systemd = datagrams
    env = {"NOTIFY_SOCKET": path, "WATCHDOG_USEC": "2000000"}
    with RunningDaemon(home.config, "--input", "-", "--daemonize", env=env) as daemon:
        assert systemd.recv(4096) == b"READY=1"
        assert daemon.control.status().pid == daemon.process.pid  # it is bound by then, and has not detached
        daemon.feed(home.samples[: RATE // 2])
        assert told("STATUS=listening") == "STATUS=listening: 2 events, 2 scenes"
        assert "No audio comes from standard input" in told("STATUS=no_input")
        told("WATCHDOG=1")  # waiting for a microphone is no hang
        daemon.process.terminate()
        told("STOPPING=1")
        assert daemon.process.wait(PATIENCE_S) == 0
    assert not paths.control_socket(home.config).exists()


def test_sigterm_ends_the_open_event(home, tmp_path):
    with RunningDaemon(home.config, "--input", "-", env=patient_pipe(tmp_path)) as daemon:
        daemon.feed(home.samples[:RINGING])
        daemon.expect(Event, state="start")
        assert daemon.stop() == 0
    assert [(event.state, event.reason) for event in daemon.events] == [("start", None), ("end", "stopped")]
    assert daemon.received[-1].open_events == ()


def test_the_watchdog_is_not_fed_while_the_loop_hangs(tmp_path, datagrams):
    path, systemd = datagrams
    (config := tmp_path / "config.yaml").write_text(f"publish: {{endpoint: '{free_endpoint()}'}}")
    hang = f"""
import signal, socket, time
def hang(*_):
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"hung", {path!r})
    time.sleep(600)
signal.signal(signal.SIGUSR1, hang)
"""
    env = site(tmp_path, hang) | {"NOTIFY_SOCKET": path, "WATCHDOG_USEC": "200000"}
    with RunningDaemon(config, "--input", "-", env=env) as daemon:
        while systemd.recv(4096) != b"WATCHDOG=1":
            pass
        daemon.process.send_signal(signal.SIGUSR1)
        while systemd.recv(4096) != b"hung":
            pass
        systemd.settimeout(0.5)
        with pytest.raises(TimeoutError):
            systemd.recv(4096)


def test_daemonize_detaches_with_a_locked_pid_file_and_logs_to_syslog(home, datagrams, tmp_path):
    path, syslog = datagrams
    redirect = f"""
from logging.handlers import SysLogHandler as Handler
connect = Handler._connect_unixsocket
Handler._connect_unixsocket = lambda self, address: connect(self, {path!r})
"""
    env, pid_file = os.environ | site(tmp_path, redirect), tmp_path / "earmark.pid"
    write_wav(home.stream, home.samples.repeat(10))
    command = ["run", "--daemonize", "--pid-file", pid_file.name, "--input", home.stream.name]
    assert household.earmark(*command, env=env, cwd=tmp_path).returncode == 0
    pid = int(pid_file.read_text())
    try:
        assert Control(home.config).status().pid == pid
        assert os.getsid(pid) != os.getsid(0)
        assert syslog.recv(4096).startswith(b"<30>earmark: Publishing on")
        second = household.earmark(*command, env=env, cwd=tmp_path)
        assert second.returncode == 1 and f"already running, as process {pid}" in second.stderr
        assert Control(home.config).reload().status.classes.events == ("doorbell", "microwave")
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not is_alive(pid))
    assert not pid_file.exists()


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_second_daemon_on_the_same_endpoint_refuses_to_start(tmp_path, transport):
    endpoint = free_endpoint() if transport == "tcp" else f"ipc://{os.environ['XDG_RUNTIME_DIR']}/taken"
    first, second = tmp_path / "first.yaml", tmp_path / "second.yaml"
    for config in (first, second):
        config.write_text(f"host: {config.stem}\npublish: {{endpoint: '{endpoint}'}}")
    with RunningDaemon(first, "--input", "-") as daemon:
        daemon.expect(Status)
        for config in (first, second):
            refused = household.earmark("run", "-c", config, "--input", "-", stdin=subprocess.DEVNULL)
            assert refused.returncode == 1
            assert "in use" in refused.stderr and "Traceback" not in refused.stderr
        assert daemon.control.status().status.host == "first"
    with RunningDaemon(second, "--input", "-") as daemon:  # the first was killed, and left its files
        daemon.expect(Status, host="second")


def test_it_gives_up_on_a_bad_config_and_on_an_unreadable_file(home):
    missing = household.earmark("run", "-c", home.config, "--input", home.stream.with_name("nothing.wav"))
    assert missing.returncode == 1 and "nothing.wav" in missing.stderr
    home.config.write_text(home.config.read_text() + "evnts: {}\n")
    misspelt = household.earmark("run", "-c", home.config, "--input", home.stream)
    assert misspelt.returncode == 2 and "events" in misspelt.stderr
    assert "Traceback" not in missing.stderr + misspelt.stderr


def test_a_clock_that_jumps_30_days_changes_only_the_time_field(tmp_path, datagrams):
    def jump(days):
        (tmp_path / "next").write_text(f"{days:+d}d")
        (tmp_path / "next").replace(tmp_path / "clock")

    path, systemd = datagrams
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    home.config.write_text(home.config.read_text().replace("  doorbell:\n", "  doorbell:\n    cooldown_s: 60\n"))
    jump(0)
    env = patient_pipe(tmp_path) | {
        "LD_PRELOAD": str(needs.file("/usr/lib/*/faketime/libfaketimeMT.so.1", apt="faketime")),
        "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NOTIFY_SOCKET": path,
        "WATCHDOG_USEC": "1000000",
    }
    with RunningDaemon(home.config, "--input", "-", env=env) as daemon:
        daemon.feed(home.samples[:RINGING])
        daemon.expect(Event, name="doorbell", state="start")
        jump(30)
        daemon.feed(home.samples[RINGING:])
        daemon.expect(Event, name="microwave", state="end")
        jump(-30)
        daemon.feed(home.samples)  # the doorbell again, within its cooldown
        daemon.expect(Event, name="microwave", state="end")
        systemd.setblocking(False)
        with pytest.raises(BlockingIOError):
            while True:
                systemd.recv(4096)
        systemd.settimeout(PATIENCE_S)
        while systemd.recv(4096) != b"WATCHDOG=1":
            pass
    assert daemon.starts() == ["doorbell", "microwave", "microwave"]
    assert [round((e.time - datetime.now(UTC)) / timedelta(days=1)) for e in daemon.events] == [0, 30, 30, 30, -30, -30]
    assert all(0 < end.duration_s < 3 for end in daemon.events[1::2])


def test_it_learns_and_publishes_on_a_full_card_and_damages_nothing(tmp_path):
    def fill_the_card():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    home = household.make(tmp_path, warm=False, publish={"endpoint": free_endpoint()})
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with RunningDaemon(home.config, "--input", "-", preexec_fn=fill_the_card) as daemon:
        daemon.expect(Status)
        daemon.feed(home.samples)
        assert daemon.finish() == 0
    assert daemon.starts() == ["doorbell", "microwave"]
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size} == files


def test_it_learns_and_publishes_where_no_folder_can_be_made(tmp_path):
    home = household.make(tmp_path, warm=False, publish={"endpoint": free_endpoint()})
    for name in ("state", "earmark"):  # files in the way stop root too, as a read-only card does
        (tmp_path / name).touch()
    with RunningDaemon(home.config, "--input", "-", env={"XDG_RUNTIME_DIR": str(tmp_path)}) as daemon:
        daemon.expect(Status, problems=lambda problems: "There is no control socket" in str(problems))
        daemon.feed(home.samples)
        assert daemon.finish() == 0
    assert daemon.starts() == ["doorbell", "microwave"]


def test_a_damaged_recording_and_a_damaged_cache_silence_nothing_else(home, tmp_path):
    for k, entry in enumerate((tmp_path / "state").rglob("*.npz")):
        entry.write_bytes(entry.read_bytes()[: 100 * (k % 2)])  # as a power cut leaves them
    for take in (tmp_path / "sounds/microwave").iterdir():
        take.write_bytes(b"RIFF and no more")
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.feed(home.samples)
        daemon.expect(Event, name="doorbell", state="end")
        shown = household.earmark("status", "-c", home.config).stdout
        assert daemon.control.status().status.classes.events == ("doorbell",)
        for report in (daemon.log, shown):
            assert "sounds/microwave/" in report and "'microwave' is not listened for. It has no usable" in report
