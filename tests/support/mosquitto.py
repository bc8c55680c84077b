"""A real Mosquitto on loopback, and a client that watches it as Home Assistant would."""

import getpass
import json
import subprocess
import threading

from rigs import needs
from rigs.loopback import free_port, listens
from rigs.running_daemon import wait_until

mqtt = needs.module("paho", extra="mqtt") and needs.module("paho.mqtt.client", extra="mqtt")


class Mosquitto:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self._watchers = []

    def start(self, *settings, login=None):
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", *settings]
        if login:
            passwords = self.folder / "passwords"
            subprocess.run([needs.program("mosquitto_passwd", "mosquitto"), "-c", "-b", passwords, *login], check=True)
        lines.append(f"password_file {passwords}" if login else "allow_anonymous true")
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with (self.folder / "mosquitto.log").open("a") as log:
            command = [needs.program("mosquitto"), "-c", self.folder / "mosquitto.conf"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(lambda: listens(self.port))
        return self

    def watch(self, **options):
        self._watchers.append(Watcher(self.port, **options))
        return self._watchers[-1]

    def stop(self):
        while self._watchers:
            self._watchers.pop().client.disconnect()
        if self.process:
            self.process.kill()
            self.process.wait()


class Watcher:
    """Has every retained message by the time that it is made."""

    def __init__(self, port, login=None, ca_file=None):
        self.messages = []  # (topic, text)
        self._synced = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if login:
            self.client.username_pw_set(*login)
        if ca_file:
            self.client.tls_set(str(ca_file))
        self.client.on_message = self._receive
        self.client.connect("localhost" if ca_file else "127.0.0.1", port)
        self.client.loop_start()
        self.client.subscribe("#")
        self.client.publish("synced", str(id(self)))
        assert self._synced.wait(60)

    def _receive(self, client, userdata, message):
        if message.topic != "synced":
            self.messages.append((message.topic, message.payload.decode(errors="replace")))
        elif message.payload.decode() == str(id(self)):
            self._synced.set()

    def texts(self, topic):
        return [text for found, text in list(self.messages) if found == topic]

    def wait_for(self, topic, text):
        wait_until(lambda: self.texts(topic)[-1:] == [text])

    def entities(self):
        """The discovery payloads that stand, by topic."""
        latest = dict(list(self.messages))
        return {topic: json.loads(text) for topic, text in latest.items() if topic.endswith("/config") and text}

    def announce_birth(self):
        self.client.publish("homeassistant/status", "online")
