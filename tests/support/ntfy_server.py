"""A real ntfy server on loopback. No test may reach the public one."""

import json
import shutil
import subprocess
from urllib.request import urlopen

import pytest
from rigs.loopback import free_port, listens
from rigs.running_daemon import wait_until


class NtfyServer:
    """Use it in a `with`, and give the config `web: {ntfy_server: URL}`."""

    def __init__(self, folder):
        program = shutil.which("ntfy") or pytest.skip("needs ntfy: install it from conda-forge")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"base-url": self.url, "listen-http": f"127.0.0.1:{self.port}", "log-level": "error"}
        settings["visitor-request-limit-burst"] = 10**6  # since tests poll
        (file := folder / "ntfy.yml").write_text(json.dumps(settings | {"attachment-cache-dir": str(folder / "ntfy")}))
        self._process = subprocess.Popen([program, "serve", "--config", file])
        wait_until(lambda: listens(self.port))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()

    def messages(self, topic):
        """Oldest first, as dictionaries with `title`, `message` and perhaps `attachment`."""
        with urlopen(f"{self.url}/{topic}/json?poll=1") as reply:
            return list(map(json.loads, reply))
