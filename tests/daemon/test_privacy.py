"""What the real daemon opens, writes and hands out, and to whom."""

import re
import socket
import stat
import time

import household
import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose
from quirks import patient_pipe
from rigs import needs
from rigs.running_daemon import PATIENCE_S, RunningDaemon, free_endpoint, wait_until

from earmark.clients import Event, Notice, Status, subscribe
from earmark.daemon.reports import Reply
from earmark.errors import EarmarkError
from earmark.evaluation.demo_sounds import quiet_room
from earmark.kernels.timing import RATE
from earmark.store import paths
from earmark.store.config.settings import load_config
from earmark.store.history.reader import History

TRACED = "bind,connect,sendto,sendmsg,pwrite64,fsync,fdatasync,%file"
WRITING = re.compile(
    r"O_WRONLY|O_RDWR|O_CREAT|pwrite|sync\(|^\d+ +(creat|mkdir|rename|unlink|link|symlink|truncate|utime|f?chmod)"
)


def test_it_binds_only_loopback_connects_nowhere_stores_no_audio_and_an_idle_hour_writes_nothing(tmp_path):
    def is_quiet():
        size = trace.stat().st_size
        time.sleep(0.5)
        return trace.stat().st_size == size

    home = household.make(tmp_path / "home", publish={"endpoint": free_endpoint()})
    trace, minute = tmp_path / "trace", quiet_room(np.random.default_rng(0), 60)
    strace = [needs.program("strace"), "-f", "--seccomp-bpf", "-e", f"trace={TRACED}", "-o", str(trace)]
    recordings = set(tmp_path.rglob("*.wav"))
    with RunningDaemon(home.config, "--input", "-", prefix=strace, env=patient_pipe(tmp_path)) as daemon:
        daemon.expect_state("starting")
        daemon.feed(minute[:RATE])
        daemon.expect_state("listening")
        daemon.feed(np.concatenate([home.samples, minute]))
        wait_until(lambda: daemon.control.live().position_s >= 78)
        wait_until(lambda: all(one.duration_s for one in History(home.config).occurrences()) and is_quiet())
        n_busy, log = len(trace.read_text().splitlines()), daemon.log
        for _ in range(60):
            daemon.feed(minute)
        listening = trace.read_text().splitlines()[n_busy:]
        assert [line for line in daemon.log.removeprefix(log).splitlines() if "standard input" not in line] == []
        assert daemon.finish() == 0
    assert not set(tmp_path.rglob("*.wav")) - recordings
    assert daemon.starts() == ["doorbell", "microwave"]
    calls = trace.read_text().splitlines()
    assert any(map(WRITING.search, calls))  # the lock, which shows that writing is seen
    assert [call for call in listening if WRITING.search(call) and "__pycache__" not in call] == []
    (on_the_network,) = [call for call in calls if re.search(r"AF_INET|connect\(", call)]
    assert re.search(rf'bind\(.*htons\({daemon.endpoint.rpartition(":")[2]}\).*"127.0.0.1"', on_the_network)


def test_audio_and_orders_go_only_through_a_socket_that_is_closed_to_others(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()}, history_s=10)
    path = paths.control_socket(home.config)
    with RunningDaemon(home.config, "--input", "-") as daemon, socket.socket(socket.AF_UNIX) as stalled:
        daemon.expect(Status)
        stalled.connect(str(path))  # it never asks, and must hold nobody up
        daemon.feed(np.concatenate([home.samples, quiet_room(np.random.default_rng(0), 12)]))
        wait_until(lambda: daemon.control.live().position_s == 30)
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        start = daemon.control.recent_events()[0]
        clip = daemon.control.clip(start.id)
        assert_allclose(clip, home.samples[round((start.offset_s - 1.5) * RATE) :][: len(clip)], atol=1e-3)
        assert len(clip) > 3 * RATE
        with pytest.raises(EarmarkError, match="That audio is gone"):
            daemon.control.audio(10, 11)
        for request in (b"", b"GET / HTTP/1.0\r\n\r\n", msgspec.msgpack.encode({"command": "dance"})):
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(path))
                connection.sendall(request)
                connection.shutdown(socket.SHUT_WR)
                assert msgspec.msgpack.decode(connection.recv(4096), type=Reply).error
        assert daemon.finish() == 0


def test_a_key_admits_its_holder_alone_until_it_is_revoked(tmp_path):
    def first_item(*endpoints, **options):
        with subscribe(*endpoints, **options) as subscription:
            return subscription.poll(PATIENCE_S)

    remote = free_endpoint()
    home = household.make(tmp_path, publish={"endpoint": free_endpoint(), "remote": {"endpoint": remote}})
    old, new = tmp_path / "old.key", tmp_path / "new.key"
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.expect(Status)
        assert household.earmark("key", "laptop", "-c", home.config, "-o", old).returncode == 0
        assert load_config(home.config).publish.remote.clients == ("laptop",)
        assert {stat.S_IMODE(file.stat().st_mode) for file in (old, tmp_path / "secrets/server.key")} == {0o600}
        assert first_item(remote).kind == "refused"
        with subscribe(key=old) as laptop:
            daemon.feed(home.samples)
            assert next(item for item in laptop if isinstance(item, Event)).name == "doorbell"
            assert household.earmark("key", "laptop", "-c", home.config, "-o", new).returncode == 0
            notice = next(item for item in laptop if isinstance(item, Notice))
            assert (notice.kind, notice.endpoint) == ("refused", remote)
        assert isinstance(first_item(key=new), Status)
        key = msgspec.json.decode(new.read_bytes())
        new.write_bytes(msgspec.json.encode(key | {"server_key": key["public_key"]}))  # as if made for another daemon
        assert first_item(key=new).kind == "refused"
