import logging

import pytest


@pytest.fixture
def server(tmp_path):
    from mosquitto import Mosquitto  # here, since it skips without paho

    server = Mosquitto(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def bridged(tmp_path, server, monkeypatch, caplog):
    from bridged_daemon import BridgedDaemon, bridge

    caplog.set_level(logging.INFO)
    monkeypatch.setattr(bridge, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(bridge, "LONGEST_RETRY_S", 0.1)
    monkeypatch.setattr(bridge, "REFUSED_RETRY_S", 0.1)
    monkeypatch.setattr(bridge, "HOLD_S", 1000)  # so only the signs of Home Assistant's presence end it
    daemons = []

    def bridged(**options):
        daemons.append(BridgedDaemon(tmp_path / str(len(daemons)), server.port, **options))
        return daemons[-1]

    yield bridged
    for daemon in daemons:
        daemon.stop()
