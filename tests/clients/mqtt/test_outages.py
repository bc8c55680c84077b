"""What the bridge sends when a real Mosquitto is down, frozen or restarted."""

import json
import signal

from bridged_daemon import AVAILABILITY, SOUNDING, online, rings, rings_before_next
from rigs.running_daemon import wait_until

from earmark.clients.mqtt import bridge, broker, mirror


def test_a_late_will_is_put_right(server, bridged):
    server.start()
    bridged()
    watcher = online(server)
    watcher.client.publish(AVAILABILITY, "offline", retain=True)
    wait_until(lambda: watcher.texts(AVAILABILITY)[-2:] == ["offline", "online"])


def test_a_broker_that_is_down_at_the_start_is_logged_once_and_awaited(server, bridged, caplog, monkeypatch):
    attempts = []
    monkeypatch.setattr(broker, "connect", lambda *given, real=broker.connect: (attempts.append(1), real(*given)))
    bridged()
    wait_until(lambda: len(attempts) > 4)
    server.start()
    assert len(online(server).entities()) == 15
    assert caplog.text.count("Cannot reach the broker at 127.0.0.1") == 1


def test_after_a_restart_all_is_sent_again_and_a_ring_waits_for_home_assistant(server, bridged, caplog):
    server.start()
    daemon, watcher = bridged(), online(server)
    entities = watcher.entities()
    daemon.ring()
    wait_until(lambda: rings(watcher) and not daemon.bridge._mirror.pending)
    server.stop()
    wait_until(lambda: "Lost the broker" in caplog.text)
    during = [daemon.ring(), daemon.ring()]
    online(server.start())
    watcher = server.watch()  # it comes back after the bridge
    assert watcher.entities() == entities
    watcher.announce_birth()
    wait_until(lambda: watcher.texts(SOUNDING).count("ON") == 2)
    assert rings_before_next(watcher, daemon) == during


def test_an_old_ring_never_rings_but_one_that_still_sounds_does(server, bridged, monkeypatch):
    monkeypatch.setattr(mirror, "MAX_AGE_S", 0.2)
    daemon = bridged(events=["doorbell", "alarm", "tap"])
    daemon.begin("alarm")
    daemon.ring()
    daemon.begin("tap")  # once this is pending, the ring has been too
    wait_until(lambda: [event.start.name for event in daemon.bridge._mirror.pending] == ["alarm", "tap"])
    watcher = online(server.start())
    watcher.announce_birth()
    assert rings_before_next(watcher, daemon) == []
    assert len(rings(watcher, "earmark/hall/event/alarm")) == 1


def test_a_ring_sent_to_a_frozen_broker_arrives_once(server, bridged, caplog, monkeypatch):
    monkeypatch.setattr(broker, "KEEPALIVE_S", 1)
    monkeypatch.setattr(bridge, "HOLD_S", 1)
    server.start()
    daemon, watcher = bridged(), online(server)
    server.process.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(broker, "KEEPALIVE_S", 60)
    event_id = daemon.ring()
    wait_until(lambda: "Lost the broker" in caplog.text)
    server.process.send_signal(signal.SIGCONT)
    assert rings_before_next(watcher, daemon) == [event_id]


def test_a_ring_whose_acknowledgement_was_lost_is_not_sent_again(server, bridged, caplog):
    daemon = bridged()
    wait_until(lambda: "Cannot reach" in caplog.text)
    event_id = daemon.ring()
    watcher = online(server.start())
    watcher.client.publish("earmark/hall/last_event", json.dumps({"id": event_id}), retain=True)
    watcher.announce_birth()
    assert rings_before_next(watcher, daemon) == []
